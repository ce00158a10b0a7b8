"""Giving a tree the Node packages that it declares."""

import asyncio
import json
import os
import shlex
from functools import cached_property, partial
from pathlib import Path

from fcao.checks.ecosystem import Attachment, Provision, Recipe, program_identity
from fcao.checks.files import digest, has_file, is_inside
from fcao.checks.node import manifest
from fcao.checks.node.inputs import read_inputs
from fcao.checks.node.modules import Listing, installed_state, link_modules, list_modules

# Each follows the lock file, and still works when a dependency was added to package.json alone.
_INSTALL = {
    "npm": "npm install --no-audit --no-fund",
    "pnpm": "pnpm install --no-frozen-lockfile",
    "yarn": "YARN_ENABLE_IMMUTABLE_INSTALLS=false YARN_NODE_LINKER=node-modules yarn install",
    "bun": "bun install",
}
_ADVICE = (
    "To add a Node dependency, run `rm -rf node_modules && {manager} add NAME`, "
    "as node_modules holds only links to read-only packages; checks get only what package.json declares."
)
_OTHER_MANIFESTS = ("pyproject.toml", "setup.py", "requirements.txt", "go.mod", "Cargo.toml")


class NodeProvider:
    def __init__(self, checkout: Path, path: str) -> None:
        self._checkout = checkout
        self._path = path
        self._listings: dict[Path, Listing] = {}

    async def plan(self, tree: Path) -> list[Provision]:
        return await asyncio.to_thread(
            lambda: [
                self._plan(tree, project)
                for project in self._projects
                if has_file(tree, f"{project}/package.json")
            ]
        )

    @cached_property
    def _projects(self) -> list[str]:
        """The top, and folders near it with an install of their own, such as `frontend`."""
        projects, members = ["."], set(manifest.workspace_folders(self._checkout, "."))
        for folder in manifest.package_folders(self._checkout, "[!.]*") + manifest.package_folders(
            self._checkout, "[!.]*/*"
        ):
            if folder not in members and (self._checkout / folder / "node_modules").is_dir():
                projects.append(folder)
                members.update(manifest.workspace_folders(self._checkout, folder))
        return projects

    def _plan(self, tree: Path, project: str) -> Provision:
        folders, declared, locks = _read(tree, project)
        base_folders, base_declared, base_locks = _read(self._checkout, project)
        differs = (declared, folders) != (base_declared, base_folders) or any(
            versions != base_locks.get(name, versions) for name, versions in locks.items()
        )
        installed = any((self._checkout / folder / "node_modules").is_dir() for folder in folders)
        # A project in another language may keep a package.json only for a formatter or a hook.
        matters = manifest.test_script(tree) or not any(has_file(tree, name) for name in _OTHER_MANIFESTS)
        lacking = not installed and bool(matters) and (bool(declared) or len(folders) > 1)
        inputs = read_inputs(tree, folders, self._checkout)
        if not differs and (installed or matters):
            differs = bool(inputs.find_changes(read_inputs(self._checkout, base_folders, self._checkout)))
        manager = manifest.package_manager(tree / project)
        node = program_identity("node", self._path)
        command = f"cd {shlex.quote(f'./{project}')} && {_INSTALL[manager]}"
        key = digest(folders, declared, locks, node, inputs.digests)
        recipe = Recipe(key, command, lambda copy: {"HUSKY": "0"})
        attach = partial(self._attach, tree, folders, node, manager)
        return Provision(
            recipe, differs or lacking, installed, lambda private: asyncio.to_thread(attach, private)
        )

    def _attach(
        self, tree: Path, folders: list[str], node: object, manager: str, private: Path | None
    ) -> Attachment:
        built = private and any((private / folder / "node_modules").is_dir() for folder in folders)
        origin = private if private and built else self._checkout
        listings = {
            folder: self._listing(origin, folder)
            for folder in folders
            if (origin / folder / "node_modules").is_dir()
        }
        for folder, listing in listings.items():
            if is_inside(tree, tree / folder):
                link_modules(listing, tree / folder / "node_modules")
        variables = {"npm_config_update_notifier": "false", "pnpm_config_verify_deps_before_run": "false"}
        if listings and not manifest.locked_versions(tree, folders[0]):
            # With no lock file to go by, npm would write one that names these links' targets.
            variables["npm_config_package_lock"] = "false"
        if any(listing.leads_to_project for listing in listings.values()):
            variables |= _redirect(origin, tree)
        return Attachment(
            identity=(node, [listing.state for listing in listings.values()]),
            path=(tree / folders[0] / "node_modules/.bin",),
            variables=variables,
            readable=tuple(origin / folder / "node_modules" for folder in listings),
            advice=_ADVICE.format(manager=manager),
        )

    def _listing(self, origin: Path, folder: str) -> Listing:
        modules = origin / folder / "node_modules"
        known = self._listings.get(modules)
        if known is None or known.state != installed_state(modules):
            known = self._listings[modules] = list_modules(origin, folder)
        return known


def _read(root: Path, project: str) -> tuple[list[str], dict[str, object], dict[str, str]]:
    folders = [project, *manifest.workspace_folders(root, project)]
    return folders, manifest.declared_dependencies(root, folders), manifest.locked_versions(root, project)


def _redirect(origin: Path, tree: Path) -> dict[str, str]:
    hook = json.dumps(str(Path(__file__).with_name("redirect.cjs")), ensure_ascii=False)
    places = {"tree": os.path.realpath(tree), "origin": os.path.realpath(origin)}
    return {"NODE_OPTIONS": f"--require {hook}", "FCAO_NODE_REDIRECT": json.dumps(places)}
