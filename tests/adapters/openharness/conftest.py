"""The real adapter, loop and sandbox, on a folder of the test's own, against the scripted model."""

from contextlib import AsyncExitStack

import pytest
from support.repos import make_repo

from fcao.adapters.openharness.adapter import OpenHarnessAdapter
from fcao.adapters.protocol import Workplace
from fcao.config.profile import AgentConfig, ApiFormat, SandboxConfig
from fcao.core.execution import ContextProjection, ExecutionRequest
from fcao.core.identity import AgentIdentity, Role
from fcao.core.plan import TaskSpec
from fcao.sandbox import Sandboxes, Secrets
from fcao.testing.model_server import Reply, ScriptedModel, in_turn


class Rig:
    key = "dummy-key-4f9a71c2e8b3"
    brief = "Make the tests pass."
    feedback = None

    def __init__(self, folder, stack, api_format):
        self.folder, self.stack, self.api_format = folder, stack, api_format
        self.tree = make_repo(folder / "tree", {"a.py": "one = 1\ntwo = 2\n"})
        self.secrets = Secrets()
        self.activities, self.usages = [], []
        self.started = 0

    def serve(self, script, **config):
        """Starts the model, and an adapter whose profile names it."""
        self.model = self.stack.enter_context(ScriptedModel(script))
        named = {"api_format": self.api_format, "base_url": self.model.base_url, "api_key_env": "MODEL_KEY"}
        self.connect(**{"model": "scripted", **named, **config})

    def serve_in_order(self, *replies, **config):
        """One reply for each request, whatever the conversation is."""
        remaining = iter(replies)
        self.serve(lambda _: next(remaining), **config)

    def connect(self, **config):
        self.adapter = OpenHarnessAdapter("default", AgentConfig(**config), self.secrets)
        self.stack.push_async_callback(self.adapter.close)

    async def spawn(self, agent="atlas", role=Role.WORKER, **fields):
        self.started += 1
        sandboxes = Sandboxes(SandboxConfig(), secrets=self.secrets)
        self.sandbox = await self.stack.enter_async_context(sandboxes.open(self.tree))
        identity = AgentIdentity(
            instance_id=agent,
            ephemeral_name=agent,
            role=role,
            agent_type="default",
            task_name="tests",
            parent_agent_id="primary",
            world_id="world",
        )
        request = ExecutionRequest(
            request_id=f"request-{self.started}",
            agent_identity=identity,
            tasks=(TaskSpec(id="tests", goal=self.brief),),
            context_projection=ContextProjection(world_id="world", goal=self.brief, feedback=self.feedback),
            workdir=str(self.tree),
            **{"prompt": self.brief, **fields},
        )
        memory = self.folder / "memory" / agent
        workplace = Workplace(self.sandbox, memory, self.usages.append, self.activities.append)
        return await self.adapter.spawn(request, workplace)

    async def run(self, **fields):
        return await self.adapter.collect(await self.spawn(**fields))

    async def results_of(self, *calls, **fields):
        """What the model gets back for one turn of calls."""
        self.serve(in_turn(Reply(calls=calls), Reply("Done.")))
        result = await self.run(agent=f"agent-{self.started}", **fields)
        assert result.summary == "Done.", result.transcript
        return self.conversation.tool_results

    @property
    def conversation(self):
        return self.model.requests[-1].conversation


@pytest.fixture
def api_format():
    return ApiFormat.OPENAI


@pytest.fixture
async def rig(tmp_path, monkeypatch, api_format):
    monkeypatch.setenv("MODEL_KEY", Rig.key)
    async with AsyncExitStack() as stack:
        yield Rig(tmp_path, stack, api_format)
