"""Who mends the final tree: the one merge that broke a check, or else an integrator."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from fcao.core import events
from fcao.core.artifact import Revision
from fcao.core.delegation import Delegation, Feedback, Stage
from fcao.core.plan import ROOT
from fcao.core.rules.attempts import attempts_left, find_hands_for_root, reopen
from fcao.core.rules.faults import CHEAP_MS, fault, regression
from fcao.core.rules.needs import MissingError, receipt_of
from fcao.core.rules.runs import Fault, files_of, is_lenient
from fcao.core.state import MergeRecord, State
from fcao.core.verification import Check


def repair_final_tree(state: State, feedback: Feedback, found: Fault | None) -> Iterator[events.Event]:
    check = found and _narrowed(found)
    merge = _merge_that_broke(state, found, check) if found and check and state.world.has_files else None
    if found and check and (culprit := _culprit(state, merge)):
        reason = f"This task's merge broke a check that passed before it: {found}"
        # A whole check would also hold it to what other tasks are to mend.
        owed = (check,) if check.only or _is_green_on_base(state, check) or not found.broken else ()
        yield from reopen(state, culprit, Feedback(reason=reason, receipts=(found.receipt,)), owed)
    else:
        yield events.SentBack(ROOT, feedback, costs_attempt=False)
        yield from find_hands_for_root(state, feedback.reason)


def _narrowed(found: Fault) -> Check:
    """Of a slow suite, only the tests that failed are run again."""
    receipt = found.receipt
    selectable = found.broken and receipt.inventory and receipt.inventory.selectable
    only = files_of(found.broken) if selectable and receipt.duration_ms > CHEAP_MS else ()
    return replace(receipt.check, only=only, repeat=0)


def _is_green_on_base(state: State, check: Check) -> bool:
    return bool(check.only) or is_lenient(state, check) or receipt_of(state, state.base, check).passed


def _merge_that_broke(state: State, found: Fault, check: Check) -> MergeRecord | None:
    def is_green(revision: Revision) -> bool:
        if revision.tree == state.head.tree:
            return False
        if revision.tree == state.base.tree:
            return bool(found.broken) or _is_green_on_base(state, check)
        if found.broken:
            broken = regression(state, revision, check)
            return broken is None or set(found.broken).isdisjoint(broken.broken)
        return fault(state, revision, check) is None

    merges = state.merges[state.merges_in_base :]
    history = [state.base, *(merge.revision for merge in merges)]
    # In a batch, a task's own check is not run on its merge. If it was red there, that merge is to blame.
    own = _batched_merge_of(state, merges, check)
    first_red = own if own and not is_green(history[own]) else _bisect(history, is_green)
    return merges[first_red - 1] if first_red else None


def _batched_merge_of(state: State, merges: list[MergeRecord], check: Check) -> int | None:
    """Counting from 1."""
    for number, merge in reversed(list(enumerate(merges, 1))):
        holder = state.delegations[merge.delegation_id]
        if any(one.command == check.command for one in holder.contract.checks):
            return number if holder.is_batched else None
    return None


def _bisect(history: list[Revision], is_green: Callable[[Revision], bool]) -> int | None:
    """The first red tree after the last green one. None if none was ever green."""
    known: dict[int, bool] = {}
    for index, revision in enumerate(history):
        with suppress(MissingError):
            known[index] = is_green(revision)
    green = max((index for index, was_green in known.items() if was_green), default=0)
    if not is_green(history[green]):
        return None
    red = next(index for index in known if index > green)
    while red - green > 1:
        middle = (green + red) // 2
        green, red = (middle, red) if is_green(history[middle]) else (green, middle)
    return red


def _culprit(state: State, merge: MergeRecord | None) -> Delegation | None:
    if merge is None or merge.debt:
        return None
    delegation = state.delegations[merge.delegation_id]
    # Being reopened costs it an attempt, and it needs one more for the repair.
    able = delegation.stage is Stage.JOINED and attempts_left(state, delegation) > 1
    return delegation if able else None
