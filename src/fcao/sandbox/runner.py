"""Runs one sandbox's commands through its keeper, which it starts on first need."""

import asyncio
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from fcao.sandbox.output import Finished, Output
from fcao.sandbox.policy import Policy
from fcao.sandbox.processes import Command, Keeper
from fcao.sandbox.terms import Terms

_STEP_SECONDS = 0.5


class Runner:
    def __init__(self, policy: Callable[[], Policy | None], terms: Terms | None) -> None:
        self._terms = terms or Terms()
        self._policy = policy
        self._keeper: asyncio.Task[Keeper] | None = None
        self._closed = False
        self._afterlives: set[asyncio.Task[None]] = set()

    async def run(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        stdin: BinaryIO,
        output: Output,
        timeout: float | None,
        stdout: BinaryIO | None = None,
    ) -> Finished:
        """Closes its copies of the streams once it has started. `output` gets what `stdout` does not."""
        started = time.monotonic()
        command = exit_code = start_error = None
        try:
            with open(output.write_end, "wb") as sink, stdin, stdout or sink as printed:
                streams = [stream.fileno() for stream in (stdin, printed, sink)]
                try:
                    keeper, command = await self._start(argv, env, cwd, streams)
                except ConnectionError:
                    # A keeper or the nursery died before it had the order, so nothing has run yet.
                    keeper, command = await self._start(argv, env, cwd, streams)
            exit_code = await _exit_code(keeper, command, timeout, self._terms.time_up)
        except (OSError, UnicodeEncodeError) as error:
            start_error = str(error)
        finally:
            output.finish()
            self._see_out(command, output)
        return Finished(
            exit_code=exit_code,
            output=output.excerpt.text(),
            output_sha256=output.digest.hexdigest(),
            duration_ms=round((time.monotonic() - started) * 1000),
            timed_out=exit_code is None and start_error is None,
            start_error=start_error,
        )

    def cpu_seconds(self) -> float:
        keeper = self._keeper
        return keeper.result().cpu_seconds() if keeper and keeper.done() and not _is_spent(keeper) else 0.0

    async def close(self) -> None:
        self._closed = True
        if self._keeper:
            with suppress(OSError):
                await _stop(await self._keeper)
        await asyncio.gather(*self._afterlives)

    async def _start(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, streams: Sequence[int]
    ) -> tuple[Keeper, Command]:
        keeper = await self._running_keeper()
        try:
            return keeper, await keeper.start(argv, env, cwd, streams)
        except ConnectionError:
            await _stop(keeper)
            raise

    async def _running_keeper(self) -> Keeper:
        """A new one takes the place of one that a command has killed."""
        if self._keeper is None or _is_spent(self._keeper):
            spent = self._keeper.result() if self._keeper and not self._keeper.exception() else None
            starting = asyncio.to_thread(self._new_keeper, spent)
            self._keeper = asyncio.create_task(starting)
        # Shielded, so that `close` still finds a keeper whose first command was cancelled.
        keeper = await asyncio.shield(self._keeper)
        if self._closed:
            raise OSError("the sandbox was closed")
        return keeper

    def _new_keeper(self, spent: Keeper | None) -> Keeper:
        if spent:
            spent.stop()
        return Keeper(self._policy(), self._terms.ports)

    def _see_out(self, command: Command | None, output: Output) -> None:
        """Keeps the line and the pipe open for as long as the command's background children live."""
        if command is None:
            output.close()
            return
        afterlife = asyncio.create_task(command.outlive())
        self._afterlives.add(afterlife)
        afterlife.add_done_callback(self._afterlives.discard)
        afterlife.add_done_callback(lambda _: output.close())


def _is_spent(keeper: asyncio.Task[Keeper]) -> bool:
    return keeper.done() and (keeper.exception() is not None or not keeper.result().running)


async def _exit_code(
    keeper: Keeper, command: Command, timeout: float | None, time_up: asyncio.Event
) -> int | None:
    """None after a timeout."""
    try:
        async with asyncio.timeout(None) as limit:
            early = asyncio.create_task(_expire(limit, timeout, time_up))
            try:
                exit_code = await command.wait()
            finally:
                early.cancel()
    except TimeoutError:
        await _end(keeper, command)
        return None
    except asyncio.CancelledError:
        await _end(keeper, command)
        raise
    if exit_code is None:
        await _stop(keeper)
        return -signal.SIGKILL
    return exit_code


async def _expire(limit: asyncio.Timeout, left: float | None, time_up: asyncio.Event) -> None:
    """Counts in steps, so that a driver which was suspended does not wake to a time limit that is spent."""
    if left is None:
        await time_up.wait()
    while left is not None and left > 0 and not time_up.is_set():
        started = time.monotonic()
        with suppress(TimeoutError):
            async with asyncio.timeout(min(left, _STEP_SECONDS)):
                await time_up.wait()
        left -= min(time.monotonic() - started, 2 * _STEP_SECONDS)
    limit.reschedule(0)


async def _end(keeper: Keeper, command: Command) -> None:
    """Where the command has disabled its shepherd, only the warden can find its descendants."""
    if not await command.end():
        await _stop(keeper)


async def _stop(keeper: Keeper) -> None:
    keeper.hang_up()
    await asyncio.to_thread(keeper.stop)
