"""What a command printed, in bounded memory and without secrets."""

import asyncio
import hashlib
import os
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from fcao.sandbox.secrets import Secrets

_CHUNK = 1 << 16
_LARGEST_PIPE = 1 << 20


class Finished(Struct, frozen=True):
    exit_code: int | None
    """None: it did not start, or timed out. Negative: that signal killed it."""
    output: str
    """Standard output and error together: their head and tail, with secrets redacted."""
    output_sha256: str
    """Of everything that it printed."""
    duration_ms: int
    timed_out: bool
    start_error: str | None


class Excerpt:
    """The first and the last bytes of a stream, at most `keep` of them."""

    def __init__(self, keep: int) -> None:
        self._keep = keep
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0

    def add(self, data: bytes) -> None:
        self._size += len(data)
        room = self._keep // 2 - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: max(0, len(self._head) + len(self._tail) - self._keep)]

    def text(self) -> str:
        left_out = self._size - len(self._head) - len(self._tail)
        gap = f"\n[... {left_out:,} bytes left out ...]\n" if left_out else ""
        return (self._head + gap.encode() + self._tail).decode(errors="replace")


class Output:
    """Reads one command's pipe. Secrets go before anything is cut, so no cut exposes a part of one."""

    def __init__(self, secrets: Secrets, keep: int, listener: Callable[[bytes], None] | None) -> None:
        self._secrets = secrets
        self._listener = listener
        self._undecided = b""
        self._recording = True
        self.excerpt = Excerpt(keep)
        self.digest = hashlib.sha256()
        self._pipe, self.write_end = os.pipe()
        os.set_blocking(self._pipe, False)
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._pipe, self._read)

    def finish(self) -> None:
        """Takes what is in the pipe. What background children print later is read and dropped."""
        for _ in range(_LARGEST_PIPE // _CHUNK):
            self._read()
        self._recording = False
        self._pass_on(self._secrets.redact_bytes(self._undecided))

    def close(self) -> None:
        self._loop.remove_reader(self._pipe)
        os.close(self._pipe)

    def _read(self) -> None:
        with suppress(BlockingIOError):
            chunk = os.read(self._pipe, _CHUNK)
            if not chunk:
                self._loop.remove_reader(self._pipe)
            elif self._recording:
                self.digest.update(chunk)
                safe, self._undecided = self._secrets.redact_so_far(self._undecided + chunk)
                self._pass_on(safe)

    def _pass_on(self, safe: bytes) -> None:
        self.excerpt.add(safe)
        if safe and self._listener:
            self._listener(safe)
