"""What a check holds against a tree: as it is, and under the base's own tests and settings."""

import re
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from fcao.core.artifact import Revision
from fcao.core.inventory import file_of
from fcao.core.protection import Dissection
from fcao.core.rules.confirmation import CheckRun, find_regression
from fcao.core.rules.needs import MissingError, attempt_each, comparison_of, dissection_of, each, receipt_of
from fcao.core.rules.runs import (
    Excuses,
    Fault,
    cost_of_files,
    ended_badly,
    fault_of_run,
    files_of,
    has_failing_tests,
    is_lenient,
)
from fcao.core.rules.wording import listed
from fcao.core.state import State
from fcao.core.verification import Check, CheckOrigin, CheckStatus, Receipt

_SHARE_FOR_A_PART = 0.1
CHEAP_MS = 2_500
"""A check that takes no longer is run whole, and once more wherever that could tell anything."""
_WILDCARD = re.compile(r"[\\*?\[!]")


def faults(state: State, revision: Revision, checks: Iterable[Check]) -> list[Fault]:
    """One fault is enough, so nothing more is run once there is one."""
    found, needs = attempt_each(lambda check: fault(state, revision, check), checks)
    if (known := [one for one in found if one]) or not needs:
        return known
    raise MissingError(*needs)


def fault(state: State, revision: Revision, check: Check) -> Fault | None:
    now = receipt_of(state, revision, check)
    if not state.world.has_files:
        return None if now.passed_at_some_try else ended_badly(now)
    if check.only:
        return regression(state, revision, check)
    if _fails_whatever_the_base_says(state, check, now):
        return ended_badly(now)
    parts = dissection_of(state, revision)
    return fault_of_run(state, revision, check, _excuses(state, check, parts)) or _under_old_judge(
        state, revision, check, parts
    )


def find_stale_excuses(state: State, revision: Revision, checks: Iterable[Check]) -> list[Fault]:
    """Return the failures of `revision` that are excused only by base failures which no longer reproduce.

    `faults` must have found nothing in `checks`.
    """
    if not state.world.has_files:
        return []
    runs = [
        (tree, check)
        for check in checks
        if not receipt_of(state, state.base, check).passed
        for tree in dict.fromkeys((revision, old_judge_for(state, revision, check)))
    ]
    stale = each(lambda run: _find_stale_excuse(state, *run, is_final=run[0] == revision), runs)
    return [fault for fault in stale if fault]


def _find_stale_excuse(state: State, revision: Revision, check: Check, *, is_final: bool) -> Fault | None:
    before, now = receipt_of(state, state.base, check), receipt_of(state, revision, check)
    if not now.has_failed:
        return None
    failed_on_base = {*before.failed_tests, *(before.inventory.flaky if before.inventory else ())}
    failed_now, amended = set(now.failed_tests), is_amended(state, check)
    # On either tree, a file that did not load has one id for all of its tests.
    excused = {test for test in failed_now if {test, file_of(test)} & failed_on_base}
    excused |= {test for test in failed_on_base if file_of(test) in failed_now}
    tests = sorted(test for test in excused if is_final or not amended(test))
    if now.failed_tests and not tests:
        return None
    return find_regression(state, CheckRun(state.base, before), CheckRun(revision, now), tests)


def regression(state: State, revision: Revision, check: Check) -> Fault | None:
    """Only tests that passed on the base count, so this suits a tree that is not finished."""
    now = receipt_of(state, revision, check)
    if now.inventory is None:
        return None
    before = receipt_of(state, state.base, replace(check, only=()))
    broken = comparison_of(state, before, now).broken
    return Fault(now, f"broke {listed(broken)}", broken) if broken else None


def _fails_whatever_the_base_says(state: State, check: Check, now: Receipt) -> bool:
    """The base may hang, so a plain failure does not wait for it."""
    if now.status is not CheckStatus.FAILED or state.receipt(state.base.tree, check):
        return False
    may_be_flaky = now.inventory is not None and bool(now.inventory.flaky)
    amended = check.origin is CheckOrigin.FOUND and bool(state.judge.all_grants)
    return not (may_be_flaky or amended or is_lenient(state, check))


def is_amended(state: State, check: Check) -> Callable[[str], bool]:
    """Nothing amends a hidden check."""
    grants = () if check.hidden else state.judge.grants.values()
    return lambda test: any(grant.covers(test) for grant in grants)


def _is_named(state: State, test: str) -> bool:
    """Leave to change a file is no leave for its tests to go on failing."""
    grants = state.judge.all_grants
    return test in grants or any(grant.covers(test) and not grant.is_of_files for grant in grants.values())


def _excuses(state: State, check: Check, parts: Dissection) -> Excuses:
    amended, before = is_amended(state, check), receipt_of(state, state.base, check)
    failed_before = set(before.failed_tests)
    lenient, deleted = is_lenient(state, check), set(parts.source_deleted)
    return Excuses(
        # Tests in a source file, such as doctests, go with it, unless that is how a failure is hidden.
        may_vanish=lambda test: amended(test) or (file_of(test) in deleted and test not in failed_before),
        may_go_on_failing=lambda test: (
            lenient or (check.origin is CheckOrigin.FOUND and _is_named(state, test))
        ),
        may_shrink=any(map(amended, (*parts.amended, *parts.source))),
    )


