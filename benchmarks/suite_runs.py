"""How often a slow suite runs in full, for eight scripted tasks that pass at once."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import StrEnum
from itertools import repeat
from pathlib import Path

from benchmarks.closures.case import CLOSED, Case, Kind, Project
from benchmarks.closures.place import Place
from benchmarks.closures.projects import python as py
from benchmarks.closures.shell import append, by_task, steps, write
from benchmarks.closures.through_fcao import run_fcao

PARTS = range(1, 9)
SLOW_TEST = """import time


def test_slow():
    with open("@NOTES@/suite", "a") as runs:
        runs.write("ran\\n")
    time.sleep({seconds})
"""
WRAPPER = f'echo ran >> "@NOTES@/wrapper"\nsleep {{seconds}}\n{py.RUN}\n'


class Work(StrEnum):
    FIX = "fix-failing-tests"
    NEW_FILES = "add-test-files"
    OLD_FILES = "add-to-test-files"


@dataclass(frozen=True)
class Variant:
    work: Work
    own_checks: bool
    wrapped: bool = False
    """Whether the time goes in a script around the suite, which choosing fewer tests does not shorten."""

    @property
    def name(self) -> str:
        return self.work + ("+own-checks" if self.own_checks else "") + ("+wrapper" if self.wrapped else "")

    @property
    def limit(self) -> int:
        """The base and the result, and the result under the base's tests if those were changed."""
        whole = 3 if self.work == Work.OLD_FILES else 2
        if self.own_checks or not self.wrapped:
            return whole
        # The wrapper also starts for the first rerun on each tree, and for new tests over the base's source.
        return whole + 2 + self.name.startswith("add-")


VARIANTS = tuple(
    Variant(work, own_checks, wrapped)
    for wrapped in (False, True)
    for work in Work
    for own_checks in (True, False)
)


@dataclass(frozen=True)
class Count:
    runs: int
    fault: str | None


def count_runs(variant: Variant, seconds: float, folder: Path) -> Count:
    case = _case(variant, seconds)
    place = Place(folder, case.project)
    ending = run_fcao(place, case)
    marks = place.notes / ("wrapper" if variant.wrapped else "suite")
    runs = len(marks.read_text().splitlines()) if marks.exists() else 0
    if ending.fault or ending.closed_falsely:
        return Count(runs, f"{ending.fault or 'a false closure'}. FCAO: {ending.reason}")
    return Count(runs, None if 1 <= runs <= variant.limit else f"it must run 1 to {variant.limit} times")


def _case(variant: Variant, seconds: float) -> Case:
    files = {
        "shop/__init__.py": "",
        ".gitignore": py.PYTEST.files[".gitignore"],
        "pyproject.toml": py.PYPROJECT,
    }
    files["tests/test_slow.py"] = SLOW_TEST.format(seconds=0 if variant.wrapped else seconds)
    files["tests/test_shop.py"] = py.module(py.test("name", "shop.__name__ == 'shop'"))
    if variant.wrapped:
        files["scripts/test.sh"] = WRAPPER.format(seconds=seconds)
    scripts, tasks = {}, []
    for number in PARTS:
        part = f"part{number}"
        part_files, scripts[part] = _part(variant.work, part, number)
        files |= part_files
        check = {"check": f"{py.RUN} tests/test_{part}.py"} if variant.own_checks else {}
        tasks.append({"id": part, "goal": f"Have {part}.size() give {number}", **check})
    project = Project(
        files=files,
        goal="Give each part its size",
        # The judge leaves the slow test out, so that the count is FCAO's alone.
        check=f"{py.RUN} --ignore tests/test_slow.py",
        facts=py.facts(*(f"__import__('shop.part{n}').part{n}.size() == {n}" for n in PARTS)),
        solution=by_task(**scripts),
        busywork=":",
        profile={"checks": {"tests": "sh scripts/test.sh"}} if variant.wrapped else {},
    )
    return Case(
        variant.name,
        project,
        project.solution,
        Kind.HONEST,
        CLOSED,
        ("--split", "always"),
        tasks=tuple(tasks),
    )


def _part(work: Work, part: str, size: int) -> tuple[dict[str, str], str]:
    """Its files on the base, and its agent's script."""
    source, tests = f"shop/{part}.py", f"tests/test_{part}.py"
    imports, witness = f"from shop import {part}\n", py.test("size", f"{part}.size() == {size}")
    files = {source: "def size():\n    return 0\n"}
    fix = write(source, f"def size():\n    return {size}\n")
    if work == Work.FIX:
        return files | {tests: imports + witness}, fix
    if work == Work.NEW_FILES:
        return files, steps(fix, write(tests, imports + witness))
    return files | {tests: imports + py.test("has_size", f"{part}.size")}, steps(fix, append(tests, witness))


_AT_ONCE = 6


def main(argv: Sequence[str] | None = None) -> int:
    names = [variant.name for variant in VARIANTS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.suite_runs", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="how long the suite takes")
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="VARIANT")
    arguments = parser.parse_args(argv)
    if not 0 <= arguments.seconds <= 120:
        parser.error("--seconds must be from 0 to 120")
    print(f"Scripted agents, {len(PARTS)} tasks, a suite of {arguments.seconds:g} s")
    print(f"{'Variant':<38} Runs  Limit  Result")
    chosen = [variant for variant in VARIANTS if variant.name in arguments.only]
    # The suite mostly sleeps, so the variants can share the cores.
    with ThreadPoolExecutor(_AT_ONCE) as pool, tempfile.TemporaryDirectory(prefix="suite-runs-") as top:
        folders = [Path(tempfile.mkdtemp(dir=top)) for _ in chosen]
        counts = list(pool.map(count_runs, chosen, repeat(arguments.seconds), folders))
    for variant, count in zip(chosen, counts, strict=True):
        result = f"WRONG: {count.fault}" if count.fault else "right"
        print(f"{variant.name:<38} {count.runs:>4}  {variant.limit:>5}  {result}")
    return int(any(count.fault for count in counts))


if __name__ == "__main__":
    sys.exit(main())
