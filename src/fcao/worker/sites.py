"""The worlds that a worker has at hand. Each is set up once, and removed when it has long been idle."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fcao.adapters.cluster.messages import Ticket
from fcao.config.profile import ClusterConfig
from fcao.worker.outbox import Outbox
from fcao.worker.site import Site, clear

_IDLE_SECONDS = 30 * 60


class Sites:
    def __init__(self, folder: Path, config: ClusterConfig, outbox: Outbox) -> None:
        self._outbox = outbox
        self._folder = folder
        self._config = config
        self._sites: dict[str, asyncio.Task[Site]] = {}
        self._directories: dict[str, Path] = {}
        self._jobs: Counter[str] = Counter()
        self._used_at: dict[str, float] = {}
        self._removing = asyncio.Lock()

    @asynccontextmanager
    async def visit(self, ticket: Ticket) -> AsyncIterator[Site]:
        name = ticket.world[:16]
        async with self._removing:
            opening = self._sites.get(name)
            if opening is None or (opening.done() and opening.exception()):
                # An earlier directory of the same world may contain unsent answers.
                self._directories[name] = directory = self._folder / f"{name}-{os.urandom(4).hex()}"
                opening = asyncio.create_task(Site.open(directory, ticket, self._config))
            self._sites[name] = opening
            self._jobs[name] += 1
        try:
            # Other jobs may be waiting for the same site.
            yield await asyncio.shield(opening)
        finally:
            self._jobs[name] -= 1
            self._used_at[name] = time.monotonic()

    async def remove_idle(self, seconds: float = _IDLE_SECONDS) -> None:
        """Also what a worker of the same name left when it was killed. Unsent answers stay."""
        async with self._removing:
            for name in list(self._sites):
                if not self._jobs[name] and time.monotonic() - self._used_at[name] >= seconds:
                    opening = self._sites.pop(name)
                    del self._jobs[name], self._used_at[name], self._directories[name]
                    opening.cancel()
                    (site,) = await asyncio.gather(opening, return_exceptions=True)
                    if isinstance(site, Site):
                        await site.close()
            paths_in_use = [*self._directories.values(), *self._outbox.list_repositories()]
            for directory in list(self._folder.glob("*")):
                if not any(path.is_relative_to(directory) for path in paths_in_use):
                    await asyncio.to_thread(clear, directory)
