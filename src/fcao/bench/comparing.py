"""FCAO against one baseline, on pairs of runs that had the same project and the same mistakes."""

from collections.abc import Callable, Sequence
from statistics import fmean, geometric_mean

from msgspec import Struct
from msgspec.structs import replace

from fcao.bench import timeline
from fcao.bench.arms import Arm
from fcao.bench.figures import figures, seconds
from fcao.bench.results import Run
from fcao.bench.turns import Turn

Pair = tuple[Run, Run]
"""A baseline's run, and FCAO's."""


class Spread(Struct, frozen=True):
    mean: float
    least: float
    most: float
    count: int


def spread(values: Sequence[float | None]) -> Spread | None:
    known = [value for value in values if value is not None]
    return Spread(fmean(known), min(known), max(known), len(known)) if known else None


def pairs(runs: Sequence[Run], baseline: Arm) -> list[Pair]:
    ours = {run.trial: run for run in runs if run.trial.arm is Arm.FCAO}
    theirs = ((run, replace(run.trial, arm=Arm.FCAO)) for run in runs if run.trial.arm is baseline)
    return [(run, ours[twin]) for run, twin in theirs if twin in ours]


def ratio_of(paired: Sequence[Pair], figure: str) -> Spread | None:
    """The geometric mean over all pairs, and its least and most over the repeats."""
    by_repeat: dict[int, list[float]] = {}
    for theirs, ours in paired:
        above, below = getattr(figures(ours), figure), getattr(figures(theirs), figure)
        if above and below:
            by_repeat.setdefault(ours.trial.repeat, []).append(above / below)
    if not by_repeat:
        return None
    means = [geometric_mean(ratios) for ratios in by_repeat.values()]
    overall = geometric_mean([one for ratios in by_repeat.values() for one in ratios])
    return Spread(overall, min(means), max(means), len(means))


def _mean_saved(paired: Sequence[Pair], measure: Callable[[Run], float]) -> float:
    return fmean(measure(theirs) - measure(ours) for theirs, ours in paired)


def time_gains(paired: Sequence[Pair], scripted: bool) -> dict[str, float | None]:
    """Seconds saved in a mean run. The parts add up to the total."""
    each = [[_times(run, scripted) for run in pair] for pair in paired]
    saved: dict[str, float | None] = {
        name: fmean(theirs[name] - ours[name] for theirs, ours in each) for name in each[0][0]
    }
    # A real provider does not say what its time went on, so all of it counts as writing.
    return saved if scripted else saved | dict.fromkeys(("shorter_prompt", "fewer_turns"))


def _times(run: Run, scripted: bool) -> dict[str, float]:
    """What the makespan is made of, each part under the name of its saving."""
    setting, path = run.trial.setting, timeline.critical_path(run.turns, run.makespan_s)

    def reading_s(turn: Turn) -> float:
        return scripted * ((turn.input or 0) - turn.cached) / setting.input_per_s

    def writing_s(turns: Sequence[Turn]) -> float:
        return sum(turn.seconds - scripted * setting.turn_s - reading_s(turn) for turn in turns)

    return {
        "total": run.makespan_s,
        "start_up": path.start_up_s,
        "shorter_prompt": sum(map(reading_s, path.turns)),
        "parallel_work": writing_s(path.turns) - writing_s(run.turns),
        "fewer_turns": scripted * setting.turn_s * len(path.turns),
        "less_output": writing_s(run.turns),
        "tools_and_checks": path.tools_s,
    }


def token_gains(paired: Sequence[Pair]) -> dict[str, float | None]:
    """Tokens saved in a mean run. Turns are priced at the baseline's size, and the prompt at FCAO's turns."""

    def fixed(run: Run) -> float:
        return fmean((turn.input or 0) * turn.fixed_share for turn in run.turns)

    def size(run: Run) -> float:
        return fmean(turn.tokens for turn in run.turns)

    names = ("total", "shorter_prompt", "fewer_turns", "shorter_conversations")
    if any(figures(run).tokens is None for pair in paired for run in pair):
        return dict.fromkeys(names)
    total = _mean_saved(paired, lambda run: sum(turn.tokens for turn in run.turns))
    prompt = fmean((fixed(theirs) - fixed(ours)) * len(ours.turns) for theirs, ours in paired)
    turns = fmean((len(theirs.turns) - len(ours.turns)) * size(theirs) for theirs, ours in paired)
    return dict(zip(names, (total, prompt, turns, total - prompt - turns), strict=True))


def fcao_value(paired: Sequence[Pair]) -> dict[str, float | None]:
    """In seconds of work in a mean run."""

    def rechecks(run: Run) -> float:
        return seconds(one for one in timeline.rechecking(run.turns) if not one.turns[0].is_twin)

    def is_wrong(run: Run) -> bool:
        return not (run.claimed and run.visible_pass and run.hidden_pass is not False)

    rework = _mean_saved(paired, lambda run: seconds(timeline.late_rework(run.turns)))
    recomputation = _mean_saved(paired, rechecks)
    # A goal that was not met has to be worked again.
    closure = fmean((is_wrong(theirs) - is_wrong(ours)) * theirs.makespan_s for theirs, ours in paired)
    overhead = fmean(_governance_s(ours) for _, ours in paired)
    return {
        "value": rework + recomputation + closure - overhead,
        "avoided_late_rework": rework,
        "reduced_recomputation": recomputation,
        "improved_closure": closure,
        "governance_overhead": overhead,
    }


def _governance_s(run: Run) -> float:
    thinking = sum(
        turn.seconds for turn in run.turns if turn.is_twin or "fcao_topology_propose" in turn.calls
    )
    own = run.telemetry
    return thinking + ((own.verification.checks_ms + own.integration.merging_ms) / 1000 if own else 0)
