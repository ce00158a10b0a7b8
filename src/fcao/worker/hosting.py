"""An agent's execution on a worker. Its brief came with the job, and its work is saved as it goes."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from fcao.adapters.cluster.files import read_files, replace_files
from fcao.adapters.cluster.messages import AgentJob, Beat, Files
from fcao.adapters.cluster.post import WithdrawnError
from fcao.adapters.markup import sections
from fcao.adapters.reviews import is_review
from fcao.checks.environment import ProjectEnvironment
from fcao.core.artifact import Work
from fcao.core.commands import Command, ReportResult, ReportThrottle, ReportUsage
from fcao.core.execution import ExecutionRequest
from fcao.core.usage import Usage
from fcao.errors import FcaoError
from fcao.runtime.agent_run import AgentRun
from fcao.runtime.executing import vetted
from fcao.runtime.services import Services
from fcao.runtime.stashed_work import INTERRUPTED_STATUSES, has_stash, restore_stash
from fcao.sandbox import Sandbox
from fcao.text import shortened
from fcao.worker.retry import retry_transfer
from fcao.worker.site import Site
from fcao.workspace.private import GitWorkspace
from fcao.workspace.protocol import WorkTree

_LONGEST_CAUSE = 300


class HostedRun(AgentRun):
    def __init__(
        self,
        job: AgentJob,
        site: Site,
        services: Services,
        beat: Beat,
        save: Callable[[Work | None, Files], Awaitable[None]],
    ) -> None:
        """`beat` has what earlier workers spent on the job, and is kept up to date."""
        super().__init__(job.request.request_id, job.request.agent_identity, services, self._hear)
        self._job = job
        self._site = site
        self._beat = beat
        self._save = save
        self._spent_before = beat.usage
        self._saving = asyncio.Lock()

    async def perform(self) -> ReportResult:
        job, services = self._job, self._services
        await services.blocking(replace_files, self._memory_dir, job.memory)
        if job.earlier and isinstance(services.workspace, GitWorkspace):
            await services.blocking(services.workspace.import_ignored_ref, job.earlier, job.ignored_ref)
        tree = await services.lease(self._agent.instance_id, job.onto, job.earlier)
        minding = [asyncio.create_task(self._keep_saving(tree)), asyncio.create_task(self._mind_deadline())]
        try:
            result = await vetted(await self._run_in(tree), services.around.environments)
        finally:
            async with self._saving:
                for task in minding:
                    task.cancel()
            await asyncio.gather(*minding, return_exceptions=True)
        self._beat.usage = self._spent_before + result.usage
        if result.status in INTERRUPTED_STATUSES:
            await restore_stash(tree, services.around.sandboxes)
        record = partial(services.blocking, self._record, tree)
        work = await retry_transfer(record, self._beat, services.secrets)
        await services.blocking(services.workspace.release, tree)
        services.notes.drop(self._request_id)
        return ReportResult(self._request_id, result, work)

    def memory(self) -> Files:
        redact = self._services.secrets.redact_bytes
        return {name: redact(data) for name, data in read_files(self._memory_dir).items()}

    async def _request(
        self, tree: WorkTree, sandbox: Sandbox, environment: ProjectEnvironment
    ) -> ExecutionRequest:
        request = self._job.request
        advice = "\n\n".join(filter(None, (environment.advice, environment.problem)))
        if advice and not is_review(request):
            request = replace(request, prompt=f"{request.prompt}\n{sections(('The environment', advice))}")
        return replace(request, workdir=str(tree.path))

    def _hear(self, command: Command) -> None:
        if isinstance(command, ReportThrottle):
            self._beat.throttles += 1
            self._beat.last_throttle = shortened(command.cause, _LONGEST_CAUSE), command.calls_at_once
        elif isinstance(command, ReportUsage):
            self._beat.usage = self._spent_before + command.usage
            if self._is_past_budget(self._beat.usage):
                self.stop("it spent all that was left of the budget")

    def _is_past_budget(self, usage: Usage) -> bool:
        """The driver holds the budget, but it may be dead."""
        left = self._job.request.budget
        pairs = ((usage.tokens, left.tokens), (usage.cost_usd, left.usd))
        return any(spent and limit is not None and spent > limit for spent, limit in pairs)

    async def _mind_deadline(self) -> None:
        if (left_ms := self._job.request.budget.deadline_ms) is not None:
            await asyncio.sleep(left_ms / 1000)
            self.stop("it took all the time that was left to the deadline")

    async def _keep_saving(self, tree: WorkTree) -> None:
        while True:
            await asyncio.sleep(self._site.save_every_seconds)
            try:
                async with self._saving:
                    await self._save(*await self._services.blocking(self._checkpoint, tree))
            except WithdrawnError as error:
                self.stop(str(error))
            except (FcaoError, OSError):
                # The agent is changing these files, and the repository may be away. The next try may do.
                continue

    def _checkpoint(self, tree: WorkTree) -> tuple[Work | None, Files]:
        work, repository = self._record(tree), self._site.repository
        if work and work.changed == work.added and has_stash(tree):
            raise FcaoError("the work is stashed, so the previous checkpoint has more of it")
        if work and repository:
            # Recording masks secrets, but a running agent may write one just after its file was screened.
            changes = [(work.onto.tree, work.revision.tree)] if work.changed else []
            changes += [(repository.empty_tree, work.ignored_ref)] if work.ignored_ref else []
            for change in changes:
                if self._services.secrets.found_in(
                    repository.git.run("diff-tree", "-r", "--text", "-U0", *change)
                ):
                    raise FcaoError("the work holds a secret")
        return work, self.memory()

    def _record(self, tree: WorkTree) -> Work | None:
        if self._site.repository is None or is_review(self._job.request):
            return None
        return self._services.workspace.record(tree, "Work on a worker")
