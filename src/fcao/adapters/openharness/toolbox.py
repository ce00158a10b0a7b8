"""One agent's tools, as OpenHarness's loop sees them."""

import asyncio
from typing import Any

from openharness.permissions.checker import PermissionChecker, PermissionDecision
from openharness.tools.base import BaseTool, ToolExecutionContext, ToolRegistry, ToolResult
from pydantic import BaseModel

from fcao.adapters.local import Execution
from fcao.adapters.openharness.tool import Tool, ToolError
from fcao.adapters.openharness.window import Window
from fcao.core.execution import ExecutionResult, ResultStatus
from fcao.errors import UsageError
from fcao.text import shortened

_LONGEST_ACTIVITY = 60


class Toolbox(ToolRegistry):
    def __init__(self, execution: Execution, tools: tuple[Tool, ...], window: Window) -> None:
        super().__init__()
        self.submitted: ExecutionResult | None = None
        self._execution = execution
        self._turn_has_failed = False
        self._window = window
        # OpenHarness starts all calls of a turn at once. The lock is fair, so they run in the model's order.
        self._one_at_a_time = asyncio.Lock()
        for tool in tools:
            self.register(_Registered(tool, self))

    def begin_turn(self) -> None:
        self._turn_has_failed = False

    async def call(self, tool: Tool, arguments: BaseModel) -> ToolResult:
        redact = self._execution.workplace.sandbox.secrets.redact
        room = self._window.result_characters
        async with self._one_at_a_time:
            activity = " ".join(redact(tool.activity.format(arguments)).split())
            self._execution.workplace.report_activity(activity[:_LONGEST_ACTIVITY])
            try:
                return ToolResult(_fit(redact(await self._run(tool, arguments)), room))
            except (ToolError, UsageError, OSError, ValueError) as error:
                self._turn_has_failed = True
                return ToolResult(_fit(redact(str(error)), room), is_error=True)

    async def _run(self, tool: Tool, arguments: BaseModel) -> str:
        outcome = await tool.run(self._execution, arguments)
        if isinstance(outcome, str):
            return outcome
        if self.submitted:
            raise ToolError("Ignored: an earlier call of this turn has ended your work.")
        # So the last checks and the claim can share a turn, and a claim is never made blind.
        if self._turn_has_failed and outcome.lcc and outcome.status is ResultStatus.COMPLETE:
            raise ToolError("Not submitted: an earlier call of this turn failed. Look at its result first.")
        self.submitted = outcome
        return "Received."


class _Registered(BaseTool):
    def __init__(self, tool: Tool, toolbox: Toolbox) -> None:
        self.name, self.description, self.input_model = tool.name, tool.description, tool.input_model
        self._tool = tool
        self._toolbox = toolbox

    def to_api_schema(self) -> dict[str, Any]:
        """The stock method would build the schema anew for each turn of each agent."""
        return {"name": self.name, "description": self.description, "input_schema": self._tool.input_schema}

    async def execute(self, arguments: BaseModel, context: ToolExecutionContext) -> ToolResult:
        return await self._toolbox.call(self._tool, arguments)


class LeaveItToTheTools(PermissionChecker):
    """A checker sees a guess at a call's path, before the turn's earlier calls have run.

    So the file tools ask the agent's authority themselves, and the sandbox confines every tool.
    """

    def __init__(self) -> None:
        pass

    def evaluate(self, tool_name: str, **_: object) -> PermissionDecision:
        return PermissionDecision(allowed=True)


def _fit(text: str, room: int) -> str:
    # The note takes up to 100 characters, so a text that is over by less is better left whole.
    return text if len(text) <= room + 100 else shortened(text, room)
