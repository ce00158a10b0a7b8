"""Which trials to run: the cases at one setting, or one case as one thing changes."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from fcao.bench.arms import Arm
from fcao.bench.results import Trial
from fcao.bench.setting import JUDGED, Setting


def at_delay(setting: Setting, turn_s: float) -> Setting:
    """A model that is quicker or slower in all three ways."""
    slower = turn_s / JUDGED.turn_s
    return replace(
        setting,
        turn_s=turn_s,
        output_per_s=JUDGED.output_per_s / slower,
        input_per_s=JUDGED.input_per_s / slower,
    )


@dataclass(frozen=True)
class Sweep:
    title: str
    field: str
    values: tuple[float, ...]

    def settings(self, around: Setting) -> list[Setting]:
        if self.field == "turn_s":
            return [at_delay(around, value) for value in self.values]
        return [replace(around, **{self.field: value}) for value in self.values]

    def value_of(self, setting: Setting) -> float:
        return float(getattr(setting, self.field))


SWEEPS = {
    "delay": Sweep("Seconds per turn", "turn_s", (0.05, 0.5, 3.0)),
    "size": Sweep("Functions per module", "functions", (1, 3, 8)),
    "coupling": Sweep("Share of coupled modules", "coupling", (0.2, 0.6, 1.0)),
    "mistakes": Sweep("Chance of a mistake per module", "slip_rate", (0.0, 0.5, 1.0)),
}
SWEPT_CASE = "B"


def trials(
    cases: Sequence[str], arms: Sequence[Arm], repeats: int, setting: Setting, sweeps: Sequence[str]
) -> list[Trial]:
    """Arms take turns, so that all meet the same load, and a benchmark that is cut short has pairs."""
    points: list[tuple[str | None, Setting]] = [
        (name, one) for name in sweeps for one in SWEEPS[name].settings(setting)
    ]
    return [
        Trial(case=case, arm=arm, repeat=repeat, setting=one, sweep=name)
        for repeat in range(repeats)
        for name, one in points or [(None, setting)]
        for case in cases
        for arm in arms
    ]
