"""Uses the Python API, the plugin or MCP in a process of its own. Tools print the seconds of each call."""

import asyncio
import json
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import fcao

_Call = Callable[[str, dict[str, Any]], Awaitable[bool]]
_CALLS: dict[str, dict[str, Any]] = {
    "fcao_world_get": {},
    "fcao_task_get": {"task": "t1"},
    "fcao_topology_get": {},
    "fcao_temporal_estimate": {},
    "fcao_run_follow": {"wait_seconds": 0},
}


async def agent(request: fcao.ExecutionRequest) -> str:
    for task in request.tasks:
        if task.check:
            Path(request.workdir, f"{task.id}.txt").write_text(request.request_id)
    return "Written"


def through_python(action: str) -> None:
    """A run stops at the gate of R4, so that there is something to approve and to reject."""
    given: Any = {"plan": "../plan.json", "profile": "../api.json", "agents": {"worker": agent}}
    if action == "plan":
        fcao.plan(**given)
        return
    if action == "run":
        outcome = fcao.run(**given, split="always", risk="R4")
    else:
        outcome = fcao.resume("w", agents=given["agents"])
    if outcome.state not in ("COMMIT_PENDING", "CLOSED"):
        raise SystemExit(outcome.reason)


async def _time_calls(call: _Call) -> None:
    """The first call is made twice, so that late imports are not in its figure."""
    seconds = {}
    for name in (next(iter(_CALLS)), *_CALLS):
        started = time.monotonic()
        if await call(name, {"world": "w", **_CALLS[name]}):
            raise SystemExit(f"{name} failed")
        seconds[name] = time.monotonic() - started
    print(json.dumps(seconds))


async def through_the_plugin() -> None:
    from openharness.tools.base import ToolExecutionContext

    from fcao.plugin.tools import TOOL_CLASSES

    async def fails(name: str, arguments: dict[str, Any]) -> bool:
        tool = TOOL_CLASSES[name]()
        return bool(
            (await tool.execute(tool.input_model(**arguments), ToolExecutionContext(Path.cwd()))).is_error
        )

    await _time_calls(fails)


async def through_mcp() -> None:
    from mcp import ClientSession, StdioServerParameters, stdio_client

    server = StdioServerParameters(command=sys.executable, args=["-m", "fcao", "mcp"])
    async with stdio_client(server) as streams, ClientSession(*streams) as session:

        async def fails(name: str, arguments: dict[str, Any]) -> bool:
            return (await session.call_tool(name, arguments)).isError

        await session.initialize()
        await _time_calls(fails)


if __name__ == "__main__":
    if sys.argv[1] == "python":
        through_python(sys.argv[2])
    else:
        asyncio.run(through_mcp() if sys.argv[1] == "mcp" else through_the_plugin())
