"""Aider. It prints each request's usage as prose, with counts from 1,000 up rounded."""

import re
from dataclasses import replace

from fcao.adapters.command.meter import UsageRecord
from fcao.adapters.command.reports.base import Report, parse_record

_COUNT = re.compile(r"([\d.]+k?) (sent|cache write|cache hit|received)")
_BEFORE_ANOTHER_REQUEST = re.compile(
    r"The LLM did not conform to the edit format|Attempt to fix \w+ errors\?|Add file to the chat\?"
)


class AiderReport(Report):
    _model: str | None = None
    _record: UsageRecord | None = None
    _request_index = 0

    def _read_line(self, line: str) -> None:
        if model := re.match(r"(?:Main model|Model): (\S+) with ", line):
            self._model = self._model or model[1]
        if line.startswith("Tokens: "):
            counts = {name: count.replace("k", "e3") for count, name in _COUNT.findall(line)}
            self._record = parse_record(
                counts["sent"], counts["received"], cache_read=counts.get("cache hit"), model=self._model
            )
            self._request_index += 1
            # It applies a reply's edits after it prints the usage, and then usually exits.
            self.error, self.is_finishing = None, True
        # The cost follows the tokens, on the same line or the next.
        if self._record and line.startswith(("Tokens: ", "Cost: ")):
            cost = re.search(r"Cost: \$([\d.]+) message", line)
            record = replace(self._record, cost_usd=float(cost[1]) or None) if cost else self._record
            self._meter.record_request(self._request_index, record)
        if _BEFORE_ANOTHER_REQUEST.match(line):
            self.is_finishing = False
        # It exits with 0 even when no request got through.
        if re.match(r"litellm\.\w+Error", line):
            self.error = line
