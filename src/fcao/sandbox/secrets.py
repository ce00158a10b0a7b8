"""Known secret values, and taking them out of text."""

import json
import os
import re
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from urllib.parse import quote

import msgspec

from fcao.sandbox.secret_values import could_be_secret, entries_of, secrets_of_variable

_PLAINEST_LENGTH = 20
"""A value shorter than this may well be an ordinary name that the project uses."""


class Secrets:
    """Safe to share between threads: what it knows is replaced, never changed."""

    def __init__(self) -> None:
        self._spellings: dict[bytes, bytes] = {}
        """Each way to write a secret, with its mask."""

    @classmethod
    def of_user(cls, names: Iterable[str] = (), files: Iterable[Path] = ()) -> "Secrets":
        """From the variables in `names`, and what looks secret among the rest and in dotenv `files`."""
        secrets, named = cls(), set(names)
        for name, value in (*os.environ.items(), *(entry for file in files for entry in entries_of(file))):
            for secret in secrets_of_variable(name, value, named=name in named):
                secrets.add(secret, name)
        return secrets

    def add(self, value: str, name: str = "KEY") -> None:
        """A value too short or too plain to be a secret is left out, since masking it would garble text."""
        value = value.strip()
        if not could_be_secret(value):
            return
        # A key of many lines is printed indented, or with other line ends.
        long_lines = (
            line.strip() for line in value.splitlines() if re.fullmatch(r"\s*[\w+/=]{40,}\s*", line)
        )
        spellings = (value, json.dumps(value)[1:-1], quote(os.fsencode(value), safe=""), *long_lines)
        mask = f"[secret:{re.sub(r'[^A-Za-z0-9_]', '_', name)}]".encode()
        self._spellings = {os.fsencode(spelling): mask for spelling in spellings} | self._spellings

    @property
    def masks(self) -> set[bytes]:
        return set(self._spellings.values())

    @property
    def short_values(self) -> list[bytes]:
        return [spelling for spelling in self._spellings if len(spelling) < _PLAINEST_LENGTH]

    def values_in(self, data: bytes) -> list[bytes]:
        return [spelling for spelling in self._spellings if spelling in data]

    def without(self, values: Collection[bytes]) -> "Secrets":
        rest = Secrets()
        rest._spellings = {one: mask for one, mask in self._spellings.items() if one not in values}
        return rest

    def found_in(self, data: bytes) -> bool:
        return self._pattern_for(data) is not None

    def found_in_json(self, data: bytes) -> bool:
        """Whether some text in what `msgspec` encoded may hold one."""
        return any(_as_in_json(spelling) in data for spelling in self._spellings)

    def redact(self, text: str) -> str:
        return self.redact_bytes(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")

    def redact_json(self, value: object) -> object:
        """Each text in a value that JSON could hold, made valid Unicode too."""
        if isinstance(value, str):
            return self.redact_bytes(value.encode(errors="replace")).decode(errors="replace")
        if isinstance(value, dict):
            return {self.redact_json(key): self.redact_json(item) for key, item in value.items()}
        return [self.redact_json(item) for item in value] if isinstance(value, list | tuple) else value

    def redact_bytes(self, data: bytes) -> bytes:
        pattern = self._pattern_for(data)
        return pattern.sub(lambda hit: self._spellings[hit[0]], data) if pattern else data

    def redact_so_far(self, data: bytes) -> tuple[bytes, bytes]:
        """For a stream: what is safe to pass on, and the end that may be the start of a secret."""
        cut = min((_start_of_unfinished(secret, data) for secret in self._spellings), default=len(data))
        if pattern := self._pattern_for(data):
            cut = next((hit.end() for hit in pattern.finditer(data) if hit.start() < cut < hit.end()), cut)
        return self.redact_bytes(data[:cut]), data[cut:]

    def _pattern_for(self, data: bytes) -> re.Pattern[bytes] | None:
        """Matches the secrets in `data`, longest first. Plain searches are far quicker to find none."""
        present = sorted(self.values_in(data), key=len)
        return re.compile(b"|".join(map(re.escape, reversed(present)))) if present else None


@cache
def _as_in_json(spelling: bytes) -> bytes:
    """Empty, and so found everywhere, for bytes that are no text."""
    try:
        return msgspec.json.encode(spelling.decode())[1:-1]
    except UnicodeDecodeError:
        return b""


def _start_of_unfinished(secret: bytes, data: bytes) -> int:
    start = data.find(secret[:1], max(0, len(data) - len(secret) + 1))
    while start != -1 and not secret.startswith(data[start:]):
        start = data.find(secret[:1], start + 1)
    return len(data) if start == -1 else start
