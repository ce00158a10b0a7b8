"""A task that a tool of an MCP server carries out, against servers on the official library."""

import asyncio
import json
import socket
from unittest.mock import Mock

import psutil
import pytest
from mcp import types
from mcp.server.lowlevel import Server
from support.lone_agent import SECRET
from support.mcp_agent import listening, mcp_agent, mcp_agent_on_http
from support.mcp_library import library
from support.project import result as returning
from support.shell_work import DROP, STALL

from fcao.adapters.mcp.http_wire import HttpWire
from fcao.adapters.mcp.link import Link
from fcao.core.execution import ResultStatus
from fcao.core.identity import Role
from fcao.core.review import Verdict
from fcao.errors import UsageError

pytestmark = pytest.mark.anyio
slow = pytest.mark.slow
TOKEN = "tok-5d41402abc4b2a76b9719d91"


@pytest.fixture(params=["http", pytest.param("stdio", marks=slow)])
def hire(request, lone):
    def hire(script):
        on_http = request.param == "http"
        return lone.hire(lone.enter_context(mcp_agent_on_http(script)) if on_http else mcp_agent(script))

    return hire


def hire_library(lone, calls, **settings):
    url = lone.enter_context(listening(lambda drop: library(calls)._mcp_server))
    return lone.hire({"adapter": "mcp", "url": url, **settings})


def hire_answering(lone, answer, **options):
    server = Server("answering")

    @server.list_tools()
    async def list_tools():
        schema = {"type": "object", "properties": {"prompt": {"type": "string"}}}
        return [types.Tool(name="ask", inputSchema=schema)]

    @server.call_tool()
    async def call_tool(name, arguments):
        return [types.TextContent(type="text", text=answer)]

    return lone.hire({"adapter": "mcp", "url": lone.enter_context(listening(lambda drop: server, **options))})


async def test_a_server_that_fcao_starts_is_confined_in_the_work_tree(lone, home):
    script = f"cat > told; touch ~/planted 2>/dev/null; echo {SECRET}; "
    script += returning({"usage": {"input_tokens": 1_000_000}})
    result = await lone.hire(mcp_agent(script, price={"input": 2, "output": 9})).run(f"Use {SECRET}")
    assert (result.status, result.usage.cost_usd) == (ResultStatus.COMPLETE, 2)
    assert lone.read("told").startswith("Use [secret:KEY]") and not (home / "planted").exists()
    assert result.summary == "[secret:KEY]" == lone.activities[-1] and SECRET not in result.transcript


async def test_an_error_result_is_an_error_whatever_it_claims(hire):
    result = await hire(f"echo no disk; {returning({'status': 'complete'})}; exit 1").run()
    assert (result.status, result.summary) == (
        ResultStatus.FAILED,
        "the tool answered with an error: no disk",
    )


async def test_a_dropped_connection_is_a_failed_attempt(hire):
    result = await hire(f"echo half way; sleep 0.1; {DROP}").run()
    assert result.status is ResultStatus.FAILED and "half way" in result.transcript, result
    assert "dropped the connection" in result.summary or "killed by signal 9" in result.summary


async def test_progress_is_shown_and_a_stop_reaches_the_tool(hire):
    lone = hire(f"echo $$ > pid; echo at work; exec {STALL}")
    await lone.spawn()
    await lone.until(lambda: "at work" in lone.activities)
    await lone.adapter.stop(lone.handle, "the deadline")
    assert (await lone.result()).status is ResultStatus.STOPPED
    await lone.until(lambda: not psutil.pid_exists(int(lone.read("pid"))))


async def test_a_cancellation_names_its_own_call_while_the_connection_stays(lone):
    server, begun, ended = Server("waiting"), [], []

    @server.call_tool(validate_input=False)
    async def call_tool(name, arguments):
        begun.append(name)
        try:
            await asyncio.Event().wait()
        finally:
            ended.append(name)

    url = lone.enter_context(listening(lambda drop: server))
    async with Link(HttpWire(url, None), Mock()) as link:
        calls = {name: asyncio.create_task(link.call(name, {})) for name in "ab"}
        await lone.until(lambda: len(begun) == 2)
        for count, name in enumerate("ba", 1):
            calls[name].cancel()
            await asyncio.wait([calls[name]])
            await lone.until(lambda count=count: len(ended) >= count)
            assert ended == ["b", "a"][:count]


