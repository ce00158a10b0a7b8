"""Offers each execution to the conversation, and waits for its claim."""

import asyncio
from pathlib import Path

from fcao.adapters.conversation.offers import Offer
from fcao.adapters.local import Execution, LocalAdapter
from fcao.adapters.protocol import CapabilityProfile
from fcao.core.execution import ExecutionResult, ResultStatus
from fcao.state_directory.layout import locate_state_directory

_POLL_SECONDS = 0.05


class ConversationAdapter(LocalAdapter):
    def __init__(self, root: Path) -> None:
        super().__init__()
        self._state_dir = locate_state_directory(root)

    def capabilities(self) -> CapabilityProfile:
        return CapabilityProfile(
            description="a conversation and its own sub-agents", reports_tokens=False, reports_cost=False
        )

    async def execute(self, execution: Execution) -> ExecutionResult:
        offer = Offer.make(self._state_dir, execution.request)
        try:
            while not offer.has_ended:
                # A conversation may be waiting for its user, so silence is no stall. The deadline holds.
                execution.workplace.report_activity("waits for the conversation")
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            offer.end(ExecutionResult(status=ResultStatus.STOPPED))
        return offer.result()
