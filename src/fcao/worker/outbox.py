"""Answers that a worker has packed and not yet pushed. They survive a restart of the worker."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

import msgspec

from fcao.adapters.cluster.messages import Ticket
from fcao.adapters.cluster.post import Post, PostError, WithdrawnError
from fcao.files import write_atomically
from fcao.workspace.repository import Repository


class OutboxEntry(msgspec.Struct, frozen=True, kw_only=True):
    ticket: Ticket
    ref: str
    commit: str
    git_dir: str
    """The local repository that contains `commit`. It must not be removed while the entry exists."""
    url: str


class Outbox:
    """One file for each ref, which names the newest commit that the ref is to point to."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._locks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()

    async def send(self, entry: OutboxEntry) -> None:
        """Store `entry`, and try once to push it. After a `PostError` it stays stored."""
        path = self._directory / f"{entry.ticket.name}-{entry.ref}"
        write_atomically(path, msgspec.json.encode(entry))
        await self._push(path)

    async def flush_job(self, ticket: Ticket) -> None:
        """Push the stored answers to one job. Raise `PostError` if one stays unsent."""
        for path, entry in self._read_entries():
            if entry.ticket == ticket:
                await self._push(path)

    async def flush_all(self) -> None:
        """Try once to push each stored answer."""
        for path, _ in self._read_entries():
            with suppress(PostError, WithdrawnError):
                await self._push(path)

    def list_repositories(self) -> list[Path]:
        """Return the git directories that contain unsent answers."""
        return [Path(entry.git_dir) for _, entry in self._read_entries()]

    async def _push(self, path: Path) -> None:
        # The entry is read under the lock, so that an older commit never overwrites a newer one.
        async with self._locks.setdefault(path, asyncio.Lock()):
            if (entry := _read_entry(path)) is None:
                return
            post = Post(Repository(Path(entry.git_dir)), entry.url)
            try:
                await post.reply(entry.ticket, entry.ref, entry.commit)
            except WithdrawnError:
                path.unlink()
                raise
            if _read_entry(path) == entry:
                path.unlink()

    def _read_entries(self) -> Iterator[tuple[Path, OutboxEntry]]:
        for path in sorted(self._directory.glob("[!.]*")):
            if entry := _read_entry(path):
                yield path, entry


def _read_entry(path: Path) -> OutboxEntry | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=OutboxEntry)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
