"""What each language's support gives to a tree's environment."""

import os
import shutil
from collections.abc import Awaitable, Callable
from pathlib import Path

from msgspec import Struct, field


class SetupError(Exception):
    """An environment could not be made. The message says why, with the installer's output."""


class Recipe(Struct, frozen=True):
    """How to build a private environment in a copy of a tree."""

    key: str
    """Equal for trees that can share the result."""
    command: str
    seed: Callable[[Path], dict[str, str]] = lambda copy: {}
    """Readies the copy, and returns the installer's variables."""


class Attachment(Struct, frozen=True):
    """What a tree's processes need to use an environment."""

    identity: object
    """Changes when the programs or packages do, and not from tree to tree."""
    path: tuple[Path | str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    """Folders of installed packages, which may lie among the checkout's sources."""
    advice: str = ""


class Provision(Struct, frozen=True):
    """One language's plan for one tree."""

    recipe: Recipe
    needs_build: bool
    """The user's environment does not serve this tree."""
    user_has_one: bool
    attach: Callable[[Path | None], Awaitable[Attachment]]
    """Connects the tree to the copy that a private environment was built in, or else to the user's."""


def program_identity(name: str, path: str) -> object:
    """Changes when the program is replaced."""
    program = shutil.which(name, path=path)
    return program and (os.path.realpath(program), os.stat(program).st_mtime_ns)
