"""What is kept of each run. Tables and charts are made from this alone."""

from pathlib import Path

import msgspec
from msgspec import Struct

from fcao.bench.arms import Arm
from fcao.bench.setting import Setting
from fcao.bench.turns import Turn
from fcao.core.metrics.telemetry import Telemetry
from fcao.errors import UsageError


class Trial(Struct, frozen=True, kw_only=True):
    case: str
    arm: Arm
    repeat: int
    """Also the seed of the mistakes, so all arms of one repeat meet the same."""
    setting: Setting
    sweep: str | None = None
    """The sweep that it is a point of."""


class Run(Struct, frozen=True, kw_only=True):
    trial: Trial
    makespan_s: float
    claimed: bool
    visible_pass: bool
    hidden_pass: bool | None
    seeded_mistakes: int | None
    cost_usd: float | None
    saturation: float | None
    """The share of its time in which no processor was idle."""
    trouble: str | None
    telemetry: Telemetry | None
    turns: list[Turn]


class Results(Struct, kw_only=True):
    model: str | None
    """None for the scripted one."""
    cores: int
    jobs: int
    runs: list[Run] = []


def read_results(path: Path) -> Results:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Results)
    except (OSError, msgspec.DecodeError) as error:
        raise UsageError(f"cannot read results from {path}: {error}") from None
