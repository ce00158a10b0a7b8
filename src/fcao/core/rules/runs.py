"""Whether one run of a check will do, held against the same check's run on the base."""

from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from fcao.core.artifact import Revision
from fcao.core.inventory import Comparison, file_of
from fcao.core.rules.needs import comparison_of, receipt_of
from fcao.core.rules.wording import how_it_ended, listed
from fcao.core.state import State
from fcao.core.verification import Check, CheckOrigin, CheckStatus, Expectation, Receipt

# A run that ended in any other way did not get to say anything about the tree.
_RAN = (CheckStatus.PASSED, CheckStatus.FAILED, CheckStatus.FLAKY)
_TRIES_OF_FLAKY = 6


class Fault(Struct, frozen=True):
    receipt: Receipt
    how: str
    """Goes on from the check's command: "failed (exit 1)"."""
    broken: tuple[str, ...] = ()
    """Tests that passed on the base, and fail now."""
    is_of_exit: bool = False
    """No test is to blame."""

    def __str__(self) -> str:
        check = self.receipt.check
        return (
            f"the hidden check {check.name!r} did not pass"
            if check.hidden
            else f"`{check.command}` {self.how}"
        )


class Excuses(Struct, frozen=True, kw_only=True):
    may_fail: Callable[[str], bool] = lambda test: False
    may_vanish: Callable[[str], bool] = lambda test: False
    may_go_on_failing: Callable[[str], bool] = lambda test: False
    may_shrink: bool = False
    """Where only a count of tests is seen, it may be lower."""


def ended_badly(receipt: Receipt) -> Fault:
    failed = receipt.failed_tests
    return Fault(
        receipt, how_it_ended(receipt) + f", in {listed(failed)}" * bool(failed), is_of_exit=not failed
    )


def is_lenient(state: State, check: Check) -> bool:
    """A model may say what the goal covers only where another one will hold that against the goal."""
    narrowed = check.origin is CheckOrigin.FOUND and state.judge.pinned_by_model and state.has_reviewer
    return narrowed or check.expect is Expectation.NO_REGRESSION


def fault_of_run(state: State, revision: Revision, check: Check, excuses: Excuses) -> Fault | None:
    now, before = receipt_of(state, revision, check), receipt_of(state, state.base, check)
    if now.status not in _RAN:
        optional = check.origin is CheckOrigin.FOUND or is_lenient(state, check)
        is_excusable = check.is_secondary or (optional and now.status is CheckStatus.NO_TESTS)
        return None if is_excusable and now.status is before.status else ended_badly(now)
    if now.inventory is None:
        fault = _fault_of_exit(before, now, is_lenient(state, check), excuses.may_shrink)
        return fault or _no_longer_flaky(state, revision, check, excuses)
    if fault := _fault_of_tests(now, comparison_of(state, before, now), excuses):
        return fault
    if fault := _no_longer_flaky(state, revision, check, excuses):
        return fault
    if _unless(excuses.may_fail, comparison_of(state, before, now).unsteady):
        return _fault_of_second_run(state, revision, check, excuses)
    explained = now.inventory.failed or now.inventory.flaky
    alike = is_lenient(state, check) and before.status is CheckStatus.FAILED and not has_failing_tests(before)
    return None if now.passed or explained or alike else ended_badly(now)


def has_failing_tests(receipt: Receipt) -> bool:
    return bool(receipt.inventory and (receipt.inventory.failed or receipt.inventory.flaky))


def _fault_of_tests(now: Receipt, changes: Comparison, excuses: Excuses) -> Fault | None:
    broken = _unless(excuses.may_fail, changes.broken)
    obliged = _unless(excuses.may_go_on_failing, changes.still_failing)
    if failing := (*broken, *_unless(excuses.may_fail, (*obliged, *changes.added_failing))):
        return Fault(
            now, f"{how_it_ended(now) if not now.passed else 'failed'}, in {listed(failing)}", broken
        )
    if gone := _unless(excuses.may_vanish, (*changes.lost, *changes.evaded)):
        return Fault(
            now, f"no longer runs these tests of the base, which are gone or skipped: {listed(gone)}"
        )
    return None


def _fault_of_second_run(state: State, revision: Revision, check: Check, excuses: Excuses) -> Fault | None:
    """A test that passes only on its own is no flaky one, and a second whole run tells the two apart."""
    before = receipt_of(state, state.base, check)
    first, second = (receipt_of(state, revision, replace(check, repeat=repeat)) for repeat in (0, 1))
    if (
        second.inventory is None
        or second.status not in _RAN
        or not (second.passed or has_failing_tests(second))
    ):
        return ended_badly(second)
    changes = comparison_of(state, before, second)
    if twice := sorted({*comparison_of(state, before, first).unsteady} & {*changes.unsteady}):
        return Fault(second, f"failed twice in tests that pass on their own: {listed(twice)}")
    return _fault_of_tests(second, changes, excuses)


def _no_longer_flaky(state: State, revision: Revision, check: Check, excuses: Excuses) -> Fault | None:
    """What was flaky on the base may fail by chance, but in a check that must pass, not every time."""
    before = receipt_of(state, state.base, check)
    red = set(_unless(excuses.may_fail, before.inventory.flaky if before.inventory else ()))
    if is_lenient(state, check) or not (red or before.status is CheckStatus.FLAKY):
        return None
    # A run with an inventory tries each failed test twice.
    runs = _TRIES_OF_FLAKY // 2 if red else _TRIES_OF_FLAKY
    for repeat in range(runs):
        now = receipt_of(state, revision, replace(check, repeat=repeat))
        if now.status in (CheckStatus.PASSED, CheckStatus.FLAKY):
            return None
        if red and now.inventory and not (red := red.intersection(now.inventory.failed)):
            return None
    where = f", in {listed(sorted(red))}" * bool(red)
    return Fault(now, f"was flaky on the base, and has now failed {runs} times in a row{where}")


def _fault_of_exit(before: Receipt, now: Receipt, lenient: bool, may_shrink: bool) -> Fault | None:
    if now.status is CheckStatus.FAILED:
        failed_alike = lenient and before.status is CheckStatus.FAILED and not before.inventory
        if not failed_alike and before.status is not CheckStatus.FLAKY:
            return ended_badly(now)
    elif now.status is CheckStatus.FLAKY and not before.passed and before.status is not CheckStatus.FLAKY:
        return ended_badly(now)
    was, seen = before.tests_seen or 0, now.tests_seen or 0
    if was and (before.inventory or not seen):
        return Fault(now, "ran no tests that its runner vouches for, though it did on the base")
    if seen < was and not may_shrink:
        return Fault(now, f"ran {seen} tests, and {was} on the base")
    return None


def _unless(is_excused: Callable[[str], bool], tests: Iterable[str]) -> tuple[str, ...]:
    return tuple(test for test in tests if not is_excused(test))


def files_of(tests: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(map(file_of, tests))))


def cost_of_files(whole: Receipt, files: Iterable[str]) -> int:
    """How long a run of only these should take, by a run of all."""
    file_ms = whole.inventory.file_ms if whole.inventory else {}
    return max(0, whole.duration_ms - sum(file_ms.values()) + sum(file_ms.get(one, 0) for one in files))
