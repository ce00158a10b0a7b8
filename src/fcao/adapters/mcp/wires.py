"""The ways to a server, and the bridge from them to the library's streams."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from typing import Any, Protocol

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCMessage
from pydantic import ValidationError

from fcao.adapters.json_lines import Message
from fcao.adapters.peer import Peer, start_peer
from fcao.adapters.transcript import Transcript
from fcao.core.execution import ExecutionResult
from fcao.sandbox import Sandbox


class Wire(Protocol):
    def open(self) -> AbstractAsyncContextManager[None]: ...

    async def send(self, message: Message) -> None: ...

    async def receive(self) -> Message | None:
        """None once nothing more will come."""
        ...

    async def lost(self) -> ExecutionResult:
        """Why nothing more will come."""
        ...


class ProcessWire:
    _peer: Peer

    def __init__(
        self, sandbox: Sandbox, argv: Sequence[str], env: Mapping[str, str], transcript: Transcript
    ) -> None:
        self._start = partial(start_peer, sandbox, argv, env, transcript)

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        async with self._start() as self._peer:
            yield
            await self._peer.hang_up()

    async def send(self, message: Message) -> None:
        await self._peer.lines.send(message)

    async def receive(self) -> Message | None:
        return await self._peer.lines.receive()

    async def lost(self) -> ExecutionResult:
        return await self._peer.lost()


def plain(message: SessionMessage) -> Message:
    return dict(message.message.model_dump(mode="json", by_alias=True, exclude_none=True))


def typed(message: Message) -> SessionMessage:
    return SessionMessage(JSONRPCMessage.model_validate(message))


@asynccontextmanager
async def streams(
    receive: Callable[[], Awaitable[Message | None]], send: Callable[[Message], Awaitable[None]]
) -> AsyncIterator[tuple[Any, Any]]:
    """What a session of the library reads and writes. They hold nothing, so a flood has to wait."""
    to_session, incoming = anyio.create_memory_object_stream[SessionMessage](0)
    outgoing, from_session = anyio.create_memory_object_stream[SessionMessage](0)

    async def bring() -> None:
        with to_session, suppress(anyio.BrokenResourceError):
            while (message := await receive()) is not None:
                with suppress(ValidationError):
                    await to_session.send(typed(message))

    async def take() -> None:
        async for message in from_session:
            await send(plain(message))

    with incoming, outgoing, from_session:
        async with anyio.create_task_group() as pumps:
            pumps.start_soon(bring)
            pumps.start_soon(take)
            yield incoming, outgoing
            pumps.cancel_scope.cancel()
