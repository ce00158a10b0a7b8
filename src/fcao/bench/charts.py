"""The summary as pictures."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fcao.bench.arms import Arm
from fcao.bench.cases import CASES
from fcao.bench.comparing import Spread
from fcao.bench.summary import BASELINES, Summary
from fcao.bench.sweeps import SWEEPS

_COLOURS = {Arm.SINGLE: "#999999", Arm.COORDINATOR: "#e69f00", Arm.VERIFIER: "#d55e00", Arm.FCAO: "#0072b2"}
_NAMES = {
    Arm.SINGLE: "one agent",
    Arm.COORDINATOR: "coordinator",
    Arm.VERIFIER: "coordinator and verifier",
    Arm.FCAO: "FCAO",
}
_BARS = {"makespan_s": "Makespan, seconds", "tokens": "Tokens", "tokens_with_cache": "Tokens, with caching"}
_LINES = {"makespan_s": "Makespan: FCAO over baseline", "tokens": "Tokens: FCAO over baseline"}


def draw(summary: Summary, folder: Path) -> None:
    for name, figure in (("cases", _cases(summary)), ("sweeps", _sweeps(summary))):
        if figure:
            figure.supxlabel(summary.label, fontsize=9, parse_math=False)
            figure.legend(
                *figure.axes[0].get_legend_handles_labels(),
                loc="outside upper center",
                ncols=4,
                frameon=False,
            )
            for axes in figure.axes:
                axes.spines[["top", "right"]].set_visible(False)
            figure.savefig(folder / f"{name}.png", dpi=130)


def _cases(summary: Summary) -> Figure | None:
    if not summary.metrics:
        return None
    figure = Figure(figsize=(9, 8), layout="constrained")
    present = list(summary.closures)
    labels = [f"{case}\n{fill(CASES[case].title, 12)}" if case in CASES else case for case in summary.metrics]
    for at, (name, title) in enumerate(_BARS.items(), 1):
        axes = figure.add_subplot(len(_BARS), 1, at, ylabel=title)
        for offset, arm in enumerate(present):
            each = (arms.get(arm, {}).get(name) for arms in summary.metrics.values())
            if known := {
                place + (offset - (len(present) - 1) / 2) / 5: one for place, one in enumerate(each) if one
            }:
                means, whiskers = _with_whiskers(list(known.values()))
                axes.bar(list(known), means, 0.19, yerr=whiskers, color=_COLOURS[arm], label=_NAMES[arm])
        axes.set_xticks(range(len(labels)), labels, fontsize=9, parse_math=False)
        axes.yaxis.set_major_formatter("{x:,.0f}")
    return figure


def _sweeps(summary: Summary) -> Figure | None:
    names = list(dict.fromkeys(point.sweep for point in summary.sweeps))
    if not names:
        return None
    figure = Figure(figsize=(max(6, 3 * len(names)), 6), layout="constrained")
    grid = figure.subplots(len(_LINES), len(names), sharey="row", squeeze=False)
    for row, (ratio, title) in zip(grid, _LINES.items(), strict=True):
        for axes, name in zip(row, names, strict=True):
            _sweep(axes, summary, name, ratio)
        row[0].set(ylabel=title, ylim=(0, None))
    return figure


def _sweep(axes: Axes, summary: Summary, name: str, ratio: str) -> None:
    for arm in BASELINES:
        own = (point for point in summary.sweeps if (point.sweep, point.baseline) == (name, arm))
        if known := {point.value: one for point in own if (one := point.ratios[ratio])}:
            means, whiskers = _with_whiskers(list(known.values()))
            label = f"against {_NAMES[arm]}"
            axes.errorbar(list(known), means, whiskers, marker="o", color=_COLOURS[arm], label=label)
    axes.axhline(1, color="black", linewidth=0.8, linestyle=":", label="FCAO loses above this")
    axes.set_xlabel(SWEEPS[name].title)


def _with_whiskers(values: Sequence[Spread]) -> tuple[list[float], list[list[float]]]:
    below = [max(0, one.mean - one.least) for one in values]
    above = [max(0, one.most - one.mean) for one in values]
    return [one.mean for one in values], [below, above]
