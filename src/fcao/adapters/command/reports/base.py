"""The base class of the parsers, which reads a program's output and its session logs."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from fcao.adapters.command.meter import Meter, UsageRecord
from fcao.adapters.command.session_logs import SessionLogs
from fcao.adapters.pricing import Tokens
from fcao.adapters.results import parse_usage
from fcao.errors import UsageError
from fcao.sandbox import Sandbox

MAX_LINE_LENGTH = 4 << 20
FORMAT_ERRORS = (
    LookupError, TypeError, ValueError, AttributeError, RecursionError, UsageError, OSError,
    msgspec.DecodeError,
)  # fmt: skip
"""Programs change their formats and print other text too. Input that raises one of these is skipped."""


@dataclass(frozen=True, slots=True)
class ReportFiles:
    sandbox: Sandbox
    state_directory: Path
    """Where the program stores its sessions, such as `~/.codex`. Other executions share it."""
    scratch_directory: Path
    """The private directory of this execution."""


class Report:
    """Parses one execution's output, by default as one JSON event per line."""

    no_login_code: int | None = None
    """The exit code with which the program reports that it has no usable login."""

    def __init__(self, files: ReportFiles, meter: Meter) -> None:
        self._files = files
        self._meter = meter
        self._logs = SessionLogs(files.sandbox, self._find_logs)
        self._partial_line = b""
        self._session_id = ""
        self.last_words = ""
        self.error: str | None = None
        """Why the program gave up, if it says so."""
        self.is_finishing = False
        """The latest reply is final, so the program is expected to exit without another request."""
        self.is_complete = False
        """The program gave its final reply, so a non-zero exit code is no failure."""
        self.reached_cost_limit = False
        """The program stopped at its own cost limit, with work unfinished."""

    def feed(self, chunk: bytes) -> None:
        *lines, self._partial_line = (self._partial_line[-MAX_LINE_LENGTH:] + chunk).split(b"\n")
        for line in lines:
            with suppress(*FORMAT_ERRORS):
                self._read_line(line.decode(errors="replace"))

    def poll(self, *, is_final: bool = False) -> None:
        """Read what the program has written to its files since the last call."""
        if self._session_id:
            with suppress(*FORMAT_ERRORS):
                self._read_logs(is_final)

    def finish(self) -> None:
        self.feed(b"\n")
        self.poll(is_final=True)

    def _read_logs(self, is_final: bool) -> None:
        for path, line in self._logs.read_new_lines(force_search=is_final):
            with suppress(*FORMAT_ERRORS):
                self._read_log_entry(path, json.loads(line))

    def _read_line(self, line: str) -> None:
        self._read_event(json.loads(line))

    def _read_event(self, event: Any) -> None:
        """Handle one event of the output. May raise any of `FORMAT_ERRORS`."""

    def _find_logs(self) -> Iterable[Path]:
        """Return the JSON Lines logs of session `_session_id` and its subagents."""
        return ()

    def _read_log_entry(self, path: Path, entry: Any) -> None:
        """Handle one line of the log at `path`. May raise any of `FORMAT_ERRORS`."""


def parse_record(
    input_tokens: object,
    output_tokens: object,
    *,
    cache_read: object = None,
    cache_written: object = None,
    cost: object = None,
    model: object = None,
) -> UsageRecord:
    """Validate a program's figures. Raise `UsageError` if one is negative or not a number."""
    # These programs report a cost of 0 for a model whose price they do not know.
    figures = {"input_tokens": input_tokens, "output_tokens": output_tokens, "cost_usd": cost or None}
    usage = parse_usage(figures | {"cached_tokens": cache_read})
    written_count = parse_usage({"input_tokens": cache_written}).input_tokens
    tokens = Tokens(usage.input_tokens or 0, usage.output_tokens or 0, usage.cached_tokens, written_count)
    return UsageRecord(tokens, model if isinstance(model, str) else None, usage.cost_usd)
