"""An agent at work: lend it a tree, brief it, and record its work whatever became of it."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from fcao import fault_points
from fcao.checks.environment import Environments, ProjectEnvironment
from fcao.config.profile import AdapterKind
from fcao.core.artifact import Work
from fcao.core.commands import Command, ReportResult
from fcao.core.delegation import Message
from fcao.core.execution import ExecutionRequest, ExecutionResult, ResultStatus
from fcao.runtime import briefs
from fcao.runtime.agent_run import NEVER_STARTED, AgentRun
from fcao.runtime.assignment import Assignment
from fcao.runtime.notes import Note
from fcao.runtime.scrubbing import scrub
from fcao.runtime.services import Services
from fcao.runtime.stashed_work import INTERRUPTED_STATUSES, restore_stash
from fcao.sandbox import Sandbox
from fcao.workspace.interruption import InterruptedGitError
from fcao.workspace.protocol import WorkTree

_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
_LONGEST_INSTRUCTIONS = 32_000
UNSTOPPABLE_ADAPTERS = (AdapterKind.CONVERSATION, AdapterKind.FUNCTION)
"""FCAO cannot end these agents, so they may write to their trees after a stop."""


class WorkRun(AgentRun):
    def __init__(self, assignment: Assignment, services: Services, post: Callable[[Command], None]) -> None:
        super().__init__(assignment.request_id, assignment.agent, services, post)
        self._assignment = assignment
        self._heard = len(assignment.messages)
        self._telling: asyncio.Task[None] | None = None

    async def perform(self) -> ReportResult:
        job, services = self._assignment, self._services
        earlier = services.late_work.pop(job.agent.instance_id, job.earlier)
        try:
            tree = await services.lease(job.agent.instance_id, job.onto, earlier)
        except InterruptedGitError:
            return ReportResult(job.request_id, NEVER_STARTED, None)
        result = await self._vetted(await self._run_in(tree))
        if result.status in INTERRUPTED_STATUSES:
            await restore_stash(tree, services.around.sandboxes)
        is_cut_short = result.status in (ResultStatus.STOPPED, ResultStatus.STALLED, ResultStatus.UNAVAILABLE)
        heard = 0 if is_cut_short else self._heard - result.unread_messages
        report = ReportResult(job.request_id, result, None, None, heard)
        report = await services.on_files(self._with_work, report, tree)
        stored = await self._store_transcript(result)
        return replace(report, result=replace(result, transcript=""), transcript_ref=stored)

    def _with_work(self, report: ReportResult, tree: WorkTree) -> ReportResult:
        """At each step, the next driver would find the result, and the work in the tree or in the note."""
        services = self._services
        services.notes.write(report.request_id, Note(result=report))
        fault_points.reach("before:record")
        # If this fails the tree stays leased, so that a resume can still save what is in it.
        work = self._record(tree)
        report = replace(report, work=scrub(services.secrets, work))
        fault_points.reach("after:record")
        may_still_write = (
            report.result.status is ResultStatus.STOPPED and self._config.adapter in UNSTOPPABLE_ADAPTERS
        )
        if services.notes.write(report.request_id, Note(result=report)) and not may_still_write:
            services.workspace.release(tree)
        return report

    def _record(self, tree: WorkTree) -> Work:
        return self._services.workspace.record(tree, self._assignment.commit_message)

    def pass_on(self, messages: Sequence[Message]) -> None:
        """What it cannot take while it runs, it gets with its next brief."""
        is_free = self._telling is None or self._telling.done()
        if len(messages) > self._heard and is_free and self._adapter.capabilities().accepts_messages:
            self._telling = asyncio.create_task(self._tell(messages[self._heard]))

    async def _tell(self, message: Message) -> None:
        if self._handle and (await self._adapter.send(self._handle, briefs.message_text(message))).accepted:
            self._heard += 1

    async def _request(
        self, tree: WorkTree, sandbox: Sandbox, environment: ProjectEnvironment
    ) -> ExecutionRequest:
        job, secrets = self._assignment, self._services.secrets
        feedback = briefs.feedback_text(job, tree.conflicts, self._services.ledger.blobs.get)
        instructions = _instructions(sandbox) if job.has_files else ""
        advice = "\n\n".join(filter(None, (environment.advice, environment.problem)))
        return ExecutionRequest(
            request_id=job.request_id,
            agent_identity=job.agent,
            tasks=job.tasks,
            attempt=job.attempt,
            prompt=scrub(secrets, briefs.brief(job, instructions, advice, feedback)),
            followup=briefs.followup(job, feedback),
            context_projection=replace(job.projection, feedback=feedback),
            workdir=str(tree.path),
            authority=job.authority,
            budget=job.budget,
        )

    async def _vetted(self, result: ExecutionResult) -> ExecutionResult:
        return await vetted(result, self._services.around.environments)


async def vetted(result: ExecutionResult, environments: Environments) -> ExecutionResult:
    """Only an amendment withdraws a proposed check, so one that cannot start is refused at once."""
    commands = [command for task in result.subtasks for command in task.check]
    commands += [one.check for one in result.lcc.obligations if one.check] if result.lcc else []
    for command in dict.fromkeys(commands):
        program = await environments.missing_program(command)
        # A path may be that of a script which is still to be written.
        if program and "/" not in program:
            cause = f"its proposal was refused: the check `{command}` cannot run, "
            cause += f"since {program} was not found"
            return replace(result, status=ResultStatus.FAILED, summary=cause, subtasks=())
    return result


def _instructions(sandbox: Sandbox) -> str:
    """Read as the agent itself would, since the file may be a link to something that it must not see."""
    for name in _INSTRUCTION_FILES:
        if (sandbox.cwd / name).exists():
            with suppress(OSError), sandbox.open_file(name, "rb") as file:
                text = file.read(_LONGEST_INSTRUCTIONS).decode("utf-8-sig", errors="replace").strip()
                return f"{text}\n[The rest is in {name}.]" if file.read(1) else text
    return ""
