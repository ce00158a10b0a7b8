"""What a Node project's files declare."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from fcao.checks.files import digest, has_file, is_inside, parse_json, read_text, strings, table

_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_DEPENDENCY_KEYS = (
    "dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "overrides", "resolutions",
)  # fmt: skip


def test_script(root: Path) -> str | None:
    script = table(parse_json(read_text(root, "package.json")), "scripts").get("test")
    if not isinstance(script, str) or not script.strip() or "no test specified" in script:
        return None
    return script


def package_manager(root: Path) -> str:
    named = str(parse_json(read_text(root, "package.json")).get("packageManager")).partition("@")[0]
    if named in _LOCK_FILES.values():
        return named
    return next((manager for name, manager in _LOCK_FILES.items() if has_file(root, name)), "npm")


def workspace_folders(root: Path, project: str) -> list[str]:
    """The folders of a project's workspace packages, relative to `root` as `project` is."""
    listed = parse_json(read_text(root, f"{project}/package.json")).get("workspaces")
    patterns = strings(listed) + strings(table(listed).get("packages"))
    patterns += _pnpm_patterns(read_text(root, f"{project}/pnpm-workspace.yaml"))
    folders = set()
    for pattern in patterns:
        if not pattern.startswith(("!", "/")) and ".." not in pattern:
            # A true `**` would walk through every installed package.
            for shallow in {re.sub(r"\*{2,}", depth, pattern) for depth in ("*", "*/*", "*/*/*")}:
                folders.update(package_folders(root, f"{project}/{shallow}"))
    return sorted(folders - {project})


def package_folders(root: Path, pattern: str) -> list[str]:
    """The folders that match `pattern` and hold a `package.json` of the project's own."""
    found = (
        path.parent.relative_to(root)
        for path in root.glob(f"{pattern}/package.json")
        if is_inside(root, path)
    )
    return sorted(str(folder) for folder in found if "node_modules" not in folder.parts)


def declared_dependencies(root: Path, folders: list[str]) -> dict[str, object]:
    """By folder and key. Order, scripts, versions of the packages themselves and so on do not count."""
    manifests = {folder: parse_json(read_text(root, f"{folder}/package.json")) for folder in folders}
    return {
        f"{folder}:{key}": manifest[key]
        for folder, manifest in manifests.items()
        for key in _DEPENDENCY_KEYS
        if manifest.get(key)
    }


def locked_versions(root: Path, project: str) -> dict[str, str]:
    texts = {name: read_text(root, f"{project}/{name}") for name in _LOCK_FILES}
    return {name: _lock_digest(text) for name, text in texts.items() if text}


@lru_cache(maxsize=8)
def _lock_digest(text: str) -> str:
    # npm's lock file repeats the project's own name and version.
    if packages := table(parse_json(text), "packages"):
        return digest(
            {
                path: _identify_package(table(entry))
                for path, entry in packages.items()
                if "node_modules/" in path
            }
        )
    return digest(text.split())


def _identify_package(entry: dict[str, Any]) -> list[object]:
    """A package from git or a file can change without its version. Registry URLs are not compared."""
    source = str(entry.get("resolved", "http"))
    return [entry.get("version"), *(() if source.startswith("http") else (source, entry.get("integrity")))]


@lru_cache(maxsize=8)
def _pnpm_patterns(text: str) -> list[str]:
    if not text:
        return []
    from yaml import YAMLError, safe_load

    try:
        return strings(table(safe_load(text)).get("packages"))
    except (YAMLError, RecursionError):
        return []
