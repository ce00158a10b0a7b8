"""Watching and ending the processes that descend from this one, and never any other."""

import os
import select
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from . import linux

TYPE_CHECKING = False
if TYPE_CHECKING:
    from psutil import Process

GRACE_SECONDS = 1.0
"""From SIGTERM to SIGKILL."""
PATIENCE_SECONDS = 5.0
"""A process that waits on a dead disk cannot be ended, and must not hang the run."""
_ADOPTS = sys.platform == "linux"


def adopt_orphans() -> None:
    """After this, no double fork or new session takes a descendant out of sight. Linux only."""
    if _ADOPTS:
        linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)


def take_name() -> None:
    """For this process and its forks, since agents tidy up with `pkill python`."""
    if sys.platform == "linux":
        linux.prctl(linux.PR_SET_NAME, b"fcao-keeper")


def reap_as_they_end() -> None:
    """To ignore SIGCHLD would do too, but their processor time would then count for nobody."""
    signal.signal(signal.SIGCHLD, lambda *_: list(_reaped()))


def exits(line: socket.socket) -> Iterator[tuple[int, int]]:
    """Each child's id and wait status as it exits, until `line` is hung up or nothing is left."""
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    watched = select.poll()
    watched.register(line, select.POLLIN)
    watched.register(woken, select.POLLIN)
    while True:
        yield from _reaped()
        if _surely_alone() or any(fd != woken for fd, _ in watched.poll()):
            return
        os.read(woken, 4096)


def end_descendants() -> None:
    if _alone_within(0.02):
        return
    started = time.monotonic()
    living = _descendants()
    # Only these are asked. What they start to tidy up with gets the rest of the grace period.
    signal_all(living, signal.SIGTERM)
    while not _alone_within(0.02) and (waited := time.monotonic() - started) < PATIENCE_SECONDS:
        living = set(filter(_is_alive, living | _descendants()))
        if not (_ADOPTS or living):
            return
        if waited > GRACE_SECONDS:
            signal_all(living, signal.SIGKILL)


def signal_all(processes: "set[Process]", number: signal.Signals) -> None:
    import psutil

    # Parents first: a shell that saw its child end would exit before it heard the signal.
    for process in sorted(processes, key=lambda one: one.pid):
        with suppress(psutil.Error):
            process.send_signal(number)


def _descendants() -> "set[Process]":
    """The tree below this process, and orphans that are still in a session which was begun within it."""
    import psutil

    tree = psutil.Process().children(recursive=True)
    sessions = {_session(process.pid) for process in tree} - {None} | {os.getpid()}
    orphans = (process for process in psutil.process_iter() if _session(process.pid) in sessions)
    return {process for process in (*tree, *orphans) if process.pid not in (0, os.getpid())}


def _session(pid: int) -> int | None:
    with suppress(OSError):
        return os.getsid(pid)
    return None


def _is_alive(process: "Process") -> bool:
    import psutil

    with suppress(psutil.Error):
        # A process whose first thread has exited shows as a zombie while its other threads run.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    return False


def _reaped() -> Iterator[tuple[int, int]]:
    with suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            yield child


def _surely_alone() -> bool:
    """With orphans adopted, to have no child is to have no descendant."""
    if sys.platform == "linux":
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return True
    return False


def _alone_within(seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        list(_reaped())
        if _surely_alone():
            return True
        time.sleep(0.001)
    return False
