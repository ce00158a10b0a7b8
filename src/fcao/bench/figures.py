"""The figures of one run. One that is not known, or that an arm does not have, is None."""

from collections.abc import Iterable

from msgspec import Struct

from fcao.bench import timeline
from fcao.bench.results import Run
from fcao.core.metrics.telemetry import ratio

CACHED_WEIGHT = 0.1


class Figures(Struct, frozen=True, kw_only=True):
    makespan_s: float
    tokens: int | None
    tokens_with_cache: float | None
    """A cached token counts as a tenth of one."""
    cost_usd: float | None
    turns: int
    tool_calls: int
    useful_work_ratio: float | None
    late_rework_tokens: int | None
    false_closure_rate: float | None
    """1 if it claimed the goal and the visible tests fail. None if it claimed nothing."""
    verification_recompute_ratio: float | None
    twin_marginal_value_s: float | None
    repartitions: int | None
    estimate_calibration: float | None
    twin_token_share: float | None
    model_path_s: float
    """The part of the makespan that was spent waiting for the model, which a busy machine hardly changes."""


def figures(run: Run) -> Figures:
    turns, own = run.turns, run.telemetry
    is_counted = all(turn.input is not None and turn.output is not None for turn in turns)
    tokens = sum(turn.tokens for turn in turns)
    late = timeline.late_rework(turns)
    useful_s = seconds(one for one in timeline.stints(turns) if one.edited) - seconds(late)
    return Figures(
        makespan_s=run.makespan_s,
        tokens=tokens if is_counted else None,
        tokens_with_cache=tokens - (1 - CACHED_WEIGHT) * sum(turn.cached for turn in turns)
        if is_counted
        else None,
        cost_usd=run.cost_usd,
        turns=len(turns),
        tool_calls=sum(len(turn.calls) for turn in turns),
        useful_work_ratio=ratio(useful_s * run.visible_pass, sum(turn.seconds for turn in turns)),
        late_rework_tokens=sum(turn.tokens for one in late for turn in one.turns) if is_counted else None,
        false_closure_rate=float(not run.visible_pass) if run.claimed else None,
        verification_recompute_ratio=_recompute_ratio(run),
        twin_marginal_value_s=own.twin.estimated_marginal_value_ms / 1000 if own else None,
        repartitions=own.counts.repartitions if own else None,
        estimate_calibration=own.estimate_calibration.coverage if own else None,
        twin_token_share=ratio(sum(turn.tokens for turn in turns if turn.is_twin), tokens) if own else None,
        model_path_s=timeline.critical_path(turns, run.makespan_s).model_s,
    )


def seconds(stints: Iterable[timeline.Stint]) -> float:
    return sum(stint.seconds for stint in stints)


def _recompute_ratio(run: Run) -> float | None:
    """Test runs by anyone but the author of the work, FCAO's own checks included, over all test runs."""
    own_checks = run.telemetry.verification.checks_run if run.telemetry else 0
    by_others = sum(turn.test_runs for one in timeline.rechecking(run.turns) for turn in one.turns)
    return ratio(by_others + own_checks, sum(turn.test_runs for turn in run.turns) + own_checks)
