"""Samples the free bytes and inodes of file systems while a check or an agent writes to them."""

import asyncio
import errno
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

AMPLE_BYTES = 2**30
_AMPLE_INODES = 100_000
_FULL_BYTES = 2**18
_FULL_INODES = 4
_DEPLETED_FRACTION = 0.25
_PROBE_BYTES = 2**16
# A file system with less than ample space is sampled proportionally more often.
_MAX_INTERVAL_SECONDS = 0.1
_MIN_INTERVAL_SECONDS = 0.001


@dataclass
class _Resource:
    """The bytes or the inodes of one file system."""

    directory: Path
    unit: str
    full_below: int
    ample_from: int
    free: int
    min_free: int
    max_free: int

    def describe(self) -> str:
        return f"the file system of {self.directory} had {self.min_free:,} {self.unit} free"


class DiskMonitor:
    """Each `find_*` method returns a description of the first file system that matches, or None."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._directories: dict[int, Path] = {}
        self._resources: dict[tuple[int, str], _Resource] = {}
        self._timer: asyncio.TimerHandle | None = None
        for path in paths:
            for directory in (path, *path.parents):
                if os.path.isdir(directory):
                    self._directories.setdefault(directory.stat().st_dev, directory)
                    break

    def __enter__(self) -> Self:
        self._sample_periodically()
        return self

    def __exit__(self, *_: object) -> None:
        if self._timer:
            self._timer.cancel()
        self._sample()

    def find_full(self) -> str | None:
        """Match a file system that was full at any sample."""
        return _describe(item for item in self._resources.values() if item.min_free < item.full_below)

    def find_still_full(self) -> str | None:
        return _describe(item for item in self._resources.values() if item.free < item.full_below)

    def find_depleted(self) -> str | None:
        """Match a file system that lost most of its space, and so may have been full between two samples."""
        return _describe(
            item
            for item in self._resources.values()
            if item.min_free < min(item.ample_from, _DEPLETED_FRACTION * item.max_free)
        )

    def has_drained_ample_space(self) -> bool:
        """Return whether a file system that had ample space lost most of it."""
        return any(
            item.max_free >= item.ample_from and item.min_free < _DEPLETED_FRACTION * item.ample_from
            for item in self._resources.values()
        )

    def find_low(self) -> str | None:
        """Match a file system that a process could fill and empty again between two samples."""
        return _describe(item for item in self._resources.values() if item.min_free < item.ample_from)

    def find_unwritable(self, byte_count: int = _PROBE_BYTES) -> str | None:
        """Match a file system that refuses a new file of `byte_count` bytes, as under a quota. Blocks."""
        for directory in self._directories.values():
            try:
                with tempfile.TemporaryFile(dir=directory, buffering=0) as file:
                    _allocate(file.fileno(), byte_count)
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    return f"writing {byte_count:,} bytes in {directory} failed: {error.strerror}"
        return None

    def _sample_periodically(self) -> None:
        self._sample()
        headroom = min((item.free / item.ample_from for item in self._resources.values()), default=1)
        interval = max(_MIN_INTERVAL_SECONDS, _MAX_INTERVAL_SECONDS * min(1, headroom))
        self._timer = asyncio.get_running_loop().call_later(interval, self._sample_periodically)

    def _sample(self) -> None:
        for device, directory in self._directories.items():
            with suppress(OSError):
                status = os.statvfs(directory)
                if status.f_flag & os.ST_RDONLY:
                    continue
                # A total of 0 means that the file system has no such limit.
                if status.f_blocks:
                    self._update(device, "bytes", status.f_bavail * status.f_frsize, _FULL_BYTES, AMPLE_BYTES)
                if status.f_files:
                    self._update(device, "inodes", status.f_favail, _FULL_INODES, _AMPLE_INODES)

    def _update(self, device: int, unit: str, free: int, full_below: int, ample_from: int) -> None:
        first = _Resource(self._directories[device], unit, full_below, ample_from, free, free, free)
        item = self._resources.setdefault((device, unit), first)
        item.free, item.min_free, item.max_free = free, min(item.min_free, free), max(item.max_free, free)


def _describe(matches: Iterable[_Resource]) -> str | None:
    return next((item.describe() for item in matches), None)


def _allocate(descriptor: int, byte_count: int) -> None:
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(descriptor, 0, byte_count)
    else:
        os.write(descriptor, bytes(min(byte_count, _PROBE_BYTES)))
