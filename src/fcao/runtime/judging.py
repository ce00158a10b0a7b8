"""Settles a world's checks before it opens, and refuses those that could never run."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from fcao.certificate.withholding import get_public_command
from fcao.checks.discovery import find_checks
from fcao.checks.environment import Environments
from fcao.checks.programs import first_program, python_modules
from fcao.config.load_plan import LoadedPlan
from fcao.config.profile import Profile, WorkspaceKind
from fcao.core.plan import TaskKind, TaskSpec
from fcao.core.rules.evidence import distinct
from fcao.core.rules.wording import listed
from fcao.core.verification import Check, CheckOrigin, CheckStage, Expectation
from fcao.errors import UsageError
from fcao.runtime.staffing import place_of
from fcao.workspace.git import Git

_DEFAULT_KIND = "integration_contract"
_PYTHON_TOOLS = frozenset({"pytest", "mypy", "ruff", "tox", "nox", "coverage", "flake8", "pylint", "black"})


def world_checks(root: Path, profile: Profile, extra: Sequence[str]) -> tuple[Check, ...]:
    if not all(command.strip() for command in extra):
        raise UsageError("--check: the command is empty")
    given: Sequence[Check] | None = profile.checks
    if given is None:
        given = find_checks(root) if profile.workspace.kind is WorkspaceKind.GIT else ()
    named = [Check(name=f"check-{number}", command=command) for number, command in enumerate(extra, 1)]
    # To name a found suite, or a lenient check, makes it one that must pass.
    given = [check for check in given if check.origin is not CheckOrigin.FOUND or check.command not in extra]
    given = [replace(one, expect=Expectation.PASS) if one.command in extra else one for one in given]
    return tuple(replace(check, stage=_stage(profile, check)) for check in distinct([*given, *named]))


def _stage(profile: Profile, check: Check) -> CheckStage | None:
    """By its name if that is listed, and else by its kind."""
    for word in (check.name, profile.check_kinds.get(check.name, _DEFAULT_KIND)):
        if stages := [stage for stage, words in profile.placements.items() if word in words]:
            return stages[0]
    return None


def with_expectations(
    checks: Sequence[Check], tasks: Sequence[TaskSpec], preserve: bool
) -> tuple[Check, ...]:
    """A found suite's failing tests are obliged, unless the user has said what the goal covers."""
    mandatory = [task for task in tasks if task.mandatory]
    by_plan = bool(mandatory) and all(task.check or task.kind is TaskKind.PRESERVE for task in mandatory)
    by_option = any(check.origin is CheckOrigin.NAMED for check in checks)
    if not (preserve or by_plan or by_option):
        return tuple(checks)
    return tuple(
        replace(check, expect=Expectation.NO_REGRESSION) if check.origin is CheckOrigin.FOUND else check
        for check in checks
    )


def require_programs(
    root: Path, profile: Profile, checks: Sequence[Check], plan: LoadedPlan | None, environments: Environments
) -> None:
    if profile.cluster:
        # Workers run all but the hidden ones, with programs of their own.
        checks, plan = [check for check in checks if check.hidden], None
    places: dict[str, str | int] = {
        check.command: _place(profile, check) for check in checks if not _brings_its_program(check)
    }
    for index, task in enumerate(plan.plan.tasks if plan else ()):
        places |= {command: index for command in task.check if command not in places}
    if (
        lack := asyncio.run(_first_lack(root, places, environments, profile.workspace.copy))
        if places
        else None
    ):
        command, cause = lack
        place = places[command]
        where = f"{plan.place(place, 'check')}: " if plan and isinstance(place, int) else place
        if any(check.hidden and check.command == command for check in checks):
            # A conversation's tools and `fcao serve` pass this message on to a model.
            raise UsageError(f"{where}this hidden check cannot run: its program is missing or git-ignored")
        raise UsageError(f"{where}the check `{command}` cannot run: {cause}")


def _brings_its_program(check: Check) -> bool:
    """A hidden check may start with a script that only its own folder has."""
    program = first_program(check.command, Path(check.hidden)) if check.hidden else None
    return program is not None and program.exists()


async def _first_lack(
    root: Path, commands: Iterable[str], environments: Environments, copied: Sequence[str]
) -> tuple[str, str] | None:
    asked: set[tuple[str, str, Path]] = set()
    for command in commands:
        if program := await environments.missing_program(command):
            return command, f"{program} was not found; install it, or put it on PATH"
        if name := _left_out_of_trees(first_program(command, root), root, environments, copied):
            return command, (
                f"git ignores {name}, so the clean copy that checks run in lacks it; "
                "build it in the check, commit it, or name it in `workspace.copy`"
            )
        # Any other module may be what the task is to write. Each costs a process, so it is asked for once.
        if tools := {use for use in python_modules(command, root) if use[1] in _PYTHON_TOOLS} - asked:
            asked |= tools
            if (module := await environments.missing_module(command)) in _PYTHON_TOOLS:
                return command, f"{module} is not installed; install it in the project's environment"
    return None


def _left_out_of_trees(
    program: Path | None, root: Path, environments: Environments, copied: Sequence[str]
) -> str | None:
    if program is None or root not in program.parents or environments.stands_in_for(program):
        return None
    if any(program.is_relative_to(root / name) for name in copied):
        return None
    is_ignored = Git.of_user(root).attempt("check-ignore", "-q", "--", str(program)).returncode == 0
    return str(program.relative_to(root)) if is_ignored else None


def _place(profile: Profile, check: Check) -> str:
    if check.origin is CheckOrigin.FOUND:
        return ""
    return place_of(profile, f"checks.{check.name}") or "--check: "


def describe(checks: Sequence[Check], claims_only: bool) -> Iterator[str]:
    for label, origin in (("Checks found", CheckOrigin.FOUND), ("Checks", CheckOrigin.NAMED)):
        if commands := [f"`{get_public_command(check)}`" for check in checks if check.origin is origin]:
            yield f"{label}: {listed(commands)}"
    if claims_only and not checks:
        yield "Checks are off (`checks: none`): a task with no check of its own closes on its agent's claim."
    elif not checks:
        yield (
            "No check was found for the project, so a review decides on work that has none of its own. "
            "Name one with --check CMD or under `checks` in fcao.yaml."
        )
