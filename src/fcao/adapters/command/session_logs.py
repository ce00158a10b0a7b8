"""Reads the lines that a running program appends to its session logs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from time import monotonic

from fcao.sandbox import Sandbox

_SEARCH_INTERVAL_SECONDS = 0.2
_MAX_LINE_BYTES = 64 << 20


class SessionLogs:
    """Files are opened with the agent's permissions, because the agent can replace them with links."""

    def __init__(self, sandbox: Sandbox, find_paths: Callable[[], Iterable[Path]]) -> None:
        self._sandbox = sandbox
        self._find_paths = find_paths
        self._offsets: dict[Path, int] = {}
        self._next_search_at = 0.0

    def read_new_lines(self, *, force_search: bool) -> Iterator[tuple[Path, bytes]]:
        """Yield each complete line once, with its file. A search for new files is rate-limited."""
        if force_search or not self._offsets or monotonic() >= self._next_search_at:
            self._next_search_at = monotonic() + _SEARCH_INTERVAL_SECONDS
            self._offsets = dict.fromkeys(self._find_paths(), 0) | self._offsets
        for path in self._offsets:
            with suppress(OSError):
                yield from self._read_file(path)

    def _read_file(self, path: Path) -> Iterator[tuple[Path, bytes]]:
        size = path.stat().st_size
        if size == self._offsets[path]:
            return
        with self._sandbox.open_file(path, "rb") as file:
            # A file that shrank was rewritten.
            file.seek(self._offsets[path] if size > self._offsets[path] else 0)
            while (line := file.readline(_MAX_LINE_BYTES)).endswith(b"\n") or len(line) == _MAX_LINE_BYTES:
                self._offsets[path] = file.tell()
                yield path, line
