"""Finding a project's checks from its files, without running any of them."""

import os
import re
import shutil
from pathlib import Path

from msgspec.structs import replace

from fcao.checks.files import read_text
from fcao.checks.makefile import find_test_targets
from fcao.checks.node.discovery import node_test_command
from fcao.checks.node.manifest import test_script, workspace_folders
from fcao.checks.programs import missing_program
from fcao.checks.suites import Suite, find_suites
from fcao.core.verification import Check, CheckOrigin, Expectation

# How each suite looks when a Makefile runs it.
_IN_A_RECIPE = {
    "python": r"py\.?test|unittest|\b[tn]ox\b|(manage|setup)\.py test|hatch (run )?test",
    "node": r"\b(npm|pnpm|yarn|bun)\b.*\btest\b|\b(jest|vitest|mocha)\b|\bnode\b.* --test",
    "go": r"\bgo\W* test|gotestsum",
    "rust": r"\bcargo\b.*\b(test|nextest)",
    "cmake": r"\bctest\b|(--build|-C ?\S*build|cd \S*build).*\s(test|check)(\s|$)",
    "meson": r"\b(meson|ninja)\b.*\btest\b",
    "maven": r"\bmvnw?\b",
    "gradle": r"\bgradlew?\b",
}
_BRINGS_ITS_OWN_ENVIRONMENT = re.compile(r"\b([tn]ox|hatch|docker|podman)\b")
_LANGUAGE_KINDS = ("python", "node", "go", "rust")
_BUILD_SYSTEM_KINDS = ("cmake", "meson")
_PROGRAMS = {"go": "go", "rust": "cargo", "cmake": "cmake", "meson": "meson"}


def find_checks(root: Path) -> list[Check]:
    """Return one check for each test suite that FCAO can run. The commands name no path of this machine."""
    suites = [suite for suite in _select_suites(root) if not suite.obstacle]
    return [
        Check(
            name=suite.kind if suite.directory == "." else _format_name(suite),
            command=suite.command,
            origin=CheckOrigin.FOUND,
            report=suite.report,
            expect=Expectation.NO_REGRESSION if _is_secondary(suite, suites) else Expectation.PASS,
            is_secondary=_is_secondary(suite, suites),
        )
        for suite in suites
    ]


def describe_omitted_suites(root: Path) -> list[str]:
    """Return a sentence for each test suite that `find_checks` leaves out."""
    return [
        f"FCAO adds no check for the {suite.kind} tests"
        f"{f' in {suite.directory}' * (suite.directory != '.')}: {suite.obstacle}. "
        "They run only if a check that you name runs them."
        for suite in _select_suites(root)
        if suite.obstacle
    ]


def _format_name(suite: Suite) -> str:
    return f"{suite.kind}-{re.sub(r'[^A-Za-z0-9_]', '-', suite.directory)}"


def _select_suites(root: Path) -> list[Suite]:
    script = test_script(root) or ""
    suites = _prefer_make(root, [suite for suite in find_suites(root) if not _enters(script, suite)])
    return [_require_program(root, suite) if len(suites) > 1 else suite for suite in suites]


def _require_program(root: Path, suite: Suite) -> Suite:
    """A missing program refuses the run only for the main suite of a language at the top."""
    is_main = suite.directory == "." and suite.kind in _LANGUAGE_KINDS
    if not (is_main or suite.obstacle) and (program := _find_missing_program(root, suite)):
        return replace(suite, obstacle=f"{program} was not found")
    return suite


def _find_missing_program(root: Path, suite: Suite) -> str | None:
    if program := _PROGRAMS.get(suite.kind):
        return None if shutil.which(program) else program
    # The install of a workspace may still provide the programs of its packages.
    if suite.kind != "node" or suite.directory in workspace_folders(root, "."):
        return None
    project = root / suite.directory
    directories = (Path(suite.directory), *Path(suite.directory).parents)
    path = os.pathsep.join(
        [*(f"{root / name}/node_modules/.bin" for name in directories), *os.get_exec_path()]
    )
    commands = (node_test_command(project), test_script(project))
    return next(filter(None, (missing_program(command or "", project, path) for command in commands)), None)


def _is_secondary(suite: Suite, suites: list[Suite]) -> bool:
    """A secondary suite may need a set-up that FCAO does not know, so only its regressions count."""
    top_kinds = {other.kind for other in suites if other.directory == "."}
    if suite.directory != ".":
        return bool(top_kinds)
    if suite.kind in _BUILD_SYSTEM_KINDS:
        return not top_kinds.isdisjoint((*_LANGUAGE_KINDS, "make"))
    return suite.kind.startswith("make-")


def _enters(commands: str, suite: Suite) -> bool:
    """Return whether `commands` change to the directory of a subproject's suite."""
    option = r"(cd|-C|--prefix|--cwd|--dir|--manifest-path)[ =]+(\./)?"
    return suite.directory != "." and bool(re.search(rf"{option}{re.escape(suite.directory)}\b", commands))


def _is_run_by(recipe: str, suite: Suite) -> bool:
    if suite.directory != ".":
        return _enters(recipe, suite)
    return bool(re.search(_IN_A_RECIPE[suite.kind], recipe, re.IGNORECASE))


def _prefer_make(root: Path, suites: list[Suite]) -> list[Suite]:
    """The Makefile's way of running a suite wins, as it may set what the suite needs."""
    targets = find_test_targets(root)
    if not targets or f"make {targets[0].name}" in read_text(root, "package.json"):
        return suites
    target, *other_targets = targets
    covered = [suite for suite in suites if _is_run_by(target.recipe, suite)]
    is_unusable = _BRINGS_ITS_OWN_ENVIRONMENT.search(target.recipe) or not shutil.which("make")
    if is_unusable and any(not suite.obstacle for suite in covered):
        return suites
    other_make_suites = [
        Suite(f"make-{other.name}", f"make {other.name}")
        for other in other_targets
        if "test" in other.recipe and not any(_is_run_by(other.recipe, suite) for suite in suites)
    ]
    uncovered = [suite for suite in suites if suite not in covered]
    return [*uncovered, Suite("make", f"make {target.name}"), *other_make_suites]
