"""What all of an agent's tools have in common."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from openharness.services.tool_outputs import tool_output_inline_chars
from openharness.tools.base import BaseTool
from pydantic import BaseModel

from fcao.adapters.local import Execution
from fcao.core.execution import ExecutionResult


class ToolError(Exception):
    """The call did not do what was asked. The model gets the message."""


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    input_model: type[BaseModel]
    input_schema: dict[str, Any]
    run: Callable[[Execution, Any], Awaitable[str | ExecutionResult]]
    """Gives the text for the model, or the result that ends the execution."""
    activity: str
    """For the live view: a format for the call's arguments."""

    @classmethod
    def like(
        cls,
        stock: type[BaseTool],
        run: Callable[[Execution, Any], Awaitable[str]],
        activity: str,
        description: str,
    ) -> "Tool":
        """With the name and the arguments of one of OpenHarness's tools."""
        model = stock.input_model
        return cls(stock.name, description, model, _lean(model.model_json_schema()), run, activity)


def _lean(schema: dict[str, Any]) -> dict[str, Any]:
    """Every turn pays for it. Pydantic's titles repeat the names, and what may be left out needs no null."""
    properties = {}
    for name, stock in schema["properties"].items():
        kinds = [kind for kind in stock.get("anyOf", ()) if kind != {"type": "null"}]
        lean = {key: value for key, value in stock.items() if key != "title" and value is not None}
        if len(kinds) == 1:
            del lean["anyOf"]
            lean |= kinds[0]
        properties[name] = lean
    return {"type": "object", "properties": properties, "required": schema.get("required", [])}


def room_for_output() -> int:
    """Characters. OpenHarness would move a longer result into its own folder, which agents cannot read."""
    return tool_output_inline_chars() - 200
