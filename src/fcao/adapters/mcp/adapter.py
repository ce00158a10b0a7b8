"""An agent that is a tool of an MCP server: one call is one execution."""

import json
from contextlib import suppress
from pathlib import Path

from mcp import types
from msgspec.structs import replace

from fcao.adapters.command.exchange import Exchange
from fcao.adapters.command.how_to import explained
from fcao.adapters.command.outcomes import account, claim_in, failed, review_in, tail, usage_in
from fcao.adapters.local import Execution, LocalAdapter
from fcao.adapters.mcp.arguments import arguments_for, choose_tool
from fcao.adapters.mcp.granted import ServerError
from fcao.adapters.mcp.servers import Server, text_in
from fcao.adapters.protocol import CapabilityProfile
from fcao.adapters.resets import unavailable
from fcao.adapters.results import parse_result, stated_usage
from fcao.adapters.reviews import is_review, no_verdict, parse_last_words, parse_review, unfenced
from fcao.adapters.transcript import Transcript
from fcao.config.profile import AgentConfig, McpServer
from fcao.core.execution import ExecutionRequest, ExecutionResult
from fcao.errors import UsageError
from fcao.sandbox import Secrets

_KEYS_OF_A_RESULT = frozenset(
    ("status", "summary", "error", "success", "ok", "decision", "question", "verdict", "usage")
) | {"subtasks", "obligations", "amendments", "open_gaps"}


class McpAdapter(LocalAdapter):
    def __init__(self, name: str, config: AgentConfig, root: Path, secrets: Secrets) -> None:
        super().__init__()
        self._config = config
        server = McpServer(command=config.command, url=config.url, api_key_env=config.api_key_env)
        self._server = Server(f"agents.{name}", server, root, secrets)
        self._name = f"the MCP server {config.command[0] if config.command else f'of agent {name!r}'}"

    def capabilities(self) -> CapabilityProfile:
        priced = self._config.price is not None
        return CapabilityProfile(description=self._name, reports_tokens=priced, reports_cost=priced)

    async def execute(self, execution: Execution) -> ExecutionResult:
        transcript = Transcript(execution)
        request = explained(execution.request, by_file=False)
        exchange = Exchange(request, execution.workplace.sandbox)
        try:
            answer = await self._call(execution, request, exchange, transcript)
            result = self._read(answer, execution, exchange)
        except ServerError as error:
            result = error.result or failed(f"{self._name} answered with an error: {error}")
        except UsageError as error:
            result = unavailable(f"{self._name} cannot be used: {error}", None)
        finally:
            execution.transcript.append(transcript.text())
            account(execution, usage_in(exchange), self._config.price)
        return replace(result, usage=execution.usage, transcript=transcript.text())

    async def _call(
        self, execution: Execution, request: ExecutionRequest, exchange: Exchange, transcript: Transcript
    ) -> types.CallToolResult:
        sandbox = execution.workplace.sandbox
        async with self._server.link(sandbox, sandbox.cwd, exchange.variables({}), transcript) as link:
            tool = choose_tool(await link.tools(), self._config.tool)
            arguments = arguments_for(tool, self._config.arguments, request)
            transcript.note("fcao", f"calling {tool.name}")
            masked = {name: sandbox.secrets.redact_json(value) for name, value in arguments.items()}
            answer = await link.call(tool.name, masked)
            transcript.note("error" if answer.isError else "result", text_in(answer), live=False)
            return answer

    def _read(
        self, answer: types.CallToolResult, execution: Execution, exchange: Exchange
    ) -> ExecutionResult:
        secrets, request = execution.workplace.sandbox.secrets, execution.request
        text, stated = secrets.redact(text_in(answer)), secrets.redact_json(_result_in(answer))
        account(execution, stated_usage(stated), self._config.price)
        if answer.isError:
            return failed(f"the tool answered with an error: {tail(text)}")
        try:
            if is_review(request):
                if stated is not None:
                    return parse_review(stated, request.role)
                by_file = review_in(exchange, request.role, "")
                return by_file if by_file.review else parse_last_words(text, request.role)
            result = claim_in(exchange, text) if stated is None else parse_result(stated)
        except UsageError as error:
            return no_verdict(error) if is_review(request) else failed(f"The tool's result is bad: {error}")
        return replace(result, summary=result.summary or tail(text))


def _result_in(answer: types.CallToolResult) -> object:
    """None where the tool's answer is data of its own, and not a result for FCAO."""
    candidates = [answer.structuredContent]
    with suppress(ValueError, RecursionError):
        candidates.append(json.loads(unfenced(text_in(answer))))
    return next((one for one in candidates if isinstance(one, dict) and _KEYS_OF_A_RESULT & one.keys()), None)
