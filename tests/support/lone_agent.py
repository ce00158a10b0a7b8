"""One agent of a profile, run as the runtime runs it, with no world around it."""

import asyncio
from contextlib import AsyncExitStack

from fcao.adapters.protocol import Workplace
from fcao.adapters.registry import make_adapter
from fcao.config.load_profile import Overrides, load_profile
from fcao.config.profile import SandboxConfig
from fcao.core.execution import ContextProjection, ExecutionRequest
from fcao.core.identity import AgentIdentity, Role
from fcao.core.plan import TaskSpec
from fcao.sandbox import Sandboxes, Secrets

SECRET = "sk-live-9f8e7d6c5b4a39281706"


def config_of(agent, root, **profile):
    return load_profile(root, {"agents": {"default": agent}, **profile}, Overrides()).agents["default"]


class LoneAgent(AsyncExitStack):
    def __init__(self, folder):
        super().__init__()
        self.root, self.tree, self.memory = folder / "checkout", folder / "tree", folder / "memory"
        self.root.mkdir()
        self.tree.mkdir()
        self.usages, self.activities = [], []
        self.secrets = Secrets()
        self.secrets.add(SECRET)

    def hire(self, agent, **profile):
        self.config = config_of(agent, self.root, **profile)
        self.adapter = make_adapter("default", self.config, self.root, self.secrets, {})
        self.push_async_callback(self.adapter.close)
        return self

    async def spawn(self, prompt="Do it", role=Role.WORKER, **fields):
        sandbox = Sandboxes(SandboxConfig(), secrets=self.secrets).open(
            self.tree, writable=self.config.writable, pass_env=self.config.env
        )
        identity = AgentIdentity(
            instance_id="a1",
            ephemeral_name="Atlas",
            role=role,
            agent_type="default",
            task_name="csv",
            parent_agent_id="primary",
            world_id="world",
        )
        request = ExecutionRequest(
            request_id="run",
            agent_identity=identity,
            tasks=(TaskSpec(id="csv", goal="Export CSV"),),
            prompt=prompt,
            context_projection=ContextProjection(world_id="world", goal="Export"),
            workdir=str(self.tree),
            output_contract="lcc" if role is Role.WORKER else "verdict",
            **fields,
        )
        await self.enter_async_context(sandbox)
        workplace = Workplace(sandbox, self.memory, self.usages.append, self.activities.append)
        self.handle = await self.adapter.spawn(request, workplace)

    async def result(self):
        return await asyncio.wait_for(self.adapter.collect(self.handle), 60)

    async def run(self, *arguments, **fields):
        await self.spawn(*arguments, **fields)
        return await self.result()

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.01)

    def read(self, name):
        return (self.tree / name).read_text()
