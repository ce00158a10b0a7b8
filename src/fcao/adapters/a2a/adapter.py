"""An agent that is a service: it gets a brief and files over A2A, and returns files."""

import asyncio
from datetime import timedelta
from functools import partial
from pathlib import Path

from a2a.utils.errors import A2AError, TaskNotFoundError
from google.protobuf.json_format import ParseError
from msgspec.structs import replace

from fcao.adapters.a2a.errand import CannotSendError, Errand
from fcao.adapters.a2a.following import is_connection_fault
from fcao.adapters.a2a.peer import BusyError, Peer, TurnedAwayError
from fcao.adapters.command.outcomes import account
from fcao.adapters.fields import shown
from fcao.adapters.local import Execution, LocalAdapter
from fcao.adapters.protocol import CapabilityProfile
from fcao.adapters.resets import local_now, reset_in, unavailable
from fcao.config.profile import AgentConfig
from fcao.core.execution import ExecutionResult, ResultStatus
from fcao.errors import UsageError
from fcao.text import shortened

_UNTIL_THE_NEXT_TRY = timedelta(seconds=5)
_LONGEST_CAUSE = 1_000


class A2aAdapter(LocalAdapter):
    def __init__(self, config: AgentConfig, root: Path) -> None:
        super().__init__()
        self._price = config.price
        self._root = root
        self._peer = Peer(config)

    def capabilities(self) -> CapabilityProfile:
        """Any agent may report usage, but only its card or the user's `price` says that it will."""
        peer, priced = self._peer, self._price is not None
        return CapabilityProfile(
            description=f"the A2A agent {shown(peer.card.name)} at {peer.url}",
            reports_tokens=priced or peer.promises.get("reportsTokens") is True,
            reports_cost=priced or peer.promises.get("reportsCost") is True,
        )

    async def execute(self, execution: Execution) -> ExecutionResult:
        errand = Errand(execution, self._peer, partial(account, execution, price=self._price), self._root)
        async with errand.http:
            try:
                result = await self._outcome(errand)
            except asyncio.CancelledError:
                await errand.call_off()
                execution.transcript.append(errand.transcript.text())
                raise
        return replace(result, usage=execution.usage, transcript=errand.transcript.text())

    async def _outcome(self, errand: Errand) -> ExecutionResult:
        """Where no attempt is spent, the remote task is left to go on, and is found again."""
        url = self._peer.url
        try:
            return await errand.run()
        except (TurnedAwayError, CannotSendError) as error:
            return unavailable(str(error), None)
        except TaskNotFoundError:
            cause = f"{url} has lost the task"
        except UsageError as error:
            cause = f"What {url} returned was refused: {error}"
        except (A2AError, BusyError, TimeoutError) as error:
            said, now = shortened(str(error), _LONGEST_CAUSE), local_now()
            until = reset_in(said, now)
            if until or is_connection_fault(error):
                return unavailable(f"{url} is not available: {said}", until or now + _UNTIL_THE_NEXT_TRY)
            cause = f"{url} answered with an error: {said}"
        except (ParseError, ValueError) as error:
            cause = f"What {url} answered is not A2A: {shortened(str(error), _LONGEST_CAUSE)}"
        await errand.call_off()
        errand.forget()
        return ExecutionResult(status=ResultStatus.FAILED, summary=cause)
