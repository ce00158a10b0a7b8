"""Finding the command that runs a Python project's tests."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from fcao.checks.files import has_file, read_text
from fcao.checks.python.interpreter import environments_in, users_environment
from fcao.checks.python.manifest import is_python_project

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py|tests\.py")
_NOT_THE_PROJECTS = frozenset({"node_modules", "venv", "build", "dist", "target", "vendor", "third_party"})
_NEEDS_PYTEST = re.compile(
    r"^(?:async )?def test|^class Test\w*(?:\(object\))?:|^(?:import|from) pytest", re.MULTILINE
)
_PYTEST_SETTINGS = {"pyproject.toml": "[tool.pytest", "setup.cfg": "[tool:pytest]", "tox.ini": "[pytest]"}
_PYTEST_FILES = ("pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py")


def python_test_command(root: Path) -> str | None:
    """Where the top is no Python project, those below it that have an environment are tested in theirs."""
    # Checks find the project's environment first on their PATH, so the bare name is its interpreter.
    environment = users_environment(root)
    top = _command(root, environment, "python" if environment or shutil.which("python") else "python3")
    if top is None or is_python_project(root) or (environment and environment.parent == root):
        return top
    return " && ".join(find_subproject_commands(root).values()) or top


def find_subproject_commands(root: Path) -> dict[str, str]:
    """Return, by directory, the test command of each Python subproject that has its own environment."""
    venvs = {
        venv.parent: venv
        for venv in reversed(environments_in(root))
        if venv.parent != root and is_python_project(venv.parent)
    }
    return {
        str(project.relative_to(root)): f"(cd {shlex.quote(f'./{project.relative_to(root)}')} && {command})"
        for project, venv in sorted(venvs.items())
        if (command := _command(project, venv, shlex.quote(f"{venv.name}/bin/python")))
    }


def _command(root: Path, environment: Path | None, python: str) -> str | None:
    tests = {name: text for name in _test_files(root) if "def test" in (text := read_text(root, str(name)))}
    configured = any(has_file(root, name) for name in _PYTEST_FILES) or any(
        heading in read_text(root, name) for name, heading in _PYTEST_SETTINGS.items()
    )
    if not tests and not configured:
        return None
    if configured or any(_NEEDS_PYTEST.search(text) for text in tests.values()):
        return f"{python} -m pytest -q"
    if has_file(root, "manage.py"):
        return f"{python} manage.py test"
    if environment and (environment / "bin/pytest").exists():
        return f"{python} -m pytest -q"
    return _unittest_command(root, python, list(tests))


def _test_files(root: Path) -> Iterator[Path]:
    ignored = read_ignore_rules(root)
    # In a project of another language, Python tests that lie deep belong to some tool or sample.
    deepest = 4 if is_python_project(root) else 2
    for top, folders, files in os.walk(root):
        folder = Path(top).relative_to(root)
        if "pyvenv.cfg" in files:
            folders.clear()
            continue
        folders[:] = [
            name
            for name in sorted(folders)
            if len(folder.parts) < deepest
            and not (
                name.startswith(".") or name in _NOT_THE_PROJECTS or ignored.match_file(f"{folder / name}/")
            )
        ]
        tests = (folder / name for name in sorted(files) if _TEST_FILE.fullmatch(name))
        yield from (test for test in tests if not ignored.match_file(test))


def read_ignore_rules(root: Path) -> "GitIgnoreSpec":
    """Git passes over a line that it cannot read."""
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec([])
    for line in read_text(root, ".gitignore").splitlines():
        with suppress(ValueError, re.error):
            spec += GitIgnoreSpec.from_lines([line])
    return spec


def _unittest_command(root: Path, python: str, tests: list[Path]) -> str:
    """unittest descends only into packages, so each plain folder of tests is a start of its own."""
    commands = set()
    for test in tests:
        start = next(f for f in test.parents if f == Path() or not (root / f / "__init__.py").exists())
        options = f" -s {shlex.quote(str(start))}" if start != Path() else ""
        options += "" if test.name.startswith("test") else " -p '*_test.py'"
        commands.add(f"{python} -m unittest discover{options}")
    return " && ".join(sorted(commands))
