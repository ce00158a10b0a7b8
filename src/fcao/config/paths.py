"""Paths and patterns of files in the repository."""

import posixpath
import re
import warnings

from fcao.config.reading.scalars import text
from fcao.config.reading.shapes import ListOf, ShapeError
from fcao.config.reading.wording import quoted

# `re` warns of ranges such as `[[a]`, which git allows. `warnings.catch_warnings` is not thread-safe.
warnings.filterwarnings("ignore", "Possible (nested )?set", FutureWarning, r"pathspec\.")

# Git takes the last three as patterns, which then silently match nothing.
_MISTAKES = (
    (re.compile(r"^.{4097}"), "is longer than any path"),
    (re.compile(r"^(/|~/|~$|[A-Za-z]:[\\/])"), "is absolute; write it from the top of the repository"),
    (re.compile(r"\\(?![\[\]!#? ])"), "has a backslash; separate folders with /"),
    (re.compile(r", |\n"), "looks like several paths; write a list, as in [a.py, b.py]"),
    (re.compile(r"\{[^{}]*,[^{}]*\}"), "has braces, which git's patterns lack; list each alternative"),
)


def _inside_repository(typed: str) -> str:
    """Without `./`, `//` and `..`: a matcher would take `src/../x` to lie in `src`."""
    for sign, cause in _MISTAKES:
        if sign.search(typed):
            raise ShapeError(f"{quoted(typed)} {cause}")
    path = posixpath.normpath(typed)
    if path == ".." or path.startswith("../"):
        raise ShapeError(f"{quoted(typed)} leaves the repository")
    return path


def _pattern(typed: str) -> str:
    negation = "!" if typed.startswith("!") else ""
    if typed == negation:
        raise ShapeError("'!' needs a pattern after it")
    path = _inside_repository(typed.removeprefix("!"))
    # Only a range can be malformed by now, and compiling every pattern would slow a large plan.
    if "[" in path and not _compiles(path):
        raise ShapeError(rf"{quoted(typed)} is not a valid pattern; write \[ and \] for brackets in a name")
    if path == ".":
        return f"{negation}**"
    return negation + path + ("/" if typed.endswith("/") else "")


def _test_or_pattern(typed: str) -> str:
    """A test's id is compared with what its runner calls it, so none of its characters is special."""
    file, is_id, name = typed.partition("::")
    if not is_id:
        return _pattern(typed)
    if not file or not name:
        raise ShapeError(f"{quoted(typed)} is no test's id; write FILE::NAME, or a pattern of files")
    return f"{_inside_repository(file)}::{name}"


def _compiles(pattern: str) -> bool:
    from pathspec import GitIgnoreSpec

    try:
        compiled = GitIgnoreSpec.from_lines([f"/{pattern}"]).patterns
    except (re.error, ValueError):
        return False
    return any(one.include is not None for one in compiled)


class _Patterns(ListOf):
    def read(self, value: object) -> list[str] | None:
        patterns = super().read(value)
        if patterns and all(pattern.startswith("!") for pattern in patterns):
            raise ShapeError("exceptions alone match nothing; put '**' before them")
        return patterns


PATTERN = text(_pattern)
PATTERNS = _Patterns(PATTERN)
AMENDMENTS = _Patterns(text(_test_or_pattern))
PATHS = ListOf(text(_inside_repository))
