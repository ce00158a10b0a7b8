"""Runs an agent with the MCP tools that it is granted. The library is imported only where there are some."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from fcao.adapters.local import Execution
from fcao.adapters.mcp.granted import GrantedTool, ServerError
from fcao.adapters.resets import unavailable
from fcao.adapters.transcript import Transcript
from fcao.config.profile import AgentConfig
from fcao.core.execution import ExecutionResult
from fcao.sandbox import Secrets


class Granting:
    def __init__(self, config: AgentConfig, root: Path, secrets: Secrets) -> None:
        self._grants = None
        if config.mcp:
            from fcao.adapters.mcp.grants import Grants

            self._grants = Grants(config.mcp, root, secrets)

    async def run(
        self, execution: Execution, work: Callable[[Sequence[GrantedTool]], Awaitable[ExecutionResult]]
    ) -> ExecutionResult:
        """A server that cannot be used costs no attempt."""
        if self._grants is None:
            return await work(())
        heard, result = Transcript(execution), None
        try:
            async with self._grants.open(execution, heard) as tools:
                result = await work(tools)
        except ServerError as error:
            result = unavailable(str(error), None)
        except asyncio.CancelledError:
            # A stop that comes while the servers end must not cost a result that is there.
            if result is None:
                raise
        if said := heard.text():
            result = replace(result, transcript=f"{result.transcript}\n[fcao] Its MCP servers said:\n{said}")
        return result
