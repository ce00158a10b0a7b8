"""Writes to the user. Results go to standard output; progress and errors go to standard error."""

import os
import re
import sys
from contextlib import suppress
from time import monotonic

import click
import msgspec

from fcao.text import printable

# JSON may hold these as they are, and some terminals obey them.
_RAW_CONTROLS = re.compile(r"[\x80-\x9f\u202a-\u202e\u2066-\u2069]")


class _Silence:
    """How long standard error has said nothing. The wait for a person's answer is no silence."""

    def __init__(self) -> None:
        self.since: float | None = monotonic()

    def seconds(self) -> float:
        return 0 if self.since is None else monotonic() - self.since


silence = _Silence()


def show(text: str) -> None:
    print(printable(text), flush=True)


def show_heading(text: str, colour: str) -> None:
    is_plain = not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    print(printable(text) if is_plain else click.style(printable(text), fg=colour, bold=True))


def show_json(value: object, *, indent: int = 2) -> None:
    encoded = msgspec.json.encode(value)
    if not encoded.isascii():
        encoded = _RAW_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded.decode()).encode()
    sys.stdout.buffer.write((msgspec.json.format(encoded, indent=indent) if indent else encoded) + b"\n")


def say(text: str) -> None:
    silence.since = monotonic()
    # A closed terminal must not keep the driver from saving the work.
    with suppress(OSError):
        print(printable(text), file=sys.stderr, flush=True)


def has_a_person() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> str:
    """The person's answer, or nothing at the end of input."""
    silence.since = None
    print(printable(question), end=" ", file=sys.stderr, flush=True)
    answer = sys.stdin.readline().strip()
    silence.since = monotonic()
    return answer


def confirm(question: str) -> bool:
    return ask(f"{question} [y/N]").lower() in ("y", "yes")
