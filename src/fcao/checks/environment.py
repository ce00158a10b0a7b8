"""The environment that a tree's agent or check runs in. It exercises that tree, never the checkout."""

import asyncio
import os
import platform
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from fcao.checks.checkout_paths import CheckoutPaths
from fcao.checks.ecosystem import Attachment, Provision, Recipe, SetupError
from fcao.checks.files import digest
from fcao.checks.generated import Extensions
from fcao.checks.install_inputs import InstallInputs
from fcao.checks.node.provider import NodeProvider
from fcao.checks.private import PrivateEnvironments, cache_folder
from fcao.checks.programs import missing_program, python_modules
from fcao.checks.python.provider import PythonProvider
from fcao.checks.toolchains import GO, RUST, ToolchainProvider
from fcao.sandbox import Sandboxes


@dataclass(frozen=True)
class ProjectEnvironment:
    variables: dict[str, str]
    writable: tuple[Path, ...]
    fingerprint: str
    """Changes when the interpreter or the installed packages do."""
    problem: str | None = None
    """Why set-up failed, with its output. The rest is then the user's environment, where there is one."""
    advice: str = ""
    """How an agent adds a dependency here, for its brief."""
    hidden: tuple[Path, ...] = ()
    """The checkout's sources, which a check must not reach."""
    readable: tuple[Path, ...] = ()
    """The installed packages among them."""
    command: str = ""
    """The check's command, with its paths leading to the tree."""


