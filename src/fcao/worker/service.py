"""A worker's life: take its folder, reach the cluster, and serve until it is told to stop."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import platformdirs
from temporalio.client import Client
from temporalio.worker import Worker

from fcao.adapters.cluster.connection import connect, require_repository
from fcao.adapters.cluster.messages import AGENT_ACTIVITY, CHECK_ACTIVITY, queue_of
from fcao.adapters.cluster.post import Post, new_repository
from fcao.config.profile import ClusterConfig
from fcao.errors import UsageError
from fcao.marking import marking
from fcao.runtime.custody import Custody
from fcao.sandbox import Secrets
from fcao.worker.activities import SECONDS_BETWEEN_BEATS, Activities
from fcao.worker.outbox import Outbox
from fcao.worker.sites import Sites
from fcao.workspace.files import folder_name

_SECONDS_BETWEEN_TIDYING = 60
_FLUSH_INTERVAL_SECONDS = 5
# The worker says itself what became of each job.
logging.getLogger("temporalio").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class WorkerOptions:
    name: str
    slots: int
    check_slots: int
    cluster: ClusterConfig


async def serve(options: WorkerOptions, stop: asyncio.Event, tell: Callable[[str], None]) -> None:
    """After `stop`, running agents' work is saved, and goes on with other workers."""
    config, home = (
        options.cluster,
        platformdirs.user_data_path("fcao") / "workers" / folder_name(options.name),
    )
    with Custody() as custody, marking(custody.mark):
        _take_over(custody, home, options.name)
        await require_repository(Post(new_repository(home / "probe"), config.git))
        client = await connect(config, options.name)
        outbox = Outbox(home / "outbox")
        await outbox.flush_all()
        sites = Sites(home / "worlds", config, outbox)
        secrets = Secrets.of_user(filter(None, [config.api_key_env]))
        activities = Activities(options.name, sites, outbox, secrets, tell)
        async with AsyncExitStack() as serving:
            serving.push_async_callback(sites.remove_idle, 0)
            serving.callback(asyncio.create_task(_flush_periodically(outbox)).cancel)
            workers = _workers(client, options, activities)
            for worker in workers:
                await serving.enter_async_context(worker)
            tell(
                f"Worker {options.name} serves the queue {config.task_queue!r} at {config.address}. "
                f"Slots: {options.slots} for agents, {options.check_slots} for checks."
            )
            while not stop.is_set():
                await sites.remove_idle()
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), _SECONDS_BETWEEN_TIDYING)
            await asyncio.gather(*(worker.shutdown() for worker in workers))
        if unsent_count := len(outbox.list_repositories()):
            tell(f"{unsent_count} unsent answer(s) stay in {home}. Start this worker again to send them.")


async def _flush_periodically(outbox: Outbox) -> None:
    while True:
        await asyncio.sleep(_FLUSH_INTERVAL_SECONDS)
        await outbox.flush_all()


def _take_over(custody: Custody, home: Path, name: str) -> None:
    try:
        custody.take_over(home)
    except UsageError:
        raise UsageError(f"a worker named {name} is running here already; give this one a --name") from None


def _workers(client: Client, options: WorkerOptions, activities: Activities) -> list[Worker]:
    kinds = (
        (AGENT_ACTIVITY, activities.agent, options.slots),
        (CHECK_ACTIVITY, activities.check, options.check_slots),
    )
    return [
        Worker(
            client,
            task_queue=queue_of(name, options.cluster),
            activities=[function],
            max_concurrent_activities=slots,
            max_heartbeat_throttle_interval=timedelta(seconds=SECONDS_BETWEEN_BEATS),
        )
        for name, function, slots in kinds
        if slots
    ]
