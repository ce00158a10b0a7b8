"""The planner's quote, against what happened after it."""

from dataclasses import dataclass

from fcao.core.outcome import Metrics
from fcao.core.planner import Candidate, Quote
from fcao.core.usage import Usage
from fcao.web.axis import Axis
from fcao.web.chronicle import Quoted


@dataclass(frozen=True)
class Comparison:
    quote: Quote
    chosen: Candidate
    ms: int
    usage: Usage
    axis: Axis


def compare(quoted: Quoted, now: Metrics, active_ms: int) -> Comparison:
    quote, before = quoted.quote, quoted.spent_before
    ms = active_ms - before.makespan_ms
    return Comparison(
        quote,
        next(one for one in quote.candidates if one.candidate == quote.chosen),
        ms,
        usage_in(now).beyond(usage_in(before)),
        Axis(max(ms, *(one.expected.upper_ms for one in quote.candidates))),
    )


def usage_in(metrics: Metrics) -> Usage:
    return Usage(
        input_tokens=metrics.input_tokens, output_tokens=metrics.output_tokens, cost_usd=metrics.cost_usd
    )
