"""Adds up what an ACP agent says that it has spent. Agents say it in three ways, and some in several."""

from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from fcao.adapters.results import parse_usage
from fcao.core.usage import Usage
from fcao.errors import UsageError


class Meter:
    def __init__(self) -> None:
        self._by_call = self._by_turn = self._earlier = Usage()
        self._tool_calls = 0
        self.totals = Usage()
        """The agent's running totals for the session, with earlier executions."""

    def go_on_from(self, totals: Usage) -> None:
        self._earlier = self.totals = totals

    def add_tool_call(self) -> None:
        self._tool_calls += 1

    def add_call(self, tokens: object) -> None:
        self._by_call += _tokens(tokens)

    def add_turn(self, tokens: object) -> None:
        self._by_turn += _tokens(tokens)

    def set_totals(self, tokens: object, cost: object) -> None:
        stated = _tokens(tokens) if tokens else self.totals
        totals = replace(stated, cost_usd=_dollars(cost) or self.totals.cost_usd)
        pairs = ((totals.tokens, self._earlier.tokens), (totals.cost_usd, self._earlier.cost_usd))
        # Some agents count from zero again when they load a session.
        if any(now is not None and now < (was or 0) for now, was in pairs):
            self._earlier = Usage()
        self.totals = totals

    @property
    def spent(self) -> Usage:
        """In this execution. Each way may tell of the same tokens, so the one that tells of most counts."""
        new = self.totals.beyond(self._earlier)
        most = max((self._by_call, self._by_turn, new), key=lambda usage: usage.tokens or 0)
        return replace(most, cost_usd=new.cost_usd or None, tool_calls=self._tool_calls or None)


def _tokens(given: Any) -> Usage:
    """Nothing, where it is missing, garbled, or the zero of an agent that does not count."""
    with suppress(UsageError, AttributeError, TypeError):
        received, total = given.get("outputTokens"), given.get("totalTokens")
        # In earlier versions of the protocol `inputTokens` may leave out the cache, which the total holds.
        sent = max(given.get("inputTokens") or 0, (total or 0) - (received or 0))
        figures = {
            "input_tokens": sent,
            "output_tokens": received,
            "cached_tokens": given.get("cachedReadTokens"),
        }
        if (usage := parse_usage(figures)).tokens:
            return usage
    return Usage()


def _dollars(cost: Any) -> float | None:
    with suppress(UsageError, LookupError, TypeError):
        if cost["currency"] == "USD":
            return parse_usage({"cost_usd": cost["amount"]}).cost_usd
    return None
