"""GitHub's REST API through `gh api`: pages, rate limits and passing faults."""

import re
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlencode

import msgspec

from fcao.errors import FcaoError, UsageError
from fcao.forge import programs

_Shape = TypeVar("_Shape")
_TRIES = 6
_SECONDS_PER_CALL = 120
_LONGEST_WAIT = 3_700
_MOST_PAGES = 100
_NOT_LOGGED_IN = 4
_ESCAPES = "--allow-escape-sequences"
_HEAD = re.compile(rb"HTTP/\S+ (\d{3})[^\n]*\n(.*?)^\r\n", re.DOTALL | re.MULTILINE)
# Go words a request that got no reply so: `Get "https://...": EOF`.
_NO_REPLY = re.compile(r'\b(Get|Post|Patch) "http|error connecting to|timed out')


class RefusedError(FcaoError):
    """The forge answered, and to ask again would not help."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class _Reply:
    status: int
    """0 where none came, or it was cut short."""
    headers: Mapping[str, str]
    body: bytes
    complaint: str

    @classmethod
    def of(cls, done: programs.Done) -> "_Reply":
        said, head = programs.complaint(done), _HEAD.match(done.stdout)
        if done.returncode == _NOT_LOGGED_IN or not (head or _NO_REPLY.search(said)):
            raise UsageError(f"`gh api` failed: {said}")
        if head is None or (done.returncode and int(head[1]) < 300):
            return cls(0, {}, b"", said)
        lines = (line.partition(": ") for line in head[2].decode(errors="replace").splitlines())
        headers = {name.lower(): value for name, _, value in lines}
        return cls(int(head[1]), headers, done.stdout[head.end() :], said)

    def seconds_to_wait(self, failures: int) -> float | None:
        """As GitHub asks. None where another try would fare no better."""
        if self.status in (403, 429):
            after, reset = (self.headers.get(name, "") for name in ("retry-after", "x-ratelimit-reset"))
            if after.isdecimal():
                return int(after)
            if self.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
                return max(0, int(reset) - time.time()) + 2.0**failures
            if self.status == 429 or b"rate limit" in self.body.lower():
                return 60 * 2.0**failures
        return 2.0**failures if self.status == 0 or self.status >= 500 else None


@dataclass(frozen=True)
class Api:
    root: Path
    tell: Callable[[str], None]
    host: str | None = None

    def __post_init__(self) -> None:
        if shutil.which("gh") is None:
            raise UsageError("this takes GitHub's `gh`, which is not on PATH; install it and log in")

    def get(self, path: str, shape: type[_Shape]) -> _Shape:
        return _decoded(path, self._ask("GET", path), shape)

    def send(self, method: str, path: str, fields: Mapping[str, str], shape: type[_Shape]) -> _Shape:
        """It may arrive twice."""
        return _decoded(path, self._ask(method, path, msgspec.json.encode(fields)), shape)

    def raw(self, path: str) -> bytes:
        return self._ask("GET", path).body

    def pages(self, path: str, shape: type[_Shape], **query: str) -> Iterator[_Shape]:
        # Counted here, where `--paginate` would start again from the first after each fault.
        for page in range(1, _MOST_PAGES + 1):
            reply = self._ask("GET", f"{path}?{urlencode({**query, 'per_page': 100, 'page': page})}")
            yield _decoded(path, reply, shape)
            if 'rel="next"' not in reply.headers.get("link", ""):
                return
        raise FcaoError(f"{path} has more than {_MOST_PAGES} pages")

    def _ask(self, method: str, path: str, body: bytes = b"") -> _Reply:
        failures = 0
        while not 200 <= (reply := self._once(method, path, body)).status < 300:
            cause = f"{method} {path.partition('?')[0]} failed: {reply.complaint}"
            seconds = reply.seconds_to_wait(failures)
            if seconds is None:
                raise RefusedError(f"{cause}{_details(reply.body)}", reply.status)
            failures += 1
            if failures == _TRIES or seconds > _LONGEST_WAIT:
                raise FcaoError(f"{cause}. Try again later.")
            self.tell(f"{cause}. Trying again in {seconds:.0f} s.")
            time.sleep(seconds)
        return reply

    def _once(self, method: str, path: str, body: bytes) -> _Reply:
        command = ["gh", "api", "--include", "--method", method, path]
        command += ["--hostname", self.host] if self.host else []
        command += ["--input", "-"] if body else []
        done = programs.run(self.root, *command, stdin=body, seconds=_SECONDS_PER_CALL)
        # A new gh holds back a coloured log without this option, which an old one does not know.
        if method == "GET" and _ESCAPES in programs.complaint(done):
            done = programs.run(self.root, *command, _ESCAPES, seconds=_SECONDS_PER_CALL)
        return _Reply.of(done)


def _decoded(path: str, reply: _Reply, shape: type[_Shape]) -> _Shape:
    try:
        return msgspec.json.decode(reply.body, type=shape)
    except msgspec.DecodeError as error:
        raise FcaoError(f"the forge's answer about {path} cannot be read: {error}") from None


def _details(body: bytes) -> str:
    """gh tells only the heading of a refusal, such as "Validation Failed"."""
    _, found, errors = body.decode(errors="replace").partition('"errors":')
    return f" {errors.partition(']')[0][:500]}]" if found else ""
