"""A Temporal server, a git repository and workers, all on this machine, each with a home of its own."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

_SCRIPT = str(Path(__file__).parents[1] / "scripts" / "temporal.sh")
NO_SERVER = "there is no `temporal` program; `scripts/temporal.sh install` gets it"


def has_server() -> bool:
    return subprocess.run([_SCRIPT, "find"], capture_output=True).returncode == 0


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return int(taken.getsockname()[1])


class ClusterRig:
    def __init__(self, folder: Path) -> None:
        self.folder, self.git, self.port = folder, folder / "post.git", free_port()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._path = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
        folder.mkdir(parents=True, exist_ok=True)
        self._git("init", "--bare")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._processes):
            stop(process)

    def settings(self, **more: object) -> dict[str, object]:
        """A profile's `cluster` section."""
        return {"address": f"127.0.0.1:{self.port}", "git": str(self.git), **more}

    def start_server(self, *, durable: bool = False) -> subprocess.Popen[bytes]:
        database = [str(self.folder / "temporal.db")] * durable
        server = self._start("server", [_SCRIPT, "start", str(self.port), *database], {})
        self._until(server, "server", lambda: f":{self.port}" in self.log("server"))
        return server

    def start_worker(
        self, name: str, *options: str, wait: bool = True, **variables: str
    ) -> subprocess.Popen[bytes]:
        place = ["--address", f"127.0.0.1:{self.port}", "--git", str(self.git)]
        command = [sys.executable, "-m", "fcao", "worker", "--name", name, *place, *options]
        worker = self._start(name, command, variables)
        if wait:
            self._until(worker, name, lambda: "serves the queue" in self.log(name))
        return worker

    def log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text()

    def refs(self) -> list[str]:
        return self._git("for-each-ref", "--format=%(refname)").split()

    def all_objects(self) -> str:
        """The content of all that was ever sent."""
        return self._git("cat-file", "--batch-all-objects", "--batch")

    def _git(self, *arguments: str) -> str:
        command = ["git", f"--git-dir={self.git}", *arguments]
        done = subprocess.run(command, env=self._environment("git"), check=True, capture_output=True)
        return done.stdout.decode(errors="replace")

    def _environment(self, name: str) -> dict[str, str]:
        (self.folder / name).mkdir(exist_ok=True)
        return {
            "HOME": str(self.folder / name),
            "PATH": self._path,
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def _start(self, name: str, command: list[str], variables: dict[str, str]) -> subprocess.Popen[bytes]:
        environment = self._environment(name) | variables
        with (self.folder / f"{name}.log").open("wb") as log:
            self._processes.append(
                subprocess.Popen(
                    command,
                    cwd=self.folder / name,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
            )
        return self._processes[-1]

    def _until(self, process: subprocess.Popen[bytes], name: str, is_ready: Callable[[], bool]) -> None:
        give_up_at = time.monotonic() + 120
        while not is_ready():
            if process.poll() is not None or time.monotonic() > give_up_at:
                raise RuntimeError(f"{name} did not start: {self.log(name)}")
            time.sleep(0.02)


def stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(20)
    process.kill()
    process.wait()
