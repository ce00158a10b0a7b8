"""The summary as Markdown, which reads as well in a terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from fcao.bench.cases import CASES
from fcao.bench.comparing import Spread
from fcao.bench.summary import Comparison, Summary

_COSTS = {
    "makespan_s": "Makespan, s",
    "tokens": "Tokens",
    "tokens_with_cache": "With caching",
    "cost_usd": "USD",
    "turns": "Turns",
    "tool_calls": "Tool calls",
}
_QUALITIES = {
    "useful_work_ratio": "Useful work",
    "late_rework_tokens": "Late rework, tokens",
    "false_closure_rate": "False closures",
    "verification_recompute_ratio": "Recomputed",
    "twin_marginal_value_s": "Twin's value, s",
    "repartitions": "Repartitions",
    "estimate_calibration": "Calibration",
}
_RATIOS = ("Makespan", "Model time", "Tokens", "With caching")
_MET = {True: "met", False: "MISSED", None: "not judged"}


def report(summary: Summary) -> str:
    ratios = ([one.cases, one.baseline, *map(_spread, one.ratios.values())] for one in summary.comparisons)
    swept = (
        [one.sweep, f"{one.value:g}", one.baseline, *map(_spread, one.ratios.values())]
        for one in summary.sweeps
    )
    closures = ([arm, one.runs, one.claimed, one.false, one.unseen] for arm, one in summary.closures.items())
    targets = (
        [one.measure, f"{one.at_most:g}", _spread(one.measured), _MET[one.met], _spread(one.by_model_time)]
        for one in summary.targets
    )
    parts = [
        f"{summary.label} Figures are means, with the range of the repeats. A dash is not known.",
        _table("Costs", ["Case", "Arm", *_COSTS.values()], _metrics(summary, _COSTS)),
        _table("Quality", ["Case", "Arm", *_QUALITIES.values()], _metrics(summary, _QUALITIES)),
        _table("FCAO over each baseline (above 1, it loses)", ["Case", "Baseline", *_RATIOS], ratios),
        _parts("Seconds saved in a run", summary.comparisons, "seconds_saved"),
        _parts("Tokens saved in a run", summary.comparisons, "tokens_saved"),
        _parts("FCAOValue, in seconds of work in a run", summary.comparisons, "fcao_value_s"),
        _table(
            "Sweeps: FCAO over each baseline (above 1, it loses)",
            ["Sweep", "At", "Baseline", *_RATIOS],
            swept,
        ),
        _table("Closures", ["Arm", "Runs", "Claimed", "False", "Only hidden tests fail"], closures),
        _table("Targets", ["Measure", "At most", "Measured", "Result", "Model time alone"], targets),
        *(f"Warning: {warning}" for warning in summary.warnings),
    ]
    return "\n\n".join(filter(None, parts))


def _metrics(summary: Summary, names: Iterable[str]) -> Iterator[Sequence[object]]:
    for case, arms in summary.metrics.items():
        yield from ([case, arm, *(_spread(own[name]) for name in names)] for arm, own in arms.items())


def _parts(title: str, comparisons: Sequence[Comparison], field: str) -> str:
    """For the targets' cases and the libraries. The JSON has them for every case."""
    shown = [one for one in comparisons if one.cases in ("A", "B") or one.cases not in CASES]
    parts: list[Mapping[str, float | None]] = [getattr(one, field) for one in shown]
    heads = [name.replace("_", " ").capitalize() for own in parts[:1] for name in own]
    rows = (
        [one.cases, one.baseline, *map(_number, own.values())] for one, own in zip(shown, parts, strict=True)
    )
    return _table(title, ["Case", "Baseline", *heads], rows)


def _table(title: str, heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in (heads, *rows)]
    if len(cells) == 1:
        return ""
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = (f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
    return "\n".join([f"## {title}\n", *lines])


def _spread(value: Spread | None) -> str:
    if value is None:
        return "-"
    mean, least, most = map(_number, (value.mean, value.least, value.most))
    return mean if least == most else f"{mean} ({least} to {most})"


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return (
        f"{value:,.0f}"
        if abs(value) >= 100 or value == int(value)
        else f"{value:.{1 if abs(value) >= 10 else 2}f}"
    )
