"""What the goal obliges, and the witness of each obligation on the final tree."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise, product, starmap

from msgspec import Struct
from msgspec.structs import replace

from fcao.core import events
from fcao.core.artifact import Revision
from fcao.core.closure import Witness, WitnessedObligation, WitnessKind
from fcao.core.delegation import Delegation
from fcao.core.identity import AGENT, CONVERSATION, FORGE, USER
from fcao.core.instruction import Instruction
from fcao.core.inventory import file_of
from fcao.core.plan import ROOT, TaskKind
from fcao.core.rules import witnesses
from fcao.core.rules.earlier import Earlier, intersect_witnesses
from fcao.core.rules.evidence import closing_checks, in_force
from fcao.core.rules.needs import against, each
from fcao.core.rules.wording import listed
from fcao.core.state import State, Task
from fcao.core.verification import AddedObligation, Check, CheckOrigin

REQUESTERS = (USER, FORGE, CONVERSATION)
_MOST_TESTS_NAMED = 20
_SHOWS_NOTHING = (WitnessKind.PASSES, WitnessKind.CLAIM)
_CLAIM = Witness(kind=WitnessKind.CLAIM, written_by=AGENT)
_Way = Callable[[State, Check], Witness | None]


class Due(Struct, frozen=True, kw_only=True):
    """An obligation, before its witness is sought."""

    task_id: str
    text: str
    checks: tuple[Check, ...]
    kind: TaskKind = TaskKind.CHANGE
    set_by: str = USER
    pinned: bool = True


def oblige(state: State, delegation: Delegation, wanted: Sequence[AddedObligation]) -> Iterator[events.Event]:
    if new := {one.key: one for one in wanted if one.key not in state.judge.obligations}:
        yield events.Obliged(delegation.id, tuple(new.values()))


def is_witnessed(obligation: WitnessedObligation) -> bool:
    return any(witness.kind not in _SHOWS_NOTHING for witness in obligation.witnesses)


def needs_a_witness(state: State, obligation: WitnessedObligation) -> bool:
    """What models added must pass, and only what was asked for must also show something."""
    if obligation.set_by not in REQUESTERS or state.policy.claims_only:
        return False
    if not state.world.has_files:
        return not obligation.receipts
    if obligation.has_shared_witness and not state.has_reviewer:
        # The certificate lists the task as not checked.
        return False
    return not is_witnessed(obligation)


def describe_common_witnesses(obligations: Sequence[WitnessedObligation]) -> Iterator[str]:
    """Yield a sentence that names the user's tasks whose every witness is also another task's, if any."""
    evidence = {
        obligation.task_id: _collect_evidence(obligation)
        for obligation in obligations
        if obligation.set_by == USER and obligation.instruction is None and obligation.task_id != ROOT
    }
    counts = Counter(item for items in evidence.values() for item in items)
    task_ids = [key for key, items in evidence.items() if items and all(counts[item] > 1 for item in items)]
    if task_ids:
        yield (
            f"Every witness of {listed(task_ids)} is also another task's, so it may be due to that task. "
            "Give each task a check of its own."
        )


def _collect_evidence(obligation: WitnessedObligation) -> set[str]:
    """Return the witnesses' test ids, or the command of a witness that does not list all of its tests."""
    evidence: set[str] = set()
    for witness in obligation.witnesses:
        if witness.kind in (WitnessKind.FIXED, WitnessKind.NEW_TEST) and witness.check:
            is_complete = 0 < witness.test_count == len(witness.tests)
            evidence.update(witness.tests if is_complete else (witness.check,))
    return evidence


def witnessed_obligations(state: State) -> list[WitnessedObligation]:
    """Each is witnessed on the final tree, against the base of the round that set it."""
    found = _of_the_goal(against(state, None))
    for number, turn in enumerate(state.rounds, 1):
        search = _Search(against(state, turn.start), Earlier(state, number))
        for request in turn.requests:
            due = Due(task_id=request.delegation_id, text=request.text, checks=(), set_by=FORGE, pinned=False)
            witnesses_found = search.answering(request.delegation_id, accepts_fix=request.is_failure)
            found.append(search.witnessed(due, witnesses_found))
    reopenings = [pair for pair in enumerate(state.instructions) if pair[1].base]
    return found + each(lambda pair: _witness_reopening(state, *pair), reopenings)


