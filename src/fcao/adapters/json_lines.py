"""JSON-RPC messages, one to a line, among whatever else a program prints.

The protocols' own readers keep a line of any length, and start the program themselves, unconfined.
"""

import json
import re
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

LONGEST_MESSAGE = 16 << 20
_MAY_BE_A_MESSAGE = re.compile(rb"^[ \t\r]*(\{.*\n)", re.MULTILINE)
_HEAD = 200

Message = dict[str, Any]


class JsonLines:
    """`read` gives nothing at the end. `on_noise` gets all that is not a message."""

    def __init__(
        self,
        read: Callable[[], Awaitable[bytes]],
        write: Callable[[bytes], None],
        on_noise: Callable[[bytes], None],
    ) -> None:
        self._read = read
        self._write = write
        self._on_noise = on_noise
        self._messages: deque[Message] = deque()
        self._unfinished = bytearray()
        self._is_skipping = False
        self._has_ended = False
        self.fault: str | None = None
        """Why it stopped reading before the end."""

    async def send(self, message: Message) -> None:
        self._write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Message | None:
        while not (self._messages or self._has_ended or self.fault):
            chunk = await self._read()
            self._has_ended = not chunk
            self._take(chunk or b"\n" * bool(self._unfinished))
        return self._messages.popleft() if self._messages else None

    async def close(self) -> None:
        """The streams are closed by whoever opened them."""

    def _take(self, chunk: bytes) -> None:
        if self._is_skipping:
            _, line_end, chunk = chunk.partition(b"\n")
            self._is_skipping = not line_end
        lines, line_end, rest = chunk.rpartition(b"\n")
        if line_end:
            self._sort(bytes(self._unfinished) + lines + line_end)
            self._unfinished.clear()
        self._unfinished += rest
        if len(self._unfinished) > LONGEST_MESSAGE:
            self._skip_line()

    def _sort(self, lines: bytes) -> None:
        start = 0
        for found in _MAY_BE_A_MESSAGE.finditer(lines) if b"{" in lines else ():
            if message := _message_in(found[1]):
                self._messages.append(message)
                if start < found.start():
                    self._on_noise(lines[start : found.start()])
                start = found.end()
        if start < len(lines):
            self._on_noise(lines[start:])

    def _skip_line(self) -> None:
        """News can be done without. An answer, or a request, would be waited for in vain."""
        head, limit = bytes(self._unfinished[:_HEAD]), f"over {LONGEST_MESSAGE >> 20} MB"
        if re.match(rb'\s*\{(\s*"jsonrpc"\s*:\s*"2.0"\s*,)?\s*"(id|result|error)"', head):
            self.fault = f"sent a message of {limit}"
        self._on_noise(f"[a line of {limit} is left out]\n".encode())
        self._unfinished.clear()
        self._is_skipping = True


def _message_in(line: bytes) -> Message | None:
    with suppress(ValueError, RecursionError):
        message: Message = json.loads(line.decode(errors="replace"))
        if message.get("jsonrpc") == "2.0":
            return message
    return None
