"""An agent that a worker runs. The driver briefs it and records its work, and the worker minds it."""

from collections.abc import Callable

from fcao.checks.environment import ProjectEnvironment
from fcao.config.cluster import can_travel
from fcao.core.artifact import Work
from fcao.core.commands import Command, ReportResult
from fcao.core.execution import ExecutionResult
from fcao.core.identity import AgentIdentity
from fcao.errors import FcaoError
from fcao.runtime.agent_run import NEVER_STARTED, AgentRun
from fcao.runtime.assignment import Assignment
from fcao.runtime.executing import WorkRun
from fcao.runtime.reviewing import ReviewRun
from fcao.runtime.services import Services
from fcao.workspace.private import GitWorkspace
from fcao.workspace.protocol import WorkTree

_NONE_HERE = ProjectEnvironment(variables={}, writable=(), fingerprint="")


def is_posted(agent: AgentIdentity, services: Services) -> bool:
    return services.cluster is not None and can_travel(services.setup.profile.agents[agent.agent_type or ""])


class _Posted(AgentRun):
    @property
    def _is_watched(self) -> bool:
        """Its worker sees its processes and files. To wait for a worker, or the server, is no stall."""
        return False

    async def _run_in(self, tree: WorkTree) -> ExecutionResult:
        services = self._services
        assert services.cluster is not None
        if self._stop_reason.done() and not services.is_with_a_worker(self._request_id):
            return NEVER_STARTED
        # A recording leaves out the copies, which must stay here.
        start = await services.on_files(services.workspace.record, tree, "Earlier work")
        services.cluster.starts[self._request_id] = start
        # It starts no process, and gets none of the agent's paths: what is read through it is sent away.
        async with services.around.sandboxes.open(tree.path) as sandbox:
            request = await self._request(tree, sandbox, _NONE_HERE)
            result = await self._execute(request, sandbox, tree)
        if cause := services.cluster.dispatch.get_retention_cause(self._request_id):
            # With no result the execution stays due, so the next driver takes up the same job.
            raise FcaoError(f"the work of {self._agent.ephemeral_name} is still on the cluster: {cause}")
        worker_work = services.cluster.screened.get(self._request_id)
        if worker_work and isinstance(services.workspace, GitWorkspace):
            await services.blocking(services.workspace.import_ignored_files, tree, worker_work)
        return self._fit_to_store(result)


class PostedReview(_Posted, ReviewRun):
    pass


class PostedWork(_Posted, WorkRun):
    def __init__(self, assignment: Assignment, services: Services, post: Callable[[Command], None]) -> None:
        WorkRun.__init__(self, assignment, services, post)
        if services.is_with_a_worker(assignment.request_id):
            # An earlier driver wrote its brief, which may lack the latest messages.
            self._heard = assignment.messages_heard

    async def perform(self) -> ReportResult:
        assert self._services.cluster is not None
        try:
            return await super().perform()
        except (FcaoError, OSError) as error:
            self._services.cluster.dispatch.retain(self._request_id, str(error))
            raise

    async def _vetted(self, result: ExecutionResult) -> ExecutionResult:
        """Its worker has done that, where the checks' programs are."""
        return result

    def _record(self, tree: WorkTree) -> Work:
        assert self._services.cluster is not None
        return self._services.cluster.with_findings(self._request_id, super()._record(tree))
