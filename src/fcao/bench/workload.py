"""A project with unwritten functions, its answer key, and what the judge runs."""

import ast
import random
from collections.abc import Iterator
from dataclasses import dataclass, field

UNWRITTEN = 'raise NotImplementedError("write '
GOAL = (
    "Write the functions that only raise NotImplementedError, as their docstrings describe, so that "
    "`python -m pytest` passes. Do not change the tests. End with the word DONE, or NOT DONE if you failed."
)


@dataclass(frozen=True)
class Blank:
    function: str
    marker: str
    """What stands in the place of the body. No other line of its file is the same."""
    body: str


@dataclass(frozen=True, kw_only=True)
class Mistake:
    function: str
    right: str
    wrong: str
    """Takes the place of `right` when the function is first written. It then occurs once in its file."""
    sign: str | None
    """What the tests print because of it. None if only the hidden tests show it."""
    probe: str = ""
    """A command that fails because of it, if a reviewer would think of one."""


@dataclass(frozen=True, kw_only=True)
class Module:
    path: str
    solution: str
    blanks: tuple[Blank, ...]
    tests: tuple[str, ...]
    imports: tuple[str, ...] = ()
    """The paths of the project's files that it builds on."""
    mistakes: tuple[Mistake, ...] = ()
    overlooked: bool = False
    """Whoever holds the whole goal misses it, until a failure is reported to them."""


@dataclass(frozen=True, kw_only=True)
class Workload:
    name: str
    files: dict[str, bytes]
    """As every arm gets them."""
    modules: tuple[Module, ...]
    hidden: dict[str, bytes] = field(default_factory=dict)
    """Tests that only the judge has."""
    guess_s: float | None = None
    """How long the scripted model expects a module to take, if it says so."""


def blank(source: str) -> tuple[str, tuple[Blank, ...]]:
    """Takes out the body of each function, and keeps its docstring."""
    data, blanks = source.encode(), []
    starts = [0]
    for line in data.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    for function in reversed(list(_functions(ast.parse(source)))):
        body = function.body[1:] if ast.get_docstring(function) is not None else function.body
        if body:
            first, last = body[0], body[-1]
            line_number = min(node.lineno for node in (first, *getattr(first, "decorator_list", ())))
            start = starts[line_number - 1] + first.col_offset
            end = starts[(last.end_lineno or last.lineno) - 1] + (last.end_col_offset or 0)
            marker = f'{UNWRITTEN}{function.name}:{function.lineno}")'
            blanks.append(Blank(function.name, marker, data[start:end].decode()))
            data = data[:start] + marker.encode() + data[end:]
    return data.decode(), tuple(reversed(blanks))


def _functions(node: ast.AST) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
            yield child
        else:
            yield from _functions(child)


def happens(chance: float, *seed: object) -> bool:
    """The same for the same seed, so a higher chance only ever adds mistakes."""
    return random.Random(repr(seed)).random() < chance
