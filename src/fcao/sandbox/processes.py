"""The driver's side of a keeper: it starts commands through it, and ends them."""

import asyncio
import os
import signal
import socket
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from fcao.marking import marked
from fcao.sandbox.confinement import keeper_rules
from fcao.sandbox.keeper import wire
from fcao.sandbox.nursery import NURSERY
from fcao.sandbox.policy import Policy
from fcao.sandbox.ports import PortWatch, port_fds

_ANSWER_SECONDS = 8


class Command:
    """The line to one command's shepherd. When it is hung up, the command and its descendants end."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def wait(self) -> int | None:
        """The exit code, or None if the shepherd was killed. Raises `OSError` if it did not start."""
        word, detail = await self._answer()
        if word == wire.FAILED:
            raise OSError(detail)
        return int(detail) if word == wire.EXITED else None

    async def end(self) -> bool:
        """Whether the shepherd confirmed that nothing is left."""
        with suppress(OSError):
            self._writer.write_eof()
            async with asyncio.timeout(_ANSWER_SECONDS):
                while word := (await self._answer())[0]:
                    if word in (wire.ENDED, wire.FAILED):
                        return True
        return False

    async def outlive(self) -> None:
        """Holds the line while the command's background children run."""
        try:
            await self._answer()
        finally:
            self._writer.close()

    async def _answer(self) -> tuple[str, str]:
        with suppress(ConnectionError):
            return wire.parse_answer(await self._reader.readline())
        return "", ""


class Keeper:
    """The constructor and `stop` block, so they are called in threads."""

    def __init__(self, policy: Policy | None, watch: PortWatch | None = None) -> None:
        self._lifeline, their_lifeline = socket.socketpair()
        self._control, their_control = socket.socketpair()
        self._warden: psutil.Process | None = None
        self._stopping = threading.Lock()
        self._held = ExitStack()
        self._held.enter_context(NURSERY.held())
        try:
            with (
                their_lifeline,
                their_control,
                keeper_rules(policy) as (rules, rule_fds),
                port_fds(watch) as ports,
            ):
                NURSERY.fork_warden((their_lifeline.fileno(), their_control.fileno()), ports, rule_fds)
            self.guards_metadata, self.guards_ports = self._shake_hands(rules)
        except BaseException:
            self.stop()
            raise

    def _shake_hands(self, rules: Mapping[str, object]) -> list[bool]:
        word, pid = wire.parse_answer(self._lifeline.recv(4096))
        if word == wire.READY:
            with suppress(psutil.NoSuchProcess):
                self._warden = psutil.Process(int(pid))
            self._control.sendall(wire.pack_order(**rules))
        word, detail = wire.parse_answer(self._control.recv(4096))
        if word != wire.READY:
            kind = OSError if word == wire.FAILED else ConnectionError
            raise kind(f"the sandbox could not be set up: {detail or 'its keeper process died'}")
        self._control.settimeout(_ANSWER_SECONDS)
        return [flag == "1" for flag in detail.split()]

    @property
    def running(self) -> bool:
        """Only the warden holds the other end of the lifeline, and it says no more."""
        try:
            return self._control.fileno() != -1 and bool(self._lifeline.recv(1, socket.MSG_DONTWAIT))
        except OSError as error:
            return isinstance(error, BlockingIOError)

    async def start(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, streams: Sequence[int]
    ) -> Command:
        """`streams` are its standard input, output and error."""
        order = wire.pack_order(
            argv=[os.fsencode(argument) for argument in argv],
            env={os.fsencode(name): os.fsencode(value) for name, value in {**env, **marked()}.items()},
            cwd=bytes(cwd),
        )
        ours, theirs = socket.socketpair()
        with ours, theirs:
            socket.send_fds(self._control, [b"."], [theirs.fileno(), *streams])
            line = socket.socket(fileno=ours.detach())
        reader, writer = await asyncio.open_unix_connection(sock=line)
        writer.write(order)
        return Command(reader, writer)

    def cpu_seconds(self) -> float:
        total = 0.0
        with suppress(psutil.Error):
            for process in self._warden.children(recursive=True) if self._warden else ():
                with suppress(psutil.Error):
                    # Its own time, and that of the children that it has waited for.
                    total += sum(process.cpu_times()[:4])
        return total

    def hang_up(self) -> None:
        """Has the warden end everything. It does not wait."""
        with suppress(OSError):
            # Closing is not enough while a fork of the driver holds a copy.
            self._lifeline.shutdown(socket.SHUT_WR)
        self._control.close()

    def stop(self) -> None:
        """Returns when the warden has ended. Safe to repeat."""
        self.hang_up()
        with self._stopping, self._held, self._lifeline, suppress(OSError):
            # Only an unconfined command can have stopped the warden.
            if self._warden:
                with suppress(psutil.Error):
                    self._warden.send_signal(signal.SIGCONT)
            while self._lifeline.recv(4096):
                pass
