"""The protocol that every adapter follows. Adapters translate; the world's meaning stays in the core."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from fcao.config.profile import Caller, McpGrant
from fcao.core.execution import ExecutionRequest, ExecutionResult
from fcao.core.usage import Usage
from fcao.sandbox import Sandbox


class CapabilityProfile(Struct, frozen=True, kw_only=True):
    reports_tokens: bool
    reports_cost: bool
    description: str = ""
    """What does the work, in a few words, for `fcao doctor`."""
    accepts_messages: bool = False
    """`send` reaches a running agent."""
    keeps_conversation: bool = False
    """A later execution of the same agent remembers the earlier ones."""


class ExecutionHandle(Struct, frozen=True):
    request_id: str


class ExecutionStatus(StrEnum):
    RUNNING = "RUNNING"
    FINISHED = "FINISHED"


class ActionReceipt(Struct, frozen=True):
    accepted: bool
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Workplace:
    """What the runtime lends to one execution."""

    sandbox: Sandbox
    """Starts its processes, in its work tree. The runtime closes it, which ends them all."""
    memory_dir: Path
    """The adapter's own, and the same for each execution of one agent. It may not exist yet."""
    report_usage: Callable[[Usage], None]
    """Takes the execution's total so far, so that budgets hold while it runs."""
    report_activity: Callable[[str], None]
    """Takes a few words on what the agent does now, for the live view."""
    report_throttle: Callable[[str, int], None] = lambda cause, calls_at_once: None
    """Takes why a call to the provider failed, and how many it is now given at once, for the ledger."""
    files: Callable[[], Sequence[str]] = tuple
    """Lists the project's own files in its work tree, for an agent that is elsewhere. It blocks."""
    callers: tuple[Caller, ...] = ()
    grants_above: tuple[Mapping[str, McpGrant], ...] = ()
    """The MCP grants of each of its authority's `proposers`, which bound its own."""
    report_finishing: Callable[[bool], None] = lambda is_finishing: None
    """Takes whether the agent is working without a model request, which defers a stop for a spent budget."""
    report_notice: Callable[[str], None] = lambda text: None
    """Takes a warning for the user."""


class Adapter(Protocol):
    """One per agent of the profile. Its constructor raises `UsageError` when the agent cannot run."""

    def capabilities(self) -> CapabilityProfile: ...

    async def spawn(self, request: ExecutionRequest, workplace: Workplace) -> ExecutionHandle: ...

    async def send(self, handle: ExecutionHandle, message: str) -> ActionReceipt: ...

    async def stop(self, handle: ExecutionHandle, reason: str) -> ActionReceipt: ...

    def status(self, handle: ExecutionHandle) -> ExecutionStatus: ...

    async def collect(self, handle: ExecutionHandle) -> ExecutionResult:
        """Waits for the end, once per handle. An agent's failure is a result, never an exception."""
        ...

    async def close(self) -> None:
        """Lets go of connections, when the world's driver ends."""
        ...
