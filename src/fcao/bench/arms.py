"""The four ways to work a goal. Each is the real, unmodified program, with its default settings."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import msgspec

from fcao.bench.place import PROGRAMS, Place
from fcao.bench.workload import GOAL
from fcao.config.profile import SandboxConfig
from fcao.core.metrics.telemetry import Telemetry
from fcao.folders import keys_dir
from fcao.sandbox import Finished, Sandboxes, Secrets
from fcao.sandbox.credentials import HIDE_VARIABLE, credential_paths

_VERIFY = " Before you finish, have a fresh verification agent check the work, and mend what it finds."


class Arm(StrEnum):
    SINGLE = "single"
    COORDINATOR = "coordinator"
    VERIFIER = "verifier"
    FCAO = "fcao"


@dataclass(frozen=True)
class Limits:
    confine: bool
    """Needed where a real model writes the commands."""
    timeout_s: float
    hidden: tuple[Path, ...] = ()
    """The libraries' own folders, which hold the answers."""


@dataclass(frozen=True)
class Ending:
    finished: Finished
    claimed: bool
    telemetry: Telemetry | None = None


async def work(arm: Arm, place: Place, limits: Limits) -> Ending:
    """Leaves the result in the repository's files."""
    if arm is Arm.FCAO:
        return await _fcao(place, limits)
    mode = {} if arm is Arm.SINGLE else {"CLAUDE_CODE_COORDINATOR_MODE": "1"}
    finished = await run(place, ["oh", "-p", GOAL + _VERIFY * (arm is Arm.VERIFIER)], limits, mode)
    # `oh -p` exits 0 after an error too, so only its words count.
    words = re.findall(r"\b(?:NOT )?DONE\b", finished.output)
    return Ending(finished, claimed=finished.exit_code == 0 and words[-1:] == ["DONE"])


async def _fcao(place: Place, limits: Limits) -> Ending:
    # It confines its own agents, but from its new home would not know where the user's credentials are.
    hidden = os.pathsep.join(map(str, (*credential_paths(), keys_dir(), *limits.hidden)))
    own = Limits(confine=False, timeout_s=limits.timeout_s)
    finished = await run(place, ["fcao", "run", GOAL], own, {HIDE_VARIABLE: hidden} if limits.confine else {})
    metrics = await run(place, ["fcao", "metrics", "--json"], own)
    telemetry = msgspec.json.decode(_json_in(metrics), type=Telemetry) if metrics.exit_code == 0 else None
    if finished.exit_code == 0:
        status = await run(place, ["fcao", "status", "--json"], own)
        place.git("checkout", "-q", json.loads(_json_in(status))["branch"])
    return Ending(finished, claimed=finished.exit_code == 0, telemetry=telemetry)


def _json_in(finished: Finished) -> str:
    """On a slow machine, lines of progress come first."""
    return finished.output[finished.output.find("{") :]


async def run(place: Place, argv: Sequence[str], limits: Limits, more: Mapping[str, str] = {}) -> Finished:
    """Whatever it started has ended when this returns."""
    sandboxes = Sandboxes(SandboxConfig(confine=limits.confine), secrets=Secrets(), hidden=limits.hidden)
    async with sandboxes.open(place.repository, writable=[place.home]) as sandbox:
        variables = {**place.environment, "TMPDIR": str(sandbox.tmp), **more}
        clean = ["env", "-i", *(f"{name}={value}" for name, value in variables.items())]
        return await sandbox.run([*clean, str(PROGRAMS / argv[0]), *argv[1:]], timeout=limits.timeout_s)
