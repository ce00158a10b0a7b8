"""How well envelopes hold on recorded runs: python -m benchmarks.envelopes CSV

The file needs `agent_model` ("agent/model"), `task_id` and `duration_s`. It may have `task_class`,
`end_reason`, `claimed_done`, `resolved`, `input_tokens`, `output_tokens` and `verify_s`.
"""

import argparse
import csv
import random
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import exp, inf, log
from operator import attrgetter
from pathlib import Path
from statistics import fmean, median, pstdev

from msgspec.structs import replace

from fcao.core.forecast.learning import Ending, Run, learn
from fcao.core.forecast.model import CONFIDENCE, DEFAULT_PRIOR, Durations, Level, Prior, Subject, forecast
from fcao.telling.figures import columns

GROUPS = 3
LEAST_RUNS_OF_CLASS = 10
_TAIL = (1 - CONFIDENCE) / 2
_LEGEND = """\
Gain: in interval score, over the 10th to 90th percentile of the same history, or of the task's class.
As run: a cut-off run is learnt as censored at a limit that may come again, and scored at its recorded time.
To finish: it is learnt and scored as censored. Coverage and percentiles are Kaplan-Meier's, and both
ranges are clipped at the time when it was cut off.
"""
_Row = dict[str, str]
_Range = tuple[float, float]


@dataclass(frozen=True)
class Trial:
    """One run, and the ranges that were given before it was seen."""

    run: Run
    envelope: _Range
    overall: _Range
    of_class: _Range


def runs_of(rows: Sequence[_Row]) -> list[Run]:
    runs = []
    for row in rows:
        agent, _, model = row["agent_model"].partition("/")
        subject = Subject(agent, model, row.get("task_class") or "", row["task_id"])
        cut_off = row.get("end_reason") == "agent_timeout" or row.get("claimed_done") == "0"
        runs.append(
            Run(subject, 1000 * float(row["duration_s"]), Ending.LIMIT if cut_off else Ending.FINISHED)
        )
    return runs


def without_limit(run: Run) -> Run:
    return replace(run, ending=Ending.INTERRUPTED) if run.cut_off else run


