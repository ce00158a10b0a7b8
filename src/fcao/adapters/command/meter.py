"""Sums and prices the model requests that a preset's program reports."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace

from fcao.adapters.pricing import Pricing, Tokens, compute_cost, find_pricing
from fcao.config.profile import Price
from fcao.core.usage import Usage

FALLBACK_PRICE = Price(input=10, output=50, cached_input=1)
"""For a model with no known price. It is above the list prices of Claude Code's and Codex's defaults."""


@dataclass(frozen=True, slots=True)
class UsageRecord:
    """The usage of one request, or of a whole execution."""

    tokens: Tokens
    model: str | None = None
    cost_usd: float | None = None
    """The program's own figure, if it has one."""


class Meter:
    def __init__(self, model: str | None, price: Price | None, report_notice: Callable[[str], None]) -> None:
        """`model` prices the records that name none. `price` overrides every other source of cost."""
        self._model = model
        self._price = price
        self._report_notice = report_notice
        self._requests: dict[Hashable, Usage] = {}
        self._total: UsageRecord | None = None

    @property
    def request_count(self) -> int:
        return len(self._requests)

    def record_request(self, key: Hashable, record: UsageRecord) -> None:
        """Count a request once per `key`. Of several records with one key, the most complete counts."""
        self._model = record.model or self._model
        known = self._requests.get(key, Usage())
        if record.tokens.input + record.tokens.output >= (known.tokens or 1):
            self._requests[key] = self._price_record(record)

    def record_total(self, record: UsageRecord) -> None:
        """Record the program's final total, which may include requests that it did not report singly."""
        self._total = record

    def compute_usage(self) -> Usage:
        metered, total = sum(self._requests.values(), Usage()), self._total
        if total is None:
            return metered
        # A total can omit subagents, and after a crash its token counts can be zero.
        if total.tokens.input + total.tokens.output < (metered.tokens or 1):
            is_costlier = self._price is None and (total.cost_usd or 0) > (metered.cost_usd or 0)
            return replace(metered, cost_usd=total.cost_usd) if is_costlier else metered
        if total.cost_usd is not None:
            return self._price_record(total)
        input_tokens = max(0, total.tokens.input - (metered.input_tokens or 0))
        cache_read = max(0, (total.tokens.cache_read or 0) - (metered.cached_tokens or 0))
        remainder = Tokens(
            input=input_tokens,
            output=max(0, total.tokens.output - (metered.output_tokens or 0)),
            cache_read=min(cache_read, input_tokens),
        )
        return metered + self._price_record(UsageRecord(remainder, total.model))

    def _price_record(self, record: UsageRecord) -> Usage:
        tokens = record.tokens
        return Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cached_tokens=tokens.cache_read,
            cost_usd=self._compute_cost(record),
        )

    def _compute_cost(self, record: UsageRecord) -> float:
        if self._price is not None:
            return compute_cost(self._price, record.tokens)
        if record.cost_usd is not None:
            return record.cost_usd
        model = record.model or self._model
        if model and (pricing := _find_listed_pricing(model)):
            # The price list rejects inconsistent counts, such as more cached tokens than input tokens.
            with suppress(ValueError):
                return pricing(record.tokens)
        self._report_notice(
            f"No price is known for model {model or '(unnamed)'}, so its cost is estimated at "
            f"${FALLBACK_PRICE.input:g} per million input tokens and ${FALLBACK_PRICE.output:g} per "
            "million output tokens. Set the agent's `price` to correct that."
        )
        return compute_cost(FALLBACK_PRICE, record.tokens)


def load_price_list() -> None:
    """Import the price list, which blocks for about 0.3 seconds on first use."""
    _find_listed_pricing("")


@cache
def _find_listed_pricing(model: str) -> Pricing | None:
    """LiteLLM and OpenCode prefix the name with a provider, as in `openai/gpt-5`."""
    return find_pricing(model, None) or find_pricing(model.rpartition("/")[2], None)
