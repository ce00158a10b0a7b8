"""Claude Code. Its output has each request's input tokens; only its session logs have the output tokens."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fcao.adapters.command.reports.base import Report, parse_record


class ClaudeReport(Report):
    _has_background_agents = False
    _reply_text = ""

    def _read_event(self, event: Any) -> None:
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(session_id)}:
                self._session_id = session_id
            case {"type": "system", "subtype": "background_tasks_changed", "tasks": list(tasks)}:
                self._has_background_agents = any(task["task_type"] == "local_agent" for task in tasks)
            case {"type": "assistant", "message": dict(message)}:
                self._read_reply(message, is_subagent=bool(event.get("parent_tool_use_id")))
                self._record_message(message)
            case {"type": "result"}:
                self._read_outcome(event)
                self._record_total(event)

    def _read_reply(self, message: Any, *, is_subagent: bool) -> None:
        """Each content block of a reply comes as an event of its own."""
        blocks = message.get("content", ())
        is_text = bool(blocks) and all(block["type"] == "text" for block in blocks)
        self.is_finishing = is_text and not (is_subagent or self._has_background_agents)
        if self.is_finishing:
            self._reply_text = "".join(block["text"] for block in blocks)

    def _read_outcome(self, event: Any) -> None:
        is_over_limit = event.get("subtype") == "error_max_budget_usd"
        # It reports this error even if the request that reached the limit gave the final reply.
        if is_over_limit and self.is_finishing and event.get("stop_reason") == "end_turn":
            self.last_words, self.error, self.is_complete = self._reply_text, None, True
            return
        self.is_finishing, self.reached_cost_limit = not self._has_background_agents, is_over_limit
        self.last_words = str(event.get("result") or "")
        cause = self.last_words or "\n".join(event.get("errors") or ())
        self.error = (cause or str(event["subtype"])) if event.get("is_error") else None

    def _record_total(self, event: Any) -> None:
        # The result's `usage` omits subagents, and `modelUsage` does not.
        def sum_field(name: str) -> int:
            return sum(tokens[name] for tokens in event.get("modelUsage", {}).values())

        cache_read = sum_field("cacheReadInputTokens")
        input_tokens = sum_field("inputTokens") + cache_read + sum_field("cacheCreationInputTokens")
        cost = event.get("total_cost_usd")
        self._meter.record_total(
            parse_record(input_tokens, sum_field("outputTokens"), cache_read=cache_read, cost=cost)
        )

    def _find_logs(self) -> Iterator[Path]:
        pattern = f"projects/*/{glob.escape(self._session_id)}.jsonl"
        for path in self._files.state_directory.glob(pattern):
            yield path
            yield from (path.with_suffix("") / "subagents").rglob("*.jsonl")

    def _read_log_entry(self, path: Path, entry: Any) -> None:
        if entry["type"] == "assistant":
            self._record_message(entry["message"])

    def _record_message(self, message: Any) -> None:
        usage = message["usage"]
        cache_read = usage.get("cache_read_input_tokens") or 0
        cache_written = usage.get("cache_creation_input_tokens") or 0
        record = parse_record(
            usage["input_tokens"] + cache_read + cache_written,
            usage["output_tokens"],
            cache_read=cache_read,
            cache_written=cache_written,
            model=message.get("model"),
        )
        self._meter.record_request(message["id"], record)
