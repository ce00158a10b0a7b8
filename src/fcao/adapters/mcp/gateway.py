"""An MCP server with one execution's granted tools and nothing else, for an agent in another process."""

import asyncio
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server

from fcao.adapters.json_lines import JsonLines
from fcao.adapters.mcp.granted import GrantedTool, ServerError
from fcao.adapters.mcp.wires import streams
from fcao.listening import LOOPBACK, is_token, new_token
from fcao.sandbox import Secrets

NAME = "fcao-granted"
_RELAY = Path(__file__).with_name("relay.py")
_SECONDS_FOR_THE_TOKEN = 10


@dataclass(frozen=True)
class Gateway:
    """How to start it as a server on standard input and output, which every ACP agent must support."""

    command: list[str]
    env: dict[str, str]


@asynccontextmanager
async def open_gateway(tools: Sequence[GrantedTool], secrets: Secrets) -> AsyncIterator[Gateway]:
    """Every process can reach its port, so it has a token, which ends with the execution."""
    token, server, guests = new_token(), _server(tools, secrets), set[asyncio.Task[None]]()

    def admit(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        guest = asyncio.create_task(_serve(server, token, reader, writer))
        guests.add(guest)
        guest.add_done_callback(guests.discard)

    async with await asyncio.start_server(admit, LOOPBACK, 0) as listener:
        port = listener.sockets[0].getsockname()[1]
        try:
            # Not called a token or a key: agents leave variables of such names out of what they start.
            yield Gateway([sys.executable, "-I", "-S", str(_RELAY), str(port)], {"FCAO_GATEWAY": token})
        finally:
            for guest in guests:
                guest.cancel()
            await asyncio.gather(*guests, return_exceptions=True)


async def _serve(
    server: Server[Any], token: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    async def read() -> bytes:
        # A guest that reads no answers gets no more of its questions read.
        await writer.drain()
        return await reader.read(1 << 16)

    try:
        with suppress(Exception):
            given = await asyncio.wait_for(reader.readline(), _SECONDS_FOR_THE_TOKEN)
            if is_token(given.decode().strip(), token):
                lines = JsonLines(read, writer.write, lambda noise: None)
                async with streams(lines.receive, lines.send) as (incoming, outgoing):
                    await server.run(incoming, outgoing, server.create_initialization_options())
    finally:
        writer.close()


def _server(tools: Sequence[GrantedTool], secrets: Secrets) -> Server[Any]:
    async def list_tools() -> list[types.Tool]:
        return [
            types.Tool(name=one.name, description=one.description, inputSchema=one.input_schema)
            for one in tools
        ]

    server: Server[Any] = Server(NAME)
    server.list_tools()(list_tools)
    server.call_tool(validate_input=False)(partial(_call, {tool.name: tool for tool in tools}, secrets))
    return server


async def _call(
    tools: dict[str, GrantedTool], secrets: Secrets, name: str, arguments: dict[str, Any]
) -> types.CallToolResult:
    try:
        if name not in tools:
            raise ServerError(f"Refused: {name} is not granted.")
        text, is_error = await tools[name].call(arguments), False
    except ServerError as error:
        text, is_error = str(error), True
    content = types.TextContent(type="text", text=secrets.redact(text))
    return types.CallToolResult(content=[content], isError=is_error)
