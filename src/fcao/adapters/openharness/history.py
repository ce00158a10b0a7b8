"""One agent's conversation, kept between its executions in a form that providers accept."""

import json
from collections.abc import Callable
from typing import Any

from openharness.engine.messages import ConversationMessage, TextBlock, ToolResultBlock, ToolUseBlock
from openharness.hooks import HookEvent, HookExecutor
from openharness.hooks.types import AggregatedHookResult

from fcao.adapters.local import Execution

_INTERRUPTED = "Interrupted: this call may have run in part, or not at all."
_FRESH_START = "Your earlier conversation grew too long and was dropped. Your work so far is in the files."
# Where OpenHarness keeps a thinking model's reasoning, which such providers want back.
_REASONING = "_reasoning"


class History(HookExecutor):
    """It is the loop's hook executor too, to learn each result before a stop can lose it."""

    def __init__(self, execution: Execution, files: Callable[[], str]) -> None:
        """`files` are shown with the brief only once, since they soon go stale."""
        self._transcript = execution.transcript
        self._redact = execution.workplace.sandbox.secrets.redact
        self._path = execution.workplace.memory_dir / "conversation.json"
        self._brief = self._redact(execution.request.prompt)
        request = execution.request
        self._references = [
            f"You are {request.agent_identity.ephemeral_name} in world {request.context_projection.world_id},"
            f" at attempt {request.attempt} of: {', '.join(task.id for task in request.tasks)}."
        ]
        self._results: dict[int, ToolResultBlock] = {}
        self.messages = self._load()
        self.answer_open_calls()
        if self.messages:
            self.tell(request.followup or self._brief)
        else:
            self.tell("\n".join(filter(None, (self._brief, files()))))
        self._instructions = {self.messages[0].text, self.messages[-1].text}

    def tell(self, text: str) -> None:
        self.messages.append(ConversationMessage.from_user_text(self._redact(text)))
        self._transcript.append(f"[user] {text}")

    def relay(self, message: str) -> None:
        """It counts as heard from now on, so like the brief it must outlive a compaction."""
        self.tell(message)
        self._references.append(self.messages[-1].text)
        self._instructions.add(self.messages[-1].text)

    def add_reply(self, text: str) -> None:
        self.messages.append(ConversationMessage(role="assistant", content=[TextBlock(text=text)]))
        self._transcript.append(f"[agent] {text}")

    def begin_calls(self) -> None:
        """Stored before any tool runs, so that even a driver that is killed loses one turn at most."""
        self._results.clear()
        self.save()

    @property
    def open_calls(self) -> list[ToolUseBlock]:
        return self.messages[-1].tool_uses if self.messages else []

    def answer_open_calls(self, otherwise: str = _INTERRUPTED) -> None:
        results: list[Any] = [
            self._results.get(id(call))
            or ToolResultBlock(tool_use_id=call.id, content=otherwise, is_error=True)
            for call in self.open_calls
        ]
        if results:
            self.messages.append(ConversationMessage.from_user_content(results))

    def restore_brief(self) -> None:
        """Compaction cuts the brief down to a line, and the goal, the checks and the scope go with it."""
        if not self._instructions <= {message.text for message in self.messages}:
            kept = (self._brief, "\n\n".join(self._references))
            others = [
                message
                for message in self.messages
                if message.role != "user" or not message.text.startswith(self._brief)
            ]
            self.messages[:] = [*map(ConversationMessage.from_user_text, kept), *others]
            self._instructions = set(kept)

    def start_afresh(self) -> None:
        self.messages.clear()
        self.tell(_FRESH_START)
        self.restore_brief()

    async def execute(self, event: HookEvent, payload: dict[str, Any]) -> AggregatedHookResult:
        if event is HookEvent.POST_TOOL_USE:
            call = next(call for call in self.open_calls if call.input is payload["tool_input"])
            self._results[id(call)] = ToolResultBlock(
                tool_use_id=call.id, content=payload["tool_output"], is_error=payload["tool_is_error"]
            )
        return AggregatedHookResult()

    def save(self) -> None:
        stored = [
            message.model_dump() | {_REASONING: getattr(message, _REASONING, None)}
            for message in self.messages
        ]
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_suffix(".new")
        draft.write_text(json.dumps(stored), encoding="ascii")
        draft.replace(self._path)

    def _load(self) -> list[ConversationMessage]:
        try:
            stored = json.loads(self._path.read_bytes())
        except (FileNotFoundError, ValueError):
            # A power cut can leave the file empty. The whole brief and the work tree are enough to go on.
            return []
        messages = [ConversationMessage.model_validate(raw) for raw in stored]
        for message, raw in zip(messages, stored, strict=True):
            setattr(message, _REASONING, raw[_REASONING])
        return messages
