"""Durations, tokens and money, as people read them."""

from collections.abc import Sequence

from fcao.core.outcome import Metrics


def duration(ms: int) -> str:
    if ms < 60_000:
        return f"{ms / 1000:.1f} s"
    minutes, seconds = divmod(ms // 1000, 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def money(usd: float) -> str:
    return f"${usd:.{2 if usd >= 1 else 4}f}"


def spending(metrics: Metrics) -> str:
    known = metrics.input_tokens is not None and metrics.output_tokens is not None
    tokens = (
        f"{metrics.input_tokens:,} tokens in, {metrics.output_tokens:,} out" if known else "tokens not known"
    )
    cost = "cost not known" if metrics.cost_usd is None else money(metrics.cost_usd)
    return f"{duration(metrics.makespan_ms)}, {tokens}, {cost}"


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
