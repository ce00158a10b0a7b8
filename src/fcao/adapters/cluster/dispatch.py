"""A world's jobs on the cluster. Each is noted on disk before it starts, so that a later driver finds it."""

import asyncio
import hashlib
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from fcao.adapters.cluster import world
from fcao.adapters.cluster.enclosure import cuts_in
from fcao.adapters.cluster.errand import Line
from fcao.adapters.cluster.messages import JOB_REF, VERSION, Answer, Ticket, WorldParcel
from fcao.adapters.cluster.post import Post, PostError
from fcao.errors import FcaoError
from fcao.files import remove, write_atomically

_Answer = TypeVar("_Answer", bound=Answer)
_SECONDS_TO_SWEEP = 30


class Dispatch:
    """A `key` stands for one effect."""

    def __init__(self, line: Line, post: Post, tickets: Path, parcel: Callable[[], WorldParcel]) -> None:
        """The folder `tickets` exists for as long as the cluster's repository may hold refs of the world."""
        self.line = line
        self.post = post
        self._parcel = parcel
        self._folder = tickets
        self._run = _short(os.fsencode(tickets))
        self._world: str | None = None
        self._sending_world = asyncio.Lock()
        self._open = set(self._folder.glob("[!.]*"))
        """The tickets of jobs that may still be running."""
        self._retained: dict[Path, str] = {}
        """The tickets of jobs whose answers the next driver must collect, each with the cause."""

    def is_open(self, key: str) -> bool:
        return self._path(key) in self._open

    async def ticket(
        self, key: str, job: Callable[[], Awaitable[tuple[msgspec.Struct, Sequence[str]]]]
    ) -> Ticket:
        """The one that an earlier driver wrote, or a new one. `job` gives it, and the commits it needs."""
        path = self._path(key)
        if not path.exists():
            world_commit, commit = await self._sent_world(), await self.post.pack(*await job())
            name = os.urandom(8).hex()
            ticket = Ticket(version=VERSION, run=self._run, name=name, world=world_commit, job=commit)
            await self.post.send(ticket.folder, {JOB_REF: commit})
            write_atomically(path, msgspec.json.encode(ticket))
            self._open.add(path)
        return _read(path)

    async def receive(
        self, ticket: Ticket, commit: str | None, kind: type[_Answer], *, retry: bool = True
    ) -> _Answer | None:
        """Without a commit, the last that any worker saved, if one did."""
        _, newest = await self.post.fetch(ticket.folder, retry=retry)
        commit = commit or newest
        if commit == ticket.job:
            return None
        answer = await self.post.unpack(commit, kind)
        if answer.job != ticket.job:
            raise FcaoError(f"worker {answer.worker} answered another job than it was given")
        return answer

    def finished(self, key: str) -> None:
        """Its ticket stays, in case this driver dies before the ledger has the answer."""
        self._open.discard(self._path(key))

    def retain(self, key: str, cause: str) -> None:
        """Keep the job's ticket and refs when this driver ends, because its answer was not collected."""
        if self._path(key).exists():
            self._retained.setdefault(self._path(key), cause)

    def get_retention_cause(self, key: str) -> str | None:
        return self._retained.get(self._path(key))

    def forget(self, key: str) -> None:
        """If the effect falls due again, it is a new job."""
        self.finished(key)
        self._path(key).unlink(missing_ok=True)

    async def close(self) -> None:
        """Cancel the jobs that still run, and remove the world's refs unless a job is retained."""
        if not self._folder.exists():
            return
        await asyncio.gather(*(self.line.end(_read(path)) for path in self._open))
        for path in set(self._folder.iterdir()) - self._retained.keys():
            path.unlink()
        if self._retained:
            self.line.notice(
                f"The work of {len(self._retained)} job(s) is still on a worker or in {self.post.url}: "
                f"{next(iter(self._retained.values()))}. `fcao resume` collects it."
            )
            return
        with suppress(TimeoutError, PostError):
            await asyncio.wait_for(self.post.sweep(self._run), _SECONDS_TO_SWEEP)
            remove(self._folder)
            return
        self.line.notice(
            f"refs/fcao/{self._run} is left in {self.line.config.git}; `fcao clean` tries again."
        )

    async def _sent_world(self) -> str:
        async with self._sending_world:
            if self._world is None:
                self._folder.mkdir(parents=True, exist_ok=True)
                parcel, commits = await asyncio.to_thread(self._gather_world)
                self._world = await self.post.send_world(self._run, parcel, commits)
        return self._world

    def _gather_world(self) -> tuple[WorldParcel, list[str]]:
        parcel, repository = self._parcel(), self.post.repository
        if parcel.base is None:
            return parcel, []
        commits = [parcel.base.commit, *world.submodule_commits(repository, parcel.base.commit)]
        cuts = cuts_in(repository, commits)
        return replace(parcel, cuts=cuts, tags=world.latest_tags(repository, parcel.base, cuts)), commits

    def _path(self, key: str) -> Path:
        return self._folder / _short(key.encode(errors="replace"))


def _read(path: Path) -> Ticket:
    return msgspec.json.decode(path.read_bytes(), type=Ticket)


def _short(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
