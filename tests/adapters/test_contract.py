"""Each adapter passes the one contract suite."""

import asyncio
import json
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest
from support.acp_agent import acp_agent
from support.lone_agent import config_of
from support.mcp_agent import mcp_agent, mcp_agent_on_http

from fcao.adapters.command import CommandAdapter
from fcao.adapters.function import FunctionAdapter
from fcao.adapters.openharness.adapter import OpenHarnessAdapter
from fcao.adapters.registry import make_adapter
from fcao.config.profile import AdapterKind, AgentConfig, ApiFormat
from fcao.sandbox import Secrets
from fcao.testing.contract import AdapterContract, Behaviour
from fcao.testing.model_server import HttpError, Reply, ScriptedModel, in_turn

SUBTASKS = [{"id": "a", "goal": "A"}, {"id": "b", "goal": "B", "needs": ["a"]}]
RESULTS = {
    Behaviour.SUBMIT_AN_LCC: {"status": "complete", "summary": "Done", "open_gaps": ["docs"]},
    Behaviour.PROPOSE: {"status": "partial", "subtasks": SUBTASKS},
    Behaviour.ASK: {"status": "blocked", "summary": "Stuck", "question": "Which API?"},
    Behaviour.REFUSE: {"decision": "REFUSE", "reason": "Not mine."},
    Behaviour.IDLE: {"decision": "IDLE"},
    Behaviour.CHALLENGE: {
        "verdict": "CHALLENGE",
        "reason": "Untested.",
        "findings": [{"task": "task", "summary": "No test", "check": "test -f proof"}],
    },
}
PRAISE = "Looks good: pass, CONCUR."


class TestFunctionAdapter(AdapterContract):
    def adapter(self, behaviour):
        async def agent(request):
            if behaviour is Behaviour.COPY_THE_BRIEF:
                Path(request.workdir, "brief.txt").write_text(request.prompt)
            elif behaviour is Behaviour.FAIL:
                raise RuntimeError("broken")
            elif behaviour is Behaviour.HANG:
                Path(request.workdir, "started").touch()
                await asyncio.Event().wait()
            return RESULTS.get(behaviour, PRAISE)

        return nullcontext(FunctionAdapter("default", agent))


def shell_for(behaviour, brief="cat"):
    scripts = {
        Behaviour.COPY_THE_BRIEF: f"{brief} > brief.txt",
        Behaviour.PRAISE: f"echo {PRAISE}",
        Behaviour.FAIL: "echo broken; exit 7",
        Behaviour.HANG: "touch started; sleep 600",
    }
    return scripts.get(behaviour) or f"echo '{json.dumps(RESULTS[behaviour])}' > \"$FCAO_RESULT\""


def adapter_of(agent):
    return make_adapter("default", config_of(agent, Path.cwd()), Path.cwd(), Secrets(), {})


class TestCommandAdapter(AdapterContract):
    def adapter(self, behaviour):
        script = shell_for(behaviour, brief='printf %s "$1"')
        config = AgentConfig(adapter=AdapterKind.COMMAND, command=("sh", "-c", script, "agent", "{prompt}"))
        return nullcontext(CommandAdapter("default", config, Path.cwd()))


@pytest.mark.slow
class TestAcpAdapter(AdapterContract):
    def adapter(self, behaviour):
        return nullcontext(adapter_of(acp_agent(shell_for(behaviour))))


@pytest.mark.slow
class TestMcpAdapterOnStdio(AdapterContract):
    def adapter(self, behaviour):
        return nullcontext(adapter_of(mcp_agent(shell_for(behaviour))))


class TestMcpAdapterOnHttp(AdapterContract):
    @contextmanager
    def adapter(self, behaviour):
        with mcp_agent_on_http(shell_for(behaviour)) as agent:
            yield adapter_of(agent)


class TestOpenHarnessAdapterOnOpenAi(AdapterContract):
    api_format = ApiFormat.OPENAI

    @pytest.fixture(autouse=True)
    def key(self, home, monkeypatch):
        monkeypatch.setenv("MODEL_KEY", "dummy")

    @contextmanager
    def adapter(self, behaviour):
        with ScriptedModel(script_for(behaviour)) as model:
            config = AgentConfig(
                model="scripted", api_format=self.api_format, base_url=model.base_url, api_key_env="MODEL_KEY"
            )
            yield OpenHarnessAdapter("default", config, Secrets())


class TestOpenHarnessAdapterOnAnthropic(TestOpenHarnessAdapterOnOpenAi):
    api_format = ApiFormat.ANTHROPIC


def script_for(behaviour):
    def copy_the_brief(conversation):
        if conversation.turns:
            return Reply("Done")
        return Reply.call("write_file", path="brief.txt", content=conversation.first_user_text)

    def submit(conversation):
        tool = "fcao_verdict_submit" if conversation.reviewer else "fcao_lcc_submit"
        return Reply("So I said.") if conversation.turns else Reply.call(tool, **RESULTS[behaviour])

    return {
        Behaviour.COPY_THE_BRIEF: copy_the_brief,
        Behaviour.PROPOSE: in_turn(Reply.call("fcao_topology_propose", subtasks=SUBTASKS)),
        Behaviour.PRAISE: in_turn(Reply(PRAISE)),
        Behaviour.FAIL: in_turn(Reply(fault=HttpError(401))),
        Behaviour.HANG: in_turn(Reply.call("bash", command="touch started; sleep 600")),
    }.get(behaviour, submit)
