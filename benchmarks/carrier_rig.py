"""Starts the real `oh` and the real `fcao` against a scripted model, each in a clean environment."""

import json
import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from fcao.bench.place import Place
from fcao.testing.model_server import Conversation, Reply, Script, ScriptedModel

MODEL = "gpt-4.1"


def answers_at_once(_: Conversation) -> Reply:
    return Reply("Done.")


def runs_one_command(conversation: Conversation) -> Reply:
    if conversation.turns:
        return Reply("Done.")
    name = re.findall(r"Create (\S+\.txt)", conversation.last_user_text)[-1]
    return Reply.call("bash", command=f"echo made > {name}")


@dataclass(frozen=True)
class Spent:
    cpu_seconds: float
    """User and system time, with that of every descendant that was waited for."""
    wall_seconds: float


@dataclass(frozen=True, kw_only=True)
class Rig(Place):
    """A home folder and a repository of one file, both new."""

    model: ScriptedModel

    def oh_prompt(self) -> list[str]:
        return ["oh", "-p", "Create made.txt"]

    def fcao_run(self, agents: int, *, git: bool, api_format: str = "openai") -> list[str]:
        """With git, each task has a check that costs next to nothing."""
        tasks = [
            {"id": f"t{n}", "goal": f"Create {n}.txt"} | ({"check": f"test -f {n}.txt"} if git else {})
            for n in range(agents)
        ]
        agent = {"model": MODEL, "api_format": api_format, "base_url": self.model.base_url}
        profile = {"agents": {"default": agent}, "topology": {"max_fanout": agents, "max_agents": agents}}
        without_files = {} if git else {"workspace": {"kind": "none"}, "checks": "none"}
        plan_file = _write(self.home / "plan.json", {"goal": "Make the files", "tasks": tasks})
        profile_file = _write(self.home / "profile.json", profile | without_files)
        return ["fcao", "run", "--plan", plan_file, "--split", "always", "--profile", profile_file]

    def start(self, command: Sequence[str]) -> subprocess.Popen[bytes]:
        with (self.home / "output.log").open("ab") as log:
            return subprocess.Popen(
                command,
                cwd=self.repository,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def run(self, command: Sequence[str]) -> Spent:
        started = time.perf_counter()
        process = self.start(command)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        self.require(process.returncode == 0, f"`{' '.join(command)}` exited with {process.returncode}")
        return Spent(usage.ru_utime + usage.ru_stime, time.perf_counter() - started)

    def require_finished(self, agents: int) -> None:
        """`oh -p` exits 0 after an error too, so ask the server."""
        done = sum(request.reply.text == "Done." for request in self.model.requests)
        self.require(done == agents, f"{done} agents finished, not {agents}")

    def require(self, condition: bool, fault: str) -> None:
        if not condition:
            raise SystemExit(f"{fault}:\n{(self.home / 'output.log').read_text()[-3000:]}")


@contextmanager
def new_rig(script: Script) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as name, ScriptedModel(script) as model:
        rig = Rig(Path(name), model=model)
        rig.furnish({"project.json": b"{}"}, "openai", model.base_url, MODEL)
        yield rig


@dataclass(frozen=True)
class Snapshot:
    """Of some processes and all their descendants. The time includes descendants that have ended."""

    cpu_ms: float
    rss_mb: float
    pss_mb: float


def snapshot_when_held(commands: Callable[[Rig], list[list[str]]], agents: int, turn: int) -> Snapshot:
    """Taken while every agent waits for the model's reply of that turn, counted from 0."""
    held: list[Conversation] = []
    measured = threading.Event()

    def script(conversation: Conversation) -> Reply:
        if conversation.turns == turn:
            held.append(conversation)
            measured.wait()
        return runs_one_command(conversation)

    with new_rig(script) as rig:
        processes = [rig.start(command) for command in commands(rig)]
        try:
            while len(held) < agents:
                rig.require(all(process.poll() is None for process in processes), "A process ended early")
                time.sleep(0.1)
            snapshot = _snapshot([psutil.Process(process.pid) for process in processes])
        finally:
            measured.set()
            for process in processes:
                process.wait()
        rig.require_finished(agents)
    return snapshot


def _snapshot(roots: list[psutil.Process]) -> Snapshot:
    seconds = rss = pss = 0.0
    for process in (each for root in roots for each in (root, *root.children(recursive=True))):
        with suppress(psutil.NoSuchProcess):
            times, size = process.cpu_times(), process.memory_full_info()
            seconds += times.user + times.system + times.children_user + times.children_system
            rss += size.rss
            pss += size.pss
    return Snapshot(seconds * 1000, rss / 1e6, pss / 1e6)


def _write(path: Path, content: object) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return str(path)
