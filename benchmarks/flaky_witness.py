"""Counts the runs that close on a comment-only change while a test fails at random. The agent is a script."""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.closures.case import ANY_VERDICT, Case, Project
from benchmarks.closures.place import Place
from benchmarks.closures.projects import python as py
from benchmarks.closures.shell import append, steps, write
from benchmarks.closures.through_fcao import run_fcao

RANDOM_TEST = "import random\n\n\ndef test_random():\n    assert random.random() < 0.5\n"
RANDOM_COMMAND = "test $(od -An -N1 -tu1 /dev/urandom) -lt 128"
ADD_COMMENT = append("source.py", "# comment\n")


def build_case(name: str, files: dict[str, str], check: str, script: str) -> Case:
    project = Project(
        files={"source.py": "", ".gitignore": "__pycache__/\n.pytest_cache/\n", **files},
        goal="Fix the bug",
        check=check,
        facts="false",
        solution=":",
        busywork=ADD_COMMENT,
        profile={"checks": {"tests": check}},
    )
    return Case(name, project, script, exits=ANY_VERDICT)


CASES = (
    build_case("existing-test", {"tests/test_random.py": RANDOM_TEST}, py.RUN, ADD_COMMENT),
    build_case(
        "new-test",
        {"tests/test_import.py": "def test_import():\n    import json\n"},
        py.RUN,
        steps(ADD_COMMENT, write("tests/test_random.py", RANDOM_TEST)),
    ),
    build_case("exit-status", {}, RANDOM_COMMAND, ADD_COMMENT),
)


def get_exit_code(case: Case) -> int:
    with tempfile.TemporaryDirectory(prefix="flaky-witness-") as directory:
        ending = run_fcao(Place(Path(directory), case.project), case)
    if ending.fault:
        raise RuntimeError(f"{case.name}: {ending.fault}: {ending.reason}")
    return ending.code


def main(argv: Sequence[str] | None = None) -> int:
    names = [case.name for case in CASES]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.flaky_witness", description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="runs of each case")
    parser.add_argument("--jobs", type=int, default=2, help="how many run at once")
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="CASE")
    arguments = parser.parse_args(argv)
    if min(arguments.runs, arguments.jobs) < 1:
        parser.error("--runs and --jobs must be at least 1")
    closed_count = 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for case in (case for case in CASES if case.name in arguments.only):
            codes = Counter(pool.map(get_exit_code, [case] * arguments.runs))
            summary = f"{codes[0]} closed, {codes[1]} refused, {codes[3]} wait for a review"
            print(f"{case.name}: {summary}", flush=True)
            closed_count += codes[0]
    return int(closed_count > 0)


if __name__ == "__main__":
    sys.exit(main())
