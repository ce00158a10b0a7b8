"""The commands that start and steer a world. They import the runtime late, so that the others stay quick."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

import click

from fcao.cli.completing import known_agents, offering
from fcao.cli.output import confirm, has_a_person, say, show, show_json
from fcao.cli.parameters import (
    A_PATH,
    budget_option,
    deadline_option,
    here,
    json_option,
    ledger_here,
    max_tokens_option,
    profile_option,
    world_argument,
)
from fcao.cli.waiting import waiting
from fcao.core.policy import RiskClass, SplitMode, TwinMode
from fcao.errors import UsageError

if TYPE_CHECKING:
    from fcao.runtime.options import RunOptions


class _Limits(TypedDict):
    budget: str | None
    max_tokens: str | None
    deadline: str | None


class _RunOptions(_Limits):
    goal: str | None
    issue: str | None
    plan: Path | None
    profile: Path | None
    check: tuple[str, ...]
    agent: str | None
    model: str | None
    split: str
    twin: str | None
    risk: str | None
    base: str | None
    amend: tuple[str, ...]
    preserve: bool


_RUN_OPTIONS = (
    click.argument("goal", required=False),
    click.option(
        "--issue", metavar="NUMBER|URL", help="A GitHub issue: the goal, or more about it. Needs gh."
    ),
    click.option("--plan", type=A_PATH, metavar="FILE", help="Tasks, as YAML or JSON."),
    profile_option,
    click.option(
        "--check", multiple=True, metavar="CMD", help="A further command that must pass. Repeatable."
    ),
    click.option(
        "--agent",
        metavar="NAME",
        shell_complete=known_agents,
        help="The default agent: one of the profile, or a preset.",
    ),
    click.option("--model", metavar="NAME", help="The default model."),
    click.option(
        "--split",
        default="auto",
        metavar="auto|never|always",
        shell_complete=offering(*SplitMode),
        help="Whether tasks get their own agents.",
    ),
    click.option(
        "--twin",
        metavar="MODE",
        shell_complete=offering(*map(str.lower, TwinMode)),
        help="off, light, selective or strict.",
    ),
    click.option(
        "--risk",
        metavar="R0..R4",
        shell_complete=offering(*RiskClass),
        help="R3 needs a reviewer's approval, and R4 a person's.",
    ),
    budget_option,
    max_tokens_option,
    deadline_option,
    click.option("--base", metavar="REF", help="Start from this commit, not from your files."),
    click.option(
        "--amend", multiple=True, metavar="GLOB", help="Old tests or files that may change. Repeatable."
    ),
    click.option("--preserve", is_flag=True, help="Behaviour must not change, so no failing test is needed."),
    json_option,
)


def _with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_RUN_OPTIONS):
        command = option(command)
    return command


@click.command()
@_with_run_options
@click.option("--detach", is_flag=True, help="Print the world's id, and leave it running in the background.")
def run(as_json: bool, detach: bool, **given: Unpack[_RunOptions]) -> None:
    """Work a goal to a certified branch. With `-` for GOAL, it is read from standard input.

    Example: fcao run "make the failing tests pass"
    """
    from fcao.cli.session import drive_and_report
    from fcao.runtime.opening import open_run

    options = _options(given)
    if detach:
        from fcao.cli.background import detach_and_report

        return detach_and_report(options, as_json)
    raise drive_and_report(options.path, lambda observer: open_run(options, observer), as_json)


@click.command()
@_with_run_options
@click.option("-o", "--output", type=A_PATH, metavar="FILE", help="Save the tasks as a plan to edit and run.")
def plan(as_json: bool, output: Path | None, **given: Unpack[_RunOptions]) -> None:
    """Price one agent against several, and stop. With no --plan, the Primary proposes the subtasks.

    Example: fcao plan "add CSV and JSON export" -o plan.yaml
    """
    from fcao.cli.quotes import plan_and_report

    plan_and_report(_options(given), output, as_json)


def _options(given: _RunOptions) -> "RunOptions":
    from fcao.config.overrides import Overrides
    from fcao.runtime.options import RunOptions

    options = RunOptions(
        path=Path.cwd(),
        goal=_read_goal() if given["goal"] == "-" else given["goal"],
        plan=given["plan"],
        profile=given["profile"],
        checks=given["check"],
        split=given["split"],
        base=given["base"],
        amends=given["amend"],
        preserve=given["preserve"],
        overrides=Overrides(
            agent=given["agent"],
            model=given["model"],
            twin=given["twin"],
            risk=given["risk"],
            deadline=given["deadline"],
            budget=given["budget"],
            max_tokens=given["max_tokens"],
        ),
        ask_trust=(lambda description: confirm(f"{description}\nTrust it?")) if has_a_person() else None,
    )
    if given["issue"] is None:
        return options
    from fcao.forge.tickets import with_ticket

    return with_ticket(options, given["issue"], say)


def _read_goal() -> str:
    from fcao.runtime.intake import LONGEST_GOAL

    if sys.stdin is None:
        raise UsageError("GOAL is `-`, but standard input is closed")
    # Enough for the longest goal in any script, so that endless input is refused at once.
    data = sys.stdin.buffer.read(4 * LONGEST_GOAL + 8)
    if len(data) > 4 * LONGEST_GOAL + 4:
        raise UsageError(f"standard input: the goal is longer than the limit of {LONGEST_GOAL:,} characters")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise UsageError(f"standard input: the goal is not UTF-8 text (byte {error.start})") from None


@click.command()
@world_argument
@click.option("--hint", metavar="TEXT", help="An answer, or advice for the agents.")
@budget_option
@max_tokens_option
@deadline_option
@json_option
def resume(world: str | None, hint: str | None, as_json: bool, **limits: Unpack[_Limits]) -> None:
    """Carry on with a world that is not closed.

    Example: fcao resume --hint "use the v2 API"
    """
    from fcao.cli.session import drive_and_report
    from fcao.config.overrides import Overrides
    from fcao.runtime.options import ResumeOptions
    from fcao.runtime.resuming import resume_run

    options = ResumeOptions(path=Path.cwd(), world=world, hint=hint, overrides=Overrides(**limits))
    raise drive_and_report(options.path, lambda observer: resume_run(options, observer), as_json)


@click.command()
@world_argument
@json_option
def merge(world: str | None, as_json: bool) -> None:
    """Bring a closed world's result into your current branch.

    Example: fcao merge
    """
    from fcao.cli.progress import Progress
    from fcao.runtime.landing import land

    with ledger_here() as ledger, waiting("Merging"):
        world_id = ledger.find(world)
        landed = land(here(), ledger, ledger.journal(world_id).state, Progress())
    if as_json:
        show_json({"world_id": world_id, "account": landed.account, "checked_again": landed.checked_again})
    else:
        show(landed.account)


@click.command()
@click.argument("folder", required=False, type=A_PATH, metavar="[DIR]")
@json_option
def demo(folder: Path | None, as_json: bool) -> None:
    """Watch FCAO work a sample project, with a scripted model: no key, no network.

    DIR is a new or empty folder; the default is a temporary one.

    Example: fcao demo
    """
    from fcao.cli.session import drive_and_report
    from fcao.demo.staging import staged
    from fcao.runtime.opening import open_run

    with staged(folder) as options:
        say(f"Demo in {options.path}. The model is scripted; OpenHarness, git and the tests are real.")
        ending = drive_and_report(options.path, lambda observer: open_run(options, observer), as_json)
    say(
        f"\nThe model was scripted, so this shows FCAO and not a model's skill. To look around:"
        f"\n  cd {shlex.quote(str(options.path))} && fcao why slugs"
    )
    raise ending