class Environments:
    def __init__(
        self, checkout_root: Path, sandboxes: Sandboxes, setup: str | None, origins: tuple[Path, ...] = ()
    ) -> None:
        self._checkout = checkout_root
        self._secrets = sandboxes.secrets
        self._setup = setup
        self._paths = CheckoutPaths(checkout_root, sandboxes.config.env, origins)
        path = self._paths.path
        self._python = PythonProvider(checkout_root, sandboxes, path, setup)
        self._node = NodeProvider(checkout_root, path)
        self._toolchains = [ToolchainProvider(toolchain, sandboxes, path) for toolchain in (GO, RUST)]
        self._private = PrivateEnvironments(checkout_root, sandboxes, path)

    def search_path(self) -> str:
        """The PATH that checks get on the base, with the checkout in the tree's place."""
        return f"{self._checkout}/node_modules/.bin:{self._paths.path}"

    def stands_in_for(self, path: Path) -> bool:
        """Whether trees get a path of the checkout as part of their environment."""
        folders = (self._checkout / ".venv", *self._python.environments)
        return "node_modules" in path.parts or any(map(path.is_relative_to, folders))

    async def missing_program(self, command: str) -> str | None:
        """A program that a check surely lacks. Before an install, only the installer surely can be."""
        path, provided = self.search_path(), self._python.programs()
        commands = await self._installs_due() or [command]
        return next(
            filter(None, (missing_program(item, self._checkout, path, provided) for item in commands)), None
        )

    async def missing_module(self, command: str) -> str | None:
        """The MODULE of a `python -m MODULE` that is neither installed, nor to be, nor in the project."""
        if await self._installs_due():
            return None
        for python, module, folder in python_modules(command, self._checkout):
            if await self._python.lacks_module(python, module, folder):
                return module
        return None

    def needing_nothing(self, tree: Path) -> ProjectEnvironment | None:
        """An agent's environment, if its folder is empty and gets nothing. Otherwise `prepare` it."""
        if self._setup or self._python.serves_any_tree or os.listdir(tree):
            return None
        return ProjectEnvironment(self._paths.variables(tree), writable=(), fingerprint="")

    async def prepare(self, tree: Path, *, check: str | None = None) -> ProjectEnvironment:
        """Gives a tree its `.venv` and `node_modules`: after each lease, or for the command `check`."""
        problems: list[str] = []
        attachments: list[Attachment] = []
        overlays: dict[Path, Path] = {}
        try:
            # Before the build, which would otherwise find the stale modules in its copy of the tree.
            await asyncio.to_thread(lambda: self._extensions.remove_stale(tree))
            provisions = await self._plan(tree, "agents" if check is None else "checks")
            recipes = await asyncio.to_thread(self._recipes, provisions, tree)
            built = {recipe: await self._build(recipe, tree, problems) for recipe in dict.fromkeys(recipes)}
            await asyncio.to_thread(lambda: self._extensions.update(tree, filter(None, built.values())))
            for provision, recipe in zip(provisions, recipes, strict=False):
                attachments.append(await provision.attach(built[recipe]))
            others, overlays = await self._python.attach_others(
                tree, self._paths.named_environments(check or "")
            )
            attachments.append(others)
        except (SetupError, OSError) as error:
            problems.append(str(error))
        environment = self._combine(tree, attachments, problems)
        return replace(environment, command=self._paths.command(check or "", tree, overlays))

    @cached_property
    def _extensions(self) -> Extensions:
        return Extensions(self._checkout)

    async def _plan(self, tree: Path, user: str) -> list[Provision]:
        extensions_key = await asyncio.to_thread(lambda: self._extensions.compute_rebuild_key(tree))
        provisions = await self._python.plan(tree, extensions_key=extensions_key) + await self._node.plan(
            tree
        )
        for toolchain in self._toolchains:
            provisions += await toolchain.plan(tree, cache_folder(self._checkout, user))
        if self._setup and not provisions:
            # With no manifest, what the command makes may still be a virtual environment.
            return await self._python.plan(tree, regardless=True)
        return provisions

    def _recipes(self, provisions: list[Provision], tree: Path) -> list[Recipe | None]:
        """For each provision, what to build; None where the user's environment serves. `setup` needs none."""
        if self._setup is None:
            return [item.recipe if item.needs_build else None for item in provisions]
        due = any(item.needs_build for item in provisions) or not any(
            item.user_has_one for item in provisions
        )
        inputs = _read_setup_inputs(self._setup, tree)
        due = due or bool(inputs.find_changes(_read_setup_inputs(self._setup, self._checkout)))
        return [_setup_recipe(self._setup, provisions, inputs) if due else None] * max(1, len(provisions))

    async def _installs_due(self) -> list[str]:
        try:
            provisions = await self._python.plan(self._checkout) + await self._node.plan(self._checkout)
        except SetupError:
            return []
        return [recipe.command for recipe in self._recipes(provisions, self._checkout) if recipe]

    async def _build(self, recipe: Recipe | None, tree: Path, problems: list[str]) -> Path | None:
        try:
            return await self._private.build(recipe, tree) if recipe else None
        except SetupError as error:
            problems.append(str(error))
            return None

    def _combine(self, tree: Path, attachments: list[Attachment], problems: list[str]) -> ProjectEnvironment:
        variables = self._paths.variables(tree)
        for attachment in reversed(attachments):
            variables |= attachment.variables
            variables["PATH"] = ":".join([*map(str, attachment.path), variables["PATH"]])
        identities = [attachment.identity for attachment in attachments]
        problem = "the project's environment could not be set up: " + "\n".join(problems)
        return ProjectEnvironment(
            variables=variables,
            writable=tuple(path for attachment in attachments for path in attachment.writable),
            fingerprint=digest(platform.system(), platform.machine(), self._paths.path, identities),
            problem=self._secrets.redact(problem) if problems else None,
            advice=" ".join(
                dict.fromkeys(attachment.advice for attachment in attachments if attachment.advice)
            ),
            hidden=self._paths.sources(),
            readable=self._paths.among_sources(path for item in attachments for path in item.readable),
        )


def _read_setup_inputs(setup: str, root: Path) -> InstallInputs:
    inputs = InstallInputs(root)
    inputs.add_command(".", setup)
    return inputs


def _setup_recipe(setup: str, provisions: list[Provision], inputs: InstallInputs) -> Recipe:
    """The user's one command stands for every language's. Its inputs are part of its key."""
    return Recipe(
        digest([item.recipe.key for item in provisions], inputs.digests),
        setup,
        lambda copy: {name: value for item in provisions for name, value in item.recipe.seed(copy).items()},
    )
