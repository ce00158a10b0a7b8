"""Cutting long text down to size, and making it safe to show."""

import re

# Agents' and checks' text may hold escape sequences, which a terminal would obey.
_CONTROLS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069](?<!\r(?=\n))")


def printable(text: str) -> str:
    return _CONTROLS.sub("", text)


def visible(text: str) -> str:
    """For a page, where a control that is spelled out can be seen, and hides or reorders nothing."""
    return _UNSEEN.sub(lambda control: ascii(control[0])[1:-1], text)


def one_line(text: str, most: int = 100) -> str:
    line = " ".join(printable(text[: 4 * most]).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def quoted_tail(output: str) -> list[str]:
    return [f"| {line[:200]}" for line in output.strip().splitlines()[-12:]]


def shortened(text: str, most: int) -> str:
    """The head and the tail, where errors mostly are."""
    if len(text) <= most:
        return text
    head = most // 3
    return f"{text[:head]}\n[{len(text) - most:,} characters left out]\n{text[head - most :]}"
