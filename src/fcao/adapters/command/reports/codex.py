"""Codex. Its output has only a final total, without subagents; its session logs have every request."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from fcao.adapters.command.meter import Meter, UsageRecord
from fcao.adapters.command.reports.base import (
    FORMAT_ERRORS,
    MAX_LINE_LENGTH,
    Report,
    ReportFiles,
    parse_record,
)


class CodexReport(Report):
    def __init__(self, files: ReportFiles, meter: Meter) -> None:
        super().__init__(files, meter)
        self._root_sessions: dict[Path, str | None] = {}
        """For each log seen, the session that started it or its ancestor."""
        self._models: dict[Path, str] = {}
        self._logs_with_records: set[Path] = set()

    def _read_event(self, event: Any) -> None:
        match event:
            case {"type": "thread.started", "thread_id": str(thread_id)}:
                self._session_id = thread_id
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.last_words = text
            case {"type": "turn.completed", "usage": usage}:
                self.is_finishing = True
                self._meter.record_total(_parse_usage(usage, None))
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self.error = message

    def _find_logs(self) -> Iterator[Path]:
        # Logs are stored as sessions/YEAR/MONTH/DAY/rollout-TIME-THREAD.jsonl, and a run may span midnight.
        for directory in sorted(self._files.state_directory.glob("sessions/*/*/*/"))[-2:]:
            for path in directory.glob("rollout-*.jsonl"):
                if self._is_main_log(path) or self._read_root_session(path) == self._session_id:
                    yield path

    def _is_main_log(self, path: Path) -> bool:
        return path.stem.endswith(self._session_id)

    def _read_root_session(self, path: Path) -> str | None:
        if path not in self._root_sessions:
            with suppress(*FORMAT_ERRORS), self._files.sandbox.open_file(path, "rb") as file:
                self._root_sessions[path] = json.loads(file.readline(MAX_LINE_LENGTH))["payload"].get(
                    "session_id"
                )
        return self._root_sessions.get(path)

    def _read_log_entry(self, path: Path, entry: Any) -> None:
        match entry["type"], entry["payload"]:
            case "turn_context", {"model": str(model)}:
                self._models[path] = model
            case "token_usage_record", {"response_id": str(response_id), "usage": usage} as payload:
                self._logs_with_records.add(path)
                record = _parse_usage(usage, payload.get("model") or self._models.get(path))
                self._meter.record_request(response_id, record)
            case "event_msg", {"type": "token_count", "info": dict(info)}:
                # This event repeats the record above, but only after the request's tool calls have run.
                if path not in self._logs_with_records:
                    key = path, info["total_token_usage"]["total_tokens"]
                    record = _parse_usage(info["last_token_usage"], self._models.get(path))
                    self._meter.record_request(key, record)
            case "response_item", payload if self._is_main_log(path):
                self.is_finishing = (payload["type"], payload.get("role")) == ("message", "assistant")


def _parse_usage(usage: Any, model: str | None) -> UsageRecord:
    return parse_record(
        usage["input_tokens"],
        usage["output_tokens"],
        cache_read=usage.get("cached_input_tokens"),
        cache_written=usage.get("cache_write_input_tokens"),
        model=model,
    )
