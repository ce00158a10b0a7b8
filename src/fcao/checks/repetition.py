"""Repeats a confirmation run in the same sandbox, without a new copy, a build or the runner's wrappers."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from fcao.checks.inventory.repeating import relaunch_runner
from fcao.checks.inventory.reports import Key, RunnerReport
from fcao.core.inventory import Ending
from fcao.core.verification import CONFIRMATION_BUDGET_MS, CONFIRMATION_RUN_COUNT
from fcao.sandbox import Finished, Sandbox


class Repetition(NamedTuple):
    run_count: int = 0
    """The number of further runs that finished."""
    duration_ms: int = 0
    has_varied: bool = False
    """The command passed in one run and failed in another."""


async def repeat_command(
    box: Sandbox, argv: Sequence[str], variables: Mapping[str, str], first_run: Finished
) -> Repetition:
    """Run `argv` again for as long as it passes or fails as in `first_run`."""
    count, total_ms, last_ms = 0, 0, first_run.duration_ms
    while _may_continue(count, first_run.duration_ms + total_ms, last_ms):
        run = await box.run(argv, env=variables, timeout=CONFIRMATION_BUDGET_MS / 1000, keep=0)
        if run.timed_out or run.exit_code is None:
            break
        count, total_ms, last_ms = count + 1, total_ms + run.duration_ms, run.duration_ms
        if (run.exit_code == 0) != (first_run.exit_code == 0):
            return Repetition(count, total_ms, has_varied=True)
    return Repetition(count, total_ms)


async def repeat_tests(box: Sandbox, reports: Sequence[RunnerReport], expected: Ending) -> Repetition:
    """Relaunch the runners of `reports` for the tests that end as `expected`, for as long as any does.

    Tests that end otherwise in a later run become `FLAKY` in their report.
    """
    count, total_ms = 0, 0
    last_ms = round(sum(duration for report in reports for duration in report.ms.values()))
    # The launch that a report describes comes from the check, and may be invalid.
    with suppress(OSError, ValueError):
        while _may_continue(count, total_ms, last_ms):
            selections = [(report, keys) for report in reports if (keys := _select_tests(report, expected))]
            if not selections or not all(report.argv for report, _ in selections):
                break
            last_ms = 0
            for index, (report, keys) in enumerate(selections):
                name, timeout = f"confirm-{count}-{index}", CONFIRMATION_BUDGET_MS / 1000
                run, later_reports = await relaunch_runner(box, report, keys, name, timeout)
                last_ms += run.duration_ms
                endings = {key: ending for later in later_reports for key, ending in later.endings.items()}
                if not endings or any(key.name and key not in endings for key in keys):
                    # The runner needs something that the check's command has removed.
                    return Repetition(count, total_ms + last_ms)
                report.endings |= {key: Ending.FLAKY for key in keys if endings.get(key) is not expected}
            count, total_ms = count + 1, total_ms + last_ms
    return Repetition(count, total_ms)


def _may_continue(repeat_count: int, total_ms: int, last_ms: int) -> bool:
    return repeat_count + 1 < CONFIRMATION_RUN_COUNT and total_ms + last_ms <= CONFIRMATION_BUDGET_MS


def _select_tests(report: RunnerReport, expected: Ending) -> list[Key]:
    return [key for key, ending in report.endings.items() if ending is expected]
