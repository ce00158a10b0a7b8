"""Finds a command agent's program before any work starts."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from fcao.config.presets import PRESETS
from fcao.config.profile import AgentConfig
from fcao.errors import UsageError
from fcao.sandbox import base_environment

_PROJECT_FOLDERS = (".venv/bin", "node_modules/.bin")


def find_program(name: str, config: AgentConfig, root: Path) -> str:
    """What to start it as, from a work tree. Raises `UsageError`."""
    found = locate(f"agents.{name}", config.command, root, config.preset)
    # A plain name is looked up again in the work tree, so that `python` is the project's own.
    return found if config.preset or "/" in config.command[0] else config.command[0]


def locate(key: str, command: Sequence[str], root: Path, preset: str | None = None) -> str:
    """The program's absolute path. `key` is its entry in the profile. Raises `UsageError`."""
    program = command[0] if command else ""
    if "/" in program:
        path = root / os.path.expanduser(program)
        if not shutil.which(path):
            cause = "is not executable; run `chmod +x` on it" if os.path.isfile(path) else "is no file"
            raise UsageError(f"{key}.command: the program {path} {cause}")
        return str(path)
    folders = (base_environment()["PATH"], *(str(root / folder) for folder in _PROJECT_FOLDERS))
    if found := shutil.which(program, path=os.pathsep.join(folders)):
        return os.path.abspath(found)
    raise UsageError(
        f"{key}.command: the program {program!r} is not on PATH; {_remedy(program, preset, root)}"
    )


def _remedy(program: str, preset: str | None, root: Path) -> str:
    if preset:
        return f"install {PRESETS[preset].package}"
    if os.path.isfile(root / program):
        return f"write ./{program} for the file in the repository"
    if " " in program:
        return "a command runs without a shell, so give each argument as its own item of the list"
    return "install it, or give its path"
