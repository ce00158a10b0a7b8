"""The calls and the words that the model uses in every part that it plays."""

import re
from collections.abc import Iterable, Sequence

from fcao.bench.workload import UNWRITTEN, Module
from fcao.testing.script import Reply, ToolCall

SURVEY = f"git grep -c -F '{UNWRITTEN}' -- '*.py'"
_LARGE_PART = 3


def bash(command: str) -> ToolCall:
    return ToolCall("bash", {"command": command})


def look_around() -> Reply:
    imports = "git grep -E '^from [.a-z_]+ import' -- $(git grep -l NotImplementedError -- '*.py')"
    return Reply(calls=[bash(SURVEY), bash(imports), ToolCall("glob", {"pattern": "**/test_*.py"})])


def test_command(modules: Iterable[Module] = ()) -> str:
    """With no modules, the whole suite."""
    files = (test for module in modules for test in module.tests)
    return " ".join(["python -m pytest -q --tb=short", *files])


def is_test_run(command: str) -> bool:
    return "pytest" in command


def parts(modules: Sequence[Module]) -> list[list[Module]]:
    """How it divides work: modules that import each other stay together, and small work is not divided."""
    groups: list[list[Module]] = []
    for module in modules:
        near = [group for group in groups if any(_are_linked(module, other) for other in group)]
        groups = [group for group in groups if group not in near]
        groups.append([*(one for group in near for one in group), module])
    large = sum(sum(len(one.blanks) for one in group) >= _LARGE_PART for group in groups)
    return groups if large > 1 else [list(modules)]


def _are_linked(one: Module, other: Module) -> bool:
    return one.path in other.imports or other.path in one.imports


def assignment(modules: Iterable[Module]) -> str:
    return f"Complete {' '.join(one.path for one in modules)} as the docstrings describe."


def assigned(text: str, modules: Iterable[Module]) -> list[Module]:
    paths = " ".join(re.findall(r"Complete (.+?) as the docstrings", text)).split()
    return [one for one in modules if one.path in paths]


def complaint(module: Module, function: str) -> str:
    return f"In {module.path}, {function} is wrong."
