"""Running the failed tests once more, to tell the flaky ones."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic

from fcao.checks.inventory.hooking import open_reports
from fcao.checks.inventory.reports import Key, RunnerReport, read_reports
from fcao.core.inventory import Ending
from fcao.sandbox import Finished, Sandbox

_MOST_TESTS = 50
_SLACK = 3
_LEAST_S = 10
_MOST_START_UP_S = 60


async def mark_flaky(box: Sandbox, reports: Sequence[RunnerReport], run_ms: int) -> None:
    """Starts each runner that had failures as it was started before. `run_ms` is the whole check's time."""
    due = [(report, failed) for report in reports if (failed := _failed_tests(report))]
    if sum(len(failed) for _, failed in due) > _MOST_TESTS:
        return
    tests_s = sum(report.ms[key] for report, failed in due for key in failed) / 1000
    deadline = monotonic() + _LEAST_S + _SLACK * (tests_s + min(run_ms / 1000, _MOST_START_UP_S))
    for number, (report, failed) in enumerate(due):
        if (left := deadline - monotonic()) <= 0:
            return
        # What a report says of its runner may be anything, and then nothing is learnt.
        with suppress(OSError, ValueError):
            passed = await _passing(box, report, failed, f"repeat-{number}", left)
            report.endings |= {key: Ending.FLAKY for key in failed if key in passed}


def _failed_tests(report: RunnerReport) -> list[Key]:
    """One that crashed its process has no time, and is not repeated."""
    return [
        key
        for key, ending in report.endings.items()
        if ending is Ending.FAILED
        and report.argv
        and key.name
        and key in report.ms
        and key not in report.overruled
    ]


async def _passing(
    box: Sandbox, report: RunnerReport, failed: list[Key], name: str, timeout: float
) -> set[Key]:
    _, later_reports = await relaunch_runner(box, report, failed, name, timeout)
    endings = [item for later in later_reports for item in later.endings.items()]
    return {key for key, ending in endings if ending is Ending.PASSED} - {
        key for key, ending in endings if ending is Ending.FAILED
    }


async def relaunch_runner(
    box: Sandbox, report: RunnerReport, keys: Sequence[Key], name: str, timeout: float
) -> tuple[Finished, list[RunnerReport]]:
    """Start the runner of `report` again, for `keys` alone. Return its run and its finished reports."""
    # A key with no name stands for a file that did not load, and selects all tests of that file.
    tests = {key[:2] for key in keys} if all(key.name for key in keys) else ()
    directory, variables = open_reports(box, name, {key.file for key in keys}, tests)
    unset = [word for variable in box.env.keys() - report.env.keys() for word in ("-u", variable)]
    argv = ["/usr/bin/env", *unset, *report.argv] if unset else report.argv
    run = await box.run(argv, env=report.env | variables, cwd=Path(report.cwd), timeout=timeout, keep=0)
    later_reports = await asyncio.to_thread(read_reports, box, directory)
    return run, [later for later in later_reports if later.finished]
