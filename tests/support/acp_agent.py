"""An agent on the official ACP library, whose work is a shell script (see `shell_work`).

A line that the script prints is a message, unless it is one of these:

    @update JSON    a session update
    @permit JSON    asks permission for that tool call, and says `permit: OPTION`
    @call JSON      sends the request [method, params], and says `call: RESULT or error code`
    @stop REASON    the turn's stop reason
    @error JSON     ends the turn with the error [code, message]
    @raw TEXT       is written to standard output as it is

The script also gets `ACP_SESSION`, `ACP_MODEL`, and `ACP_SERVERS` (the MCP servers, as JSON).
"""

import asyncio
import json
import os
import signal
import sys
import uuid
from pathlib import Path

import acp
from acp import schema

from support.shell_work import run_script

_TESTS = str(Path(__file__).parents[1])
_BOOT = f"import sys; sys.path[0] = {_TESTS!r}; from support.acp_agent import main; main()"
_OPTIONS = ("allow_always", "allow_once", "reject_always", "reject_once")


def acp_agent(script, *traits, **settings):
    """Its entry in a profile. Traits: `forgetful`, `cannot-load`, `logged-out`."""
    return {"adapter": "acp", "command": [sys.executable, "-c", _BOOT, script, *traits], **settings}


class ScriptedAgent:
    def __init__(self, script, traits):
        self.script, self.traits = script, traits
        self.model = "small"
        self.work = None

    def on_connect(self, client):
        self.client = client

    async def initialize(self, **_):
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_capabilities=schema.AgentCapabilities(load_session="cannot-load" not in self.traits),
            auth_methods=[schema.AuthMethodAgent(id="browser", name="Log in with a browser")],
        )

    async def new_session(self, cwd, mcp_servers, **_):
        if "logged-out" in self.traits:
            raise acp.RequestError.auth_required()
        self.cwd, self.servers = cwd, mcp_servers
        return schema.NewSessionResponse(session_id=uuid.uuid4().hex, config_options=self.options())

    async def load_session(self, cwd, mcp_servers, session_id, **_):
        if "forgetful" in self.traits:
            raise acp.RequestError.resource_not_found()
        self.cwd, self.servers = cwd, mcp_servers
        await self.say(session_id, "Said in an earlier turn.")
        return schema.LoadSessionResponse(config_options=self.options())

    def options(self):
        models = [schema.SessionConfigSelectOption(value=name, name=name) for name in ("small", "large")]
        return [
            schema.SessionConfigOptionSelect(
                id="llm",
                name="Model",
                category="model",
                type="select",
                current_value=self.model,
                options=models,
            )
        ]

    async def set_config_option(self, value, **_):
        if value not in ("small", "large"):
            raise acp.RequestError.invalid_params()
        self.model = value
        return schema.SetSessionConfigOptionResponse(config_options=self.options())

    async def prompt(self, session_id, prompt, **_):
        self.stop_reason, self.error = "end_turn", None
        servers = json.dumps([server.model_dump(mode="json") for server in self.servers])
        variables = {"ACP_SESSION": session_id, "ACP_MODEL": self.model, "ACP_SERVERS": servers}
        brief = "".join(block.text for block in prompt)
        self.work = asyncio.create_task(
            run_script(self.script, brief, self.cwd, variables, lambda line: self.obey(session_id, line))
        )
        await asyncio.wait([self.work])
        if self.work.cancelled():
            return schema.PromptResponse(stop_reason="cancelled")
        if (code := self.work.result()) < 0:
            os.kill(os.getpid(), signal.SIGKILL)
        if code or self.error:
            raise acp.RequestError(*(self.error or (-32603, f"the script exited with code {code}")))
        return schema.PromptResponse(stop_reason=self.stop_reason)

    async def cancel(self, **_):
        if self.work:
            self.work.cancel()

    async def say(self, session_id, text):
        chunk = schema.AgentMessageChunk(content=schema.TextContentBlock(text=text))
        await self.client.session_update(session_id=session_id, update=chunk)

    async def obey(self, session_id, line):
        word, _, rest = line.rstrip("\n").partition(" ")
        wire, session = self.client._conn, {"sessionId": session_id}
        if word == "@update":
            await wire.send_notification("session/update", session | {"update": json.loads(rest)})
        elif word == "@permit":
            options = [schema.PermissionOption(option_id=kind, name=kind, kind=kind) for kind in _OPTIONS]
            call = schema.ToolCallUpdate.model_validate(json.loads(rest))
            answer = await self.client.request_permission(
                session_id=session_id, tool_call=call, options=options
            )
            await self.say(session_id, f"permit: {answer.outcome.option_id}\n")
        elif word == "@call":
            method, params = json.loads(rest)
            (answer,) = await asyncio.gather(
                wire.send_request(method, session | params), return_exceptions=True
            )
            await self.say(session_id, f"call: {getattr(answer, 'code', answer)}\n")
        elif word == "@stop":
            self.stop_reason = rest
        elif word == "@error":
            self.error = json.loads(rest)
        elif word == "@raw":
            os.write(1, f"{rest}\n".encode())
        else:
            await self.say(session_id, line)


def main():
    asyncio.run(acp.run_agent(ScriptedAgent(sys.argv[1], sys.argv[2:])))
