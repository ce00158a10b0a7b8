"""A server on streamable HTTP. It is watched, since the library waits for ever on a stream that was cut."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx
from mcp.client.streamable_http import LAST_EVENT_ID, streamable_http_client

from fcao.adapters.command.outcomes import failed
from fcao.adapters.json_lines import LONGEST_MESSAGE, Message
from fcao.adapters.mcp.wires import plain, typed
from fcao.adapters.resets import SOON, local_now, unavailable
from fcao.core.execution import ExecutionResult
from fcao.listening import is_loopback

_TIMEOUT = httpx.Timeout(30, read=None)
"""A tool may work in silence for long. The runtime says when that is a stall."""
_EVENT_ID = re.compile(rb"^id:", re.MULTILINE)
_EVENT_END = re.compile(rb"\n\r?\n")


class HttpWire:
    def __init__(self, url: str, token: str | None) -> None:
        self._url = url
        self._token = token
        # A query may hold a key.
        self._name = f"the MCP server at {url.partition('?')[0]}"
        self._has_answered = False
        self._loss: asyncio.Future[ExecutionResult] = asyncio.get_running_loop().create_future()

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        login = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        client = _Client(
            self,
            headers={"Accept-Encoding": "identity", **login},
            timeout=_TIMEOUT,
            trust_env=not is_loopback(urlsplit(self._url).hostname or ""),
        )
        try:
            async with client, streamable_http_client(self._url, http_client=client) as streams:
                self._incoming, self._outgoing, _ = streams
                yield
        except* httpx.HTTPStatusError:
            # Any other status has been seen, and has its own words.
            self.on_cut("redirects to another address; if you trust that one, give it as the `url`")

    async def send(self, message: Message) -> None:
        await self._outgoing.send(typed(message))

    async def receive(self) -> Message | None:
        coming: asyncio.Future[Any] = asyncio.ensure_future(self._next())
        try:
            await asyncio.wait([coming, self._loss], return_when=asyncio.FIRST_COMPLETED)
            return coming.result() if coming.done() else None
        finally:
            coming.cancel()

    async def lost(self) -> ExecutionResult:
        self.on_cut("dropped the connection before it answered")
        return self._loss.result()

    def on_cut(self, how: str) -> None:
        """Before its first answer no work was begun, so no attempt is spent."""
        cause = f"{self._name} {how}"
        self._lose(failed(cause) if self._has_answered else unavailable(cause, None))

    def on_error(self, error: httpx.HTTPError) -> None:
        how = "dropped the connection" if self._has_answered else "cannot be reached"
        self.on_cut(f"{how}: {str(error) or type(error).__name__}")

    def on_refusal(self, status: int) -> None:
        if status in (401, 403):
            remedy = "check the token in" if self._token else "name its token's variable in"
            self._lose(unavailable(f"{self._name} refused with HTTP {status}; {remedy} `api_key_env`", None))
        elif status in (429, 503):
            self._lose(unavailable(f"{self._name} answered HTTP {status}", local_now() + SOON))
        else:
            self.on_cut(f"answered HTTP {status}")

    def _lose(self, result: ExecutionResult) -> None:
        if not self._loss.done():
            self._loss.set_result(result)

    async def _next(self) -> Message | None:
        with suppress(anyio.EndOfStream, anyio.ClosedResourceError):
            message = await self._incoming.receive()
            if not isinstance(message, Exception):
                self._has_answered = True
                return plain(message)
            self.on_cut("sent something that is not MCP")
        return None


class _Client(httpx.AsyncClient):
    def __init__(self, wire: HttpWire, **settings: Any) -> None:
        super().__init__(**settings)
        self._wire = wire

    async def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        resumes = LAST_EVENT_ID in request.headers
        is_needed = request.method == "POST" or resumes
        if request.method == "DELETE":
            request.extensions["timeout"] = httpx.Timeout(2).as_dict()
        try:
            response = await super().send(request, **options)
        except httpx.HTTPError as error:
            if is_needed:
                self._wire.on_error(error)
            raise
        if is_needed and response.is_error:
            self._wire.on_refusal(response.status_code)
        is_events = response.headers.get("content-type", "").lower().startswith("text/event-stream")
        owes_answer = request.method == "POST" and is_events
        response.stream = _Body(response.stream, self._wire.on_cut, owes_answer=owes_answer)
        return response


class _Body(httpx.AsyncByteStream):
    """The library stops reading events at the answer, so a stream that is read to its end held none."""

    def __init__(self, stream: Any, on_cut: Callable[[str], None], *, owes_answer: bool) -> None:
        self._stream = stream
        self._on_cut = on_cut
        self._owes_answer = owes_answer

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        with suppress(httpx.HTTPError):
            async for chunk in self._stream:
                # Where events have ids, the library asks for the rest.
                self._owes_answer &= not _EVENT_ID.search(chunk)
                size = len(chunk) + (0 if _EVENT_END.search(chunk) else size)
                if size > LONGEST_MESSAGE:
                    self._on_cut(f"sent a message of over {LONGEST_MESSAGE >> 20} MB")
                    return
                yield chunk
        if self._owes_answer:
            self._on_cut("dropped the connection before it answered")

    async def aclose(self) -> None:
        await self._stream.aclose()
