"""Reruns at closure that decide whether a failure on the base may be a witness, or excuse a failure."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from fcao.core.artifact import Revision
from fcao.core.rules.needs import each, receipt_of
from fcao.core.rules.runs import Fault, files_of
from fcao.core.rules.wording import listed
from fcao.core.state import State
from fcao.core.verification import (
    WHOLE_CHECK,
    Confirmation,
    ConfirmationResult,
    Receipt,
)


class CheckRun(Struct, frozen=True):
    """A receipt, and the revision that it is about."""

    revision: Revision
    receipt: Receipt


class ConfirmedFix(Struct, frozen=True):
    tests: tuple[str, ...]
    """Empty if the check was confirmed as a whole."""
    run_count: int
    """The lower of the two trees' rerun counts."""


def confirm_fix(
    state: State, failing: CheckRun, passing: CheckRun, tests: Sequence[str]
) -> ConfirmedFix | None:
    """Return those of `tests` that fail in every rerun of `failing` and pass in every rerun of `passing`.

    With no `tests`, the check's status is compared. Return None if nothing is confirmed.
    """
    narrow = Confirmation(
        after=passing.receipt.receipt_id, tests=tuple(tests) or (WHOLE_CHECK,), reuses_tree=True
    )
    sides = ((failing, narrow), (passing, replace(narrow, expect_pass=True)))
    before, after = each(lambda side: _rerun(state, *side), sides)
    if fix := _intersect_results(before, after):
        return fix
    # A test can depend on other tests or on a clean copy, or collide with its own run on the other tree. So
    # the whole check is rerun on new copies, one tree at a time, for tests that never passed on `failing`.
    passed_before = set(_get_result(before).contradicted)
    remaining = tuple(test for test in narrow.tests if test not in passed_before)
    if not remaining:
        return None
    whole = replace(narrow, tests=remaining, is_whole=True, reuses_tree=False)
    after = _rerun(state, passing, replace(whole, expect_pass=True))
    if not _get_result(after).consistent:
        return None
    return _intersect_results(_rerun(state, failing, whole), after)


def find_regression(state: State, base: CheckRun, failing: CheckRun, tests: Sequence[str]) -> Fault | None:
    """Return a fault if one of `tests` no longer fails on `base`, and passes in no rerun of `failing`.

    With no `tests`, the check's status is compared.
    """
    # A test that depends on an earlier test in its file would always fail on `base` if it ran alone.
    confirmation = Confirmation(
        after=failing.receipt.receipt_id,
        tests=tuple(tests) or (WHOLE_CHECK,),
        expect_pass=True,
        runs_whole_files=True,
    )
    on_base = _get_result(_rerun(state, base, confirmation))
    if {*on_base.consistent, *on_base.contradicted} != set(confirmation.tests):
        # Some of the tests do not run when only their files are selected.
        confirmation = replace(confirmation, is_whole=True)
        on_base = _get_result(_rerun(state, base, confirmation))
    reproduced = set(on_base.contradicted)
    unexcused = tuple(test for test in confirmation.tests if test not in reproduced)
    if not unexcused:
        return None
    rerun = _rerun(state, failing, replace(confirmation, tests=unexcused, expect_pass=False))
    passed = set(_get_result(rerun).contradicted)
    broken = [test for test in unexcused if test not in passed]
    if not broken:
        return None
    location = f" in {listed(broken)}" if tests else ""
    return Fault(rerun, f"fails{location}, and the earlier failure on the base did not recur in a rerun")


def describe_unconfirmed_outcomes(state: State) -> Iterator[str]:
    """Yield a clause for each tree on which a rerun contradicted a candidate witness of the final tree."""
    if tests := _list_contradicted(state, expect_pass=False):
        yield f"{listed(tests)} failed without the change at first, but passed in a rerun"
    if tests := _list_contradicted(state, expect_pass=True):
        yield f"{listed(tests)} passed on the final tree at first, but failed in a rerun"


def _list_contradicted(state: State, *, expect_pass: bool) -> list[str]:
    """Return the tests, or commands, whose reruns as a witness did not have the expected outcome."""
    final_ids = {receipt.receipt_id for receipt in state.receipts.get(state.head.tree, {}).values()}
    contradicted: dict[str, None] = {}
    confirmed: set[str] = set()
    for receipt in (receipt for receipts in state.receipts.values() for receipt in receipts.values()):
        check, series = receipt.check, receipt.check.confirmation
        if not series or check.hidden or series.after not in final_ids:
            continue
        if series.expect_pass is expect_pass and (receipt.tree == state.head.tree) is expect_pass:
            result, command = _get_result(receipt), f"`{check.command}`"
            contradicted |= dict.fromkeys(test or command for test in result.contradicted)
            if series.is_whole:
                confirmed.update(test or command for test in result.consistent)
    return [name for name in contradicted if name not in confirmed]


def _rerun(state: State, run: CheckRun, confirmation: Confirmation) -> Receipt:
    inventory = run.receipt.inventory
    can_select = not confirmation.is_whole and confirmation.tests != (WHOLE_CHECK,)
    only = files_of(confirmation.tests) if can_select and (not inventory or inventory.selectable) else ()
    check = replace(run.receipt.check, only=only, repeat=0, confirmation=confirmation)
    return receipt_of(state, run.revision, check)


def _get_result(receipt: Receipt) -> ConfirmationResult:
    assert receipt.confirmation is not None
    return receipt.confirmation


def _intersect_results(before: Receipt, after: Receipt) -> ConfirmedFix | None:
    # A cluster worker that lacks a program fails a check that another worker passes.
    if before.worker != after.worker and before.environment != after.environment:
        return None
    failing, passing = _get_result(before), _get_result(after)
    passed = set(passing.consistent)
    tests = tuple(test for test in failing.consistent if test in passed)
    if not tests:
        return None
    return ConfirmedFix(tuple(filter(None, tests)), min(failing.run_count, passing.run_count))
