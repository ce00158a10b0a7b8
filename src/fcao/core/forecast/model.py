"""The model of durations: the log of one is a sum of effects, each pooled toward zero, and noise."""

from enum import StrEnum
from math import exp, log, sqrt

from msgspec import Struct

LONGEST_MS = 10**12
CONFIDENCE = 0.8
_LIMIT_LEEWAY = 1.1
_FAR_BELOW = 3


class Level(StrEnum):
    """What a duration varies with."""

    LEDGER = "ledger"
    MODEL = "model"
    AGENT = "agent"
    CLASS = "class"
    AGENT_AND_CLASS = "agent_class"
    TASK = "task"
    AGENT_AND_TASK = "agent_task"
    RUN = "run"
    """What is left between two runs of one agent at one task."""


class Subject(Struct, frozen=True, array_like=True):
    """Who does what."""

    agent: str
    model: str
    task_class: str
    task: str | None = None
    """The same for each time that the same task is run. None where it cannot be known again."""

    def keys(self) -> dict[Level, str | None]:
        """Where each of its effects is kept. None for one that nothing is ever known of."""
        agent, task = f"{self.agent}|{self.model}", self.task
        return {
            Level.LEDGER: "ledger",
            Level.MODEL: f"model|{self.model}" if self.model else None,
            Level.AGENT: f"agent|{agent}",
            Level.CLASS: f"class|{self.task_class}",
            Level.AGENT_AND_CLASS: f"class|{self.task_class}|{agent}",
            Level.TASK: task and f"task|{task}",
            Level.AGENT_AND_TASK: task and f"task|{task}|{agent}",
            Level.RUN: None,
        }


class Effect(Struct, frozen=True, array_like=True):
    """What the runs so far say of one effect. It is kept apart from the pooling, which is learnt too."""

    precision: float = 0.0
    pull: float = 0.0
    """The sum of their residuals, each times its precision."""
    runs: int = 0
    origin: float = 0.0
    """What it is pooled toward. Only an agent that was found to be unlike the others has one."""
    drift: float = 0.0
    """How far an agent's latest runs fell to one side."""
    longest_ms: int = 0
    at_limit: bool = False
    """The longest run did not finish, but met a limit that the next may meet too."""


class Spread(Struct, frozen=True, array_like=True):
    """How much the effects of one level differ."""

    deviation: float
    information: float = 0.0
    """How much the runs so far have said of it."""


class Prior(Struct, frozen=True, kw_only=True):
    """All that is assumed before the first run."""

    median_ms: float
    deviations: dict[Level, float]
    low: float
    high: float
    """The ends of an envelope, in deviations from the median."""


# `python -m benchmarks.envelopes` fits these to the public run records of Terminal-Bench
# (laude-institute/terminal-bench-leaderboard). One ledger cannot show how ledgers differ, so that is assumed.
DEFAULT_PRIOR = Prior(
    median_ms=331_000.0,
    deviations={
        Level.LEDGER: 0.5,
        Level.MODEL: 0.16,
        Level.AGENT: 0.13,
        Level.CLASS: 0.22,
        Level.AGENT_AND_CLASS: 0.15,
        Level.TASK: 0.54,
        Level.AGENT_AND_TASK: 0.62,
        Level.RUN: 0.39,
    },
    low=-1.19,
    high=1.24,
)


class Durations(Struct, kw_only=True):
    median_ms: float
    spreads: dict[Level, Spread]
    low: float
    high: float
    effects: dict[str, Effect] = {}
    """The one that was used last comes last."""

    @classmethod
    def starting_from(cls, prior: Prior = DEFAULT_PRIOR) -> "Durations":
        spreads = {level: Spread(deviation) for level, deviation in prior.deviations.items()}
        return cls(median_ms=prior.median_ms, spreads=spreads, low=prior.low, high=prior.high)


class Term(Struct, frozen=True):
    """One effect's part in a forecast."""

    key: str | None
    effect: Effect
    mean: float
    variance: float


class Forecast(Struct, frozen=True):
    mean: float
    deviation: float
    """Both of the log of the duration in ms."""
    lower_ms: int
    upper_ms: int
    held_at_limit: bool
    """The task may need longer, but runs like it were cut off at the upper end."""
    terms: dict[Level, Term]

    def runs(self, level: Level) -> int:
        return self.terms[level].effect.runs


_UNSEEN = Effect()
_LEVELS_WITH_LIMITS = (Level.TASK, Level.CLASS, Level.AGENT)
_LOG_OF_LONGEST = log(LONGEST_MS)


def forecast(durations: Durations, subject: Subject) -> Forecast:
    terms, mean, variance = {}, log(durations.median_ms), 0.0
    for level, key in subject.keys().items():
        effect = durations.effects.get(key or "", _UNSEEN)
        unknown = 1 / (durations.spreads[level].deviation ** -2 + effect.precision)
        terms[level] = term = Term(key, effect, effect.origin + effect.pull * unknown, unknown)
        mean += term.mean
        variance += unknown
    deviation = sqrt(variance)
    lower, upper = whole_ms(mean + durations.low * deviation), whole_ms(mean + durations.high * deviation)
    limit = _limit_ms(terms)
    # A limit far below the envelope was met by another kind of agent.
    if held := lower < limit * _FAR_BELOW and limit < upper:
        lower, upper = min(lower, round(limit / _LIMIT_LEEWAY**2)), limit
    return Forecast(mean, deviation, max(lower, 1), max(upper, lower + 1, 2), held, terms)


def _limit_ms(terms: dict[Level, Term]) -> int:
    for level in _LEVELS_WITH_LIMITS:
        if (effect := terms[level].effect).at_limit:
            return round(effect.longest_ms * _LIMIT_LEEWAY)
    return 0


def whole_ms(log_ms: float) -> int:
    return max(1, round(exp(min(log_ms, _LOG_OF_LONGEST))))
