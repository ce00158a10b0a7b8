"""Reading what the hooks wrote. A check can write there too, so nothing in it is taken on trust."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Struct, field

from fcao.checks.inventory.sides import is_test_code, sets_up
from fcao.core.inventory import Ending
from fcao.sandbox import Sandbox

MOST_BYTES = 256 * 1024 * 1024
"""Of all the reports of one run."""
_MOST_REPORTS = 20_000
_LONGEST_LINE = 4 * 1024 * 1024
_LONE_SURROGATE = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")


class _Event(msgspec.Struct):
    """A line of a report. With no `name` it is about a whole file; `n` counts tests of the same name."""

    event: Literal["start", "collected", "begin", "loaded", "end", "finish", "void"]
    file: str = ""
    name: str = ""
    n: int = 1
    ending: Literal["PASSED", "FAILED", "SKIPPED"] = "FAILED"
    ms: Annotated[float, msgspec.Meta(ge=-1e15, le=1e15)] = 0
    by: str | None = None
    """The project's file that skipped the test, ended its process, or replaced an assertion."""
    disarmed_by: str | None = None
    """The same for an assertion, where the test files share a process."""
    runner: Literal["pytest", "unittest", "jest", "vitest", "mocha", "node", "go", ""] = ""
    version: str = ""
    selectable: bool = False
    argv: tuple[str, ...] = ()
    cwd: str = ""
    env: dict[str, str] = {}


class Key(NamedTuple):
    """A test as its runner knows it."""

    file: str
    name: str = ""
    n: int = 1


class RunnerReport(Struct):
    runner: str = ""
    version: str = ""
    selectable: bool = False
    finished: bool = False
    argv: tuple[str, ...] = ()
    cwd: str = ""
    env: dict[str, str] = field(default_factory=dict)
    endings: dict[Key, Ending] = field(default_factory=dict)
    ms: dict[Key, float] = field(default_factory=dict)
    overruled: dict[Key, str] = field(default_factory=dict)
    """Tests that failed because of what a source file did, with that file."""


def read_reports(box: Sandbox, folder: Path) -> list[RunnerReport]:
    """In the order of their starts. One that is damaged or too large has not finished."""
    try:
        names = sorted(name for name in os.listdir(folder) if name.endswith(".jsonl"))
    except OSError:
        return []
    reader = _Reader(box)
    reports = [reader.read(folder / name) for name in names[:_MOST_REPORTS]]
    return [*filter(None, reports), *([RunnerReport()] if len(names) > _MOST_REPORTS else [])]


class _Reader:
    def __init__(self, box: Sandbox) -> None:
        self._box = box
        self._tree = os.path.realpath(box.cwd)
        self._room = MOST_BYTES
        self._decode = msgspec.json.Decoder(_Event).decode

    def read(self, path: Path) -> RunnerReport | None:
        """None for a runner that was not asked to run tests."""
        report, finished = RunnerReport(), False
        with suppress(OSError, ValueError, RecursionError, msgspec.MsgspecError):
            for event in self._events(path):
                if event.event == "void":
                    return None
                finished = finished or event.event == "finish"
                self._apply(event, report)
            report.finished = finished
        return report

    def _events(self, path: Path) -> Iterator[_Event]:
        with self._box.open_file(path, "rb") as file:
            while line := file.readline(_LONGEST_LINE):
                self._room -= len(line)
                if self._room < 0:
                    raise ValueError("The reports are too large.")
                # Names and variables may hold halves of surrogate pairs, which are not valid JSON.
                yield self._decode(_LONE_SURROGATE.sub(_keep_pairs, line) if b"\\ud" in line else line)

    def _apply(self, event: _Event, report: RunnerReport) -> None:
        key = Key(event.file, event.name, event.n)
        match event.event:
            case "start":
                report.runner, report.version = event.runner, event.version
                report.selectable = event.selectable
                report.argv, report.cwd, report.env = event.argv, event.cwd, event.env
            case "collected":
                report.endings.setdefault(key, Ending.NOT_REACHED)
            case "begin":
                report.endings[key] = Ending.FAILED
            case "loaded":
                report.endings.pop(key, None)
                self._judge_causes(report, key, event)
            case "end":
                report.endings[key], report.ms[key] = Ending(event.ending), max(0, event.ms)
                if event.ending != "FAILED":
                    self._judge_causes(report, key, event)

    def _judge_causes(self, report: RunnerReport, key: Key, event: _Event) -> None:
        test = key.file.removeprefix(f"{self._tree}/")
        for cause, is_allowed in ((event.by, is_test_code), (event.disarmed_by, sets_up)):
            file = (cause or key.file).removeprefix(f"{self._tree}/")
            if file != test and not is_allowed(file, test):
                report.endings[key], report.overruled[key] = Ending.FAILED, file


def _keep_pairs(match: re.Match[bytes]) -> bytes:
    return match[1] or b"\\ufffd"