def fit(runs: Sequence[Run]) -> Prior:
    """Learns from equal spreads, and takes the mean of what is believed over the second half of the runs."""
    logs = [log(run.ms) for run in runs]
    equal = dict.fromkeys(Level, max(pstdev(logs), 0.1) / 3) | {Level.LEDGER: 0.5}
    durations = Durations.starting_from(
        Prior(median_ms=exp(fmean(logs)), deviations=equal, low=-1.3, high=1.3)
    )
    seen = []
    # Another user has other limits, so the defaults are of the time that it takes to finish.
    for run in map(without_limit, runs):
        learn(durations, run)
        believed = forecast(durations, run.subject).mean
        seen.append(
            (believed, durations.low, durations.high, *(durations.spreads[one].deviation for one in Level))
        )
    mean, low, high, *deviations = (fmean(column) for column in zip(*seen[len(seen) // 2 :], strict=True))
    return Prior(
        median_ms=exp(mean), deviations=dict(zip(Level, deviations, strict=True)), low=low, high=high
    )


def folds(runs: Sequence[Run], seed: int) -> Iterator[tuple[list[Run], list[Run]]]:
    """Each run is tried once, after a fit to runs that share neither its agent nor its task."""
    dice = random.Random(seed)

    def grouped(names: list[str]) -> list[int]:
        distinct = sorted(set(names))
        group_of = {name: at % GROUPS for at, name in enumerate(dice.sample(distinct, len(distinct)))}
        return [group_of[name] for name in names]

    runs = dice.sample(runs, len(runs))
    agents = grouped([f"{run.subject.agent}/{run.subject.model}" for run in runs])
    placed = list(zip(runs, agents, grouped([run.subject.task or "" for run in runs]), strict=True))
    for held in product(range(GROUPS), repeat=2):
        fitted = [run for run, agent, task in placed if agent != held[0] and task != held[1]]
        if tried := [run for run, agent, task in placed if (agent, task) == held]:
            yield fitted, tried


def trials(prior: Prior, earlier: Sequence[Run], arriving: Sequence[Run], identity: bool) -> Iterator[Trial]:
    """The estimator gets only the prior of the earlier runs. The percentiles get all of them."""
    durations = Durations.starting_from(prior)
    history: dict[str | None, list[Run]] = defaultdict(list)
    for at, run in enumerate((*earlier, *arriving)):
        subject = run.subject if identity else replace(run.subject, task=None)
        overall, of_class = history[None], history[subject.task_class]
        if at >= len(earlier):
            given = forecast(durations, subject)
            envelope = (given.lower_ms, given.upper_ms)
            alike = of_class if len(of_class) >= LEAST_RUNS_OF_CLASS else overall
            if overall:
                yield Trial(run, envelope, _percentiles(overall), _percentiles(alike))
            learn(durations, replace(run, subject=subject))
        for ordered in (overall, of_class):
            insort(ordered, run, key=attrgetter("ms"))


def _percentiles(ordered: Sequence[Run]) -> _Range:
    """The 10th and the 90th, or the longest run where the 90th lies beyond it."""
    lower, seen = None, 0.0
    for run, share in zip(ordered, _shares([one.ending for one in ordered]), strict=True):
        seen += share
        lower = lower or (run.ms if seen >= _TAIL else None)
        if seen >= 1 - _TAIL:
            break
    return lower or run.ms, run.ms


def _shares(endings: Sequence[Ending]) -> Iterator[float]:
    """Equal, except that an interrupted run's passes to the later ones, as Kaplan and Meier have it."""
    left, interrupted = 1.0, Ending.INTERRUPTED
    for to_come, ending in zip(range(len(endings), 0, -1), endings, strict=True):
        share = 0.0 if ending is interrupted else left / to_come
        left -= share
        yield share


def interval_score(given: _Range, run: Run, scale: Callable[[float], float]) -> float:
    """The width, and 10 times the distance of a miss. Nothing is known of the time after an interruption."""
    known_up_to = run.ms if run.ending is Ending.INTERRUPTED else inf
    lower, upper, took = (scale(min(ms, known_up_to)) for ms in (*given, run.ms))
    return upper - lower + (max(lower - took, 0) + max(took - upper, 0)) / _TAIL


def gain(tried: Sequence[Trial], baseline: str = "overall", scale: Callable[[float], float] = float) -> float:
    own, other = (
        sum(interval_score(getattr(one, method), one.run, scale) for one in tried)
        for method in ("envelope", baseline)
    )
    return 1 - own / other if other else -inf


def coverage(tried: Sequence[Trial]) -> float:
    places = sorted(
        (log(one.run.ms / one.envelope[0]) / log(one.envelope[1] / one.envelope[0]), one.run.ending)
        for one in tried
    )
    shares = _shares([ending for _, ending in places])
    return sum(share for (place, _), share in zip(places, shares, strict=True) if 0 <= place <= 1)


def compare(runs: Sequence[Run], seed: int) -> dict[tuple[str, str, str], list[Trial]]:
    tried: dict[tuple[str, str, str], list[Trial]] = defaultdict(list)
    for earlier, arriving in folds(runs, seed):
        # With one agent or one task, nothing is left to fit to.
        fitted = fit(earlier) if earlier else DEFAULT_PRIOR
        unlimited = [list(map(without_limit, some)) for some in (earlier, arriving)]
        for start, prior, way, (before, after) in (
            ("held-out fit", fitted, "as run", (earlier, arriving)),
            ("held-out fit", fitted, "to finish", unlimited),
            ("shipped", DEFAULT_PRIOR, "as run", (earlier, arriving)),
        ):
            for known in ("yes", "no"):
                tried[start, way, known] += trials(prior, before, after, identity=known == "yes")
    return tried


def _table(tried: dict[tuple[str, str, str], list[Trial]]) -> Iterator[tuple[str, ...]]:
    yield "Defaults", "Duration", "Identity", "Covered", "Gain", "By class", "In logs", "Finished runs alone"
    for labels, every in tried.items():
        finished = [one for one in every if not one.run.cut_off]
        gains = (f"{one:+.1%}" for one in (gain(every), gain(every, "of_class"), gain(every, scale=log)))
        yield *labels, f"{coverage(every):.1%}", *gains, f"{coverage(finished):.1%}, {gain(finished):+.1%}"


def _rates(rows: Sequence[_Row]) -> Iterator[tuple[str, str]]:
    if counted := [row for row in rows if float(row.get("input_tokens") or 0) and row.get("output_tokens")]:
        seconds = sum(float(row["duration_s"]) for row in counted)
        for name in ("input_tokens", "output_tokens"):
            yield f"{name} per s", f"{sum(float(row[name]) for row in counted) / seconds:.0f}"
    if solved := [row["resolved"] == "1" for row in rows if row.get("resolved")]:
        yield "first attempt passes", f"{fmean(solved):.2f}"
    if checks := [float(row["verify_s"]) for row in rows if row.get("verify_s")]:
        yield "median check, s", f"{median(checks):.1f}"


def _defaults(prior: Prior) -> Iterator[tuple[str, str]]:
    yield "median, s", f"{prior.median_ms / 1000:.0f}"
    yield from ((f"deviation by {level}", f"{value:.2f}") for level, value in prior.deviations.items())
    yield "ends, in deviations", f"{prior.low:.2f} to {prior.high:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("csv", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="of the folds, and of the order of arrival")
    options = parser.parse_args()
    try:
        with options.csv.open(newline="", encoding="utf-8-sig") as file:
            rows = [row for row in csv.DictReader(file) if 0 < float(row["duration_s"] or 0) < inf]
        runs = runs_of(rows)
    except KeyError as error:
        parser.error(f"{options.csv} has no column {error}")
    except (OSError, ValueError) as error:
        parser.error(f"{options.csv}: {error}")
    if sum(not run.cut_off for run in runs) < LEAST_RUNS_OF_CLASS:
        parser.error(f"{options.csv} has too few finished runs with a duration")
    print(f"{len(runs):,} runs, {sum(run.cut_off for run in runs):,} of them cut off.\n{_LEGEND}")
    print(*columns(list(_table(compare(runs, options.seed)))), "\nFitted to all runs:", sep="\n")
    prior = fit(random.Random(options.seed).sample(runs, len(runs)))
    print(*columns([*_defaults(prior), *_rates(rows)]), sep="\n")


if __name__ == "__main__":
    main()
