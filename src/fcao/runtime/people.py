"""A person at work or at a review. Their wait holds no process, and outlives the driver."""

import asyncio
import dataclasses
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from fcao.adapters.human.adapter import NOTHING_SPENT
from fcao.adapters.human.desk import Answer, Desk, Folder, Question
from fcao.config.profile import AdapterKind
from fcao.core.artifact import Revision, Work
from fcao.core.commands import ReportResult, ReportReview
from fcao.core.delegation import Feedback
from fcao.core.execution import ExecutionRequest, ExecutionResult, ResultStatus
from fcao.core.identity import AgentIdentity
from fcao.core.operators import ADVISORY
from fcao.core.rules.wording import listed
from fcao.runtime.asks import record_of_words
from fcao.runtime.executing import WorkRun
from fcao.runtime.reviewing import ReviewRun
from fcao.runtime.scrubbing import scrub
from fcao.runtime.services import Services
from fcao.sandbox import Sandbox
from fcao.sandbox.vault import make_vault
from fcao.workspace.private import GitWorkspace
from fcao.workspace.protocol import WorkTree

_SECONDS_BETWEEN_LOOKS = 0.1
_NO_ADVICE = ExecutionResult(
    status=ResultStatus.STOPPED, summary="a person is not asked for mere advice", usage=NOTHING_SPENT
)


def is_a_person(agent: AgentIdentity, services: Services) -> bool:
    return services.setup.profile.agents[agent.agent_type or ""].adapter is AdapterKind.HUMAN


class PersonsWork(WorkRun):
    """Ends at once: with the answer, or with a question that holds up only this task."""

    _written: Work | None = None

    @property
    def _memory_dir(self) -> Path:
        return self._desk.path

    @property
    def _desk(self) -> Desk:
        return Desk.for_work(self._services.ledger.state_dir, self._agent.world_id, self._agent.instance_id)

    async def perform(self) -> ReportResult:
        job, answer = self._assignment, self._desk.read(Answer)
        if answer and not job.messages_heard <= answer.message_number < len(job.messages):
            self._desk.drop(Answer)
        # With no unmerged work, the folder's is merged already.
        if job.earlier:
            self._written = await self._services.blocking(self._read_folder)
        if self._written:
            self._assignment = dataclasses.replace(job, earlier=self._written.revision)
        report = await super().perform()
        if report.work and self._written:
            return replace(report, work=replace(report.work, in_submodules=self._written.in_submodules))
        return report

    def _read_folder(self) -> Work | None:
        workspace, folder = self._services.workspace, self._desk.read(Folder)
        if not (folder and isinstance(workspace, GitWorkspace)):
            return None
        slot_directory = (self._desk.path / str(folder.number)).resolve()
        work = workspace.record_lent(slot_directory, self._assignment.commit_message)
        return work and scrub(self._services.secrets, work)

    async def _run_in(self, tree: WorkTree) -> ExecutionResult:
        desk, job = self._desk, self._assignment
        asked, folder, feedback = desk.read(Question), desk.read(Folder), job.feedback
        is_repeat = bool(asked and feedback and asked.text in feedback.reason)
        if tree.conflicts and (desk.read(Answer) or not is_repeat):
            desk.drop(Answer)
            reason = f"It conflicts with other work in {listed(tree.conflicts)}. Resolve the markers there"
            is_repeat, feedback = False, Feedback(reason=reason)
        if not desk.read(Answer):
            # While the question stands, the person may be at work in the folder, so it stays theirs.
            is_usable = self._written and folder and Path(folder.path).exists()
            if not (is_usable and folder and (is_repeat or folder.onto == job.onto.commit)):
                await self._services.blocking(_lend, self._services, desk, job.onto, job.earlier)
            self._assignment = dataclasses.replace(job, feedback=self._kept(feedback, is_repeat))
        return await super()._run_in(dataclasses.replace(tree, conflicts=()))

    def _kept(self, feedback: Feedback | None, is_repeat: bool) -> Feedback | None:
        """A hint or a message asks the question again, and must not displace the evidence."""
        if not is_repeat:
            self._desk.write(feedback) if feedback else self._desk.drop(Feedback)
        return self._desk.read(Feedback)

    async def _execute(self, request: ExecutionRequest, sandbox: Sandbox, tree: WorkTree) -> ExecutionResult:
        result = await super()._execute(request, sandbox, tree)
        name = record_of_words(request.tasks, self._services.setup.profile.checks == ())
        is_words_alone = self._written is not None and set(self._written.changed) <= {name}
        if name and is_words_alone and result.status is ResultStatus.COMPLETE:
            _add_words(sandbox, name, request, result.summary)
        return result


def _add_words(sandbox: Sandbox, name: str, request: ExecutionRequest, words: str) -> None:
    """After any earlier answer, which the person may have edited."""
    text = ("# Asked\n\n" + "\n\n".join(task.goal for task in request.tasks) + "\n").encode()
    with suppress(FileNotFoundError), sandbox.open_file(name, "rb") as file:
        text = file.read()
    with sandbox.open_file(name, "wb") as file:
        file.write(text + f"\n# Answered\n\n{words}\n".encode())


class PersonsReview(ReviewRun):
    """Waits while the world has other things to do. When the world stops, the review just stays due."""

    _has_asked = False

    @property
    def _memory_dir(self) -> Path:
        return self._desk.path

    @property
    def _desk(self) -> Desk:
        dossier, state_dir = self._dossier, self._services.ledger.state_dir
        return Desk.for_review(state_dir, self._agent.world_id, dossier.probe, dossier.attempt)

    @property
    def awaits_a_person(self) -> bool:
        return self._has_asked and self._desk.read(Answer) is None

    async def perform(self) -> ReportReview:
        services, probe = self._services, self._dossier.probe
        if probe.occasion in ADVISORY:
            return ReportReview(self._request_id, _NO_ADVICE)
        if self._desk.read(Folder) is None:
            await services.blocking(_lend, services, self._desk, probe.revision, None)
        while not self._stop_reason.done():
            report = await super().perform()
            if report.result.status not in (ResultStatus.BLOCKED, ResultStatus.STOPPED):
                return report
            services.notes.drop(self._request_id)
            await self._wait_for_the_answer()
        raise asyncio.CancelledError

    async def _wait_for_the_answer(self) -> None:
        self._services.observer.notice(
            f"{self._agent.ephemeral_name}'s review waits for a person; `fcao status` says what is asked."
        )
        self._has_asked = True
        while self.awaits_a_person and not self._stop_reason.done():
            await asyncio.wait([self._stop_reason], timeout=_SECONDS_BETWEEN_LOOKS)


def _lend(services: Services, desk: Desk, onto: Revision, earlier: Revision | None) -> None:
    """Always in a new place, so that nothing of the person's is ever written over."""
    if isinstance(services.workspace, GitWorkspace):
        directory = services.setup.people_dir / desk.path.name
        names = (path.name for parent in (desk.path, directory) for path in parent.glob("*"))
        number = 1 + max((int(name) for name in names if name.isdigit()), default=0)
        link, slot_directory = desk.path / str(number), directory / str(number)
        make_vault()
        path = services.workspace.lend(slot_directory, onto, earlier)
        # Node searches a tree's ancestors for packages, and the checkout is not one of them.
        if (packages := services.workspace.checkout.root / "node_modules").is_dir():
            (slot_directory / packages.name).symlink_to(packages)
        desk.path.mkdir(parents=True, exist_ok=True)
        link.symlink_to(slot_directory)
        desk.write(Folder(number, str(link / path.relative_to(slot_directory)), onto.commit))
