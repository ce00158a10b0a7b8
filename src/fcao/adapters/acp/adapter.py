"""An agent that is a program which speaks ACP. Each execution starts it anew, confined, in its work tree."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from acp import schema
from msgspec.structs import replace

from fcao.adapters.acp.conversation import Conversation
from fcao.adapters.command.exchange import Exchange
from fcao.adapters.command.how_to import explained
from fcao.adapters.command.program import find_program
from fcao.adapters.granting import Granting
from fcao.adapters.local import Execution, LocalAdapter
from fcao.adapters.mcp.granted import GrantedTool
from fcao.adapters.peer import start_peer
from fcao.adapters.protocol import ActionReceipt, CapabilityProfile, ExecutionHandle
from fcao.adapters.transcript import Transcript
from fcao.config.profile import AgentConfig
from fcao.core.execution import ExecutionResult
from fcao.sandbox import Secrets


class AcpAdapter(LocalAdapter):
    def __init__(self, name: str, config: AgentConfig, root: Path, secrets: Secrets) -> None:
        super().__init__()
        self._config = config
        self._program = find_program(name, config, root)
        self._granting = Granting(config, root, secrets)
        self._doorbells: dict[str, asyncio.Event] = {}

    def capabilities(self) -> CapabilityProfile:
        """Usage is optional in the protocol, so only the user's `price` says that it will come."""
        priced = self._config.price is not None
        return CapabilityProfile(
            description=f"the ACP agent {self._program}",
            reports_tokens=priced,
            reports_cost=priced,
            accepts_messages=True,
            keeps_conversation=True,
        )

    async def send(self, handle: ExecutionHandle, message: str) -> ActionReceipt:
        receipt = await super().send(handle, message)
        if receipt.accepted and (doorbell := self._doorbells.get(handle.request_id)):
            doorbell.set()
        return receipt

    async def execute(self, execution: Execution) -> ExecutionResult:
        return await self._granting.run(execution, partial(self._work, execution))

    async def _work(self, execution: Execution, granted: Sequence[GrantedTool]) -> ExecutionResult:
        transcript = Transcript(execution)
        doorbell = self._doorbells[execution.request.request_id] = asyncio.Event()
        try:
            async with _servers_for(granted, execution.workplace.sandbox.secrets) as servers:
                result = await self._converse(execution, servers, transcript, doorbell)
        finally:
            del self._doorbells[execution.request.request_id]
            execution.transcript.append(transcript.text())
        unread = len(execution.inbox)
        return replace(result, usage=execution.usage, transcript=transcript.text(), unread_messages=unread)

    async def _converse(
        self,
        execution: Execution,
        servers: list[schema.McpServerStdio],
        transcript: Transcript,
        doorbell: asyncio.Event,
    ) -> ExecutionResult:
        sandbox, config = execution.workplace.sandbox, self._config
        request = explained(execution.request)
        exchange = Exchange(request, sandbox)
        variables = exchange.variables({"FCAO_MODEL": config.model} if config.model else {})
        async with start_peer(sandbox, [self._program, *config.command[1:]], variables, transcript) as peer:
            conversation = Conversation(execution, config, peer, exchange, transcript)
            return await conversation.hold(request.prompt, servers, doorbell)


@asynccontextmanager
async def _servers_for(
    granted: Sequence[GrantedTool], secrets: Secrets
) -> AsyncIterator[list[schema.McpServerStdio]]:
    """An agent that was given the servers themselves could use all that they have."""
    if not granted:
        yield []
        return
    from fcao.adapters.mcp.gateway import NAME, open_gateway

    async with open_gateway(granted, secrets) as gateway:
        program, *arguments = gateway.command
        env = [schema.EnvVariable(name=name, value=value) for name, value in gateway.env.items()]
        yield [schema.McpServerStdio(name=NAME, command=program, args=arguments, env=env)]
