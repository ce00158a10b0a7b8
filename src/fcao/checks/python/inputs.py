"""Lists what a Python install reads besides the declared requirements and the lock file."""

import ast
import json
import os
import re
from pathlib import Path

from msgspec import Struct

from fcao.checks.files import has_file, parse_toml, read_text, table
from fcao.checks.install_inputs import InstallInputs
from fcao.checks.python.manifest import Declared, is_python_project, package_name, read_declared
from fcao.checks.python_source import parse_python
from fcao.checks.references import find_paths_in_code, split_paths

_ARCHIVE_NAME = re.compile(r"([\w.-]+?)-\d[^/]*\.(whl|tar\.gz|zip)")
_FIND_LINKS = re.compile(r"(?:-f|--find-links)[ =]*(?:file:)?(\S+)")
_DEPENDENCY_KEYWORDS = ("install_requires", "extras_require")
_METADATA_KEYWORDS = re.compile(r"version|.*description.*|author.*|maintainer.*|.*urls?|classifiers|keywords")
_METADATA_FILE = re.compile(r"readme|change|history|news|licen[cs]e|version|about|__init__", re.IGNORECASE)


class InputChanges(Struct, frozen=True):
    """How a tree's install inputs differ from the checkout's."""

    key: object
    has_changes: bool
    archive_names: frozenset[str]
    """The distributions whose local archives changed. Their versions may be the same."""


def compare_inputs(tree: Path, declared: Declared, checkout: Path, base: Declared) -> InputChanges:
    inputs = _read_inputs(tree, declared)
    changes = inputs.find_changes(_read_inputs(checkout, base))
    archives = filter(None, (_ARCHIVE_NAME.fullmatch(os.path.basename(path)) for path in changes))
    return InputChanges(
        inputs.digests, bool(changes), frozenset(package_name(match[1]) for match in archives)
    )


def read_setup_code(root: Path, directory: str = ".") -> str:
    """Return `setup.py` without its comments, its layout and the arguments that only describe the project."""
    text = read_text(root, f"{directory}/setup.py")
    if (module := parse_python(text)) is None:
        return text
    try:
        for call in ast.walk(module):
            if isinstance(call, ast.Call):
                call.keywords = [
                    item for item in call.keywords if not _METADATA_KEYWORDS.fullmatch(item.arg or "")
                ]
        return ast.unparse(module)
    except (ValueError, RecursionError, MemoryError):
        return text


def _read_inputs(root: Path, declared: Declared) -> InstallInputs:
    inputs = InstallInputs(root)
    projects = {".": declared}
    pending = ["."]
    for directory in pending:
        _add_computed_requirements(inputs, directory)
        for path in _add_local_requirements(inputs, directory, projects[directory]):
            if path not in projects:
                # Trees import a path dependency from their own copy, so only its requirements are installed.
                projects[path] = read_declared(root / path)
                inputs.add_value(f"{path}:requirements", projects[path].dependencies)
                pending.append(path)
    return inputs


def _add_local_requirements(inputs: InstallInputs, directory: str, declared: Declared) -> list[str]:
    """Add the archives that the requirements name, and return the projects that they name."""
    tools = table(parse_toml(read_text(inputs.root, f"{directory}/pyproject.toml")), "tool")
    groups = (*declared.manifest.requirements.values(), *declared.files.values())
    lines = [line for group in groups for line in group]
    sources = json.dumps([table(tools, "uv", "sources"), table(tools, "poetry")], default=str)
    lines += re.findall(r'"(?:path|file)": "([^"]+)"', sources)
    for match in filter(None, map(_FIND_LINKS.match, lines)):
        inputs.add_path(directory, match[1])
    # The name of a package on the index may also be that of a directory.
    names = split_paths(
        " ".join(line for line in lines if "/" in line or line.endswith(".whl") or line[:2] == "-e")
    )
    members = table(tools, "uv", "workspace").get("members")
    for pattern in members if isinstance(members, list) else ():
        if isinstance(pattern, str) and re.fullmatch(r"[\w-]+(/[\w-]+)*(/\*)?", pattern):
            names += [
                os.path.relpath(path, inputs.root / directory)
                for path in (inputs.root / directory).glob(pattern)
            ]
    paths = [path for name in names if (path := inputs.resolve(directory, name))]
    for path in paths:
        if path.endswith((".whl", ".tar.gz", ".zip")):
            inputs.add_path(".", path)
    return [path for path in paths if is_python_project(inputs.root / path)]


def _add_computed_requirements(inputs: InstallInputs, directory: str) -> None:
    """Add the files from which the build backend reads the project's requirements."""
    root = inputs.root
    tools = table(parse_toml(read_text(root, f"{directory}/pyproject.toml")), "tool")
    dynamic = table(tools, "setuptools", "dynamic")
    hatch_hook = table(tools, "hatch", "metadata", "hooks", "requirements_txt")
    settings = [dynamic.get("dependencies"), dynamic.get("optional-dependencies"), hatch_hook]
    names = split_paths(json.dumps(settings, default=str))
    names += split_paths(" ".join(re.findall(r"= *file:(.*)", read_text(root, f"{directory}/setup.cfg"))))
    code = read_setup_code(root, directory)
    if _computes_requirements(code):
        inputs.add_value(f"{directory}:setup.py", code)
        names += [
            name + suffix for name in find_paths_in_code(code, is_python=True) for suffix in ("", ".py")
        ]
    for name in names:
        if has_file(root, f"{directory}/{name}") and not _METADATA_FILE.search(name) and name != "setup.py":
            inputs.add_path(directory, name)


def _computes_requirements(setup_code: str) -> bool:
    """Return whether a requirements argument may be more than a literal, or the name of one."""
    for keyword in _DEPENDENCY_KEYWORDS:
        for value in re.findall(rf"\b{keyword}=(\w+\b(?![.(\[])|)", setup_code):
            start = rf"(?m)^{value} = " if value else rf"\b{keyword}="
            # `ast.unparse` writes each literal on one line, with single quotes where it can.
            literal = r"[\[{](?:'[^']*'|\"[^\"]*\"|[\[\], :])*[\]}](?=[,)]|$)"
            if not re.search(start + literal, setup_code):
                return True
    return False
