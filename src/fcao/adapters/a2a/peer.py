"""A remote agent's address, card and token. Nothing that it says can make FCAO talk to another host."""

import os
from collections.abc import AsyncIterator
from typing import Any

import httpx
from a2a.client import Client, ClientConfig, ClientFactory
from a2a.client.card_resolver import parse_agent_card
from a2a.types import AgentCard
from a2a.utils.constants import AGENT_CARD_WELL_KNOWN_PATH, TransportProtocol
from google.protobuf.json_format import ParseError

from fcao.adapters.a2a.terms import EXTENSION, LARGEST_BODY, OLDER_CARD_PATH, plain
from fcao.adapters.fields import shown
from fcao.config.profile import AgentConfig
from fcao.errors import FcaoError, UsageError
from fcao.listening import is_loopback

_BINDINGS = [TransportProtocol.JSONRPC.value, TransportProtocol.HTTP_JSON.value]
_LARGEST_CARD = 1 << 20
_SECONDS_TO_CONNECT = 10
_BUSY = (429, 502, 503, 504)


class TurnedAwayError(FcaoError):
    """It did not accept the token."""


class BusyError(FcaoError):
    """It asks to be tried later."""


class Peer:
    """Reads the card at once, so that a wrong address stops a run before any work. Raises `UsageError`."""

    def __init__(self, config: AgentConfig) -> None:
        self.url = (config.url or "").rstrip("/")
        self._origin = httpx.URL(self.url)
        self._token_name = config.api_key_env
        self._options: dict[str, Any] = {
            # A compressed answer could be of any size.
            "headers": {"Accept-Encoding": "identity", **self._authorization()},
            # A proxy would carry off this machine what was meant to stay on it.
            "trust_env": not is_loopback(self._origin.host),
            "verify": httpx.create_ssl_context(),
        }
        self.card = self._confined(self._read_card())
        extensions = {one.uri: plain(one.params) for one in self.card.capabilities.extensions}
        self.is_fcao = EXTENSION in extensions
        self.promises: dict[str, Any] = extensions.get(EXTENSION, {})

    def connect(self) -> tuple[Client, httpx.AsyncClient]:
        http = httpx.AsyncClient(
            # An agent may think for long before it answers. The runtime ends one that has stalled.
            timeout=httpx.Timeout(None, connect=_SECONDS_TO_CONNECT),
            event_hooks={"request": [self._vet_request], "response": [self._vet_response]},
            **self._options,
        )
        config = ClientConfig(httpx_client=http, polling=True, supported_protocol_bindings=_BINDINGS)
        return ClientFactory(config).create(self.card), http

    async def download(self, http: httpx.AsyncClient, address: str) -> bytes:
        """Raises `UsageError`, also for an address on another host."""
        try:
            return (await http.get(self._origin.join(address))).raise_for_status().content
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise UsageError(f"{shown(address)} cannot be fetched: {error}") from None

    def is_own(self, url: httpx.URL) -> bool:
        return (url.scheme, url.host, url.port) == (self._origin.scheme, self._origin.host, self._origin.port)

    def advice(self, status: int) -> str:
        remedy = (
            f"set {self._token_name} to its token"
            if self._token_name
            else "put its token in a variable, and name that in the agent's `api_key_env`"
        )
        return f"{self.url} answered {status}; {remedy}"

    def _authorization(self) -> dict[str, str]:
        if self._origin.userinfo:
            raise UsageError("its url holds a password; name a token's variable in `api_key_env` instead")
        if self._token_name is None:
            return {}
        token = os.environ.get(self._token_name, "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise UsageError(f"the variable {self._token_name} holds no token; set it to that of {self.url}")
        if self._origin.scheme != "https" and not is_loopback(self._origin.host):
            raise UsageError(f"its token would travel to {self.url} in clear text; use https, or a tunnel")
        return {"Authorization": f"Bearer {token}"}

    def _read_card(self) -> AgentCard:
        paths = [""] if self.url.endswith(".json") else [AGENT_CARD_WELL_KNOWN_PATH, OLDER_CARD_PATH]
        try:
            with httpx.Client(timeout=_SECONDS_TO_CONNECT, **self._options) as http:
                for path in paths:
                    with http.stream("GET", self.url + path) as response:
                        if response.status_code != 404:
                            return self._card_in(response)
        except httpx.HTTPError as error:
            raise UsageError(f"{self.url} cannot be reached: {error or type(error).__name__}") from None
        raise UsageError(f"there is no agent card at {self.url}{paths[0]}")

    def _card_in(self, response: httpx.Response) -> AgentCard:
        if response.status_code in (401, 403):
            raise UsageError(self.advice(response.status_code))
        if not response.is_success:
            raise UsageError(f"{response.url} answered {response.status_code}, and gave no agent card")
        data = b""
        for chunk in response.iter_raw():
            if len(data := data + chunk) > _LARGEST_CARD:
                raise UsageError(f"the card at {response.url} is larger than {_LARGEST_CARD:,} bytes")
        try:
            return parse_agent_card(httpx.Response(200, content=data).json())
        except (ValueError, RecursionError, ParseError) as error:
            raise UsageError(f"{response.url} is no agent card: {error}") from None

    def _confined(self, card: AgentCard) -> AgentCard:
        offered = [one for one in card.supported_interfaces if one.protocol_binding in _BINDINGS]
        if not offered:
            raise UsageError(f"the card of {self.url} offers neither JSON-RPC nor HTTP+JSON")
        first = shown(offered[0].url)
        for interface in offered:
            interface.url = self._at_own_host(interface.url)
        if not (usable := [one for one in offered if one.url]):
            raise UsageError(
                f"the card of {self.url} points to {first}, and FCAO sends nothing to another host or port; "
                "if you trust that one, make it the agent's `url`"
            )
        confined = AgentCard()
        confined.CopyFrom(card)
        del confined.supported_interfaces[:]
        confined.supported_interfaces.extend(usable)
        return confined

    def _at_own_host(self, address: str) -> str:
        """Many cards name the address that their server is bound to. That means the card's own host."""
        try:
            url = self._origin.join(address)
        except httpx.InvalidURL:
            return ""
        if is_loopback(url.host) or url.host in ("0.0.0.0", "::"):
            url = url.copy_with(host=self._origin.host)
        return str(url) if self.is_own(url) else ""

    async def _vet_request(self, request: httpx.Request) -> None:
        if not self.is_own(request.url):
            raise UsageError(f"it names {shown(str(request.url))}, and FCAO fetches nothing from other hosts")

    async def _vet_response(self, response: httpx.Response) -> None:
        if response.status_code in (401, 403):
            raise TurnedAwayError(self.advice(response.status_code))
        if response.status_code in _BUSY:
            wait = response.headers.get("retry-after", "")
            raise BusyError(
                f"it answered {response.status_code}" + f"; try again in {wait} s" * wait.isdigit()
            )
        if response.headers.get("content-encoding", "identity") != "identity":
            raise UsageError("its answer is compressed, though it was asked for one that is not")
        assert isinstance(response.stream, httpx.AsyncByteStream)
        response.stream = _Bounded(response.stream)


class _Bounded(httpx.AsyncByteStream):
    def __init__(self, stream: httpx.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        # A stream may repeat the files that were sent, before those that come back.
        room = 2 * LARGEST_BODY
        async for chunk in self._stream:
            if (room := room - len(chunk)) < 0:
                raise UsageError(f"its answer is larger than {2 * LARGEST_BODY >> 20} MiB")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
