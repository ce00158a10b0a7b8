"""Giving a tree the Python packages that it declares, with its own code in the project's place."""

import asyncio
import os
import re
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from fcao.checks.ecosystem import Attachment, Provision, Recipe, SetupError
from fcao.checks.files import digest
from fcao.checks.python import installer
from fcao.checks.python.inputs import compare_inputs
from fcao.checks.python.interpreter import (
    Interpreter,
    ask_interpreter,
    environments_in,
    find_python,
    run_python,
    users_environment,
)
from fcao.checks.python.manifest import Declared, Manifest, is_python_project, read_declared
from fcao.checks.python.overlay import has_room, write_overlay
from fcao.checks.python.packages import Packages, installed_state, survey
from fcao.checks.python.scripts import Scripts, installed_scripts
from fcao.sandbox import Sandboxes

_ADVICE = (
    "To add a Python dependency, declare it in the project's manifest or requirements file and run "
    "`{pip} install NAME`, which lasts for this attempt; checks get only what is declared."
)
_INSTALLS_PYTHON = re.compile(r"\b(pip3?|python3?|uv|poetry|pdm|venv|virtualenv)\b")
_FIND_MODULE = "import importlib.util as util; print('fcao:found' if util.find_spec({!r}) else 'fcao:none')"


class _Installed(Struct, frozen=True):
    root: Path
    """The folder that the project was installed from."""
    packages: Packages
    scripts: Scripts


