"""What a check needs and surely lacks, so that a run can stop before any tokens are spent."""

import os
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from fcao.checks.shell import Step, plain_steps

_HARMLESS_BUILTINS = frozenset(
    {":", "[", "cd", "command", "echo", "export", "false", "printf", "pwd", "read", "set", "shift", "test"}
    | {"getopts", "hash", "jobs", "kill", "readonly", "times", "trap", "true", "type", "ulimit", "umask"}
    | {"unalias", "unset", "wait", "bg", "fg", "break", "continue", "local"}
)
_CHANGES_THE_SHELL = frozenset({".", "source", "eval", "alias", "exit", "return", "pushd", "popd"})
_MAY_INSTALL = frozenset(
    {"sh", "bash", "zsh", "make", "install", "i", "ci", "add", "sync", "venv", "cp", "ln"}
)
_ENVIRONMENT_PROGRAM = re.compile(r"^(?:\./)?(?:\.venv/bin|node_modules/\.bin)/")
_PYTHON = re.compile(r"python[\d.]*")
_EXPANDS = re.compile(r"[$`*?~]|\[.*\]|^-")


def missing_program(command: str, root: Path, path: str, provided: Collection[str] = ()) -> str | None:
    """The first program of a shell command that is surely not on `path`, under `root`, or `provided`."""
    untouched = True
    for step, folder in _sure_steps(command, root):
        program = _program(step, folder == root)
        if program in _HARMLESS_BUILTINS:
            untouched = untouched and program == "cd"
            continue
        if "/" not in program and not (program in provided or _is_on(path, program, folder)):
            return step.words[0] or '""'
        # Any earlier step may have built a program that is named by its path.
        if "/" in program and untouched and not (folder / program).exists():
            return step.words[0]
        untouched = False
    return None


def first_program(command: str, root: Path) -> Path | None:
    """The program that a command starts with, if it is named by its path. No step can have built it."""
    for step, folder in _sure_steps(command, root):
        if step.words[0] != "cd":
            return Path(os.path.normpath(folder / step.words[0])) if "/" in step.words[0] else None
    return None


def python_modules(command: str, root: Path) -> Iterator[tuple[str, str, Path]]:
    """The interpreter, top-level module and folder of each `python -m MODULE` that surely runs."""
    for step, folder in _sure_steps(command, root):
        if "PYTHONPATH" in step.variables or any(word.startswith("PYTHONPATH=") for word in step.words):
            return
        python = _program(step, folder == root)
        if _PYTHON.fullmatch(python) and step.words[1:2] == ("-m",) and len(step.words) > 2:
            module = step.words[2].partition(".")[0]
            if module.isidentifier():
                yield python, module, folder


def _sure_steps(command: str, root: Path) -> Iterator[tuple[Step, Path]]:
    """Each step with its folder, up to the first one that may change what later ones can find."""
    folder = root
    for step in plain_steps(command):
        if "PATH" in step.variables or any(word.startswith("PATH=") for word in step.words):
            return
        if not step.words:
            continue
        if step.words[0] in _CHANGES_THE_SHELL or _EXPANDS.search(step.words[0]):
            return
        yield step, folder
        if step.words[0] == "cd":
            if len(step.words) != 2 or not (folder / step.words[1]).is_dir():
                return
            folder = folder / step.words[1]
        elif "/" in _program(step, folder == root) or _MAY_INSTALL.intersection(step.words):
            return


def _program(step: Step, at_top: bool) -> str:
    """A tree's environment is made for it and is on the search path, so its programs are sought there."""
    return _ENVIRONMENT_PROGRAM.sub("", step.words[0]) if at_top else step.words[0]


def _is_on(path: str, program: str, folder: Path) -> bool:
    return any(shutil.which(folder / entry / program) for entry in path.split(":"))