def _witness_reopening(state: State, index: int, instruction: Instruction) -> WitnessedObligation:
    """Return the obligation of a `reopen`, with the witnesses that fail on the tree that was reopened."""
    assert instruction.base is not None and instruction.task_id is not None
    certified = state.judge.certified_instructions.get(index)
    if certified and certified.witnesses[0].kind is WitnessKind.REVIEW:
        return certified
    delegation = state.delegations[state.tasks[instruction.task_id].delegation_id]
    search = _Search(against(state, instruction.base), Earlier(state, len(state.rounds)))
    found = search.answering(delegation.id, accepts_fix=True) if state.world.has_files else []
    if certified:
        pairs = product(found, certified.witnesses)
        found = list(dict.fromkeys(filter(None, starmap(intersect_witnesses, pairs))))
    elif _list_merged_since(state, instruction.base) - {delegation.id}:
        found = search.restrict_to_delegation(found, delegation)
    set_by = CONVERSATION if instruction.by_model else USER
    due = Due(task_id=instruction.task_id, text=instruction.text, checks=(), set_by=set_by, pinned=False)
    fallback = [_CLAIM] if state.world.has_files else search.list_passing(replace(due, set_by=USER))
    return replace(_witnessed(due, found or fallback), instruction=index)


def _list_merged_since(state: State, revision: Revision) -> set[str]:
    """Return the ids of the delegations whose merges changed the merged tree after it was `revision`."""
    delegation_ids = set()
    for previous, merge in reversed(list(pairwise(state.merges))):
        if merge.revision == revision:
            break
        if merge.revision != previous.revision:
            delegation_ids.add(merge.delegation_id)
    return delegation_ids


def _of_the_goal(state: State) -> list[WitnessedObligation]:
    dues = list(_dues(state))
    search, afresh = _Search(state, Earlier(state, 0)), _Search(state, Earlier(state, len(state.rounds)))
    # Models may add obligations in any round.
    own = each(lambda due: (search if due.set_by == USER else afresh).among(due.checks, due.kind), dues)
    taken = [witness for due, found in zip(dues, own, strict=True) if due.set_by == USER for witness in found]
    search.take(taken)
    task_counts = Counter(state.tasks[due.task_id].delegation_id for due in dues if due.set_by == USER)
    results = each(
        lambda pair: (pair[1], []) if pair[1] else search.elsewhere(pair[0], task_counts),
        zip(dues, own, strict=True),
    )
    obligations = []
    for due, (attributed, shared) in zip(dues, results, strict=True):
        obligation = search.witnessed(due, attributed)
        if shared and not is_witnessed(obligation):
            obligation = replace(_witnessed(due, [_CLAIM]), has_shared_witness=True)
        obligations.append(obligation)
    all_shared = dict.fromkeys(witness for _, shared in results for witness in shared)
    if of_goal := [witness for witness in all_shared if not search.is_anothers(witness)]:
        obligations.append(search.witnessed(_of_task(state, state.tasks[ROOT]), of_goal))
    return obligations


def _dues(state: State) -> Iterator[Due]:
    kept = [task for task in state.tasks.values() if not task.deferred]
    # Where nothing is left of the plan, the goal itself is the obligation.
    planned = any(task.origin is CheckOrigin.NAMED and task.parent_id for task in kept)
    for task in kept:
        if task.parent_id or not planned:
            yield _of_task(state, task)
    for one in state.judge.obligations.values():
        checks = tuple(in_force(state, one.checks))
        if checks == one.checks and not state.tasks[one.delegation_id].deferred:
            yield Due(
                task_id=one.delegation_id, text=one.text, checks=checks, set_by=one.set_by, pinned=one.pinned
            )


def _of_task(state: State, task: Task) -> Due:
    due = Due(
        task_id=task.spec.id,
        text=task.spec.goal,
        checks=tuple(in_force(state, task.checks)),
        kind=task.spec.kind,
    )
    return due if task.origin is CheckOrigin.NAMED else replace(due, set_by=AGENT, pinned=task.pinned)


