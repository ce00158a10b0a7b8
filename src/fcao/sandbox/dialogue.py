"""A running process's standard input and output, in bounded memory."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, BinaryIO

from fcao.sandbox.output import Finished

_CHUNK = 1 << 16
_CHUNKS_IN_A_PIPE = 16
_MOST_UNREAD = 32 << 20
_SECONDS_TO_LEAVE = 2


class Dialogue:
    def __init__(
        self,
        process: asyncio.Task[Finished],
        to_process: asyncio.WriteTransport,
        from_process: int,
        on_output: Callable[[bytes], None],
    ) -> None:
        self._process = process
        self._to_process = to_process
        self._from_process = from_process
        self._on_output = on_output
        self._chunks_after_exit = 0

    def write(self, data: bytes) -> None:
        """Never waits. A process that has left too much unread is ended instead."""
        if self._to_process.is_closing():
            return
        if self._to_process.get_write_buffer_size() > _MOST_UNREAD:
            self._process.cancel()
        else:
            self._to_process.write(data)

    async def read(self) -> bytes:
        """Empty once it has closed its output or has exited, even if a child of it holds the pipe."""
        # A process that floods is never waited for, and would keep everything else from running.
        await asyncio.sleep(0)
        while self._chunks_after_exit < _CHUNKS_IN_A_PIPE:
            self._chunks_after_exit += self._process.done()
            try:
                chunk = os.read(self._from_process, _CHUNK)
            except BlockingIOError:
                if self._process.done():
                    break
                await self._until_readable()
            else:
                self._on_output(chunk)
                return chunk
        return b""

    async def hang_up(self) -> Finished | None:
        """Closes its input, and gives it a moment to exit. None if it has not."""
        self._to_process.close()
        await asyncio.wait([self._process], timeout=_SECONDS_TO_LEAVE)
        return self._process.result() if self._process.done() and not self._process.cancelled() else None

    async def _until_readable(self) -> None:
        loop = asyncio.get_running_loop()
        readable = loop.create_future()
        loop.add_reader(self._from_process, lambda: None if readable.done() else readable.set_result(None))
        try:
            await asyncio.wait([readable, self._process], return_when=asyncio.FIRST_COMPLETED)
        finally:
            loop.remove_reader(self._from_process)


@asynccontextmanager
async def open_dialogue(
    run: Callable[[BinaryIO, BinaryIO], Coroutine[Any, Any, Finished]], on_output: Callable[[bytes], None]
) -> AsyncIterator[Dialogue]:
    """`run` starts the process on those ends of the pipes, and ends it when it is cancelled."""
    (their_input, ours_to), (ours_from, their_output) = os.pipe(), os.pipe()
    os.set_blocking(ours_from, False)
    with (
        open(their_input, "rb", 0) as stdin,
        open(their_output, "wb", 0) as stdout,
        open(ours_to, "wb", 0) as to_process,
        open(ours_from, "rb", 0),
    ):
        transport, _ = await asyncio.get_running_loop().connect_write_pipe(asyncio.Protocol, to_process)
        process = asyncio.create_task(run(stdin, stdout))
        try:
            yield Dialogue(process, transport, ours_from, on_output)
        finally:
            if not transport.is_closing() or transport.get_write_buffer_size():
                transport.abort()
            process.cancel()
            await asyncio.wait([process])
