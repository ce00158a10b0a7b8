"""All that has been learnt from a ledger's worlds, in a size that does not grow with them."""

from collections.abc import Iterable
from enum import StrEnum
from typing import TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from fcao.core.forecast.learning import Run, learn, settled
from fcao.core.forecast.model import Durations, Subject

_KEPT_OF_TALLY = 0.9
_MOST_KEPT = 4_000
_Figure = TypeVar("_Figure")


class Measure(StrEnum):
    INPUT_TOKENS = "input_tokens"
    OUTPUT_TOKENS = "output_tokens"
    MICRO_USD = "micro_usd"
    """These three are per second of work."""
    CACHED_SHARE = "cached_share"
    FIRST_PASS = "first_pass"
    RETRY_PASS = "retry_pass"
    CONFLICT = "conflict"
    TASK_CHECK_MS = "task_check_ms"
    WORLD_CHECK_MS = "world_check_ms"
    MERGE_MS = "merge_ms"


class Sample(Struct, frozen=True, tag="sample", array_like=True):
    measure: Measure
    of: str
    """The agent or the check that it is about. Empty for the repository as a whole."""
    amount: float
    per: float = 1.0


Observation = Run | Sample


class Tally(Struct, frozen=True, array_like=True):
    """Sums in which older samples count for less."""

    amount: float = 0.0
    per: float = 0.0


class Experience(Struct, kw_only=True):
    durations: Durations = field(default_factory=Durations.starting_from)
    tallies: dict[str, Tally] = {}
    """The one that was used last comes last."""

    def take(self, observation: Observation) -> None:
        if isinstance(observation, Run):
            learn(self.durations, observation)
            return
        key = _key(observation.measure, observation.of)
        before = self.tallies.pop(key, Tally())
        self.tallies[key] = Tally(
            settled(_KEPT_OF_TALLY * before.amount + observation.amount),
            settled(_KEPT_OF_TALLY * before.per + observation.per),
        )

    def adopt(self, known: "Experience", learnt: "Experience") -> bool:
        """Takes what a world has `learnt` on top of `known`, unless this knows those things otherwise."""
        own, before, after = self.durations, known.durations, learnt.durations
        if not (
            replace(own, effects={}) == replace(before, effects={})
            and all(own.effects.get(key) == before.effects.get(key) for key in after.effects)
            and all(self.tallies.get(key) == known.tallies.get(key) for key in learnt.tallies)
        ):
            return False
        effects = _with_news(own.effects, after.effects)
        self.durations = replace(after, spreads=dict(after.spreads), effects=effects)
        self.tallies = _with_news(self.tallies, learnt.tallies)
        return True

    def rate(self, measure: Measure, of: str = "") -> float | None:
        tally = self.tallies.get(_key(measure, of))
        return tally.amount / tally.per if tally and tally.per else None

    def chance(self, measure: Measure, of: str, default: float, worth: float = 3.0) -> float:
        """The default is `worth` that many samples, so no chance is ever 0 or 1."""
        tally = self.tallies.get(_key(measure, of), Tally())
        return default + (tally.amount - default * tally.per) / (tally.per + worth)

    def copy(self) -> "Experience":
        """Of what was used lately."""
        durations = self.durations
        effects = dict(list(durations.effects.items())[-_MOST_KEPT:])
        return Experience(
            durations=replace(durations, spreads=dict(durations.spreads), effects=effects),
            tallies=dict(list(self.tallies.items())[-_MOST_KEPT:]),
        )

    def about(self, subjects: Iterable[Subject], names: Iterable[str]) -> "Experience":
        """Just the part that bears on these subjects, and on the agents and checks with these names."""
        effects = {key for subject in subjects for key in subject.keys().values()}
        tallies = {_key(measure, name) for name in ("", *names) for measure in Measure}
        part = self.copy()
        part.durations.effects = {key: one for key, one in self.durations.effects.items() if key in effects}
        part.tallies = {key: one for key, one in self.tallies.items() if key in tallies}
        return part


def _with_news(old: dict[str, _Figure], new: dict[str, _Figure]) -> dict[str, _Figure]:
    """What has changed comes last."""
    news = {key: one for key, one in new.items() if one != old.get(key)}
    return {key: one for key, one in old.items() if key not in news} | news


def _key(measure: Measure, of: str) -> str:
    return f"{measure}|{of}"


class PlanError(Struct, frozen=True):
    """How far this world's finished tasks fell from the figures that the user's plan gave."""

    runs: int = 0
    sum_of_logs: float = 0.0
    sum_of_variances: float = 0.0
    """What the plan's own envelopes allow for."""


class Learning(Struct):
    """What one world adds to the history that it opened with."""

    experience: Experience | None = None
    """That history and the observations. None while there are none."""
    observations: list[Observation] = []
    plan_error: PlanError = PlanError()
    interrupted_ms: dict[str, int] = {}
    """By delegation: the time that an attempt had taken when it was interrupted."""
    on_trial: dict[str, Sample] = {}
    """By delegation: what to learn if its latest attempt passes."""
    merge_started_ms: int = 0
