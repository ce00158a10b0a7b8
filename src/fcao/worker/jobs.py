"""One job on one worker: fetch it, do it, and send the answer."""

import asyncio
import os
from abc import ABC, abstractmethod
from functools import partial

from msgspec.structs import replace

from fcao.adapters.cluster.messages import (
    AgentAnswer,
    AgentJob,
    Answer,
    Beat,
    CheckAnswer,
    CheckJob,
    Files,
    Ticket,
)
from fcao.adapters.reviews import is_review
from fcao.core.artifact import Work
from fcao.core.execution import ExecutionResult, ResultStatus
from fcao.errors import FcaoError
from fcao.runtime.observer import Observer
from fcao.runtime.scrubbing import scrub
from fcao.worker.hosting import HostedRun
from fcao.worker.outbox import Outbox, OutboxEntry
from fcao.worker.retry import retry_transfer
from fcao.worker.site import Site

_LONGEST_ACTIVITY = 200


class Duty(ABC):
    def __init__(self, ticket: Ticket, beat: Beat, outbox: Outbox) -> None:
        self._ticket = ticket
        self._outbox = outbox
        self._beat = beat
        self._ref = ""
        self._last = ticket.job
        """The job, or the newest answer to it."""
        self.was_cut_short = False
        self._is_sending = False

    @property
    def is_waiting_to_send(self) -> bool:
        """Whether the job has ended, and only the transfer of its answer is left."""
        return self._is_sending or self._beat.send_error is not None

    async def do(self, site: Site) -> str:
        """The commit of its answer."""
        await self._outbox.flush_job(self._ticket)
        taken, self._last = await site.post.fetch(self._ticket.folder)
        # A worker that was taken for lost may still write under the same number.
        self._ref = f"{taken + 1}-{os.urandom(4).hex()}"
        await self._do(site)
        return self._last

    def stop(self) -> bool:
        """False where it has nothing to save, and can be cancelled."""
        return False

    @abstractmethod
    async def _do(self, site: Site) -> None: ...

    async def _answer(
        self, site: Site, answer: Answer, work: Work | None = None, *, is_final: bool = True
    ) -> None:
        """Each stands on the one before, so that the one ref reaches all that a heartbeat has named."""
        post, secrets = site.post, site.services.secrets
        commits = [work.revision.commit, *filter(None, [work.ignored_ref])] if work else []
        pack = partial(post.pack, answer, commits, [self._last])
        commit = await (retry_transfer(pack, self._beat, secrets) if is_final else pack())
        git_dir = str(post.repository.git_dir)
        entry = OutboxEntry(ticket=self._ticket, ref=self._ref, commit=commit, git_dir=git_dir, url=post.url)
        send = partial(self._outbox.send, entry)
        self._is_sending = is_final
        await (retry_transfer(send, self._beat, secrets) if is_final else send())
        self._last = commit


class CheckDuty(Duty):
    async def _do(self, site: Site) -> None:
        effect = (await site.post.unpack(self._ticket.job, CheckJob)).effect
        revision = effect.revision
        if site.repository and await asyncio.to_thread(site.repository.revision, revision.commit) != revision:
            raise FcaoError(f"the commit {revision.commit} does not hold the tree that is to be checked")
        receipt, blobs = await site.checker.run(effect), site.services.ledger.blobs
        answer = CheckAnswer(
            job=self._ticket.job,
            worker=self._beat.worker,
            receipt=receipt,
            output=blobs.get(receipt.output_ref),
            inventory=blobs.get(receipt.inventory.ref) if receipt.inventory else None,
        )
        await self._answer(site, answer)


class AgentDuty(Duty, Observer):
    _run: HostedRun | None = None
    _saved: tuple[object, ...] = ()

    def stop(self) -> bool:
        if self._run:
            self.was_cut_short = True
            self._run.stop("its worker was told to stop it")
        return self._run is not None

    def activity(self, agent_id: str, text: str) -> None:
        self._beat.activity = text[:_LONGEST_ACTIVITY]

    async def _do(self, site: Site) -> None:
        job = await site.post.unpack(self._ticket.job, AgentJob)
        if self._last != self._ticket.job:
            earlier = await site.post.unpack(self._last, AgentAnswer)
            # A claim is checked whoever wrote it. A verdict is not, so none is taken from the repository.
            if _is_finished(earlier.result) and not is_review(job.request):
                return
            job = replace(job, earlier=earlier.work.revision if earlier.work else None, memory=earlier.memory)
            job = replace(job, ignored_ref=earlier.work.ignored_ref if earlier.work else None)
            self._beat.usage = max(earlier.usage, self._beat.usage, key=lambda usage: usage.tokens or 0)
        agent = job.request.agent_identity
        services = await site.services_for(agent.agent_type or "", self)
        async with site.turns[agent.instance_id]:
            self._run = run = HostedRun(job, site, services, self._beat, partial(self._save, site))
            report = await run.perform()
            memory = await services.blocking(run.memory)
        self.was_cut_short &= not _is_finished(report.result)
        await self._save(site, report.work, memory, report.result)

    async def _save(
        self, site: Site, work: Work | None, memory: Files, result: ExecutionResult | None = None
    ) -> None:
        beat = self._beat
        news = (work and (work.revision.tree, work.ignored_ref), memory, beat.usage, result)
        if news != self._saved:
            work = work and scrub(site.services.secrets, work)
            answer = AgentAnswer(
                job=self._ticket.job,
                worker=beat.worker,
                work=work,
                usage=beat.usage,
                memory=memory,
                result=result,
            )
            await self._answer(site, answer, work, is_final=result is not None)
            self._saved, beat.saved = news, self._last


def _is_finished(result: ExecutionResult | None) -> bool:
    return result is not None and result.status not in (ResultStatus.STOPPED, ResultStatus.UNAVAILABLE)
