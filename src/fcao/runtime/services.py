"""What a driver works with."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, TypeVarTuple

from fcao.adapters.protocol import Adapter
from fcao.core.artifact import Revision
from fcao.ledger.store import Ledger
from fcao.runtime.notes import Notes
from fcao.runtime.observer import Observer
from fcao.runtime.setup import Setup
from fcao.runtime.surroundings import Surroundings
from fcao.sandbox import Secrets
from fcao.workspace.interruption import Interruption
from fcao.workspace.protocol import Workspace, WorkTree

if TYPE_CHECKING:
    from fcao.adapters.cluster.cluster import Cluster

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")
_THREADS = 8


@dataclass(frozen=True)
class Services:
    ledger: Ledger
    setup: Setup
    workspace: Workspace
    around: Surroundings
    adapters: Mapping[str, Adapter]
    observer: Observer
    filling: Interruption = field(default_factory=Interruption)
    """Cuts short the filling of trees, which a slow filter can drag out."""
    cluster: "Cluster | None" = None
    late_work: dict[str, Revision] = field(default_factory=dict)
    """By agent id: its tree as `resume` found it, with what it wrote after it was stopped."""
    _threads: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(_THREADS, "fcao"))
    _leasing: set[asyncio.Future[WorkTree]] = field(default_factory=set)

    @property
    def secrets(self) -> Secrets:
        return self.around.secrets

    @cached_property
    def notes(self) -> Notes:
        return Notes(Path(self.setup.home))

    @cached_property
    def memories(self) -> Path:
        """Each agent has a folder in it, for what it keeps from one execution to the next."""
        return Path(self.setup.home, "agents")

    def is_with_a_worker(self, request_id: str) -> bool:
        return self.cluster is not None and self.cluster.dispatch.is_open(request_id)

    async def blocking(self, function: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
        return await self._in_thread(partial(function, *arguments))

    async def on_files(self, function: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
        """For what blocks only as long as the workspace does."""
        return await self.blocking(function, *arguments) if self.workspace.blocks else function(*arguments)

    async def lease(self, name: str, onto: Revision, earlier: Revision | None) -> WorkTree:
        lease = partial(self.workspace.lease, name, onto, earlier)
        if not self.workspace.blocks:
            return lease()
        leasing = self._in_thread(partial(self.filling.run, lease))
        self._leasing.add(leasing)
        leasing.add_done_callback(self._leasing.discard)
        return await leasing

    async def clean_copy(self, revision: Revision, place: Path | None = None) -> WorkTree:
        """Agents get their trees first: in a large repository, two at once take twice as long."""
        # Lets the agents that fell due in the same turn ask for theirs.
        await asyncio.sleep(0)
        if self._leasing:
            await asyncio.wait(self._leasing)
        return await self.blocking(self.filling.run, partial(self.workspace.clean_copy, revision, place))

    async def close(self) -> None:
        for adapter in self.adapters.values():
            await adapter.close()
        if self.cluster:
            await self.cluster.dispatch.close()
        # A cancelled effect's thread may still be filling a tree.
        await asyncio.to_thread(self._threads.shutdown)
        await asyncio.to_thread(self.workspace.close)
        self.notes.close()

    def _in_thread(self, job: Callable[[], _Result]) -> asyncio.Future[_Result]:
        # The context holds the driver's mark, for the processes that the job starts.
        return asyncio.get_running_loop().run_in_executor(self._threads, copy_context().run, job)
