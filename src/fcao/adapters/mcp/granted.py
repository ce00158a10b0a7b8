"""What the other adapters know of MCP servers. It does not import the library, which is slow to load."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from fcao.core.execution import ExecutionResult


class ServerError(Exception):
    """The server did not do what was asked. `result` is set where it can be asked nothing more."""

    def __init__(self, cause: str, result: ExecutionResult | None = None) -> None:
        super().__init__(cause)
        self.result = result


@dataclass(frozen=True, slots=True)
class GrantedTool:
    name: str
    description: str
    input_schema: dict[str, Any]
    call: Callable[[dict[str, Any]], Awaitable[str]]
    """Raises `ServerError`, also for a result that is an error. Neither is redacted."""
