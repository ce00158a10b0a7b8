"""What is known of each execution before the ledger has it, kept on disk for the next driver."""

import os
import threading
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from fcao.core.commands import ReportResult, ReportReview
from fcao.core.usage import Usage
from fcao.files import remove, write_atomically

_BYTES_BETWEEN_REWRITES = 4 * 2**20


class Note(msgspec.Struct, frozen=True):
    usage: Usage | None = None
    """So far, while it runs."""
    result: ReportResult | None = None
    """With its transcript still in it, and with no work until the tree is recorded."""
    review: ReportReview | None = None


class Notes:
    """One log, in which the last line about an execution counts: a file for each would cost far more.

    A note only saves work, so one that cannot be written or read stops nothing. Threads may share it.
    """

    def __init__(self, home: Path) -> None:
        self._log = home / "executions" / "notes"
        self._lock = threading.Lock()
        self._standing: dict[str, bytes] = {}
        """The last line of each execution that this driver has noted and not dropped."""
        self._room = 0
        """How many more bytes may be added before the log is written anew, with only those."""

    def write(self, request_id: str, note: Note) -> bool:
        with self._lock:
            self._standing[request_id] = line = _line(request_id, note)
            return self._add(line)

    def read(self, request_id: str) -> Note | None:
        """What an earlier driver noted. None for an execution that never started."""
        return Note() if self._left is None else self._left.get(request_id)

    def drop(self, request_id: str) -> None:
        with self._lock:
            if self._standing.pop(request_id, None):
                self._add(_line(request_id, None))

    def drop_all(self) -> None:
        with suppress(OSError):
            remove(self._log.parent)

    def close(self) -> None:
        if self._room and not self._standing:
            self.drop_all()

    @cached_property
    def _left(self) -> dict[str, Note | None] | None:
        """None if the log cannot be read."""
        notes: dict[str, Note | None] = {}
        try:
            with self._log.open("rb") as log:
                for line in log:
                    # A kill or a full disk can cut a line short. The one before it then stands.
                    with suppress(ValueError):
                        request_id, note = msgspec.json.decode(line, type=tuple[str, Note | None])
                        notes[request_id] = note
        except FileNotFoundError:
            pass
        except OSError:
            return None
        return notes

    def _add(self, line: bytes) -> bool:
        room, self._room = self._room - len(line), 0
        with suppress(OSError):
            if room <= 0 or not _append(self._log, line):
                write_atomically(self._log, b"".join(self._standing.values()), durably=False)
                room = _BYTES_BETWEEN_REWRITES
            self._room = room
        return self._room > 0


def _append(path: Path, data: bytes) -> bool:
    fd = os.open(path, os.O_WRONLY | os.O_APPEND)
    try:
        return os.write(fd, data) == len(data)
    finally:
        os.close(fd)


def _line(request_id: str, note: Note | None) -> bytes:
    return msgspec.json.encode((request_id, note)) + b"\n"
