"""How many tests ran, read from the closing lines of known test runners."""

import re
from collections.abc import Iterator

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")
_RAN = re.compile(r"(\d+) (?:passed|failed|xpassed|xfailed|passing|failing|expected fail)\b")
# By runner, the lines whose `_RAN` numbers count. A line without such a number means that no test ran.
_SUMMARY_LINES = {
    "pytest": r"=* ?(?:no tests ran|\d+ (?:x?passed|x?failed|skipped|deselected|warnings?|errors?))"
    r"(?:, \d+ [a-z ]+)* in \d+\.\d+s\b.*",
    "jest": r"Tests: +.*\d+ total|No tests found(?:, exiting| related).*",
    "vitest": r" +Tests  (?:.*\(\d+\)|no tests)|No test files found.*",
    "mocha": r"  \d+ passing \(\w+\)|  \d+ failing",
    "cargo": r"test result: (?:ok|FAILED)\. \d+ passed;.*",
}
_CTEST = re.compile(r"^\d+% tests passed(?:, \d+ tests failed)? out of (\d+)$", re.MULTILINE)
_UNITTEST = re.compile(r"^Ran (\d+) tests? in [\d.]+s$(?:\n\n(?:OK|FAILED) \(.*skipped=(\d+))?", re.MULTILINE)
_NODE = re.compile(r"^[#ℹ] (?:pass|fail) +(\d+)$", re.MULTILINE)
_GO_PACKAGE = re.compile(r"^(ok  |FAIL|\?   )\t\S+[\t ](.*)$", re.MULTILINE)
_GO_TEST = re.compile(r"^--- (PASS|FAIL|SKIP): ", re.MULTILINE)
_FROM_CARGO = re.compile(r"Running .*/deps/|test result: ok\. \d+ passed;")
_RUST_PROGRAM = re.compile(
    r"^running (\d+) tests?$|test result: (?:ok|FAILED)\.(.*) \d+ filtered", re.MULTILINE
)


def count_tests(output: str) -> int | None:
    """The total over every runner and package in the output, less skipped tests. None if it is not said."""
    counts = list(count_tests_by_runner(output).values())
    return _sum_counts(counts) if counts else None


def count_tests_by_runner(output: str) -> dict[str, int | None]:
    """Return the test count of each runner whose summary is in `output`, or None if it gives no count."""
    counts: dict[str, list[int | None]] = {}
    for runner, count in _find_counts(_COLOUR.sub("", output)):
        counts.setdefault(runner, []).append(count)
    # tape prints the same counts as Node's runner, but no duration.
    if "node" in counts and "duration_ms" not in output:
        counts["tap"] = counts.pop("node")
    return {runner: _sum_counts(runner_counts) for runner, runner_counts in counts.items()}


def _sum_counts(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(count or 0 for count in counts)


def ends_early(output: str) -> bool:
    """Whether a Rust test program began and gave no result. Cargo takes its exit with 0 for a pass."""
    begun: list[int] = []
    for announced, result in _RUST_PROGRAM.findall(_COLOUR.sub("", output).rpartition(" bytes left out ")[2]):
        if announced:
            begun.append(int(announced))
        elif (total := sum(map(int, re.findall(r"\d+", result)))) in begun:
            # Those after it were started by its own tests.
            while begun.pop() != total:
                pass
    # A script of the project's own may say "running 3 tests" too.
    return bool(begun) and bool(_FROM_CARGO.search(output))


def _find_counts(text: str) -> Iterator[tuple[str, int | None]]:
    for runner, pattern in _SUMMARY_LINES.items():
        for line in re.findall(f"^(?:{pattern})$", text, re.MULTILINE):
            yield runner, sum(map(int, _RAN.findall(line)))
    for match in _UNITTEST.finditer(text):
        ran, skipped = int(match[1]), int(match[2] or 0)
        # Skipped subtests and classes are not among those that it says ran.
        yield "unittest", ran - skipped if skipped <= ran else ran
    yield from (("node", int(count)) for count in _NODE.findall(text))
    yield from (("ctest", int(count)) for count in _CTEST.findall(text))
    if packages := _GO_PACKAGE.findall(text):
        yield "go", _go_count(text, [note for _, note in packages])


def _go_count(text: str, notes: list[str]) -> int | None:
    if "=== RUN " in text:
        return sum(result != "SKIP" for result in _GO_TEST.findall(text))
    # Without -v, go names packages and not tests.
    return 0 if all("[no test" in note for note in notes) else None
