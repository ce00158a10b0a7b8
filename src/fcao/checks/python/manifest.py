"""What a Python project's files declare."""

import ast
import configparser
import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from fcao.checks.files import digest, has_file, parse_toml, read_text, strings, table
from fcao.checks.python_source import parse_python

_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_REQUIREMENT_FILES = ("*requirements*.txt", "requirements/*.txt", "tests/requirements*.txt")
_LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock")
_INCLUDE = re.compile(r"(?:-r|-c|--requirement|--constraint)[ =]*(\S+)")
MAIN = "dependencies"


class Manifest(Struct):
    name: str = ""
    installable: bool = False
    requirements: dict[str, list[str]] = field(default_factory=dict)
    """By `MAIN`, or the name of an extra or a group."""
    scripts: dict[str, Any] = field(default_factory=dict)
    tool_tables: str = ""
    """A digest of the dependencies that only Poetry or uv can read."""


class Declared(Struct, frozen=True):
    manifest: Manifest
    files: dict[str, list[str]]
    """The lines of each requirements file, with those of the files that it includes."""
    locks: dict[str, str]

    @property
    def dependencies(self) -> object:
        return self.manifest.requirements, self.manifest.tool_tables, self.files, self.locks


def is_python_project(root: Path) -> bool:
    return any(has_file(root, name) for name in (*_MANIFESTS, "requirements.txt"))


def package_name(requirement: str) -> str:
    """The normalised name that a requirement starts with; empty for an option, a path or a URL."""
    match = re.match(r"[A-Za-z0-9][\w.-]*(?=$|[\s\[<>=!~;@(])", requirement)
    return re.sub(r"[-_.]+", "-", match[0]).lower() if match else ""


def read_declared(root: Path) -> Declared:
    names = sorted(
        str(path.relative_to(root)) for pattern in _REQUIREMENT_FILES for path in root.glob(pattern)
    )
    return Declared(
        _parse_manifest(*(read_text(root, name) for name in _MANIFESTS)),
        {name: _tidy(_requirement_lines(root, name, set())) for name in names if has_file(root, name)},
        {name: _lock_digest(text) for name in _LOCK_FILES if (text := read_text(root, name))},
    )


def _tidy(requirements: list[str]) -> list[str]:
    """Order, repeats and spaces around operators make no difference."""
    return sorted({re.sub(r"\s*([<>=!~,]+)\s*", r"\1", line.strip()) for line in requirements} - {""})


def _requirement_lines(root: Path, name: str, seen: set[str]) -> list[str]:
    if name in seen:
        return []
    seen.add(name)
    lines = _lines(read_text(root, name).replace("\\\n", " "))
    for match in filter(None, map(_INCLUDE.match, list(lines))):
        lines += _requirement_lines(root, os.path.normpath(Path(name).parent / match[1]), seen)
    return lines


def _lines(text: str) -> list[str]:
    return [re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines()]


@lru_cache(maxsize=8)
def _lock_digest(text: str) -> str:
    packages = parse_toml(text).get("package")
    entries = [table(entry) for entry in packages] if isinstance(packages, list) else []
    # uv's lock file holds the project's own version too.
    others = (entry for entry in entries if not table(entry, "source").keys() & {"editable", "virtual"})
    return digest([(entry.get("name"), entry.get("version"), _get_git_source(entry)) for entry in others])


def _get_git_source(entry: dict[str, Any]) -> object:
    """A package from git can change without its version."""
    source = table(entry, "source")
    return source.get("git") or source.get("resolved_reference") or entry.get("revision")


@lru_cache(maxsize=32)
def _parse_manifest(pyproject: str, setup_cfg: str, setup_py: str) -> Manifest:
    manifest = Manifest(installable=bool(setup_py), requirements={MAIN: []})
    _add_setup_py(manifest, setup_py)
    _add_setup_cfg(manifest, setup_cfg)
    _add_pyproject(manifest, parse_toml(pyproject))
    manifest.name = package_name(manifest.name)
    manifest.requirements = {group: _tidy(lines) for group, lines in manifest.requirements.items()}
    return manifest


def _add(manifest: Manifest, name: object, main: object, groups: object) -> None:
    manifest.name = name if isinstance(name, str) else manifest.name
    manifest.requirements[MAIN] += strings(main)
    for group, requirements in table(groups).items():
        manifest.requirements.setdefault(str(group), []).extend(strings(requirements))


def _add_pyproject(manifest: Manifest, document: dict[str, Any]) -> None:
    project, poetry, uv = (
        table(document, "project"),
        table(document, "tool", "poetry"),
        table(document, "tool", "uv"),
    )
    _add(manifest, poetry.get("name"), None, document.get("dependency-groups"))
    _add(manifest, project.get("name"), project.get("dependencies"), project.get("optional-dependencies"))
    manifest.installable |= "build-system" in document and poetry.get("package-mode") is not False
    manifest.scripts = table(poetry, "scripts") | table(project, "scripts")
    tables = [poetry.get(key) for key in ("dependencies", "dev-dependencies", "group")]
    tables += [uv.get(key) for key in ("sources", "dev-dependencies", "override-dependencies")]
    manifest.tool_tables = digest(tables) if any(tables) else ""


def _add_setup_cfg(manifest: Manifest, text: str) -> None:
    settings = configparser.ConfigParser(interpolation=None)
    with suppress(configparser.Error):
        settings.read_string(text)
        extras = settings["options.extras_require"] if settings.has_section("options.extras_require") else {}
        main = _lines(settings.get("options", "install_requires", fallback=""))
        name = settings.get("metadata", "name", fallback=None)
        _add(manifest, name, main, {extra: _lines(value) for extra, value in extras.items()})


def _add_setup_py(manifest: Manifest, text: str) -> None:
    """Reads the arguments of `setup` that are literals, or names for literals. The file is never run."""
    if (module := parse_python(text)) is None:
        return
    nodes = list(ast.walk(module))
    named = {
        ast.dump(node.targets[0]).replace("Store", "Load"): node.value
        for node in nodes
        if isinstance(node, ast.Assign)
    }
    values: dict[str | None, object] = {}
    for call in nodes:
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("setup"):
            for keyword in call.keywords:
                with suppress(ValueError, TypeError):
                    values[keyword.arg] = ast.literal_eval(named.get(ast.dump(keyword.value), keyword.value))
    _add(manifest, values.get("name"), values.get("install_requires"), values.get("extras_require"))
