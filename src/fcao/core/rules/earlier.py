"""What an earlier round showed must still be shown, and nothing that came later can take its place."""

from collections.abc import Iterator

from msgspec.structs import replace

from fcao.core.artifact import Revision
from fcao.core.closure import Witness, WitnessKind
from fcao.core.identity import AGENT, AGENT_OR_OTHERS, FORGE, USER
from fcao.core.inventory import file_of
from fcao.core.protection import Dissection
from fcao.core.rules.needs import against, dissection_of
from fcao.core.state import State


class Earlier:
    """The last certificate's witnesses for the obligations of one round. Round 0 is the goal."""

    def __init__(self, state: State, number: int) -> None:
        self._state, self._number = state, number
        is_over = number < len(state.rounds)
        asked = {one.text for one in state.rounds[number - 1].requests} if number else ()
        self._witnesses = {
            (one.task_id, one.text): one.witnesses
            for one in (state.judge.certified_earlier if is_over else ())
            if one.instruction is None
            and ((one.set_by == FORGE and one.text in asked) if number else one.set_by == USER)
        }
        self._all = [witness for own in self._witnesses.values() for witness in own]

    def knows(self, witness: Witness) -> bool:
        return not self._witnesses or any(intersect_witnesses(witness, one) for one in self._all)

    def upheld(self, task_id: str, text: str, found: list[Witness]) -> list[Witness]:
        """Of the witnesses `found` on the final tree, those that count for this obligation."""
        before = self._witnesses.get((task_id, text))
        if before is None:
            return found
        if before[0].kind is WitnessKind.REVIEW:
            return [] if self._is_work_changed() else list(before)
        same = (next(filter(None, (intersect_witnesses(now, one) for one in before)), None) for now in found)
        return [self._attributed(witness) for witness in same if witness]

    def _is_work_changed(self) -> bool:
        state = self._state
        start = state.rounds[self._number - 1].start if self._number else state.first_base
        work = _between(state, start, state.judge.certified[self._number])
        since = _between(state, state.judge.certified[-1], state.head)
        return not {*work.source, *work.of_judge}.isdisjoint((*since.source, *since.of_judge))

    def _attributed(self, witness: Witness) -> Witness:
        if witness.written_by != AGENT:
            return witness
        theirs = set(self._tests_changed_by_others())
        is_theirs_too = theirs.intersection(map(file_of, witness.tests)) if witness.tests else theirs
        return replace(witness, written_by=AGENT_OR_OTHERS) if is_theirs_too else witness

    def _tests_changed_by_others(self) -> Iterator[str]:
        state = self._state
        for left, later in list(zip(state.judge.certified, state.rounds, strict=True))[self._number :]:
            yield from _between(state, left, later.start).of_judge


def _between(state: State, before: Revision, after: Revision) -> Dissection:
    return dissection_of(against(state, None if before == state.first_base else before), after)


def intersect_witnesses(current: Witness, previous: Witness) -> Witness | None:
    """Return `current` restricted to the tests that `previous` also lists, or None if nothing is left."""
    if current.check != previous.check:
        return None
    if not (current.tests and previous.tests):
        return current
    tests = tuple(test for test in current.tests if test in previous.tests)
    # A certificate truncates `tests`, so `test_count` can exceed their number.
    count = min(current.test_count, len(tests) + previous.test_count - len(previous.tests))
    return replace(current, tests=tests, test_count=count) if tests else None
