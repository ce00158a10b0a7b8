"""The adapter: one provider and one pool of connections, shared by all of its agents."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from fcao.adapters.granting import Granting
from fcao.adapters.local import Execution, LocalAdapter
from fcao.adapters.mcp.granted import GrantedTool
from fcao.adapters.openharness.provider import find_provider
from fcao.adapters.pricing import find_pricing
from fcao.adapters.protocol import CapabilityProfile
from fcao.config.profile import AgentConfig
from fcao.core.execution import ExecutionResult
from fcao.errors import UsageError
from fcao.sandbox import Secrets

# Without a handler its warnings would land in the middle of the live view. The transcript has them.
logging.getLogger("openharness").addHandler(logging.NullHandler())


class OpenHarnessAdapter(LocalAdapter):
    def __init__(self, name: str, config: AgentConfig, secrets: Secrets, root: Path = Path()) -> None:
        super().__init__()
        self._granting = Granting(config, root, secrets)
        try:
            self.provider = find_provider(config)
            # The providers' libraries take seconds to import, so a bad set-up is reported before them.
            from fcao.adapters.openharness.clients import connect
            from fcao.adapters.openharness.window import Window

            self._client = connect(self.provider, secrets)
        except UsageError as error:
            raise UsageError(f"agent {name!r}: {error}") from None
        self._pricing = find_pricing(self.provider.model, config.price, self.provider.base_url)
        self._window = Window(self.provider.settings)
        self._max_turns = config.max_turns

    def capabilities(self) -> CapabilityProfile:
        return CapabilityProfile(
            description=f"{self.provider.model} at {self.provider.label}, on OpenHarness",
            reports_tokens=True,
            reports_cost=self._pricing is not None,
            accepts_messages=True,
            keeps_conversation=True,
        )

    async def execute(self, execution: Execution) -> ExecutionResult:
        return await self._granting.run(execution, partial(self._work, execution))

    async def _work(self, execution: Execution, granted: Sequence[GrantedTool]) -> ExecutionResult:
        from fcao.adapters.openharness.agent import Agent

        agent = Agent(execution, self._client, self._pricing, self._window, self._max_turns, granted)
        return await agent.run()

    async def close(self) -> None:
        await self._client.close()
