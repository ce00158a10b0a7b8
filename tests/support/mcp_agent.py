"""A server on the official MCP library, whose tool `work` runs a shell script (see `shell_work`).

What the script writes to `$FCAO_RESULT` comes back as the tool's structured content.
"""

import asyncio
import json
import os
import signal
import socket
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from support.shell_work import run_script

_TESTS = str(Path(__file__).parents[1])
_BOOT = f"import sys; sys.path[0] = {_TESTS!r}; from support.mcp_agent import main; main()"
_TEXT = {"type": "string"}
_WORK = types.Tool(
    name="work",
    inputSchema={
        "type": "object",
        "properties": {"brief": _TEXT, "request": {"type": "object"}},
        "required": ["brief"],
    },
)


def mcp_agent(script, **settings):
    """Its entry in a profile, on standard input and output."""
    return {"adapter": "mcp", "command": [sys.executable, "-c", _BOOT, script], **settings}


@contextmanager
def mcp_agent_on_http(script, token=None, **settings):
    """Its entry in a profile, while it listens on loopback. It reaches the work tree by its path."""
    arguments = {"brief": "{prompt}", "request": "{request}"}
    with listening(lambda drop: scripted_server(script, drop), token) as url:
        yield {"adapter": "mcp", "url": url, "arguments": arguments, **settings}


def scripted_server(script, drop):
    server = Server("scripted")

    @server.list_tools()
    async def list_tools():
        return [_WORK]

    @server.call_tool()
    async def call_tool(name, arguments):
        context, said = server.request_context, []

        async def report(line):
            said.append(line)
            await context.session.send_progress_notification(
                context.meta.progressToken, len(said), message=line, related_request_id=context.request_id
            )

        with tempfile.TemporaryDirectory() as folder:
            result, request = Path(folder, "result.json"), arguments.get("request", {})
            variables = _variables(request) | {"FCAO_RESULT": str(result)}
            code = await run_script(script, arguments["brief"], request.get("workdir"), variables, report)
            structured = json.loads(result.read_text()) if result.exists() else None
        if code < 0:
            drop()
            await asyncio.Event().wait()
        content = [types.TextContent(type="text", text="".join(said))]
        return types.CallToolResult(content=content, structuredContent=structured, isError=code != 0)

    return server


def _variables(request):
    """A server that FCAO has started has them already."""
    return request and {
        "FCAO_ROLE": request["agent_identity"]["role"],
        "FCAO_TASKS": " ".join(task["id"] for task in request["tasks"]),
        "FCAO_ATTEMPT": str(request["attempt"]),
    }


@contextmanager
def listening(make_server, token=None, **options):
    """The address of a server on streamable HTTP. `make_server` gets a way to cut its connections."""
    import uvicorn
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
    from starlette.responses import Response

    def drop():
        for connection in list(web.server_state.connections):
            connection.transport.abort()

    async def app(scope, receive, send):
        is_known = not token or dict(scope["headers"]).get(b"authorization") == f"Bearer {token}".encode()
        await (sessions.handle_request if is_known else Response(status_code=401))(scope, receive, send)

    async def serve():
        async with sessions.run():
            serving = asyncio.create_task(web.serve([port]))
            await asyncio.to_thread(done.wait)
            drop()
            # An orderly shutdown would tell the event streams of later servers to end too.
            serving.cancel()

    sessions, done = StreamableHTTPSessionManager(make_server(drop), **options), threading.Event()
    web = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None, interface="asgi3", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as port:
        thread = threading.Thread(target=asyncio.run, args=(serve(),))
        thread.start()
        try:
            yield f"http://127.0.0.1:{port.getsockname()[1]}/mcp"
        finally:
            done.set()
            thread.join()


def serve_on_stdio(server):
    async def serve():
        async with stdio_server() as streams:
            await server.run(*streams, server.create_initialization_options())

    asyncio.run(serve())


def main():
    serve_on_stdio(scripted_server(sys.argv[1], lambda: os.kill(os.getpid(), signal.SIGKILL)))
