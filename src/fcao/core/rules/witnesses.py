"""What one check shows about the final tree: that something was mended, added or kept."""

from collections.abc import Sequence

from msgspec.structs import replace

from fcao.core.artifact import Revision
from fcao.core.closure import Witness, WitnessKind
from fcao.core.identity import AGENT, USER
from fcao.core.inventory import file_of
from fcao.core.protection import Dissection
from fcao.core.rules.confirmation import CheckRun, confirm_fix
from fcao.core.rules.faults import CHEAP_MS, is_amended, old_judge_for
from fcao.core.rules.needs import comparison_of, dissection_of, receipt_of
from fcao.core.rules.runs import files_of, has_failing_tests
from fcao.core.state import State
from fcao.core.verification import Check, CheckOrigin, CheckStatus, Receipt

PROJECT = "project"
_HANG_MULTIPLE = 10
_LEAST_LIMIT_MS = 20_000
_AUTHORS = {CheckOrigin.NAMED: USER, CheckOrigin.FOUND: PROJECT, CheckOrigin.PROPOSED: AGENT}


def fixed(state: State, check: Check) -> Witness | None:
    """Something that the base already had failed there, and passes now."""
    before, now = receipt_of(state, state.base, check), receipt_of(state, state.head, check)
    if _was_only_slow(state, check, before):
        return None
    if now.inventory and has_failing_tests(before):
        return _fixed_tests(state, check, before, now)
    if not now.passed or not before.has_failed:
        return None
    parts = dissection_of(state, state.head)
    if now.inventory and before.tests_seen == 0 and parts.old_source.tree != state.base.tree:
        return None
    author = _AUTHORS[check.origin]
    if parts.old_source.tree == state.base.tree:
        return _confirm_witness(state, WitnessKind.FIXED, author, CheckRun(state.base, before), now)
    if any(path in check.command for path in parts.added):
        return None
    # It must be the source that mended it, unless the user let the check itself be mended.
    over_old_source = _over_old_source(state, now)
    if over_old_source.has_failed:
        return _confirm_witness(
            state,
            WitnessKind.FIXED,
            AGENT if parts.amended else author,
            CheckRun(parts.old_source, over_old_source),
            now,
        )
    by_user = parts.amended and all(_user_amended(state, path) for path in parts.amended)
    return (
        _confirm_witness(state, WitnessKind.FIXED, AGENT, CheckRun(state.base, before), now)
        if by_user
        else None
    )


def _was_only_slow(state: State, check: Check, before: Receipt) -> bool:
    """A run on the base is ended soon after a candidate passes, and that one may have gutted the tests."""
    if before.status is not CheckStatus.TIMED_OUT or check.timeout_ms:
        return False
    judged = receipt_of(state, old_judge_for(state, state.head, check), check)
    return before.duration_ms < _HANG_MULTIPLE / 2 * judged.duration_ms


def _over_old_source(state: State, now: Receipt, only: tuple[str, ...] = ()) -> Receipt:
    limit_ms = now.check.timeout_ms or max(_LEAST_LIMIT_MS, _HANG_MULTIPLE * now.duration_ms)
    check = replace(now.check, only=only, timeout_ms=limit_ms)
    return receipt_of(state, dissection_of(state, state.head).old_source, check)


def _fixed_tests(state: State, check: Check, before: Receipt, now: Receipt) -> Witness | None:
    passing = comparison_of(state, before, now).fixed
    judged = receipt_of(state, old_judge_for(state, state.head, check), check)
    as_they_were = set(comparison_of(state, before, judged).fixed if judged.inventory else ())
    amended = is_amended(state, check)
    if tests := [test for test in passing if test in as_they_were and not amended(test)]:
        return _confirm_witness(
            state,
            WitnessKind.FIXED,
            USER if check.hidden else PROJECT,
            CheckRun(state.base, before),
            now,
            tests,
        )
    tests = [test for test in passing if amended(test) and _user_amended(state, test)]
    return (
        _confirm_witness(state, WitnessKind.FIXED, AGENT, CheckRun(state.base, before), now, tests)
        if tests
        else None
    )