class _Search:
    def __init__(self, state: State, earlier: Earlier) -> None:
        self._state, self._earlier = state, earlier
        self._taken: list[Witness] = []
        self._taken_tests: set[str] = set()
        self._of_world = cache(lambda kind: self.among(state.world.checks, kind))
        self._written = _checks_by_agents(state)
        merges = state.merges if state.world.has_files else []
        self._started_from = {
            now.delegation_id: was.revision for was, now in reversed(list(pairwise(merges)))
        }

    def take(self, found: list[Witness]) -> None:
        self._taken = found
        self._taken_tests = {test for witness in found for test in witness.tests}

    def among(self, checks: Sequence[Check], kind: TaskKind) -> list[Witness]:
        """A run over the base's source is spent only where nothing cheaper shows anything."""
        ways: list[_Way] = [witnesses.fixed, witnesses.new_test]
        if kind is TaskKind.PRESERVE:
            ways = [witnesses.preserved]
        for way in ways if self._state.world.has_files else ():
            if found := self._by(way, checks):
                return found
        return []

    def _by(self, way: _Way, checks: Sequence[Check]) -> list[Witness]:
        found = each(lambda check: way(self._state, check), checks)
        return [witness for witness in found if witness and self._earlier.knows(witness)]

    def elsewhere(self, due: Due, task_counts: Counter[str]) -> tuple[list[Witness], list[Witness]]:
        """Return the witnesses, other than from its own checks, of `due` alone and of any of several tasks.

        `task_counts` has the number of the user's tasks that each delegation holds.
        """
        if due.set_by != USER:
            return [], []
        holder = self._state.tasks[due.task_id].delegation_id
        if task_counts.total() == 1 or due.kind is TaskKind.PRESERVE:
            return self._of_world(due.kind) or self._repairs(due, holder) or self._by_its_agents(
                due, holder
            ), []
        if repairs := self._repairs(due, holder):
            return repairs, []
        written = self._by_its_agents(due, holder)
        unused = [witness for witness in written if not self._is_used(witness)]
        if unused and task_counts[holder] == 1:
            return unused, []
        of_world = self._of_world(due.kind)
        if due.checks:
            return [], [witness for witness in of_world if not self.is_anothers(witness)] or unused
        return [], of_world or written

    def answering(self, delegation_id: str, *, accepts_fix: bool) -> list[Witness]:
        """Return the witnesses of a request to a delegation. An old test counts only with `accepts_fix`."""
        state = self._state
        of_plan = [one for one in closing_checks(state) if one.origin is CheckOrigin.NAMED]
        ways: list[_Way] = [witnesses.fixed, witnesses.new_test] if accepts_fix else [witnesses.new_test]
        for checks, way in product((state.world.checks, of_plan), ways):
            if found := self._by(way, checks):
                return found
        return self.among(self._written.get(delegation_id, ()), TaskKind.CHANGE)

    def restrict_to_delegation(self, found: list[Witness], delegation: Delegation) -> list[Witness]:
        """Return `found` restricted to the test files that `delegation` changed, or else its own checks."""
        restricted = [
            replace(witness, tests=tests, test_count=len(tests))
            for witness in found
            if (tests := tuple(test for test in witness.tests if file_of(test) in delegation.changed))
        ]
        return restricted or self.among(self._written.get(delegation.id, ()), TaskKind.CHANGE)

    def _by_its_agents(self, due: Due, holder: str) -> list[Witness]:
        return self.among(self._written.get(holder, ()), due.kind)

    def _is_used(self, witness: Witness) -> bool:
        """Whether another task's own check has this witness."""
        if witness.tests:
            return self.is_anothers(witness)
        return any(witness.check == taken.check for taken in self._taken)

    def _repairs(self, due: Due, holder: str) -> list[Witness]:
        found_at = self._started_from.get(holder)
        if found_at is None or not self._state.delegations[holder].contract.inputs:
            return []
        return self._by(lambda state, check: witnesses.repaired(state, check, found_at), due.checks)

    def is_anothers(self, witness: Witness) -> bool:
        return self._taken_tests.issuperset(witness.tests) if witness.tests else bool(self._taken)

    def witnessed(self, due: Due, found: list[Witness]) -> WitnessedObligation:
        return _witnessed(due, self._earlier.upheld(due.task_id, due.text, found) or self.list_passing(due))

    def list_passing(self, due: Due) -> list[Witness]:
        state = self._state
        checks = due.checks or (state.world.checks if due.set_by == USER else ())
        green = [check for check in checks if (now := state.receipt(state.head.tree, check)) and now.passed]
        return [witnesses.passes(state, check) for check in green] or [_CLAIM]


def _checks_by_agents(state: State) -> dict[str, list[Check]]:
    """By the delegation that holds the user's task which they were written for."""
    written = [(task.delegation_id, task.checks) for task in state.tasks.values() if not task.deferred]
    added = (one for one in state.judge.obligations.values() if not state.tasks[one.delegation_id].deferred)
    written += [(one.delegation_id, list(one.checks)) for one in added if one.set_by == AGENT]
    by_holder: dict[str, list[Check]] = {}
    for holder, checks in written:
        while (task := state.tasks[holder]).origin is CheckOrigin.PROPOSED:
            holder = task.parent_id or ROOT
        if own := [check for check in in_force(state, checks) if check.origin is CheckOrigin.PROPOSED]:
            by_holder.setdefault(holder, []).extend(own)
    return by_holder


def _witnessed(due: Due, found: list[Witness]) -> WitnessedObligation:
    return WitnessedObligation(
        task_id=due.task_id,
        text=due.text,
        receipts=tuple(witness.after for witness in found if witness.after),
        witnesses=tuple(replace(witness, tests=witness.tests[:_MOST_TESTS_NAMED]) for witness in found),
        set_by=due.set_by,
        pinned=due.pinned,
    )
