"""Lists what a Node install reads besides the declared dependencies and the lock file."""

import json
import re
from pathlib import Path
from typing import Any

from fcao.checks.files import parse_json, read_text, table
from fcao.checks.install_inputs import InstallInputs
from fcao.checks.node import manifest

_SETTINGS_FILES = (".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", "bunfig.toml")
_CONVENTIONAL_PATHS = ("patches", ".yarn/patches", ".pnpmfile.cjs", ".pnpmfile.mjs")
_SETTINGS_KEYS = (
    "pnpm", "patchedDependencies", "dependenciesMeta", "peerDependenciesMeta", "trustedDependencies",
    "allowScripts", "installConfig", "packageManager", "catalog", "catalogs", "prisma",
)  # fmt: skip
_LOCAL_DEPENDENCY = re.compile(r'"([^"]+)": "(file:|link:|portal:|(?=\.\.?/))([^"]+)"')
_BUILD_SCRIPT = re.compile(r"[^;&|]*\b(build|bundle|compile|test|lint)\b[^;&|]*")


def read_inputs(root: Path, directories: list[str], checkout: Path) -> InstallInputs:
    """`directories` are a project, then its workspace packages. `checkout` has the user's install."""
    inputs, project = InstallInputs(root), directories[0]
    packages = list(directories)
    for directory in packages:
        document = parse_json(read_text(root, f"{directory}/package.json"))
        _add_settings(inputs, directory, document)
        _add_lifecycle_scripts(inputs, directory, document)
        if directory != project:
            # The install links these by name.
            inputs.add_value(f"{directory}:links", [document.get("name"), document.get("bin")])
        dependencies = json.dumps(manifest.declared_dependencies(root, [directory]), ensure_ascii=False)
        if directory not in directories:
            inputs.add_value(f"{directory}:dependencies", manifest.declared_dependencies(root, [directory]))
        for name, protocol, target in _LOCAL_DEPENDENCY.findall(dependencies):
            path = inputs.resolve(directory, target)
            if path is None or not (root / path).is_dir():
                inputs.add_path(directory, target)
                continue
            if path not in packages:
                packages.append(path)
            if protocol in ("file:", "") and _is_copied(checkout, project, directory, name):
                inputs.add_path(directory, target)
        # Yarn names a patch in the version of a dependency.
        inputs.add_named_files(directory, " ".join(re.findall(r'"patch:[^"]*', dependencies)))
    return inputs


def _add_settings(inputs: InstallInputs, directory: str, document: dict[str, Any]) -> None:
    settings = {key: document[key] for key in _SETTINGS_KEYS if document.get(key)}
    # Bun keeps its catalogs there.
    settings |= {"workspaces": workspaces} if (workspaces := table(document, "workspaces")) else {}
    inputs.add_value(f"{directory}:settings", settings)
    # Prisma's `seed` script is not run by an install.
    settings["prisma"] = table(document, "prisma").get("schema")
    inputs.add_named_files(directory, json.dumps(settings, ensure_ascii=False))
    for name in _SETTINGS_FILES:
        inputs.add_path(directory, name)
        inputs.add_named_files(directory, read_text(inputs.root, f"{directory}/{name}"))
    for name in _CONVENTIONAL_PATHS:
        inputs.add_reference(directory, name)
    if "@prisma/client" in table(document, "dependencies") | table(document, "devDependencies"):
        # That package's own install script runs this.
        inputs.add_command(directory, "prisma generate")


def _add_lifecycle_scripts(inputs: InstallInputs, directory: str, document: dict[str, Any]) -> None:
    inputs.add_package_script(directory, "install")
    scripts = table(document, "scripts")
    for name in ("preprepare", "prepare", "postprepare"):
        # These mostly build or test the package. That reads all sources, and trees get none of the output.
        command = _BUILD_SCRIPT.sub("", str(scripts.get(name, "")))
        inputs.add_value(f"{directory}:{name}", command)
        inputs.add_command(directory, command)


def _is_copied(checkout: Path, project: str, directory: str, package_name: str) -> bool:
    """Return whether the install copies a `file:` directory. A link leads to each tree's own sources."""
    for parent in (directory, project):
        installed = checkout / parent / "node_modules" / package_name
        if installed.exists():
            return "node_modules" in installed.resolve().parts
    installs_copies = re.search(r"install-links *= *true", read_text(checkout, f"{project}/.npmrc"))
    return manifest.package_manager(checkout / project) != "npm" or bool(installs_copies)
