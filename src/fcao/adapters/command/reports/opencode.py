"""OpenCode. Its output has each request of the main session; only its database has those of subagents."""

import json
import sqlite3
from contextlib import closing, suppress
from typing import Any

from fcao.adapters.command.reports.base import FORMAT_ERRORS, Report, parse_record

_STEPS_QUERY = """
WITH RECURSIVE tree(id) AS (
    SELECT :session_id UNION SELECT session.id FROM session JOIN tree ON session.parent_id = tree.id
)
SELECT part.id, part.session_id, part.time_updated, part.data, message.data
FROM part JOIN message ON message.id = part.message_id
WHERE part.session_id IN tree AND part.time_updated >= :since_ms AND part.data LIKE '%"step-finish"%'
ORDER BY part.time_updated
"""
_OVERLAP_MS = 5_000
"""Rows of concurrent sessions can be committed out of timestamp order."""


class OpenCodeReport(Report):
    _latest_step_ms = 0

    def _read_event(self, event: Any) -> None:
        self._session_id = self._session_id or event.get("sessionID", "")
        match event:
            case {"type": "text", "part": {"text": str(text)}}:
                self.last_words, self.error = text, None
            case {"type": "step_finish", "part": dict(step)}:
                self._record_step(step.get("id", self._meter.request_count), step, self._session_id, None)
            case {"type": "error", "error": error}:
                data = error.get("data", {})
                status = f" {data['statusCode']}" if "statusCode" in data else ""
                self.error = f"{error['name']}{status}: {data.get('message', '')}"

    def _read_logs(self, is_final: bool) -> None:
        parameters = {"session_id": self._session_id, "since_ms": self._latest_step_ms - _OVERLAP_MS}
        for path in self._files.state_directory.glob("opencode*.db"):
            if not (path.is_file() and self._files.sandbox.may_read(path)):
                continue
            # If the database is locked, the next poll reads it.
            with (
                suppress(sqlite3.Error),
                closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=is_final)) as database,
            ):
                for row in database.execute(_STEPS_QUERY, parameters).fetchall():
                    with suppress(*FORMAT_ERRORS):
                        self._read_row(*row)

    def _read_row(self, part_id: str, session_id: str, updated_ms: int, part: str, message: str) -> None:
        self._record_step(part_id, json.loads(part), session_id, json.loads(message).get("modelID"))
        self._latest_step_ms = max(self._latest_step_ms, updated_ms)

    def _record_step(self, key: str | int, step: Any, session_id: str, model: str | None) -> None:
        tokens, cache, request_count = step["tokens"], step["tokens"]["cache"], self._meter.request_count
        record = parse_record(
            tokens["input"] + cache["read"] + cache["write"],
            tokens["output"] + tokens["reasoning"],
            cache_read=cache["read"],
            cache_written=cache["write"],
            cost=step["cost"],
            model=model,
        )
        self._meter.record_request(key, record)
        if self._meter.request_count > request_count:
            self.is_finishing = session_id == self._session_id and step.get("reason") == "stop"
