"""Learns from one run at a time, in constant time: the effects, their spreads, and the envelope's ends."""

from enum import StrEnum
from math import exp, log

from msgspec import Struct
from msgspec.structs import replace

from fcao.core.forecast.model import CONFIDENCE, Durations, Effect, Forecast, Level, Spread, Subject, forecast
from fcao.core.forecast.normal import beyond, mean_beyond

_TAIL = (1 - CONFIDENCE) / 2
_OUTLIER = 3.0
"""In deviations. A run that is further out counts as if it were this far."""
_KEPT_OF_EFFECT = 0.99
_KEPT_OF_SPREAD = 0.995
_PRIOR_INFORMATION = 3.0
_LARGEST_STEP = 0.5
_LEAST_DEVIATION, _MOST_DEVIATION = 0.02, 4.0
_STEP_OF_ENDS = 0.04
_NEAREST_END = 0.2
_USUAL_DRIFT, _MOST_DRIFT = 1.0, 4.5
"""In deviations: what a run may be off without adding to the drift, and the drift that shows a change."""
_LEARNT_LEVELS = tuple(level for level in Level if level is not Level.LEDGER)
"""One ledger cannot show how ledgers differ."""


class Ending(StrEnum):
    FINISHED = "finished"
    INTERRUPTED = "interrupted"
    """By a stop, a deadline or a question, which say nothing of how the next run will end."""
    LIMIT = "limit"
    """By the agent's own limit of turns or time, or by its crash."""


class Run(Struct, frozen=True, tag="run", array_like=True):
    subject: Subject
    ms: float
    ending: Ending = Ending.FINISHED

    @property
    def cut_off(self) -> bool:
        """The task takes at least this long."""
        return self.ending is not Ending.FINISHED


class _Surprise(Struct, frozen=True):
    """What a run shows of its distance from the forecast, in deviations."""

    mean: float
    variance: float
    """0 for a run that finished, and 1 for one that was cut off at once."""


def learn(durations: Durations, run: Run) -> None:
    expected = forecast(durations, run.subject)
    z = (log(max(run.ms, 1)) - expected.mean) / expected.deviation
    surprise = _surprise(z, run.cut_off)
    drift = _drift(expected, surprise)
    if abs(drift) > _MOST_DRIFT or (abs(z) > _OUTLIER + 1 and _is_first_sight(expected, z, run)):
        _begin_anew(durations, expected, max(z, surprise.mean) if run.cut_off else z)
    else:
        _learn_effects(durations, expected, surprise, drift)
        _learn_spreads(durations, expected, surprise)
        _learn_limits(durations, expected, run, z)
        _learn_ends(durations, z, run.ending is Ending.INTERRUPTED)


def settled(value: float) -> float:
    """Rounded, since the last digits of a logarithm differ between machines, and a replay must not."""
    # Several times quicker than `round(value, 6)`, which goes through decimal digits.
    return round(value * 1e6) / 1e6


def _surprise(z: float, cut_off: bool) -> _Surprise:
    if not cut_off:
        return _Surprise(_within(z, _OUTLIER), 0.0)
    z = min(z, _OUTLIER)
    mean = mean_beyond(z)
    return _Surprise(mean, 1 - mean * (mean - z))


def _is_first_sight(expected: Forecast, z: float, run: Run) -> bool:
    return not expected.runs(Level.AGENT) and (z > 0 or not run.cut_off)


def _drift(expected: Forecast, surprise: _Surprise) -> float:
    """A cumulative sum, which grows only while run after run is far off to the same side."""
    before = expected.terms[Level.AGENT].effect.drift
    up = max(before, 0) + surprise.mean - _USUAL_DRIFT
    down = min(before, 0) + surprise.mean + _USUAL_DRIFT
    return max(max(up, 0.0), min(down, 0.0), key=abs)


def _begin_anew(durations: Durations, expected: Forecast, z: float) -> None:
    """The agent has changed, or is unlike the others. It alone moves, so that they are not dragged along."""
    agent = expected.terms[Level.AGENT]
    origin = settled(agent.mean + z * expected.deviation)
    durations.effects[agent.key or ""] = Effect(runs=agent.effect.runs + 1, origin=origin)


def _learn_effects(durations: Durations, expected: Forecast, surprise: _Surprise, drift: float) -> None:
    variance, told = expected.deviation**2, 1 - surprise.variance
    for level, term in expected.terms.items():
        if term.key is None:
            continue
        effect, rest = term.effect, variance - told * term.variance
        precision = told / rest
        pull = precision * (term.mean - effect.origin) + surprise.mean * expected.deviation / rest
        durations.effects.pop(term.key, None)
        durations.effects[term.key] = replace(
            effect,
            precision=settled(_KEPT_OF_EFFECT * effect.precision + precision),
            pull=settled(_KEPT_OF_EFFECT * effect.pull + pull),
            runs=effect.runs + 1,
            drift=settled(drift) if level is Level.AGENT else 0.0,
        )


def _learn_limits(durations: Durations, expected: Forecast, run: Run, z: float) -> None:
    for term in expected.terms.values():
        if term.key and run.ms > term.effect.longest_ms:
            # A run that failed sooner than most would finish is taken to have crashed.
            at_limit = run.ending is Ending.LIMIT and (z > 0 or term.effect.at_limit)
            effect = durations.effects[term.key]
            durations.effects[term.key] = replace(effect, longest_ms=round(run.ms), at_limit=at_limit)


def _learn_spreads(durations: Durations, expected: Forecast, surprise: _Surprise) -> None:
    """One step of Fisher scoring on the log of each level's variance."""
    excess = surprise.mean**2 + surprise.variance - 1
    variance = expected.deviation**2
    for level in _LEARNT_LEVELS:
        term, spread = expected.terms[level], durations.spreads[level]
        pooled = term.variance / spread.deviation**2
        widens = pooled * term.variance / variance
        moves = pooled * (term.mean - term.effect.origin) / expected.deviation
        slope = widens * excess / 2 + moves * surprise.mean
        told = (1 - surprise.variance) * (widens**2 / 2 + moves**2)
        information = _KEPT_OF_SPREAD * spread.information + told
        step = _within(slope / (information + _PRIOR_INFORMATION), _LARGEST_STEP)
        deviation = min(max(spread.deviation * exp(step / 2), _LEAST_DEVIATION), _MOST_DEVIATION)
        durations.spreads[level] = Spread(settled(deviation), settled(information))


def _learn_ends(durations: Durations, z: float, cut_off: bool) -> None:
    """Each end moves until its share of runs falls outside, so skew and heavy tails need no model."""

    def above(end: float) -> float:
        return 1.0 if z > end else beyond(end) / beyond(z) if cut_off else 0.0

    low = durations.low - _STEP_OF_ENDS * (1 - above(durations.low) - _TAIL)
    high = durations.high + _STEP_OF_ENDS * (above(durations.high) - _TAIL)
    durations.low, durations.high = settled(min(low, -_NEAREST_END)), settled(max(high, _NEAREST_END))


def _within(value: float, limit: float) -> float:
    return limit if value > limit else -limit if value < -limit else value
