"""The driver's side of the nursery, which forks keepers: starting Python for each takes ten times as long."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_BOOT = "import sys; sys.path += sys.argv[2:]; from keeper.main import nursery; nursery()"
IMPORT_FOLDERS = (Path(__file__).parent, Path(psutil.__file__).parent.parent)


def keeper_environment() -> dict[str, str]:
    return {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}


class _Process:
    def __init__(self) -> None:
        self.line, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _BOOT, *map(str, (theirs.fileno(), *IMPORT_FOLDERS))],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=keeper_environment(),
                pass_fds=(theirs.fileno(),),
                start_new_session=True,
            )

    def wake(self) -> bool:
        """Whether it lives. Only an unconfined command can have stopped or killed it."""
        self._process.send_signal(signal.SIGCONT)
        return self._process.returncode is None

    def stop(self) -> None:
        # Closing is not enough while a fork of the driver holds a copy.
        with self.line, suppress(OSError):
            self.line.shutdown(socket.SHUT_RDWR)
        self.wake()
        self._process.wait()


class Nursery:
    """Its process starts on first need, and ends with the last hold on it. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holds = 0
        self._process: _Process | None = None

    @contextmanager
    def held(self) -> Iterator[None]:
        """Each keeper holds it, and so does whoever expects to start several."""
        with self._lock:
            self._holds += 1
        try:
            yield
        finally:
            with self._lock:
                self._holds -= 1
                if not self._holds:
                    self._stop()

    def fork_warden(self, lines: Sequence[int], ports: Sequence[int], rules: Sequence[int]) -> None:
        with self._lock:
            if self._process is None or not self._process.wake():
                self._stop()
                self._process = _Process()
            socket.send_fds(self._process.line, [bytes([len(ports)])], [*lines, *ports, *rules])

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.stop()


NURSERY = Nursery()
