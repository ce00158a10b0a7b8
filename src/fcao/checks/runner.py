"""Running one check on a clean copy, and issuing its receipt."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fcao.checks.environment import Environments, ProjectEnvironment
from fcao.checks.inventory.gaps import InventoryGap, find_inventory_gaps, read_launches
from fcao.checks.inventory.hooking import HOOKS, attach_hooks, hook_go_paths, open_reports
from fcao.checks.inventory.junit import JUnitFiles
from fcao.checks.inventory.naming import Namer
from fcao.checks.inventory.repeating import mark_flaky
from fcao.checks.inventory.reports import read_reports
from fcao.checks.inventory.taking import Taken
from fcao.checks.repetition import Repetition, repeat_command, repeat_tests
from fcao.checks.summaries import count_tests, ends_early
from fcao.core.artifact import Revision
from fcao.core.inventory import Ending
from fcao.core.verification import Check, CheckStatus, Receipt
from fcao.sandbox import Finished, Sandbox, Sandboxes
from fcao.workspace.protocol import WorkTree

DEFAULT_TIMEOUT_MS = 30 * 60_000
_UNATTENDED = {"CI": "true", "NO_COLOR": "1", "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0"}
_SHELL_COULD_NOT_START = (126, 127)
_NOTHING_COLLECTED = 5
"""The exit status of pytest, and of unittest from Python 3.12."""


class _RunResult(NamedTuple):
    finished: Finished
    taken: Taken | None = None
    gaps: Sequence[InventoryGap] = ()
    repetition: Repetition = Repetition()


async def run_check(
    check: Check,
    tree: WorkTree,
    revision: Revision,
    receipt_id: str,
    environments: Environments,
    sandboxes: Sandboxes,
    store: Callable[[str], str],
) -> Receipt:
    """Whatever becomes of the check is in the receipt. `store` keeps a text and returns its address."""
    environment = await environments.prepare(tree.path, check=check.command)
    if environment.problem:
        result = _RunResult(_not_started(environment.problem))
    elif "\0" in check.command or not check.command.strip():
        result = _RunResult(_not_started("its command is empty or holds a NUL character"))
    else:
        result = await _run(check, tree, environment, sandboxes)
    finished, taken, gaps, repetition = result
    tests_seen = taken.tests_seen if taken else count_tests(finished.output)
    status = CheckStatus.FLAKY if repetition.has_varied else _status(finished, tests_seen, taken)
    output_suffix = _explanation(check, finished, status)
    if any(gap.is_hook_failure for gap in gaps):
        status = CheckStatus.CUT_SHORT
        output_suffix = "".join(f"\nfcao: {gap.format_message()}\n" for gap in gaps)
    elif status is CheckStatus.CUT_SHORT:
        # A gap in a `CUT_SHORT` receipt is read as the cause of that status.
        gaps = []
    inventory = taken.summary(store) if taken else None
    notes = taken.notes(exited_0=finished.exit_code == 0) if taken else ""
    return Receipt(
        receipt_id=receipt_id,
        check=check,
        tree=revision.tree,
        environment=environment.fingerprint,
        status=status,
        exit_code=finished.exit_code,
        tests_seen=tests_seen,
        duration_ms=finished.duration_ms + repetition.duration_ms,
        run_count=1 + repetition.run_count,
        output_sha256=finished.output_sha256,
        output_ref=store(finished.output + notes + output_suffix),
        inventory=inventory,
        inventory_gaps=tuple(gap.format_message() for gap in gaps),
    )


async def _run(
    check: Check, tree: WorkTree, environment: ProjectEnvironment, sandboxes: Sandboxes
) -> _RunResult:
    writable = (*tree.writable, *environment.writable)
    variables = environment.variables | _UNATTENDED
    if "GOCACHE" in variables:
        # A receipt is for tests that ran, not for a result that go remembers.
        variables["GOFLAGS"] = f"{variables.get('GOFLAGS', '')} -count=1".strip()
    try:
        async with sandboxes.open(
            tree.path,
            writable=writable,
            env=variables,
            hidden=environment.hidden,
            readable=(*environment.readable, HOOKS),
        ) as box:
            return await _run_and_take_inventory(check, environment.command, box)
    except OSError as error:
        return _RunResult(_not_started(str(error)))


async def _run_and_take_inventory(check: Check, command: str, box: Sandbox) -> _RunResult:
    tests = [test.partition("::")[::2] for test in check.selected_tests]
    folder, variables = open_reports(box, "reports", check.only, tests)
    variables |= await asyncio.to_thread(attach_hooks, box, command)
    junit = await asyncio.to_thread(JUnitFiles, box, command, check.report)
    command = hook_go_paths(box, command)
    argv = ["/bin/sh", "-c", "--", command]
    finished = await box.run(argv, env=variables, timeout=_timeout_s(check))
    reports = await asyncio.to_thread(read_reports, box, folder)
    reports += await asyncio.to_thread(junit.read, reports)
    launches = await asyncio.to_thread(read_launches, box, folder)
    gaps = await asyncio.to_thread(find_inventory_gaps, launches, reports, finished)
    series, repetition = check.confirmation, Repetition()
    is_finished = not finished.timed_out and all(report.finished for report in reports)
    if is_finished and series is None:
        await mark_flaky(box, reports, finished.duration_ms)
    elif is_finished and series and series.reuses_tree:
        if reports and check.only:
            repetition = await repeat_tests(
                box, reports, Ending.PASSED if series.expect_pass else Ending.FAILED
            )
        elif not reports and (finished.exit_code == 0) is series.expect_pass:
            repetition = await repeat_command(box, argv, variables, finished)
    taken = await asyncio.to_thread(Taken, reports, Namer(box)) if reports else None
    return _RunResult(finished, taken, gaps, repetition)


def _timeout_s(check: Check) -> float:
    return (check.timeout_ms or DEFAULT_TIMEOUT_MS) / 1000


def _not_started(cause: str) -> Finished:
    return Finished(
        exit_code=None,
        output="",
        output_sha256=hashlib.sha256().hexdigest(),
        duration_ms=0,
        timed_out=False,
        start_error=cause,
    )


def _status(finished: Finished, tests_seen: int | None, taken: Taken | None) -> CheckStatus:
    if finished.timed_out:
        return CheckStatus.TIMED_OUT
    if finished.exit_code is None or finished.exit_code in _SHELL_COULD_NOT_START:
        return CheckStatus.NOT_STARTED
    if (taken and taken.cut_short) or (finished.exit_code == 0 and ends_early(finished.output)):
        return CheckStatus.CUT_SHORT
    if taken and taken.has_failures:
        return CheckStatus.FAILED
    if tests_seen == 0 and finished.exit_code in (0, _NOTHING_COLLECTED):
        return CheckStatus.NO_TESTS
    return CheckStatus.PASSED if finished.exit_code == 0 else CheckStatus.FAILED


def _explanation(check: Check, finished: Finished, status: CheckStatus) -> str:
    """A last line for whoever reads the output, where the output alone does not say why it did not pass."""
    if status is CheckStatus.TIMED_OUT:
        return f"\nfcao: the check was ended at its time limit of {_timeout_s(check):g} s\n"
    if finished.start_error:
        return f"fcao: the check could not start: {finished.start_error}\n"
    if status is CheckStatus.NO_TESTS:
        return "\nfcao: the check ran no tests, so it has not passed\n"
    if status is CheckStatus.CUT_SHORT:
        return "\nfcao: a test runner did not report to its end, so the check has not passed\n"
    if finished.exit_code is not None and finished.exit_code < 0:
        return f"\nfcao: the check was killed by signal {-finished.exit_code}\n"
    return ""
