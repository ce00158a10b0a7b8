"""The facts that rules read. Where one is not known yet, reading it says what must be done to learn it."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from fcao.core import commands, events
from fcao.core.artifact import Revision
from fcao.core.effects import Compare, Dissect, check_key
from fcao.core.identity import Role
from fcao.core.inventory import Comparison
from fcao.core.protection import Dissection
from fcao.core.review import Probe
from fcao.core.rules.contracts import new_agent
from fcao.core.state import State
from fcao.core.usage import Usage
from fcao.core.verification import Check, Receipt

_Item = TypeVar("_Item")
_Found = TypeVar("_Found")


class Run(Struct, frozen=True):
    revision: Revision
    check: Check


Need = Run | Dissect | Compare | Probe


class MissingError(Exception):
    """No verdict can be given before these are done."""

    def __init__(self, *needs: Need) -> None:
        super().__init__()
        self.needs = needs


def receipt_of(state: State, revision: Revision, check: Check) -> Receipt:
    if receipt := state.receipt(revision.tree, check):
        return receipt
    raise MissingError(Run(revision, check))


def against(state: State, start: Revision | None) -> State:
    """Return a view of `state` with the base `start` (None: the first), and the amendments of all rounds."""
    if start == state.rebased:
        return state
    return replace(state, rebased=start, judge=replace(state.judge, grants=state.judge.all_grants))


def dissection_of(state: State, revision: Revision, also_amended: tuple[str, ...] = ()) -> Dissection:
    if revision.tree == state.base.tree:
        return Dissection(old_judge=revision, old_judge_with_new_tests=revision, old_source=revision)
    study = Dissect(revision, (*state.judge.amended_files, *also_amended), state.rebased, len(state.rounds))
    if isinstance(found := state.studies.get(study.key), Dissection):
        return found
    raise MissingError(study)


def comparison_of(state: State, before: Receipt, after: Receipt) -> Comparison:
    """Where either ran only some files, the others are left out."""
    assert after.inventory is not None
    was, now = before.inventory, after.inventory
    if was and was.ref == now.ref and not now.skipped:
        return Comparison(kept=now.passed, still_failing=now.failed)
    study = Compare(was.ref if was else None, now.ref, after.check.only or before.check.only)
    if isinstance(found := state.studies.get(study.key), Comparison):
        return found
    raise MissingError(study)


def each(find: Callable[[_Item], _Found], items: Iterable[_Item]) -> list[_Found]:
    """All that any of them lacks is asked for at once."""
    found, needs = attempt_each(find, items)
    if needs:
        raise MissingError(*needs)
    return found


def attempt_each(find: Callable[[_Item], _Found], items: Iterable[_Item]) -> tuple[list[_Found], list[Need]]:
    found: list[_Found] = []
    needs: list[Need] = []
    for item in items:
        try:
            found.append(find(item))
        except MissingError as missing:
            needs += missing.needs
    return found, needs


def request(state: State, waiter: str, needs: Iterable[Need]) -> Iterator[events.Event]:
    runs: dict[Revision, dict[str, Check]] = {}
    for need in dict.fromkeys(needs):
        if isinstance(need, Run):
            runs.setdefault(need.revision, {})[need.check.key] = need.check
        elif isinstance(need, Probe):
            yield probed(state, need)
        else:
            yield events.StudyRequested(waiter, need)
    # One tree's checks take turns, so with a shared resource it is one tree at a time.
    for revision, checks in list(runs.items())[: 1 if state.has_resources else None]:
        yield events.VerifyRequested(waiter, revision, tuple(checks.values()))


def probed(state: State, probe: Probe) -> events.Probed:
    request_id, fresh = f"review:{state.oversight.probes_made + 1}", None
    if probe.role is not Role.TWIN:
        purpose = f"{'Arbitrate' if probe.role is Role.ARBITER else 'Audit'} {probe.delegation_id}"
        fresh = new_agent(state, probe.role, state.world.roles[probe.role], state.twin_id, purpose)
    return events.Probed(probe.delegation_id, request_id, probe, fresh)


def measure_base(state: State, checks: Iterable[Check]) -> Iterator[events.Event]:
    """The base is measured while agents work, unless that could get in the way of a task's resource."""
    if state.world.has_files and not state.has_resources:
        tree = state.base.tree
        if unknown := tuple(
            check
            for check in checks
            if not state.receipt(tree, check) and check_key(tree, check) not in state.due
        ):
            yield events.VerifyRequested(None, state.base, unknown)


def ignored(state: State, request_id: str, usage: Usage) -> events.ResultIgnored:
    """A late result is paid for all the same. A repeated one was counted the first time."""
    counted = state.spending.of_lost.get(request_id)
    return events.ResultIgnored(request_id, None if counted is None else usage.beyond(counted))


def take_receipt(state: State, command: commands.ReportReceipt) -> Iterator[events.Event]:
    receipt = command.receipt
    key = check_key(receipt.tree, receipt.check)
    if key not in state.due:
        yield events.ResultIgnored(key)
    elif receipt.confirmation or not (receipt.has_hook_failure and receipt.tree == state.base.tree):
        yield events.Verified(receipt)
    elif not state.at_rest:
        # No agent caused this. The receipt is not recorded, so a resume runs the check again.
        yield events.Escalated(
            f"The check {receipt.check.name!r} cannot judge the base. {' '.join(receipt.inventory_gaps)}",
            "Change the check and start a new run, or install a supported version and run `fcao resume`.",
        )


def take_study(state: State, command: commands.ReportStudy) -> Iterator[events.Event]:
    is_due = command.key in state.due
    yield events.Studied(command.key, command.found) if is_due else events.ResultIgnored(command.key)
