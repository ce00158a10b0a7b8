"""One execution: OpenHarness's loop, entered again for as long as a way in which it stopped can be mended."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import aclosing, suppress
from typing import Any

from msgspec.structs import replace
from openharness.engine.messages import ConversationMessage
from openharness.engine.query import MaxTurnsExceeded, QueryContext, run_query
from openharness.engine.stream_events import (
    AssistantTurnComplete,
    CompactProgressEvent,
    StatusEvent,
    StreamEvent,
    ToolExecutionCompleted,
)

from fcao.adapters.local import Execution
from fcao.adapters.mcp.granted import GrantedTool
from fcao.adapters.openharness.clients import Client
from fcao.adapters.openharness.compaction_timeout import extend_compaction_timeout
from fcao.adapters.openharness.duty import duty_of
from fcao.adapters.openharness.failures import ContextFullError, UnavailableError, UnusableReplyError
from fcao.adapters.openharness.granted_tools import as_own
from fcao.adapters.openharness.history import History
from fcao.adapters.openharness.model import Model
from fcao.adapters.openharness.named_files import named_files
from fcao.adapters.openharness.toolbox import LeaveItToTheTools, Toolbox
from fcao.adapters.openharness.window import Window
from fcao.adapters.pricing import Pricing
from fcao.adapters.resets import unavailable
from fcao.adapters.reviews import is_review, no_verdict, parse_last_words
from fcao.core.execution import ExecutionResult, ResultStatus
from fcao.core.rules.budgets import is_exhausted
from fcao.core.usage import Usage
from fcao.errors import UsageError

REPEATS_TO_WARN = 4
REPEATS_TO_FAIL = 10
MISHAPS_IN_A_ROW = 3


class Agent:
    def __init__(
        self,
        execution: Execution,
        client: Client,
        pricing: Pricing | None,
        window: Window,
        max_turns: int,
        granted: Sequence[GrantedTool],
    ) -> None:
        self._execution = execution
        duty = duty_of(execution.request, max_turns)
        self._max_turns = duty.max_turns
        self._reviewing = is_review(execution.request)
        self._reminded = False
        self._window = window
        self._history = History(
            execution, lambda: "" if self._reviewing else named_files(execution, window.result_characters)
        )
        self._tools = Toolbox(execution, (*duty.tools, *map(as_own, granted)), window)
        self._model = Model(execution, client, pricing, window, self._before_turn)
        self._turns = self._mishaps = self._repeats = 0
        self._last_calls: list[str] = []
        provider = client.provider
        model: Any = self._model  # OpenHarness's protocol for clients is mistyped as a coroutine.
        self._context = QueryContext(
            api_client=model,
            tool_registry=self._tools,
            permission_checker=LeaveItToTheTools(),
            hook_executor=self._history,
            cwd=execution.workplace.sandbox.cwd,
            model=provider.model,
            system_prompt=duty.system_prompt,
            max_tokens=provider.settings.max_tokens,
            context_window_tokens=provider.settings.context_window_tokens,
            auto_compact_threshold_tokens=window.compaction_threshold,
            tool_metadata={},
        )

    async def run(self) -> ExecutionResult:
        execution = self._execution
        redact = execution.workplace.sandbox.secrets.redact
        try:
            with extend_compaction_timeout():
                while (result := self._ending() or await self._run_loop()) is None:
                    pass
        finally:
            self._model.close()
            self._history.answer_open_calls()
            self._history.save()
            execution.transcript[:] = map(redact, execution.transcript)
        transcript = "\n".join(execution.transcript)
        result = replace(result, unread_messages=len(execution.inbox))
        return replace(result, summary=redact(result.summary), usage=execution.usage, transcript=transcript)

    async def _run_loop(self) -> ExecutionResult | None:
        """None means that there is more to do."""
        self._context.max_turns = None
        events: Any = run_query(self._context, self._history.messages)
        try:
            with suppress(MaxTurnsExceeded):
                async with aclosing(events):
                    async for event, _ in events:
                        self._follow(event)
                return self._after_last_turn()
        except Exception as error:
            # OpenHarness looks at a call's arguments outside the tool, and trips over some paths.
            if not self._history.open_calls:
                raise
            self._history.answer_open_calls(f"{type(error).__name__}: {error}")
        return None

    def _follow(self, event: StreamEvent) -> None:
        # On Python 3.11, the loop's wait for compaction swallows a cancellation that comes with an event.
        if self._execution.stop_reason is not None:
            raise asyncio.CancelledError
        transcript = self._execution.transcript
        match event:
            case AssistantTurnComplete(message=message):
                self._on_reply(message)
            case ToolExecutionCompleted():
                transcript.append(f"[{'error' if event.is_error else 'result'}] {event.output}")
                if self._ending():
                    # The loop now adds this turn's results to the conversation, and stops.
                    self._context.max_turns = 0
            case StatusEvent(message=text):
                transcript.append(f"[fcao] {text}")
            case CompactProgressEvent(message=str(text)):
                transcript.append(f"[fcao] {text}")
                self._execution.workplace.report_activity("compacting its conversation")

    def _on_reply(self, message: ConversationMessage) -> None:
        self._turns += 1
        self._mishaps = 0
        self._context.auto_compact_threshold_tokens = self._window.compaction_threshold
        if message.text:
            self._execution.transcript.append(f"[agent] {message.text}")
        calls = [f"[{call.name}] {json.dumps(call.input, ensure_ascii=False)}" for call in message.tool_uses]
        self._repeats = self._repeats + 1 if calls and calls == self._last_calls else 1
        self._last_calls = calls
        if calls:
            self._execution.transcript += calls
            self._execution.spend(Usage(tool_calls=len(calls)))
            self._history.begin_calls()
            self._tools.begin_turn()

    def _before_turn(self) -> None:
        self._history.restore_brief()
        if self._repeats == REPEATS_TO_WARN:
            self._history.tell(
                f"You have made the same call {self._repeats} times in a row. Try another way, or submit."
            )
        if self._reviewing and 0 < self._turns == self._max_turns - 1:
            self._history.tell("This is your last turn. Call fcao_verdict_submit now.")
        self._read_inbox()

    def _read_inbox(self) -> None:
        while self._execution.inbox:
            self._history.relay(self._execution.inbox.pop(0))

    def _ending(self) -> ExecutionResult | None:
        if self._tools.submitted:
            return self._tools.submitted
        if self._repeats >= REPEATS_TO_FAIL:
            return _failed(f"it made the same call {self._repeats} times in a row")
        if self._turns >= self._max_turns and self._reviewing:
            return no_verdict(f"it did not finish in {self._max_turns} turns")
        if self._turns >= self._max_turns:
            return _failed(f"it did not finish in {self._max_turns} turns (the agent's `max_turns`)")
        if is_exhausted(self._execution.request.budget, self._execution.usage):
            # The runtime stops it too, but by then the next call may be on its way.
            status = ResultStatus.FAILED if self._reviewing else ResultStatus.STOPPED
            return ExecutionResult(status=status, summary="the budget is spent")
        return None

    def _after_last_turn(self) -> ExecutionResult | None:
        failure = self._model.failure
        if failure is None:
            if self._execution.inbox and not self._ending():
                return None
            said = self._history.messages[-1].text
            return self._verdict_in(said) if self._reviewing else ExecutionResult(summary=said)
        if isinstance(failure, UnavailableError):
            return unavailable(str(failure), failure.until)
        self._mishaps += 1
        if isinstance(failure, ContextFullError):
            return self._make_room(failure)
        if not isinstance(failure, UnusableReplyError):
            raise failure
        self._history.add_reply(failure.text.strip() or "(no usable reply)")
        if self._mishaps >= MISHAPS_IN_A_ROW:
            return _failed(f"its reply {failure}, {self._mishaps} times in a row")
        self._history.tell(f"Your reply {failure}, so no tool was run. Go on, in smaller steps.")
        return None

    def _verdict_in(self, last_words: str) -> ExecutionResult | None:
        try:
            return parse_last_words(last_words, self._execution.request.role)
        except UsageError as error:
            if self._reminded or self._ending():
                return no_verdict(error)
        self._reminded = True
        self._history.tell("That was no verdict. Give yours by calling fcao_verdict_submit.")
        return None

    def _make_room(self, failure: ContextFullError) -> ExecutionResult | None:
        """Entering the loop again brings one more compaction. When that is not enough, start afresh."""
        if self._mishaps >= MISHAPS_IN_A_ROW:
            return _failed(str(failure))
        if self._mishaps == MISHAPS_IN_A_ROW - 1:
            self._history.start_afresh()
        return None


def _failed(cause: str) -> ExecutionResult:
    return ExecutionResult(status=ResultStatus.FAILED, summary=cause)
