"""The model as one execution sees it: every call, compaction's too, is counted and retried here."""

import asyncio
import random
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from functools import partial

from openharness.api.client import ApiMessageCompleteEvent, ApiMessageRequest

from fcao.adapters.local import Execution
from fcao.adapters.openharness.clients import Client, Listener
from fcao.adapters.openharness.failures import (
    ContextFullError,
    TransientError,
    UnavailableError,
    check_reply,
    interpret,
)
from fcao.adapters.openharness.throttle import pause, throttle_for
from fcao.adapters.openharness.window import Window
from fcao.adapters.pricing import Pricing, Tokens
from fcao.core.usage import Usage

BACK_OFF_SECONDS = (0.5, 1, 2, 4, 8, 16, 30)
# An address that has never answered is more likely wrong than busy, and the user should hear so soon.
RETRIES_BEFORE_ANY_ANSWER = 3


class Model:
    def __init__(
        self,
        execution: Execution,
        client: Client,
        pricing: Pricing | None,
        window: Window,
        before_turn: Callable[[], None],
    ) -> None:
        self.failure: Exception | None = None
        """Why the last turn gave no reply. OpenHarness's loop passes on only the text."""
        self._execution = execution
        self._client = client
        self._pricing = pricing
        self._window = window
        self._before_turn = before_turn
        self._has_answered = False
        self._compaction: asyncio.Task[object] | None = None
        self._closed = False

    async def stream_message(self, request: ApiMessageRequest) -> AsyncIterator[ApiMessageCompleteEvent]:
        if self._closed:
            raise asyncio.CancelledError
        if not request.tools:
            self._compaction = asyncio.current_task()
            yield await self._ask_patiently(request)
            return
        self.failure = None
        try:
            self._before_turn()
            yield await self._ask_patiently(request)
        except Exception as error:
            self.failure = error
            raise

    def close(self) -> None:
        """OpenHarness compacts in a task of its own, which would go on spending after a stop."""
        self._closed = True
        if self._compaction:
            self._compaction.cancel()

    async def _ask_patiently(self, request: ApiMessageRequest) -> ApiMessageCompleteEvent:
        retries = 0
        while True:
            most = self._window.reply_tokens(request.max_tokens)
            try:
                return await self._ask_in_turn(replace(request, max_tokens=most))
            except ContextFullError as error:
                self._window.learn(str(error))
                if self._window.reply_tokens(request.max_tokens) >= most:
                    raise
                continue
            except TransientError as error:
                seconds = self._pause(error, retries)
                self._execution.transcript.append(f"[fcao] Trying again in {seconds:.1f} s: {error}")
            await pause(seconds, self._still_waiting)
            retries += 1

    def _still_waiting(self) -> None:
        self._execution.workplace.report_activity("waiting for the provider")

    async def _ask_in_turn(self, request: ApiMessageRequest) -> ApiMessageCompleteEvent:
        throttle = throttle_for(self._client.provider.base_url)
        async with throttle.turn(self._still_waiting) as ticket:
            try:
                reply = await self._ask(request)
            except TransientError as error:
                calls_at_once = throttle.failed(ticket, error.retry_after)
                self._execution.workplace.report_throttle(str(error), calls_at_once)
                raise
            throttle.succeeded()
            return reply

    async def _ask(self, request: ApiMessageRequest) -> ApiMessageCompleteEvent:
        self._execution.workplace.report_finishing(False)
        counted: list[Tokens] = []
        hear = partial(self._execution.workplace.report_activity, "the model is answering")
        try:
            reply = await self._client.ask(request, Listener(counted.append, hear))
        except Exception as error:
            failure = interpret(error, self._client.provider)
            if isinstance(failure, UnavailableError) and not (self._has_answered or counted):
                # Refused from the start, so nothing was spent. A wrong key must not leave the total unknown.
                counted.append(Tokens(input=0, output=0))
            raise failure from error
        finally:
            for tokens in counted:
                self._spend(tokens)
        # The reply is paid for, so its tool calls run even if it spent the rest of the budget.
        self._execution.workplace.report_finishing(True)
        self._has_answered = True
        check_reply(reply)
        return reply

    def _pause(self, error: TransientError, retries: int) -> float:
        """Seconds to wait. Raises when waiting has no more point."""
        host = self._client.provider.label
        self._has_answered |= error.answered
        if retries >= (len(BACK_OFF_SECONDS) if self._has_answered else RETRIES_BEFORE_ANY_ANSWER):
            raise UnavailableError(
                f"{host} failed {retries + 1} times in a row ({error}). Check the address and the network."
            )
        seconds = BACK_OFF_SECONDS[retries] if error.retry_after is None else error.retry_after
        # Siblings that were turned away together should not come back together.
        return seconds * random.uniform(1, 1.25)

    def _spend(self, tokens: Tokens) -> None:
        self._execution.spend(
            Usage(
                input_tokens=tokens.input,
                output_tokens=tokens.output,
                cached_tokens=tokens.cache_read,
                cost_usd=self._pricing(tokens) if self._pricing else None,
            )
        )
