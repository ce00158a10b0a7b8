"""Gemini CLI. Its output has only a final total; its session logs have each turn of every conversation."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fcao.adapters.command.reports.base import MAX_LINE_LENGTH, Report, parse_record


class GeminiReport(Report):
    no_login_code = 41

    def _read_event(self, event: Any) -> None:
        match event:
            case {"type": "init", "session_id": str(session_id)}:
                self._session_id = session_id
            case {"type": "message", "role": "assistant", "content": str(piece)}:
                self.last_words = self.last_words[-MAX_LINE_LENGTH:] + piece
            case {"type": "tool_use"}:
                self.last_words = ""
            case {"type": "result"}:
                self.is_finishing = True
                if event.get("status") == "error":
                    self.error = str(event.get("error", {}).get("message", "an error"))
                stats = event["stats"]
                # Its `output_tokens` omits the model's thinking.
                output_tokens = stats["total_tokens"] - stats["input_tokens"]
                self._meter.record_total(
                    parse_record(stats["input_tokens"], output_tokens, cache_read=stats.get("cached"))
                )

    def _find_logs(self) -> Iterator[Path]:
        pattern = f"tmp/*/chats/session-*-{glob.escape(self._session_id[:8])}.jsonl"
        for path in self._files.state_directory.glob(pattern):
            yield path
            yield from (path.parent / self._session_id).glob("*.jsonl")

    def _read_log_entry(self, path: Path, entry: Any) -> None:
        # A message is appended again whenever it changes, as when its tool calls are added.
        if entry.get("type") == "gemini":
            self.is_finishing = path.name.startswith("session-") and not entry.get("toolCalls")
            tokens = entry["tokens"]
            output_tokens = tokens["total"] - tokens["input"]
            record = parse_record(
                tokens["input"], output_tokens, cache_read=tokens.get("cached"), model=entry.get("model")
            )
            self._meter.record_request(entry["id"], record)
