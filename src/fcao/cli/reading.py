"""The commands that read the ledger, and change nothing."""

import sys
import time
from contextlib import closing
from datetime import UTC, datetime

import click
import msgspec

from fcao.cli.completing import task_ids
from fcao.cli.output import say, show, show_json
from fcao.cli.parameters import (
    here,
    json_option,
    ledger_here,
    world_argument,
)
from fcao.cli.summary import show_world
from fcao.cli.waiting import waiting
from fcao.ledger.checkpoints import digest_of
from fcao.ledger.records import GENESIS_HASH
from fcao.ledger.store import LEDGER_FILE, Ledger
from fcao.runtime.merge_status import is_result_merged
from fcao.telling.figures import columns
from fcao.telling.standing import as_it_stands
from fcao.text import one_line

_LISTED_FIELDS = ("world_id", "goal", "state", "closure_state", "interrupted", "reason", "branch", "metrics")


@click.command("list")
@json_option
def list_worlds(as_json: bool) -> None:
    """List this repository's runs (worlds), oldest first.

    Example: fcao list
    """
    worlds = []
    if (here().state_dir / LEDGER_FILE).exists():
        with waiting("Reading the worlds"), closing(Ledger(here().state_dir)) as ledger:
            states = (ledger.journal(world_id).state for world_id in ledger.world_ids())
            worlds = [
                (datetime.fromtimestamp(one.opened_at_ms / 1000, UTC), as_it_stands(ledger, one))
                for one in states
            ]
    if as_json:
        show_json(
            [{"opened_at": at, **{name: getattr(one, name) for name in _LISTED_FIELDS}} for at, one in worlds]
        )
    elif worlds:
        rows = [
            (
                one.world_id,
                f"{one.state}{' (stopped)' * one.interrupted}",
                f"{at.astimezone():%Y-%m-%d %H:%M}",
                one_line(one.goal, 50),
            )
            for at, one in worlds
        ]
        show("\n".join(columns([("World", "State", "Opened", "Goal"), *rows])))
    else:
        show("No world has been run here yet. Start one with `fcao run`.")


@click.command()
@world_argument
@click.option("--watch", is_flag=True, help="Follow it until it comes to rest.")
@json_option
def status(world: str | None, watch: bool, as_json: bool) -> None:
    """Show a run: its verdict, tasks, evidence and cost.

    Example: fcao status --json
    """
    with ledger_here() as ledger:
        journal = ledger.journal(ledger.find(world))
        if watch:
            from fcao.cli.progress import progress_for_this_terminal

            progress = progress_for_this_terminal()
            with progress:
                while ledger.is_driven(journal.state.world.world_id):
                    progress.advanced(journal.state, journal.catch_up())
                    time.sleep(0.1)
            progress.advanced(journal.state, journal.catch_up())
        show_world(ledger, journal.state, as_json, is_merged=is_result_merged(here(), ledger, journal.state))


@click.command()
@world_argument
@json_option
def log(world: str | None, as_json: bool) -> None:
    """Print a run's events. With --json, as JSON Lines.

    Example: fcao log --json
    """
    from fcao.telling.narration import Narrator, subject_of

    with ledger_here() as ledger:
        narrator, previous = Narrator(), GENESIS_HASH
        for link in ledger.links(ledger.find(world)):
            receipt, event = link.receipt, link.receipt.data
            if as_json:
                show_json(
                    msgspec.structs.asdict(receipt) | {"previous_hash": previous, "hash": link.hash}, indent=0
                )
            else:
                at, subject = receipt.ctcl.occurred_at.astimezone(), subject_of(event)
                text = one_line(f"{subject}{': ' * bool(subject)}{narrator.tell(event)}", 300)
                show(f"{link.seq:4}  {at:%H:%M:%S}  {receipt.event_type:17}  {text}")
            previous = link.hash


@click.command()
@world_argument
@click.option(
    "--task", metavar="ID", shell_complete=task_ids, help="Show this task's latest work, merged or not."
)
@click.option("--stat", is_flag=True, help="Only count the changes in each file.")
@click.option("--ignored", is_flag=True, help="Show the agents' new files that ignore rules exclude.")
@json_option
def diff(world: str | None, task: str | None, stat: bool, ignored: bool, as_json: bool) -> None:
    """Show the change that a run made, finished or not.

    Example: fcao diff --stat
    """
    from fcao.runtime.diffs import read_diff

    with ledger_here() as ledger, waiting("Comparing"):
        state = ledger.journal(ledger.find(world)).state
        found = read_diff(here(), ledger, state, task, stat=stat, ignored=ignored)
    patch = found.patch
    if found.notice:
        say(found.notice)
    if as_json:
        about = {"world_id": state.world.world_id, "base": found.base, "tree": found.tree}
        show_json(about | {"files": found.files, "diff": patch.decode(errors="replace")})
    elif sys.stdout.isatty():
        show(patch.decode(errors="replace").rstrip("\n"))
    else:
        sys.stdout.buffer.write(patch)


@click.command()
@click.argument("task", shell_complete=task_ids)
@world_argument
@json_option
def why(task: str, world: str | None, as_json: bool) -> None:
    """Tell one task's story.

    It has the estimate, attempts, results of checks (receipts), decisions and transcripts.
    The goal as a whole is the task `root`.

    Example: fcao why root
    """
    from fcao.cli.story import show_story

    with ledger_here() as ledger:
        show_story(ledger, ledger.journal(ledger.find(world)).state, task, as_json)


@click.command()
@world_argument
@json_option
def replay(world: str | None, as_json: bool) -> None:
    """Rebuild a run from its events. Exits 1 if they, its certificates or its stored text were changed.

    Example: fcao replay
    """
    from fcao.certificate.audit import audit, require_no_lost_world
    from fcao.certificate.keys import users_key_id

    state_dir = here().state_dir
    if not (state_dir / LEDGER_FILE).exists():
        require_no_lost_world(state_dir, [], world)
    with waiting("Replaying"), ledger_here() as ledger:
        require_no_lost_world(state_dir, ledger.world_ids(), world)
        audited = audit(ledger, ledger.find(world))
    state = audited.state
    world_id, ended = state.world.world_id, state.lifecycles.world
    strangers = sorted({one.key_id for one in audited.certificates.values()} - {users_key_id()})
    if as_json:
        about = {"world_id": world_id, "state": ended, "events": state.version}
        show_json(about | {"state_sha256": digest_of(state), "unknown_signers": strangers})
        return
    show(f"The {state.version} events of {world_id} are intact, and rebuild the same state: {ended}.")
    for key_id in strangers:
        show(
            f"They are attested by the key {key_id}, which is not yours. Its holder could have written them."
        )
