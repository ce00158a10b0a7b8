"""Lists the test suites that a project's files declare, at its top and in its subprojects."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from fcao.checks import build_systems
from fcao.checks.files import has_file, parse_toml, read_text
from fcao.checks.node import manifest
from fcao.checks.node.discovery import node_test_command
from fcao.checks.python.discovery import find_subproject_commands, python_test_command, read_ignore_rules

_MAX_DEPTH = 2
_EXCLUDED_DIRECTORIES = frozenset({
    "node_modules", "venv", "build", "dist", "target", "vendor", "third_party", "third-party", "thirdparty",
    "extern", "external", "deps", "subprojects", "doc", "docs", "website", "example", "examples", "sample",
    "samples", "demo", "demos", "template", "templates", "fixtures", "testdata", "bench", "benchmarks",
    "fuzz",
})  # fmt: skip


class Suite(Struct, frozen=True):
    kind: str
    command: str
    directory: str = "."
    report: str | None = None
    obstacle: str | None = None
    """Why FCAO cannot run it without being told how."""


def find_suites(root: Path) -> list[Suite]:
    """Return the suites at the top, then those of subprojects that no enclosing suite includes."""
    python_command = python_test_command(root)
    suites = [Suite("python", python_command)] if python_command else []
    suites += _find_project_suites(root)
    suites += [
        Suite("python", command, directory)
        for directory, command in find_subproject_commands(root).items()
        if command not in (python_command or "")
    ]
    for directory in _list_subdirectories(root):
        suites += [
            _move_to_subproject(root, directory, suite)
            for suite in _find_project_suites(root / directory)
            if _is_independent(root, directory, suite.kind)
        ]
    return suites


def _find_project_suites(project: Path) -> Iterator[Suite]:
    if command := node_test_command(project):
        yield Suite("node", command)
    if has_file(project, "go.mod"):
        yield Suite("go", "go test ./...")
    if has_file(project, "Cargo.toml"):
        yield Suite("rust", "cargo test --workspace" if _is_cargo_workspace(project) else "cargo test")
    if command := build_systems.find_ctest_command(project):
        yield Suite("cmake", command, report=build_systems.CTEST_REPORT)
    elif command := build_systems.find_meson_command(project):
        yield Suite("meson", command, report=build_systems.MESON_REPORT)
    if (project / "src/test").is_dir():
        obstacle = "FCAO does not prepare its dependencies"
        if has_file(project, "pom.xml"):
            yield Suite("maven", "mvn test", obstacle=obstacle)
        elif has_file(project, "build.gradle") or has_file(project, "build.gradle.kts"):
            yield Suite("gradle", "gradle test", obstacle=obstacle)


def _is_cargo_workspace(project: Path) -> bool:
    return "workspace" in parse_toml(read_text(project, "Cargo.toml"))


def _list_subdirectories(root: Path) -> Iterator[str]:
    ignore_rules = read_ignore_rules(root)
    for parent, names, _ in os.walk(root):
        directory = Path(parent).relative_to(root)
        names[:] = [
            name
            for name in sorted(names)
            if len(directory.parts) < _MAX_DEPTH
            and not name.startswith((".", "_"))
            and name not in _EXCLUDED_DIRECTORIES
            # What lies below a directory of tests is their data.
            and directory.name not in ("test", "tests")
            and not ignore_rules.match_file(f"{directory / name}/")
            and not os.path.exists(Path(parent, name, ".git"))
        ]
        if directory.parts:
            yield str(directory)


def _is_independent(root: Path, directory: str, kind: str) -> bool:
    """Return whether the subproject has tests that the command of an enclosing project leaves out."""
    parents = Path(directory).parents
    match kind:
        case "node":
            return not any(
                manifest.test_script(root / parent)
                and directory in manifest.workspace_folders(root, str(parent))
                for parent in parents
            )
        case "go":
            return any((root / directory).rglob("*_test.go"))
        case "rust":
            return not any(_is_cargo_workspace(root / parent) for parent in parents)
    build_files = {"cmake": "CMakeLists.txt", "meson": "meson.build"}
    return kind not in build_files or not any(
        has_file(root / parent, build_files[kind]) for parent in parents
    )


def _move_to_subproject(root: Path, directory: str, suite: Suite) -> Suite:
    lacks_packages = (
        suite.kind == "node"
        and manifest.declared_dependencies(root, [directory])
        and not (root / directory / "node_modules").is_dir()
        and directory not in manifest.workspace_folders(root, ".")
    )
    return replace(
        suite,
        command=f"(cd {shlex.quote(f'./{directory}')} && {suite.command})",
        directory=directory,
        report=suite.report and f"{directory}/{suite.report}",
        obstacle="its packages are not installed" if lacks_packages else suite.obstacle,
    )
