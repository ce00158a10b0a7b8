"""`fcao worker`."""

import re
from pathlib import Path

import click

from fcao.cli import signals
from fcao.cli.output import say
from fcao.cli.parameters import A_PATH
from fcao.errors import UsageError
from fcao.extras import require_extra

_SLOTS = click.IntRange(0, 1_000)


@click.command()
@click.option("--name", metavar="NAME", help="What receipts call it. Default: this machine's name.")
@click.option("--slots", type=_SLOTS, default=1, metavar="N", help="Agents at once. Default: 1.")
@click.option("--check-slots", type=_SLOTS, metavar="N", help="Checks at once. Default: as --slots.")
@click.option("--profile", type=A_PATH, metavar="FILE", help="Read `cluster` there, over your own settings.")
@click.option("--address", metavar="HOST:PORT", help="The Temporal server.")
@click.option("--git", metavar="URL", help="The repository that code travels through.")
@click.option("--namespace", metavar="NAME", help="Temporal's namespace.")
@click.option("--task-queue", metavar="NAME", help="The queue to take jobs from.")
def worker(
    name: str | None, slots: int, check_slots: int | None, profile: Path | None, **cluster: str | None
) -> None:
    """Run a cluster's agents and checks on this machine, until Ctrl-C.

    Whoever can start jobs on its queue can run programs here, with your rights and keys.

    Example: fcao worker --slots 4 --address 127.0.0.1:7233 --git /srv/fcao.git
    """
    import asyncio
    import socket

    from fcao.config.load_cluster import load_cluster

    name = socket.gethostname() if name is None else name
    if not re.fullmatch(r"\w[\w.@-]{0,99}", name):
        raise UsageError(
            "--name: use up to 100 letters, digits, _, ., @ and -, starting with a letter or digit"
        )
    check_slots = slots if check_slots is None else check_slots
    if not slots + check_slots:
        raise UsageError("--slots: with none for agents and none for checks, it would do nothing")
    config = load_cluster(profile, {key: value for key, value in cluster.items() if value is not None})
    require_extra("cluster", "temporalio")
    from fcao.worker.service import WorkerOptions, serve

    async def until_stopped(options: WorkerOptions) -> None:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        signals.stops.act = lambda _: loop.is_closed() or loop.call_soon_threadsafe(stop.set)
        await serve(options, stop, say)

    asyncio.run(until_stopped(WorkerOptions(name, slots, check_slots, config)))
