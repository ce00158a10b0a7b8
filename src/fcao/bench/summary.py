"""All that is concluded from the runs."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from fcao.bench import comparing
from fcao.bench.arms import Arm
from fcao.bench.cases import CASES
from fcao.bench.comparing import Spread, pairs, ratio_of, spread
from fcao.bench.figures import Figures, figures
from fcao.bench.results import Results, Run
from fcao.bench.setting import JUDGED
from fcao.bench.sweeps import SWEEPS

BASELINES = (Arm.SINGLE, Arm.COORDINATOR, Arm.VERIFIER)
_RATIOS = ("makespan_s", "model_path_s", "tokens", "tokens_with_cache")
_SATURATED = 0.25


class Target(Struct, frozen=True):
    measure: str
    at_most: float
    measured: Spread | None
    met: bool | None
    """None unless all of its cases were run, at the judged setting or on a real model.

    None too if the machine was busy, and model time alone would give the other answer.
    """
    by_model_time: Spread | None = None
    """The ratio without start-up, tools and checks, which are what a busy machine slows."""


class Closures(Struct, frozen=True):
    runs: int
    claimed: int
    false: int
    unseen: int
    """Claims that pass the visible tests, and fail the hidden ones."""


class Comparison(Struct, frozen=True, kw_only=True):
    cases: str
    baseline: Arm
    ratios: dict[str, Spread | None]
    seconds_saved: dict[str, float | None]
    tokens_saved: dict[str, float | None]
    fcao_value_s: dict[str, float | None]


class SweepPoint(Struct, frozen=True):
    sweep: str
    value: float
    baseline: Arm
    ratios: dict[str, Spread | None]


class Summary(Struct, frozen=True, kw_only=True):
    label: str
    warnings: list[str]
    metrics: dict[str, dict[Arm, dict[str, Spread | None]]]
    closures: dict[Arm, Closures]
    comparisons: list[Comparison]
    sweeps: list[SweepPoint]
    targets: list[Target]


def summarise(results: Results) -> Summary:
    runs = [run for run in results.runs if run.trial.sweep is None]
    cases = sorted({run.trial.case for run in runs}, key=lambda case: (case not in CASES, case))
    scripted = results.model is None
    groups = {case: _of(runs, case) for case in cases} | {"all": _of(runs, *CASES)}
    return Summary(
        label="A scripted model: these figures measure the orchestration, and no model's skill."
        if scripted
        else f"Model: {results.model}.",
        warnings=list(_warnings(results)),
        metrics={case: {arm: _metrics(own) for arm, own in _by_arm(groups[case])} for case in cases},
        closures={arm: _closures(own) for arm, own in _by_arm(runs)},
        comparisons=[one for name, own in groups.items() for one in _comparisons(name, own, scripted)],
        sweeps=list(_sweeps(results.runs)),
        targets=_targets(runs) if runs else [],
    )


def _of(runs: Sequence[Run], *cases: str) -> list[Run]:
    return [run for run in runs if run.trial.case in cases]


def _by_arm(runs: Sequence[Run]) -> Iterator[tuple[Arm, list[Run]]]:
    return ((arm, own) for arm in Arm if (own := [run for run in runs if run.trial.arm is arm]))


def _metrics(runs: Sequence[Run]) -> dict[str, Spread | None]:
    each = [figures(run) for run in runs]
    return {name: spread([getattr(one, name) for one in each]) for name in Figures.__struct_fields__}


def _closures(runs: Sequence[Run]) -> Closures:
    claims = [run for run in runs if run.claimed]
    false, unseen = (
        sum(not run.visible_pass for run in claims),
        sum(run.hidden_pass is False for run in claims),
    )
    return Closures(len(runs), len(claims), false, unseen)


def _ratios(paired: Sequence[comparing.Pair]) -> dict[str, Spread | None]:
    return {figure: ratio_of(paired, figure) for figure in _RATIOS}


def _comparisons(name: str, runs: Sequence[Run], scripted: bool) -> Iterator[Comparison]:
    for baseline in BASELINES:
        if paired := pairs(runs, baseline):
            yield Comparison(
                cases=name,
                baseline=baseline,
                ratios=_ratios(paired),
                seconds_saved=comparing.time_gains(paired, scripted),
                tokens_saved=comparing.token_gains(paired),
                fcao_value_s=comparing.fcao_value(paired),
            )


def _sweeps(runs: Sequence[Run]) -> Iterator[SweepPoint]:
    for name, sweep in SWEEPS.items():
        own = [run for run in runs if run.trial.sweep == name]
        for value in sorted({sweep.value_of(run.trial.setting) for run in own}):
            here = [run for run in own if sweep.value_of(run.trial.setting) == value]
            for baseline in BASELINES:
                if paired := pairs(here, baseline):
                    yield SweepPoint(name, value, baseline, _ratios(paired))


def _targets(runs: Sequence[Run]) -> list[Target]:
    is_judged = all(run.trial.setting == JUDGED for run in runs)

    def against(measure: str, most: float, baseline: Arm, figure: str, cases: Sequence[str]) -> Target:
        paired = pairs(_of(runs, *cases), baseline)
        measured = ratio_of(paired, figure)
        is_whole = {ours.trial.case for _, ours in paired} == set(cases)
        # A run that gave up may well be quick and cheap.
        is_met = all(ours.visible_pass for _, ours in paired) and bool(measured and measured.mean <= most)
        by_model_time = ratio_of(paired, "model_path_s") if figure == "makespan_s" else None
        is_in_doubt = _is_crowded(paired) and by_model_time and (by_model_time.mean <= most) != is_met
        met = is_met if measured and is_judged and is_whole and not is_in_doubt else None
        return Target(measure, most, measured, met, by_model_time)

    ours = [run for run in runs if run.trial.arm is Arm.FCAO]
    counts = is_judged and {run.trial.case for run in ours} >= set(CASES)

    def own(measure: str, most: float, measured: Spread | None) -> Target:
        return Target(measure, most, measured, measured.most <= most if measured and counts else None)

    untroubled = [run for run in ours if run.seeded_mistakes == 0 or run.trial.case in ("A", "H")]
    false = _closures(ours).false
    others = "".join(f", {arm} {_closures(own).false}" for arm, own in _by_arm(runs) if arm in BASELINES)
    return [
        against("Independent branches: makespan against one agent", 0.5, Arm.SINGLE, "makespan_s", "B"),
        against("All cases: makespan against the verifier's arm", 0.5, Arm.VERIFIER, "makespan_s", [*CASES]),
        against("All cases: tokens against the verifier's arm", 0.5, Arm.VERIFIER, "tokens", [*CASES]),
        against("Tiny task: makespan against one agent", 1, Arm.SINGLE, "makespan_s", "A"),
        against("Tiny task: tokens against one agent", 1, Arm.SINGLE, "tokens", "A"),
        own(f"False closures{others.replace(',', '; beside', 1)}", 0, spread([false] if ours else [])),
        own(
            "The Twin's share of tokens when nothing is wrong",
            0.05,
            spread([figures(run).twin_token_share for run in untroubled]),
        ),
    ]


def _is_crowded(paired: Sequence[comparing.Pair]) -> bool:
    saturation = spread([run.saturation for pair in paired for run in pair])
    return saturation is not None and saturation.mean > _SATURATED


def _warnings(results: Results) -> Iterator[str]:
    if crowded := sum((run.saturation or 0) > _SATURATED for run in results.runs):
        yield (
            f"In {crowded} of {len(results.runs)} runs, all processors were busy for over {_SATURATED:.0%} "
            "of the time. An arm's own work can do that, but so can other runs and programs, which distorts "
            "makespans. Compare the ratios of model time, or use fewer --jobs on an idle machine."
        )
    for run in results.runs:
        if run.trouble:
            trial = run.trial
            yield f"{trial.arm} did not claim {trial.case} in repeat {trial.repeat + 1}: {run.trouble[-300:]}"