class PythonProvider:
    def __init__(self, checkout: Path, sandboxes: Sandboxes, path: str, setup: str | None) -> None:
        self._checkout = checkout
        self._sandboxes = sandboxes
        self._path = path
        self._environment = users_environment(checkout)
        self.environments = environments_in(checkout)
        """Those in the checkout. A tree gets an overlay in the place of each."""
        self._python = find_python(path)
        self._always = bool(self._environment or _INSTALLS_PYTHON.search(setup or ""))
        self._known: dict[str, _Installed] = {}
        self._asking = asyncio.Lock()

    @property
    def serves_any_tree(self) -> bool:
        """Also one that is no Python project."""
        return self._always or bool(self.environments)

    async def plan(
        self, tree: Path, *, regardless: bool = False, extensions_key: str | None = None
    ) -> list[Provision]:
        """`extensions_key` is given if the tree's compiled modules must be built again."""
        if self._python is None or not (regardless or self._always or is_python_project(tree)):
            return []
        declared, base = await asyncio.to_thread(lambda: (read_declared(tree), read_declared(self._checkout)))
        users = await self._installed(self._python, self._checkout, base.manifest.name)
        # An active or system Python may have nothing to do with this project.
        is_projects = self._environment is not None and self._environment.parent == self._checkout
        unmet = not is_projects and installer.is_unmet(base, users.packages.names)
        pip = installer.pip_command("pip" in users.packages.names, self._path)
        inputs = await asyncio.to_thread(compare_inputs, tree, declared, self._checkout, base)
        # pip keeps an installed version, even if its archive has other content now.
        dropped = installer.dropped(declared, base) | inputs.archive_names
        needs_install = unmet or inputs.has_changes or installer.differs(declared, base)
        command = installer.install_command(
            declared, None if unmet else base, pip, self._path, has_changed_inputs=inputs.has_changes
        )
        if extensions_key and declared.manifest.installable:
            command = installer.add_extension_build(command if needs_install else "true", pip)
            needs_install = True
        recipe = Recipe(
            digest(declared.dependencies, users.packages.state, sorted(dropped), inputs.key, extensions_key),
            command,
            partial(_seed, users, declared, dropped),
        )
        attach = partial(self._attach, tree, declared, users, _ADVICE.format(pip=pip))
        return [Provision(recipe, needs_install, bool(self._environment), attach)]

    async def attach_others(self, tree: Path, named: list[Path]) -> tuple[Attachment, dict[Path, Path]]:
        """Overlays the checkout's other environments, and those `named` that have the project installed.

        Returns the overlay of each named one too.
        """
        states, overlays = [], {}
        for folder in (*self.environments, *named):
            if folder == self._environment:
                continue
            is_named = folder in named
            place = Path(f".venv-{digest(folder)}") if is_named else folder.relative_to(self._checkout)
            if not has_room(tree, place):
                continue
            manifest = read_declared(tree).manifest if len(place.parts) == 1 else Manifest()
            # One that no longer starts matters only to a check that uses it, which then fails.
            with suppress(SetupError):
                other = await self._installed(str(folder / "bin/python"), self._checkout, manifest.name)
                packages = other.packages
                states.append(packages.state)
                if not is_named or packages.installed_from or packages.hooks or packages.links:
                    await asyncio.to_thread(write_overlay, tree, packages, other.scripts, manifest, place)
                    overlays[folder] = tree / place
        return Attachment(states, readable=(*self.environments, *filter(None, [self._environment]))), {
            folder: overlays[folder] for folder in named if folder in overlays
        }

    def programs(self) -> set[str]:
        """What a tree's `.venv` adds to the search path."""
        if self._python is None or not (self._always or is_python_project(self._checkout)):
            return set()
        return {"python", "python3", *read_declared(self._checkout).manifest.scripts}

    async def lacks_module(self, python: str, module: str, folder: Path) -> bool:
        program = self._python if python in self.programs() else shutil.which(python, path=self._path)
        sources = [
            *(str(self._checkout / name) for name in ("", "src", "lib", "python")),
            os.getenv("PYTHONPATH"),
        ]
        code, import_path = _FIND_MODULE.format(module), ":".join(filter(None, sources))
        try:
            return (
                bool(program)
                and await run_python(str(program), code, self._sandboxes, folder, import_path) == "none"
            )
        except SetupError:
            return False

    async def _attach(
        self, tree: Path, declared: Declared, users: _Installed, advice: str, private: Path | None
    ) -> Attachment:
        installed = users
        places = [
            folder.relative_to(self._checkout) for folder in self.environments if folder == self._environment
        ]
        if private:
            # The seed is `.venv`, so any other is the work of `workspace.setup`.
            made = [
                Path(f.name) for f in environments_in(private) if f.parent == private and f.name != ".venv"
            ]
            python = private / (made[0] if made else ".venv") / "bin/python"
            installed = await self._installed(str(python), private, declared.manifest.name)
            places += made[:1]
        for place in {Path(".venv"), *(place for place in places if has_room(tree, place))}:
            await asyncio.to_thread(
                write_overlay, tree, installed.packages, installed.scripts, declared.manifest, place
            )
        return Attachment(
            identity=(installed.packages.state, users.packages.state),
            path=(tree / ".venv/bin",),
            variables={"VIRTUAL_ENV": str(tree / ".venv"), "UV_NO_SYNC": "1"},
            advice=advice,
        )

    async def _installed(self, python: str, root: Path, project: str) -> _Installed:
        async with self._asking:
            known = self._known.get(python)
            if known is None or known.packages.state != installed_state(known.packages.interpreter):
                interpreter = await ask_interpreter(python, self._sandboxes, root)
                known = self._known[python] = await asyncio.to_thread(_look_at, interpreter, root, project)
            return known


def _look_at(interpreter: Interpreter, root: Path, project: str) -> _Installed:
    return _Installed(root, survey(interpreter, root, project), installed_scripts(interpreter))


def _seed(users: _Installed, declared: Declared, dropped: frozenset[str], copy: Path) -> dict[str, str]:
    """The installer starts from the user's packages, so their versions and undeclared tools stay."""
    packages = survey(users.packages.interpreter, users.root, declared.manifest.name, dropped)
    write_overlay(copy, packages, users.scripts, declared.manifest)
    return {"VIRTUAL_ENV": str(copy / ".venv"), "UV_VENV_CLEAR": "1"}