async def test_the_token_is_sent_and_masked_and_a_wrong_one_costs_no_attempt(lone, monkeypatch):
    agent = lone.enter_context(mcp_agent_on_http(f"echo {TOKEN}", TOKEN, api_key_env="SERVER"))
    with pytest.raises(UsageError, match="the variable SERVER is not set"):
        lone.hire(agent)
    monkeypatch.setenv("SERVER", TOKEN)
    assert (await lone.hire(agent).run()).summary == "[secret:SERVER]"
    monkeypatch.setenv("SERVER", "another")
    refused = await lone.hire(agent).run()
    assert refused.status is ResultStatus.UNAVAILABLE and "HTTP 401; check the token" in refused.summary


async def test_a_server_that_is_down_costs_no_attempt(lone):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = await lone.hire({"adapter": "mcp", "url": f"http://127.0.0.1:{deaf.getsockname()[1]}"}).run()
    assert result.status is ResultStatus.UNAVAILABLE and "cannot be reached" in result.summary


@pytest.mark.parametrize(
    ("status", "cause"),
    [(307, "redirects to another"), (404, "HTTP 404"), (503, "not before"), (200, "not MCP")],
)
async def test_an_address_that_is_no_mcp_server_costs_no_attempt(lone, status, cause):
    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        moved = f"Location: http://localhost:{port}/\r\nContent-Type: text/html\r\nContent-Length: 0"
        writer.write(f"HTTP/1.1 {status} X\r\n{moved}\r\n\r\n".encode())
        await reader.read()
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        result = await lone.hire({"adapter": "mcp", "url": f"http://127.0.0.1:{port}/"}).run()
    assert result.status is ResultStatus.UNAVAILABLE and cause in result.summary, result


async def test_arguments_take_the_types_that_the_tool_asks_for(lone):
    calls = []
    arguments = {"words": "{goal} in {workdir} {x}", "limit": "{attempt}", "exact": True, "shelves": [1, "2"]}
    result = await hire_library(lone, calls, tool="search", arguments=arguments).run(attempt=3)
    assert calls == [("search", f"Export CSV in {lone.tree} {{x}}", 3, True, [1, 2])]
    assert (result.status, result.lcc) == (ResultStatus.COMPLETE, None) and result.summary.startswith("Found")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "needs a `tool`; its tools are: search, "),
        ({"tool": "find"}, "has no tool 'find'"),
        ({"tool": "burn"}, "give `arguments`"),
        ({"tool": "search", "arguments": {"limit": 1}}, "also needs words"),
    ],
)
async def test_a_tool_that_cannot_take_the_brief_is_not_called_and_costs_no_attempt(lone, settings, cause):
    calls = []
    result = await hire_library(lone, calls, **settings).run()
    assert result.status is ResultStatus.UNAVAILABLE and cause in result.summary and not calls


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ('```json\n{"status": "blocked", "question": "Which?"}\n```', ResultStatus.BLOCKED),
        ('{"error": "no disk"}', ResultStatus.FAILED),
        ('{"status": "queued"}', ResultStatus.FAILED),
        ('{"state": "merged"}', ResultStatus.COMPLETE),
    ],
)
async def test_text_that_is_a_result_is_read_as_one(lone, answer, status):
    assert (await hire_answering(lone, answer, json_response=True).run()).status is status


async def test_a_verdict_may_come_as_text(lone):
    result = await hire_answering(lone, json.dumps({"verdict": "fail"})).run(role=Role.AUDITOR)
    assert result.review.verdict is Verdict.FAIL


@slow
@pytest.mark.parametrize("as_json", [False, True])
async def test_an_answer_past_the_limit_is_refused(lone, as_json):
    result = await hire_answering(lone, "x" * (17 << 20), json_response=as_json).run()
    assert result.status is ResultStatus.FAILED and "over 16 MB" in result.summary


async def test_a_program_that_speaks_no_mcp_fails_with_the_cause(lone):
    result = await lone.hire({"adapter": "mcp", "command": ["sh", "-c", "echo no such option; exit 2"]}).run()
    assert result.status is ResultStatus.FAILED and "exited with code 2\nno such option" in result.summary
    assert not [task for task in asyncio.all_tasks() if "Link." in repr(task)]