def new_test(state: State, check: Check) -> Witness | None:
    """Something that the work wrote passes now, and fails over the base's source."""
    now, parts = receipt_of(state, state.head, check), dissection_of(state, state.head)
    if parts.old_source.tree in (state.base.tree, state.head.tree):
        return None
    if now.inventory:
        return _new_tests(state, check, now, parts)
    if now.passed and (over_old_source := _over_old_source(state, now)).has_failed:
        return _confirm_witness(
            state, WitnessKind.NEW_TEST, AGENT, CheckRun(parts.old_source, over_old_source), now
        )
    return None


def _new_tests(state: State, check: Check, now: Receipt, parts: Dissection) -> Witness | None:
    assert now.inventory is not None
    before = receipt_of(state, state.base, check)
    added, test_files = comparison_of(state, before, now).added, now.inventory.file_ms
    edited = {*parts.changed, *parts.amended} & test_files.keys()
    # An amended file that holds no tests, such as a snapshot, may bear on any of them.
    any_test = bool(set(parts.amended) - edited)
    if not (added or edited or any_test):
        return None
    whole = any_test or not now.inventory.selectable or now.duration_ms <= CHEAP_MS
    over_old_source = _over_old_source(state, now, () if whole else files_of((*added, *edited)))
    if over_old_source.inventory is None or not over_old_source.tests_seen:
        # The runner could not even start on the base's source.
        failed = added and over_old_source.has_failed
        return (
            _confirm_witness(
                state, WitnessKind.NEW_TEST, AGENT, CheckRun(parts.old_source, over_old_source), now, added
            )
            if failed
            else None
        )
    amended, new = is_amended(state, check), set(added)
    failed_before = set(before.inventory.failed + before.inventory.flaky if before.inventory else ())
    failed_itself = set(over_old_source.inventory.failed) - failed_before
    tests = [
        test
        for test in comparison_of(state, over_old_source, now).fixed
        if test in new or amended(test) or (test in failed_itself and (any_test or file_of(test) in edited))
    ]
    return (
        _confirm_witness(
            state, WitnessKind.NEW_TEST, AGENT, CheckRun(parts.old_source, over_old_source), now, tests
        )
        if tests
        else None
    )


def repaired(state: State, check: Check, found_at: Revision) -> Witness | None:
    """It passes on the base and now, and failed in between, after the tasks that this one needs."""
    now = receipt_of(state, state.head, check)
    if not now.passed or not receipt_of(state, state.base, check).passed:
        return None
    between = receipt_of(state, found_at, check)
    tests = between.failed_tests
    return (
        _confirm_witness(
            state, WitnessKind.REPAIRED, _AUTHORS[check.origin], CheckRun(found_at, between), now, tests
        )
        if between.has_failed
        else None
    )


def preserved(state: State, check: Check) -> Witness | None:
    before, now = receipt_of(state, state.base, check), receipt_of(state, state.head, check)
    count = comparison_of(state, before, now).kept if now.inventory else 0
    if count or (before.passed and now.passed and not now.inventory):
        return replace(_witness(WitnessKind.PRESERVED, _AUTHORS[check.origin], before, now), test_count=count)
    return None


def passes(state: State, check: Check) -> Witness:
    now = receipt_of(state, state.head, check)
    return Witness(
        kind=WitnessKind.PASSES, written_by=_AUTHORS[check.origin], check=check.command, after=now.receipt_id
    )


def _user_amended(state: State, test: str) -> bool:
    return any(grant.granted_by == USER and grant.covers(test) for grant in state.judge.grants.values())


def _confirm_witness(
    state: State, kind: WitnessKind, author: str, failing: CheckRun, now: Receipt, tests: Sequence[str] = ()
) -> Witness | None:
    """Return the witness of those `tests` whose outcomes on both trees recur in reruns, if any do."""
    fix = confirm_fix(state, failing, CheckRun(state.head, now), tests)
    if fix is None:
        return None
    return replace(_witness(kind, author, failing.receipt, now, fix.tests), rerun_count=fix.run_count)


def _witness(
    kind: WitnessKind, author: str, before: Receipt, now: Receipt, tests: Sequence[str] = ()
) -> Witness:
    return Witness(
        kind=kind,
        written_by=author,
        check=now.check.command,
        tests=() if now.check.hidden else tuple(tests),
        test_count=len(tests),
        before=before.receipt_id,
        after=now.receipt_id,
    )
