"""A connection to one MCP server.

The library's session lives in a task of its own, since its task groups cancel whichever task holds them.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Any, Self, TypeVar

import anyio
from mcp import ClientSession, McpError, types
from pydantic import AnyUrl, ValidationError

from fcao.adapters.fields import text_of
from fcao.adapters.json_lines import Message
from fcao.adapters.mcp.granted import ServerError
from fcao.adapters.mcp.wires import Wire, streams
from fcao.adapters.peer import breach
from fcao.adapters.transcript import Transcript

_SECONDS_TO_CANCEL = 1
_SECONDS_TO_CLOSE = 5
_MOST_PAGES = 100
_Answer = TypeVar("_Answer")

# Without a handler, the library's complaints would land in the middle of the live view.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Link:
    """Entering it, and each question, may raise `ServerError`."""

    def __init__(self, wire: Wire, transcript: Transcript) -> None:
        self._wire = wire
        self._transcript = transcript
        self._session: asyncio.Future[ClientSession] = asyncio.get_running_loop().create_future()
        self._closing = asyncio.Event()
        self._has_ended = False
        self._progress_tokens = count(1)
        self._request_ids: dict[int, Any] = {}
        """Of the calls under way, by their progress tokens. The library does not tell a request's id."""

    async def __aenter__(self) -> Self:
        self._keeper = asyncio.create_task(self._keep())
        try:
            self.abilities = (await self._ask(ClientSession.initialize)).capabilities
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._closing.set()
        try:
            await asyncio.wait([self._keeper], timeout=_SECONDS_TO_CLOSE)
        finally:
            self._keeper.cancel()
            await asyncio.wait([self._keeper])

    async def tools(self) -> list[types.Tool]:
        return await self._listed(ClientSession.list_tools, "tools") if self.abilities.tools else []

    async def resources(self) -> list[types.Resource]:
        return await self._listed(ClientSession.list_resources, "resources")

    async def templates(self) -> list[types.ResourceTemplate]:
        with suppress(ServerError):
            return await self._listed(ClientSession.list_resource_templates, "resourceTemplates")
        return []

    async def read(self, uri: AnyUrl) -> types.ReadResourceResult:
        return await self._ask(lambda session: session.read_resource(uri))

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """A cancellation is passed on to the server."""

        async def call(session: ClientSession) -> types.CallToolResult:
            token = next(self._progress_tokens)
            try:
                return await session.call_tool(name, arguments, meta={"progressToken": token})
            except asyncio.CancelledError:
                if token in self._request_ids:
                    await self._cancel(session, self._request_ids[token])
                raise
            finally:
                self._request_ids.pop(token, None)

        return await self._ask(call)

    async def _cancel(self, session: ClientSession, request_id: int) -> None:
        notice = types.CancelledNotification(params=types.CancelledNotificationParams(requestId=request_id))
        with suppress(Exception):
            async with asyncio.timeout(_SECONDS_TO_CANCEL):
                await session.send_notification(types.ClientNotification(notice))
                # Its answer shows that the notice has arrived.
                await session.send_ping()

    async def _listed(self, list_page: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
        entries: list[Any] = []
        params = types.PaginatedRequestParams()
        for _ in range(_MOST_PAGES):
            page = await self._ask(lambda session: list_page(session, params=params))
            entries += getattr(page, field)
            if not page.nextCursor:
                return entries
            params.cursor = page.nextCursor
        raise ServerError(f"its list of {field} has over {_MOST_PAGES} pages")

    async def _ask(self, question: Callable[[ClientSession], Awaitable[_Answer]]) -> _Answer:
        async def ask() -> _Answer:
            return await question(await asyncio.shield(self._session))

        asking = asyncio.create_task(ask())
        try:
            await asyncio.wait([asking, self._keeper], return_when=asyncio.FIRST_COMPLETED)
            if asking.done():
                return asking.result()
        except ValidationError as error:
            raise ServerError(f"it {breach(error)}") from None
        except (McpError, RuntimeError) as error:
            if not self._has_ended:
                raise ServerError(str(error)) from None
        except (anyio.ClosedResourceError, anyio.BrokenResourceError):
            pass
        finally:
            if asking.cancel():
                await asyncio.wait([asking])
        result = await self._wire.lost()
        raise ServerError(result.summary, result)

    async def _keep(self) -> None:
        try:
            async with (
                self._wire.open(),
                streams(self._receive, self._send) as (incoming, outgoing),
                ClientSession(incoming, outgoing) as session,
            ):
                self._session.set_result(session)
                await self._closing.wait()
        except Exception as error:
            self._transcript.note("fcao", f"the connection ended: {error!r}", live=False)

    async def _send(self, message: Message) -> None:
        match message:
            case {"id": request_id, "params": {"_meta": {"progressToken": int(token)}}}:
                self._request_ids[token] = request_id
        await self._wire.send(message)

    async def _receive(self) -> Message | None:
        """Notices are read here, since the library prints each one that it does not know."""
        while (message := await self._wire.receive()) and "id" not in message:
            params: Any = message.get("params")
            match message.get("method"), params:
                case "notifications/progress", {"message": str(text)} if text.strip():
                    self._transcript.note("progress", text.strip())
                case "notifications/progress", {"progress": done}:
                    self._transcript.note("progress", f"{done} of {params.get('total', '?')}")
                case "notifications/message", {"data": data}:
                    self._transcript.note("log", text_of(data))
                case method, _:
                    self._transcript.note("notice", f"{method} {text_of(params)}")
        self._has_ended = message is None
        return message
