"""The keeper's four kinds of process."""

import _thread
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

from . import notices, wire
from .confine import confine
from .doorman import Doorman
from .family import adopt_orphans, end_descendants, exits, reap_as_they_end, take_name
from .marks import Marks

_MOST_FDS = 16


def nursery() -> None:
    """Lives until the driver hangs up or dies, and its wardens have ended."""
    line = socket.socket(fileno=int(sys.argv[1]))
    take_name()
    reap_as_they_end()
    while (order := socket.recv_fds(line, 1, _MOST_FDS))[0]:
        _fork(lambda: _warden(order[0][0], *order[1]), without=(line.fileno(),))
        for fd in order[1]:
            os.close(fd)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)


def _warden(ports: int, lifeline_fd: int, control_fd: int, *others: int) -> None:
    """Lives until the driver lets go of the lifeline or dies."""
    lifeline, control = socket.socket(fileno=lifeline_fd), socket.socket(fileno=control_fd)
    port_fds, rule_fds = others[:ports], others[ports:]
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    adopt_orphans()
    wire.answer(lifeline, wire.READY, os.getpid())
    from_spawner, to_warden = socket.socketpair()
    own = (lifeline.fileno(), from_spawner.fileno(), *port_fds)
    spawner = _fork(lambda: _spawner(control, to_warden, rule_fds), without=own)
    control.close()
    to_warden.close()
    _thread.start_new_thread(_mind_ports, (from_spawner, port_fds))
    if not any(pid == spawner for pid, _ in exits(lifeline)):
        os.kill(spawner, signal.SIGKILL)
    end_descendants()
    # The driver goes on when the lifeline is cut, and must find the ports' marks gone.
    for fd in port_fds:
        os.close(fd)
    lifeline.shutdown(socket.SHUT_RDWR)


def _mind_ports(from_spawner: socket.socket, port_fds: tuple[int, ...]) -> None:
    for listener in socket.recv_fds(from_spawner, 1, 1)[1]:
        Doorman(listener, Marks(port_fds[0]), *port_fds[1:]).serve()


def _spawner(control: socket.socket, to_warden: socket.socket, rule_fds: tuple[int, ...]) -> None:
    try:
        read_only = confine(next(iter(rule_fds), None), **wire.read_order(control))
    except OSError as error:
        wire.answer(control, wire.FAILED, error)
        return
    with to_warden:
        if (listener := notices.install()) is not None:
            socket.send_fds(to_warden, [b"."], [listener])
            os.close(listener)
    wire.answer(control, wire.READY, f"{read_only:d} {listener is not None:d}")
    reap_as_they_end()
    while fds := socket.recv_fds(control, 1, 4)[1]:
        _fork(lambda: _shepherd(*fds), without=(control.fileno(),))
        for fd in fds:
            os.close(fd)


def _shepherd(channel_fd: int, *streams: int) -> None:
    """Lives until all that its command started is gone, and ends that when the driver hangs up."""
    for fd in (channel_fd, *streams):
        os.set_inheritable(fd, False)
    channel = socket.socket(fileno=channel_fd)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    adopt_orphans()
    try:
        command = _start(streams, **wire.read_order(channel))
    except (OSError, ValueError) as error:
        wire.answer(channel, wire.FAILED, error)
        return
    for fd in streams:
        os.close(fd)
    for pid, status in exits(channel):
        if pid == command:
            wire.answer(channel, wire.EXITED, os.waitstatus_to_exitcode(status))
    end_descendants()
    wire.answer(channel, wire.ENDED)


def _start(streams: tuple[int, ...], argv: list[bytes], env: dict[bytes, bytes], cwd: bytes) -> int:
    os.chdir(os.fsdecode(cwd))
    os.environb[b"PATH"] = env.get(b"PATH", os.defpath.encode())
    return os.posix_spawnp(
        os.fsdecode(argv[0]),
        argv,
        env,
        file_actions=[(os.POSIX_SPAWN_DUP2, fd, to) for to, fd in enumerate(streams)],
        # A group of its own, so that a script's `kill 0` spares the shepherd.
        setpgroup=0,
        setsigdef=signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP},
    )


def _fork(job: Callable[[], None], *, without: tuple[int, ...]) -> int:
    if pid := os.fork():
        return pid
    try:
        for fd in without:
            os.close(fd)
        with suppress(ConnectionError, EOFError):  # The driver has gone, so nobody is left to tell.
            job()
    finally:
        os._exit(0)
