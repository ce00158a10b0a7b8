"""mini-swe-agent. It rewrites its trajectory file, which has every request, after each step."""

from contextlib import suppress
from typing import Any

import msgspec

from fcao.adapters.command.reports.base import FORMAT_ERRORS, Report, parse_record
from fcao.config.presets import TRAJECTORY

_MAX_TRAJECTORY_BYTES = 256 << 20


class MiniSweAgentReport(Report):
    _file_version: tuple[int, int] | None = None
    _message_count = 0

    def _read_line(self, line: str) -> None:
        """Its output is prose, without token counts."""

    def poll(self, *, is_final: bool = False) -> None:
        with suppress(*FORMAT_ERRORS):
            messages = self._read_changed_trajectory()
            for index in range(self._message_count, len(messages)):
                self._message_count = index + 1
                with suppress(*FORMAT_ERRORS):
                    self._read_message(index, messages[index])

    def _read_changed_trajectory(self) -> Any:
        """Return the messages, or none if the file is unchanged. A half-written file raises."""
        path = self._files.scratch_directory / TRAJECTORY
        status = path.stat()
        version = status.st_mtime_ns, status.st_size
        if version == self._file_version:
            return ()
        self._file_version = version
        with self._files.sandbox.open_file(path, "rb") as file:
            return msgspec.json.decode(file.read(_MAX_TRAJECTORY_BYTES))["messages"]

    def _read_message(self, index: int, message: Any) -> None:
        redact = self._files.sandbox.secrets.redact
        match message:
            case {"extra": {"compaction": {"response": response}}}:
                self._record_response(index, response)
            case {"role": "exit", "extra": {"exit_status": "Submitted"}}:
                self.is_finishing = True
                self.last_words = redact(str(message["content"])).strip() or self.last_words or "Submitted."
            case {"role": "exit", "extra": {"exit_status": str(status)}}:
                self.reached_cost_limit = status == "LimitsExceeded"
                self.error = redact(f"{status}: {message['content']}")
            case _:
                self._record_response(index, message)
                if message.get("role") == "assistant" and message["content"]:
                    self.last_words = redact(str(message["content"]))

    def _record_response(self, index: int, message: Any) -> None:
        # With the Responses API the message is the response itself, and its fields have other names.
        response = message if message.get("object") == "response" else message["extra"]["response"]
        usage = response["usage"]
        details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details") or {}
        record = parse_record(
            usage.get("prompt_tokens") or usage.get("input_tokens"),
            usage.get("completion_tokens") or usage.get("output_tokens"),
            cache_read=details.get("cached_tokens"),
            cache_written=usage.get("cache_creation_input_tokens"),
            cost=message.get("extra", {}).get("cost"),
            model=response.get("model"),
        )
        self._meter.record_request(index, record)
