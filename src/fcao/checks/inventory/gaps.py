"""Detects supported runners that ran in a check and gave no inventory."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct

from fcao.checks.inventory.reports import RunnerReport
from fcao.checks.summaries import count_tests_by_runner
from fcao.sandbox import Finished, Sandbox

_MAX_LAUNCH_COUNT = 1_000
_MAX_LAUNCH_BYTES = 1024 * 1024
_VERSION = r"\d[\w.+-]{0,39}"
# By runner: its name for users, and how it writes JUnit XML.
_RUNNERS = {
    "pytest": ("pytest", "`--junitxml=junit.xml`"),
    "unittest": ("unittest", "the package unittest-xml-reporting"),
    "jest": ("Jest", "the reporter jest-junit"),
    "vitest": ("Vitest", "`--reporter=default --reporter=junit --outputFile=junit.xml`"),
    "mocha": ("Mocha", "`--reporter xunit --reporter-option output=junit.xml`"),
    "node": ("Node's test runner", "`--test-reporter=junit --test-reporter-destination=junit.xml`"),
    "go": ("`go test`", "`gotestsum --junitfile junit.xml`"),
    "ctest": ("CTest", "`--output-junit junit.xml`"),
}
_VERSION_IN_OUTPUT = {"pytest": rf", pytest-({_VERSION})", "vitest": rf" RUN +v({_VERSION})"}
_RUNS_TESTS_BY_DEFAULT = ("jest", "vitest", "mocha")
"""The arguments of these show whether tests were to run, so their summary is not needed as evidence."""
_MAY_RUN_NO_TESTS = re.compile(
    r"-[hvV]|--(help|version|init|show-?config|clear-?cache|list.*|pass-?with-?no-?tests|only-?changed)(=.*)?"
    r"|list|init|bench|complete|doctor",
    re.IGNORECASE,
)
_IS_NOT_HOOKED = re.compile(
    r"-[hV]|--(help|version|merge-?reports.*|(experimental-)?test-isolation(=none)?)", re.IGNORECASE
)


class Launch(Struct, frozen=True):
    """A hook's record that a runner's process started."""

    runner: str
    version: str = ""
    arguments: tuple[str, ...] = ()


class InventoryGap(Struct, frozen=True):
    runner: str
    version: str
    is_hook_failure: bool
    """True if the hook was loaded into the runner. False if the runner ran where no hook reaches."""

    def format_message(self) -> str:
        name, junit_option = _RUNNERS[self.runner]
        name += f" {self.version}" if re.fullmatch(_VERSION, self.version) else ""
        cause = (
            "FCAO's hook does not support this version or mode, so the check cannot pass"
            if self.is_hook_failure
            else "it ran where FCAO's hook is not loaded, so a replaced test goes unnoticed"
        )
        return (
            f"{name} gave no test inventory: {cause}. "
            f"Have it write JUnit XML, with {junit_option}, and name that file in the check's `report` key."
        )


def read_launches(box: Sandbox, reports_directory: Path) -> list[Launch]:
    """Return the valid launch records. A check can write to `reports_directory`, so others are skipped."""
    launches = []
    for path in sorted(islice(reports_directory.glob("*.launch"), _MAX_LAUNCH_COUNT)):
        with suppress(OSError, ValueError, RecursionError), box.open_file(path, "rb") as file:
            launches.append(msgspec.json.decode(file.read(_MAX_LAUNCH_BYTES), type=Launch))
    return [launch for launch in launches if launch.runner in _RUNNERS]


def find_inventory_gaps(
    launches: Sequence[Launch], reports: Sequence[RunnerReport], finished: Finished
) -> list[InventoryGap]:
    """Return the hook failures, or if there is none, the runners that only the output shows."""
    if finished.timed_out or any(report.runner == "junit" for report in reports):
        return []
    test_counts = count_tests_by_runner(finished.output)
    hook_failures = [
        InventoryGap(launch.runner, launch.version, is_hook_failure=True)
        for launch in launches
        if not _has_report(launch, reports) and _has_run_tests(launch, test_counts, finished.exit_code)
    ]
    return list(dict.fromkeys(hook_failures or _find_unhooked_runners(test_counts, reports, finished)))


def _has_report(launch: Launch, reports: Sequence[RunnerReport]) -> bool:
    return any(
        report.runner == launch.runner and report.version in ("", launch.version) for report in reports
    )


def _has_run_tests(launch: Launch, test_counts: dict[str, int | None], exit_code: int | None) -> bool:
    if any(map(_IS_NOT_HOOKED.fullmatch, launch.arguments)):
        return False
    if launch.runner in test_counts:
        return test_counts[launch.runner] != 0
    may_run_no_tests = any(map(_MAY_RUN_NO_TESTS.fullmatch, launch.arguments))
    return exit_code == 0 and launch.runner in _RUNS_TESTS_BY_DEFAULT and not may_run_no_tests


def _find_unhooked_runners(
    test_counts: dict[str, int | None], reports: Sequence[RunnerReport], finished: Finished
) -> Iterator[InventoryGap]:
    # The output of a failed test may quote the summary of a runner that this test started.
    if reports and finished.exit_code != 0:
        return
    reported_runners = {report.runner for report in reports}
    for runner, test_count in test_counts.items():
        if runner in _RUNNERS and runner not in reported_runners and test_count != 0:
            match = runner in _VERSION_IN_OUTPUT and re.search(_VERSION_IN_OUTPUT[runner], finished.output)
            yield InventoryGap(runner, match[1] if match else "", is_hook_failure=False)
