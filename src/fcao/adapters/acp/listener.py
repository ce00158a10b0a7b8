"""What an ACP agent sends unasked: its progress, and its requests for permission."""

from collections import deque
from contextlib import suppress
from typing import Any

from acp import CLIENT_METHODS, RequestError, schema
from pydantic import ValidationError

from fcao.adapters.acp.meter import Meter
from fcao.adapters.acp.permissions import Deed, answer, objection_to
from fcao.adapters.command.outcomes import account
from fcao.adapters.local import Execution
from fcao.adapters.transcript import Transcript
from fcao.config.profile import Price
from fcao.sandbox import Excerpt

_LAST_WORDS_BYTES = 1 << 18
_CALLS_KEPT = 256
_REFUSALS_KEPT = 5


class Listener:
    def __init__(self, execution: Execution, transcript: Transcript, price: Price | None) -> None:
        self._execution = execution
        self._transcript = transcript
        self._price = price
        self._deeds: dict[str, Deed] = {}
        self._words = Excerpt(_LAST_WORDS_BYTES)
        self._message_id: object = None
        self.meter = Meter()
        self.refusals: deque[str] = deque(maxlen=_REFUSALS_KEPT)
        self.is_in_turn = False
        """Otherwise its updates replay a session that is being loaded."""
        self.is_cancelling = False
        self.has_spoken = False

    @property
    def last_words(self) -> str:
        """Its last message, since its last tool call."""
        return self._execution.workplace.sandbox.secrets.redact(self._words.text())

    def begin_turn(self) -> None:
        self.is_in_turn, self.is_cancelling = True, False
        self._words = Excerpt(_LAST_WORDS_BYTES)

    def report_usage(self) -> None:
        account(self._execution, self.meter.spent, self._price)

    async def __call__(self, method: str, params: Any, is_notification: bool) -> object:
        if not is_notification:
            if method != CLIENT_METHODS["session_request_permission"]:
                raise RequestError.method_not_found(method)
            return self._permit(schema.RequestPermissionRequest.model_validate(params))
        if method == CLIENT_METHODS["session_update"] and self.is_in_turn and isinstance(params, dict):
            # The protocol grows, and agents add to it. What is not understood is skipped.
            with suppress(ValidationError):
                self._follow(params.get("update"))
        return None

    def _follow(self, update: Any) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self._hear(text, update.get("messageId"))
            case {"sessionUpdate": "agent_thought_chunk", "content": {"text": str(text)}}:
                self._transcript.stream("thought", text)
            case {"sessionUpdate": "tool_call" | "tool_call_update" as kind}:
                fields = {key: value for key, value in update.items() if key != "sessionUpdate"}
                self._follow_call(schema.ToolCallUpdate.model_validate(fields), is_new=kind == "tool_call")
            case {"sessionUpdate": "plan"}:
                steps = schema.AgentPlanUpdate.model_validate(update).entries
                self._transcript.note("plan", "; ".join(f"{one.content} ({one.status})" for one in steps))
            case {"sessionUpdate": "token_usage", "usage": tokens}:
                self.meter.add_call(tokens)
                self.report_usage()
            case {"sessionUpdate": "usage_update"}:
                self.meter.set_totals(update.get("cumulativeUsage"), update.get("cost"))
                self.report_usage()

    def _hear(self, text: str, message_id: object) -> None:
        if message_id != self._message_id:
            self._message_id, self._words = message_id, Excerpt(_LAST_WORDS_BYTES)
        self.has_spoken = True
        self._words.add(text.encode(errors="replace"))
        self._transcript.stream("agent", text)

    def _follow_call(self, call: schema.ToolCallUpdate, *, is_new: bool) -> None:
        self._learn(call)
        if is_new:
            self._transcript.note(call.kind or "tool", call.title or "")
        for part in call.content or ():
            if isinstance(part, schema.ContentToolCallContent) and part.content.type == "text":
                self._transcript.stream("error" if call.status == "failed" else "result", part.content.text)

    def _learn(self, call: schema.ToolCallUpdate) -> Deed:
        known = self._deeds.pop(call.tool_call_id, None)
        if known is None:
            self.has_spoken, self._words = True, Excerpt(_LAST_WORDS_BYTES)
            self.meter.add_tool_call()
        deed = self._deeds[call.tool_call_id] = (known or Deed()).told(call)
        if len(self._deeds) > _CALLS_KEPT:
            del self._deeds[next(iter(self._deeds))]
        return deed

    def _permit(self, request: schema.RequestPermissionRequest) -> schema.RequestPermissionResponse:
        if self.is_cancelling:
            return answer((), allow=False)
        title = request.tool_call.title or request.tool_call.tool_call_id
        objection = objection_to(self._learn(request.tool_call), self._execution)
        if objection and objection not in self.refusals:
            self.refusals.append(objection)
        self._transcript.note("fcao", f"refused {title}: {objection}" if objection else f"allowed {title}")
        return answer(request.options, allow=objection is None)
