"""An MCP server's tool, as one of an agent's own."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from fcao.adapters.local import Execution
from fcao.adapters.mcp.granted import GrantedTool, ServerError
from fcao.adapters.openharness.tool import Tool, ToolError, room_for_output
from fcao.text import shortened


class _AnyArguments(BaseModel):
    """The server judges them by its own schema."""

    model_config = ConfigDict(extra="allow")


def as_own(granted: GrantedTool) -> Tool:
    async def run(execution: Execution, arguments: Any) -> str:
        redact = execution.workplace.sandbox.secrets.redact
        try:
            return shortened(redact(await granted.call(arguments.model_dump())), room_for_output())
        except ServerError as error:
            raise ToolError(shortened(redact(str(error)), room_for_output())) from None

    return Tool(granted.name, granted.description, _AnyArguments, granted.input_schema, run, granted.name)
