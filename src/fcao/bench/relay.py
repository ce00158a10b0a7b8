"""Stands on loopback between one run and its model. It counts all arms alike, and alone has the key."""

import json
import secrets
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import urlsplit

import httpx

from fcao.bench.turns import Turn, read_turn
from fcao.config.profile import ApiFormat
from fcao.testing.wire import Json

_PATHS = {ApiFormat.OPENAI: "/chat/completions", ApiFormat.ANTHROPIC: "/messages"}
_SENT_ON = ("content-type", "accept", "anthropic-version", "anthropic-beta")
_SENT_BACK = ("content-type", "retry-after")
_TIMEOUT_S = 600


@dataclass(frozen=True)
class Upstream:
    api_format: ApiFormat
    base_url: str
    model: str
    key: str = field(default="none", repr=False)

    @property
    def url(self) -> str:
        base = self.base_url.rstrip("/")
        if self.api_format is ApiFormat.ANTHROPIC or not urlsplit(base).path:
            base = f"{base.removesuffix('/v1')}/v1"
        return base + _PATHS[self.api_format]

    @property
    def authorization(self) -> dict[str, str]:
        is_anthropic = self.api_format is ApiFormat.ANTHROPIC
        return {"x-api-key": self.key} if is_anthropic else {"authorization": f"Bearer {self.key}"}


class Relay(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, upstream: Upstream, most_tokens: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = upstream
        self.most_tokens = most_tokens
        self.password = secrets.token_hex(16)
        """The arm's key. No other program on this machine can spend through the relay."""
        self.turns: list[Turn] = []
        self.trouble: str | None = None
        """Why the latest request failed, if it did."""
        self.zero = time.monotonic()
        is_local = urlsplit(upstream.base_url).hostname in ("127.0.0.1", "localhost", "::1")
        self.client = httpx.Client(timeout=_TIMEOUT_S, trust_env=not is_local)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
        self.client.close()

    @property
    def base_url(self) -> str:
        version = "/v1" * (self.upstream.api_format is ApiFormat.OPENAI)
        return f"http://127.0.0.1:{self.server_address[1]}{version}"


class _Handler(BaseHTTPRequestHandler):
    server: Relay
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_POST(self) -> None:
        relay = self.server
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        keys = (self.headers.get("x-api-key"), self.headers.get("authorization", "").removeprefix("Bearer "))
        if relay.password not in keys:
            return self.send_error(401)
        if not urlsplit(self.path).path.endswith(_PATHS[relay.upstream.api_format]):
            return self.send_error(404)
        if sum(turn.tokens for turn in relay.turns) >= relay.most_tokens:
            relay.trouble = f"it used up its {relay.most_tokens:,} tokens"
            return self.send_error(403, "The run's tokens are spent")
        try:
            return self._pass_on(json.loads(data) | {"model": relay.upstream.model})
        except httpx.HTTPError as error:
            relay.trouble = f"the provider could not be reached: {type(error).__name__}"
            return None

    def _pass_on(self, body: Json) -> None:
        relay, upstream = self.server, self.server.upstream
        if upstream.api_format is ApiFormat.OPENAI and body.get("stream"):
            # OpenHarness does not ask for the counts when it offers tools.
            body["stream_options"] = {"include_usage": True}
        headers = {name: self.headers[name] for name in _SENT_ON if name in self.headers}
        start_s, pieces = time.monotonic() - relay.zero, []
        with relay.client.stream(
            "POST", upstream.url, json=body, headers=headers | upstream.authorization
        ) as got:
            self.send_response(got.status_code)
            for name in filter(got.headers.__contains__, _SENT_BACK):
                self.send_header(name, got.headers[name])
            self.end_headers()
            if not got.is_success:
                # Some providers quote the key that they refuse.
                said = got.read().replace(upstream.key.encode(), b"KEY")
                relay.trouble = (
                    f"the provider answered {got.status_code}: {said[:300].decode(errors='replace')}"
                )
                return self._write(said)
            for piece in got.iter_bytes():
                pieces.append(piece)
                end_s = time.monotonic() - relay.zero
                self._write(piece)
        relay.trouble = None
        if pieces:
            relay.turns.append(read_turn(upstream.url, body, b"".join(pieces), start_s, end_s))
        return None

    def _write(self, data: bytes) -> None:
        # A reply is paid for, and so is counted, even if its agent has hung up.
        with suppress(ConnectionError):
            self.wfile.write(data)