def old_judge_for(state: State, revision: Revision, check: Check) -> Revision:
    """The tree on which the base's tests judge this check. `revision`, if nothing calls for another."""
    parts, before = dissection_of(state, revision), receipt_of(state, state.base, check)
    if not parts.changed and not parts.intrusive and before.duration_ms > CHEAP_MS:
        return revision
    if before.passed:
        return parts.old_judge
    if before.tests_seen or has_failing_tests(before):
        # It may name a new test file beside the old ones, and then fails for want of that.
        strict = receipt_of(state, parts.old_judge, check)
        if strict.passed or has_failing_tests(strict) or not strict.inventory:
            return parts.old_judge
    return parts.old_judge_with_new_tests


def _under_old_judge(state: State, revision: Revision, check: Check, parts: Dissection) -> Fault | None:
    judge = old_judge_for(state, revision, check)
    if judge.tree == revision.tree:
        return (
            _without_new_tests(state, revision, check, parts) if judge.tree != parts.old_judge.tree else None
        )
    before, judged, now = (receipt_of(state, one, check) for one in (state.base, judge, revision))
    if now.inventory and _found_no_tests(before) and _found_no_tests(judged):
        return None
    amended, own = is_amended(state, check), _excuses(state, check, parts)
    # A hidden file takes the place of an added one of the same name.
    added = set() if check.hidden else set(parts.added)
    excuses = replace(own, may_fail=lambda test: amended(test) or file_of(test) in added)
    if found := fault_of_run(state, judge, check, excuses):
        return _in_the_place_of(found, parts)
    if found := _behind_amended_tests(state, revision, check, excuses):
        return found
    if now.inventory and judged.inventory and not before.passed:
        # The base may have failed to load these, so only this run has seen them.
        lost = comparison_of(state, judged, now).lost
        if gone := [test for test in lost if not own.may_vanish(test)]:
            return Fault(now, f"no longer runs these tests, which are gone or skipped: {listed(gone)}")
    return None


def _without_new_tests(state: State, revision: Revision, check: Check, parts: Dissection) -> Fault | None:
    """A slow suite is spared a whole run for plain new tests. Those that it mended must still pass alone."""
    before = receipt_of(state, state.base, check)
    tests = before.inventory
    if not (tests and tests.failed and tests.selectable) or parts.changed or parts.intrusive:
        return None
    some = replace(check, only=files_of(tests.failed))
    if cost_of_files(before, some.only) > max(CHEAP_MS, _SHARE_FOR_A_PART * before.duration_ms):
        return None
    alone, failed = receipt_of(state, parts.old_judge, some), receipt_of(state, revision, check).failed_tests
    if unmended := sorted(set(alone.failed_tests).intersection(tests.failed).difference(failed)):
        return _in_the_place_of(Fault(alone, f"failed, in {listed(unmended)}"), parts)
    return None


def _in_the_place_of(found: Fault, parts: Dissection) -> Fault:
    touched = listed((*parts.changed, *parts.intrusive) or parts.added)
    how = f"{found.how}, with the base's own tests and settings in the place of {touched}"
    return Fault(found.receipt, how + ". Only an amendment (`--amend`) changes those" * bool(parts.changed))


def _behind_amended_tests(state: State, revision: Revision, check: Check, excuses: Excuses) -> Fault | None:
    """An amended test's old version stops `pytest && sh check.sh` before the base's script can judge."""
    parts = _with_amended_tests(state, revision, check)
    found = parts and fault_of_run(state, parts.old_judge_with_new_tests, check, excuses)
    # Its tests were judged already, and their new versions may need what is left out here.
    return _in_the_place_of(found, parts) if parts and found and found.is_of_exit else None


def _with_amended_tests(state: State, revision: Revision, check: Check) -> Dissection | None:
    failed, unreached = _under_old_tests(state, revision, check)
    files = files_of(filter(is_amended(state, check), failed))
    if not (files and unreached):
        return None
    return dissection_of(state, revision, tuple(_WILDCARD.sub(r"\\\g<0>", path) for path in files))


def _under_old_tests(state: State, revision: Revision, check: Check) -> tuple[tuple[str, ...], list[str]]:
    """The tests that failed, and the changed scripts and settings that the run may then not have come to."""
    inventory = receipt_of(state, old_judge_for(state, revision, check), check).inventory
    if inventory is None or not inventory.failed:
        return (), []
    changed = dissection_of(state, revision).changed
    return inventory.failed, [path for path in changed if path not in inventory.file_ms]


def never_passed_with(state: State, revision: Revision, check: Check) -> list[str]:
    """Of a check with no fault: the scripts and settings whose base versions saw only excused failures."""
    parts = _with_amended_tests(state, revision, check)
    if parts and receipt_of(state, parts.old_judge_with_new_tests, check).passed:
        return []
    return _under_old_tests(state, revision, check)[1]


def _found_no_tests(receipt: Receipt) -> bool:
    return receipt.tests_seen == 0 and not has_failing_tests(receipt)
