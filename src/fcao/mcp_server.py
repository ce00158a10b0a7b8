"""`fcao mcp`: the tools, and each world as a resource, for an MCP client on standard input and output."""

import asyncio
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.lowlevel.helper_types import ReadResourceContents
from mcp.server.stdio import stdio_server
from pydantic import AnyUrl

from fcao.core.outcome import outcome_of
from fcao.errors import UsageError
from fcao.ledger.store import LEDGER_FILE, Ledger
from fcao.tools.calling import call
from fcao.tools.catalog import TOOLS
from fcao.tools.worlds import world_in
from fcao.workspace.checkout import Checkout

_WORLDS = "fcao://worlds/"
_JSON = "application/json"
_INSTRUCTIONS = (
    "FCAO works a goal in this repository to a certified git branch. Hand it the goal with fcao_run_start, "
    "or do the work yourself under its checks with fcao_world_open. Each answer names the next step. Say "
    "that the goal is met only when the world's state is CLOSED."
)


def serve(root: Path) -> None:
    asyncio.run(_serve(_server(root)))


async def _serve(server: Server) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _server(root: Path) -> Server:
    server = Server("fcao", version("fcao-openharness"), _INSTRUCTIONS)

    async def call_tool(name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if name not in TOOLS:
            raise UsageError(f"there is no tool {name!r}")
        answer = await asyncio.to_thread(call, root, TOOLS[name].model_validate(arguments))
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=answer.text)], isError=answer.is_error
        )

    async def list_resources() -> list[types.Resource]:
        world_ids = await asyncio.to_thread(_world_ids, root)
        return [types.Resource(uri=AnyUrl(_WORLDS + one), name=one, mimeType=_JSON) for one in world_ids]

    async def read_resource(uri: AnyUrl) -> list[ReadResourceContents]:
        return [ReadResourceContents(await asyncio.to_thread(_outcome, root, str(uri)), _JSON)]

    server.list_tools()(_list_tools)
    server.call_tool()(call_tool)
    server.list_resources()(list_resources)
    server.read_resource()(read_resource)
    return server


async def _list_tools() -> list[types.Tool]:
    return [
        types.Tool(
            name=name,
            description=tool.described(),
            inputSchema=tool.input_schema(),
            annotations=types.ToolAnnotations(readOnlyHint=tool.reads_only),
        )
        for name, tool in TOOLS.items()
    ]


def _world_ids(root: Path) -> list[str]:
    state_dir = Checkout.find(root).state_dir
    if not (state_dir / LEDGER_FILE).exists():
        return []
    with closing(Ledger(state_dir)) as ledger:
        return ledger.world_ids()


def _outcome(root: Path, uri: str) -> str:
    if not uri.startswith(_WORLDS):
        raise UsageError(f"{uri} is no resource; a world is {_WORLDS}ID")
    with world_in(Checkout.find(root), uri.removeprefix(_WORLDS)) as world:
        return msgspec.json.encode(outcome_of(world.public_state)).decode()
