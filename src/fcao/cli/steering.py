"""The commands that answer and steer a world from outside its driver."""

import time
from typing import TYPE_CHECKING, BinaryIO

import click
import msgspec

from fcao.cli.completing import agent_names, task_ids
from fcao.cli.output import say
from fcao.cli.parameters import json_option, ledger_here, world_argument
from fcao.cli.summary import show_world
from fcao.cli.waiting import waiting
from fcao.core.commands import Approve, Command, Reject, Reopen, Revoke, Send, Stop
from fcao.errors import FcaoError, UsageError

if TYPE_CHECKING:
    from fcao.runtime.steering import Details

_SECONDS_TO_STOP = 60
_LARGEST_FILE = 64 << 20
_task_option = click.option(
    "--task", metavar="ID", shell_complete=task_ids, help="Answer only what is asked about this task."
)


@click.command()
@world_argument
@json_option
def stop(world: str | None, as_json: bool) -> None:
    """Stop a running world, and save its work.

    Example: fcao stop
    """
    with ledger_here() as ledger, waiting("Stopping"):
        give_up_at = time.monotonic() + _SECONDS_TO_STOP
        while any(one.startswith(world or "") for one in ledger.opening()):
            _wait(give_up_at, "the world is still being opened, so it was not stopped; try again")
        world_id = ledger.find(world)
        journal = ledger.journal(world_id)
        if not ledger.is_driven(world_id):
            say(f"World {world_id} is not running.")
        while ledger.is_driven(world_id):
            journal.catch_up()
            # Looked at each time, since a driver that is just starting resumes the world.
            if not journal.state.at_rest:
                journal.submit([Stop("Stopped by `fcao stop`")])
            _wait(give_up_at, f"world {world_id} was told to stop, and its driver has not ended yet")
        journal.catch_up()
        show_world(ledger, journal.state, as_json)


def _wait(give_up_at: float, or_else: str) -> None:
    if time.monotonic() > give_up_at:
        raise FcaoError(or_else)
    time.sleep(0.02)


@click.command()
@world_argument
@_task_option
@click.option("--say", "words", default="", metavar="TEXT", help="Told to the tasks that need yours.")
@click.option("--patch", type=click.File("rb"), metavar="FILE", help="Apply this to your folder first.")
@click.option("--result", type=click.File("rb"), metavar="FILE", help="A whole result or verdict, as JSON.")
@json_option
def approve(
    world: str | None,
    task: str | None,
    words: str,
    patch: BinaryIO | None,
    result: BinaryIO | None,
    as_json: bool,
) -> None:
    """Say yes to what waits for you: your task, a review, an amendment or the gate.

    `fcao resume` then carries on, if no driver is running.

    Example: fcao approve --task licence --say "use Apache-2.0"
    """
    from fcao.runtime.steering import Details

    details = Details(
        say=_storable(words),
        patch=_content(patch) if patch else None,
        result=_result(result) if result else None,
    )
    _submit(world, Approve(task), as_json, details)


@click.command()
@world_argument
@click.option("--reason", default="", metavar="TEXT", help="Told to the agent, if you resume.")
@click.option("--check", metavar="CMD", help="With a review: a command that fails until the fault is mended.")
@_task_option
@json_option
def reject(world: str | None, reason: str, check: str | None, task: str | None, as_json: bool) -> None:
    """Say no to what waits for you: your task, a review, an amendment or the gate.

    Example: fcao reject --reason "it drops the index"
    """
    from fcao.runtime.steering import Details

    _submit(world, Reject(_storable(reason), task), as_json, Details(check=check))


@click.command()
@click.argument("task", shell_complete=task_ids)
@world_argument
@click.option("--reason", required=True, metavar="TEXT", help="What is wrong. Its agent is told.")
@json_option
def reopen(task: str, world: str | None, reason: str, as_json: bool) -> None:
    """Send a closed task back to its agent, also in a closed world. `fcao resume` then carries on.

    Example: fcao reopen csv --reason "commas in values are not quoted"
    """
    from fcao.runtime.setup import Setup

    with ledger_here() as ledger:
        state = ledger.journal(ledger.find(world)).state
        Setup.of(ledger, state).require_work(state)
    _submit(world, Reopen(task, _said(reason, "--reason")), as_json)


@click.command()
@click.argument("agent", shell_complete=agent_names)
@click.argument("text")
@world_argument
@json_option
def send(agent: str, text: str, world: str | None, as_json: bool) -> None:
    """Tell an agent something. Its work is not accepted before it has read that.

    AGENT is its name or id, or its task's id.

    Example: fcao send Atlas "use the csv module"
    """
    _submit(world, Send(agent, _said(text, "TEXT")), as_json)


@click.command()
@click.argument("agent", shell_complete=agent_names)
@world_argument
@click.option("--reason", default="", metavar="TEXT", help="Recorded, and told to it if you resume.")
@json_option
def revoke(agent: str, world: str | None, reason: str, as_json: bool) -> None:
    """Stop one agent and all that it delegated to. Their work is saved, and the others carry on.

    Example: fcao revoke Atlas --reason "it is rewriting the parser"
    """
    _submit(world, Revoke(agent, _storable(reason)), as_json)


def _content(file: BinaryIO) -> bytes:
    if len(content := file.read(_LARGEST_FILE + 1)) > _LARGEST_FILE:
        raise UsageError(f"{file.name}: it is larger than the limit of {_LARGEST_FILE >> 20} MiB")
    return content


def _result(file: BinaryIO) -> dict[str, object]:
    try:
        return msgspec.json.decode(_content(file), type=dict[str, object])
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file.name}: this is no JSON object: {error}") from None


def _said(text: str, name: str) -> str:
    if not text.strip():
        raise UsageError(f"{name} is empty")
    return _storable(text.strip())


def _storable(text: str) -> str:
    from fcao.runtime.scrubbing import scrub
    from fcao.sandbox import Secrets

    return scrub(Secrets.of_user(), text)


def _submit(world: str | None, command: Command, as_json: bool, details: "Details | None" = None) -> None:
    from fcao.runtime.steering import submit

    with ledger_here() as ledger:
        show_world(ledger, submit(ledger, ledger.find(world), command, details), as_json)
