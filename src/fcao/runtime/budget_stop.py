"""Stops an agent when the budget is spent, but lets it finish work that needs no further model request."""

import asyncio
from collections.abc import Callable

FINISH_TIMEOUT_SECONDS = 30


class BudgetStop:
    def __init__(self, stop: Callable[[str], None]) -> None:
        self._stop = stop
        self._reason: str | None = None
        self._is_finishing = False

    def request(self, reason: str) -> None:
        """Stop the agent now or, if it is finishing, after at most `FINISH_TIMEOUT_SECONDS`."""
        if self._reason is not None:
            return
        self._reason = reason
        if self._is_finishing:
            asyncio.get_running_loop().call_later(FINISH_TIMEOUT_SECONDS, self._stop, reason)
        else:
            self._stop(reason)

    def set_finishing(self, is_finishing: bool) -> None:
        self._is_finishing = is_finishing
        if self._reason is not None and not is_finishing:
            self._stop(self._reason)
