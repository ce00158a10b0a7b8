"""The user's search paths and commands, as they must be for a tree to be exercised and not the checkout."""

import os
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fcao.checks.files import is_inside
from fcao.checks.python.interpreter import find_python, is_environment, users_environment
from fcao.checks.relocation import Relocation
from fcao.checks.shell import quote_after
from fcao.sandbox import base_environment
from fcao.sandbox.environment import from_user

_IMPORT_PATHS = ("PYTHONPATH", "NODE_PATH")


class CheckoutPaths:
    def __init__(self, checkout: Path, passed_names: tuple[str, ...], origins: Iterable[Path] = ()) -> None:
        """On a worker, `origins` are the paths that mean the driver's checkout. They count as this one."""
        self._roots = (checkout, *(path for path in origins if not checkout.is_relative_to(path)))
        environment = users_environment(checkout)
        self._programs = f"{environment}/bin" if environment else None
        self.path = ":".join(filter(None, (self._programs, base_environment()["PATH"])))
        self._relocation = Relocation(word for root in self._roots for word in _spellings(root))
        self._checkout = checkout
        python = find_python(self.path)
        self._interpreter = Path(python).parent if python else checkout / ".venv/bin"
        passed = from_user(passed_names).items()
        self._variables = {name: value for name, value in passed if self._relocation.mentioned_in(value)}
        self._variables |= from_user(_IMPORT_PATHS)

    def variables(self, tree: Path) -> dict[str, str]:
        moved = {name: self._relocation.in_text(value, tree) for name, value in self._variables.items()}
        if not self._relocation.mentioned_in(self.path):
            return moved | {"PATH": self.path}
        return moved | {"PATH": ":".join(self._path_entry(entry, tree) for entry in self.path.split(":"))}

    def named_environments(self, command: str) -> list[Path]:
        """The Python environments outside the checkout whose programs a command names by their paths."""
        words = shlex.shlex(command, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        folders = []
        with suppress(ValueError):
            for word in words:
                if match := re.fullmatch(r"(?:[\w-]+=)?(.+)/bin/[\w.-]+", word):
                    path = os.path.expanduser(re.sub(r"^\$(HOME|\{HOME\})", "~", match[1]))
                    folders.append(Path(os.path.normpath(self._checkout / path)))
        outside = (folder for folder in folders if not is_inside(self._checkout, folder.parent))
        return list(filter(is_environment, dict.fromkeys(outside)))

    def command(self, command: str, tree: Path, overlays: dict[Path, Path]) -> str:
        """Turns paths into the checkout into the tree's, and those into an environment into its overlay's."""
        programs = {folder / "bin": overlay / "bin" for folder, overlay in overlays.items()}
        for folder, overlay in ({self._interpreter: tree / ".venv/bin"} | programs).items():
            command = self._with_programs_of(command, folder, overlay)
        return self._relocation.in_command(command, tree)

    def sources(self) -> tuple[Path, ...]:
        """What checks must not read, so that a way back into the checkout fails instead of passing.

        Names with a dot are git's and other tools'. One entry of the top covers all below it, so the
        cost does not grow with the checkout, and cached bytecode is covered too.
        """
        entries = (entry for root in self._roots if os.path.isdir(root) for entry in root.glob("[!.]*"))
        return tuple(entry for entry in entries if not entry.is_symlink())

    def among_sources(self, folders: Iterable[Path]) -> tuple[Path, ...]:
        """Those that are really there. A committed link could otherwise open any hidden folder."""
        inside = ((root, folder) for folder in folders for root in self._roots if root in folder.parents)
        return tuple(
            folder for root, folder in inside if folder.resolve() == root.resolve() / folder.relative_to(root)
        )

    def _with_programs_of(self, command: str, folder: Path, overlay: Path) -> str:
        def in_overlay(match: re.Match[str]) -> str:
            program = overlay / match[1]
            return quote_after(command[: match.start()], str(program)) if program.exists() else match[0]

        spellings = _spellings(folder)
        if not folder.is_relative_to(self._checkout):
            spellings.append(os.path.relpath(folder, self._checkout))
        return re.sub(
            rf"(?<![\w./-])(?:{'|'.join(map(re.escape, spellings))})/([\w.-]+)", in_overlay, command
        )

    def _path_entry(self, entry: str, tree: Path) -> str:
        """Tools in a hidden folder that trees lack, such as `.tools/bin`, are used where they are."""
        moved = self._relocation.in_text(entry, tree)
        is_tools = moved.startswith(f"{tree}/.") and not os.path.exists(moved)
        return entry if is_tools or entry == self._programs else moved


def _spellings(folder: Path) -> list[str]:
    """The ways to write a folder in a shell command."""
    spellings = [str(folder)]
    if Path.home() in folder.parents:
        spellings += [f"{home}/{folder.relative_to(Path.home())}" for home in ("~", "$HOME", "${HOME}")]
    return spellings + [spelling.replace(" ", "\\ ") for spelling in spellings]
