"""An agent of the profile, run by a worker with the adapter of its own kind."""

import asyncio
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from fcao.adapters.cluster.errand import CalledOffError, Errand
from fcao.adapters.cluster.files import read_files
from fcao.adapters.cluster.messages import AGENT_ACTIVITY, AgentAnswer, AgentJob, Beat, Ticket
from fcao.adapters.cluster.mirror import Mirror
from fcao.adapters.cluster.post import is_transfer_error
from fcao.adapters.local import Execution, LocalAdapter
from fcao.adapters.protocol import CapabilityProfile
from fcao.config.profile import AdapterKind, AgentConfig
from fcao.core.execution import ExecutionRequest, ExecutionResult, ResultStatus
from fcao.errors import FcaoError

if TYPE_CHECKING:
    from fcao.adapters.cluster.cluster import Cluster

_FETCH_TIMEOUT_AFTER_STOP_SECONDS = 15


class ClusterAdapter(LocalAdapter):
    def __init__(self, config: AgentConfig, cluster: "Cluster") -> None:
        super().__init__()
        self._config = config
        self._cluster = cluster

    def capabilities(self) -> CapabilityProfile:
        """Only a worker knows the provider. It refuses an agent whose cost the user's budget needs."""
        config = self._config
        counts = config.adapter is AdapterKind.OPENHARNESS or bool(config.price or config.preset)
        return CapabilityProfile(
            description="a worker of the cluster",
            reports_tokens=counts,
            reports_cost=counts,
            keeps_conversation=config.adapter is AdapterKind.OPENHARNESS,
        )

    async def execute(self, execution: Execution) -> ExecutionResult:
        try:
            result = await _Posting(execution, self._cluster).result()
        except CalledOffError as error:
            result = execution.cut_short(ResultStatus.UNAVAILABLE, str(error))
        except (FcaoError, OSError) as error:
            # No fault of the agent's, so it must cost no attempt.
            result = execution.cut_short(ResultStatus.UNAVAILABLE, f"on the cluster, {error}")
        if execution.stop_reason and result.status in (ResultStatus.STOPPED, ResultStatus.UNAVAILABLE):
            return replace(result, status=ResultStatus.STOPPED, summary=execution.stop_reason)
        return result


class _Posting:
    def __init__(self, execution: Execution, cluster: "Cluster") -> None:
        self._execution = execution
        self._cluster = cluster
        self._dispatch = cluster.dispatch
        folder, memory = Path(execution.request.workdir), execution.workplace.memory_dir
        self._start = cluster.start_of(execution.request.request_id)
        self._mirror = Mirror(self._dispatch.post.repository, folder, memory, self._start)
        self._last = Beat(worker="")
        self._fetched_checkpoint: str | None = None

    async def result(self) -> ExecutionResult:
        key = self._execution.request.request_id
        is_resumed = self._dispatch.is_open(key)
        ticket = await self._dispatch.ticket(key, self._job)
        hear = partial(self._hear, ticket)
        errand = Errand(self._dispatch.line, AGENT_ACTIVITY, ticket, hear, is_resumed=is_resumed)
        try:
            commit = await errand.answer()
        except FcaoError:
            if errand.has_unsent_answer:
                self._dispatch.retain(key, "the worker could not send its answer")
            else:
                with suppress(FcaoError, OSError):
                    await self._collect_answer(ticket, None)
            raise
        self._dispatch.finished(key)
        answer = await self._collect_answer(ticket, commit)
        if answer is None or answer.result is None:
            raise FcaoError("a worker's answer holds no result")
        transcript = f"[worker] {answer.worker}\n{answer.result.transcript}"
        return replace(answer.result, usage=answer.usage, transcript=transcript)

    async def _collect_answer(self, ticket: Ticket, commit: str | None) -> AgentAnswer | None:
        """Fetch the final answer, waiting out an outage. If a stop ends the wait, retain the job."""
        key = self._execution.request.request_id
        fetch_task = asyncio.create_task(self._take(ticket, commit, is_final=True))
        if self._execution.stop_reason is None:
            with suppress(asyncio.CancelledError):
                await asyncio.wait([fetch_task])
        try:
            return await asyncio.wait_for(fetch_task, _FETCH_TIMEOUT_AFTER_STOP_SECONDS)
        except TimeoutError:
            cause = "the answer could not be fetched"
        except (FcaoError, OSError) as error:
            if not is_transfer_error(error):
                raise
            cause = str(error)
        self._dispatch.retain(key, cause)
        raise FcaoError(cause)

    async def _job(self) -> tuple[AgentJob, list[str]]:
        execution, onto = self._execution, self._start.onto
        ignored_ref = self._start.ignored_ref
        earlier = self._start.revision if self._start.changed or ignored_ref else None
        plain = execution.workplace.sandbox.secrets.redact_json(msgspec.to_builtins(execution.request))
        request = replace(msgspec.convert(plain, ExecutionRequest), workdir="")
        memory = await asyncio.to_thread(read_files, execution.workplace.memory_dir)
        job = AgentJob(request=request, onto=onto, earlier=earlier, memory=memory, ignored_ref=ignored_ref)
        return job, [(earlier or onto).commit, *filter(None, [ignored_ref])] * self._cluster.has_files

    async def _hear(self, ticket: Ticket, beat: Beat | None) -> None:
        workplace = self._execution.workplace
        if beat is None:
            workplace.report_activity("waits for a worker")
            return
        workplace.report_activity(f"on {beat.worker}: {beat.activity}".removesuffix(": "))
        last, self._last = self._last, beat
        if beat.usage != self._execution.usage and beat.usage.is_possible:
            self._execution.usage = beat.usage
            workplace.report_usage(beat.usage)
        if beat.last_throttle and beat.throttles != last.throttles:
            workplace.report_throttle(*beat.last_throttle)
        if beat.saved and beat.saved != self._fetched_checkpoint:
            await self._take(ticket, beat.saved, is_final=False)
            self._fetched_checkpoint = beat.saved

    async def _take(self, ticket: Ticket, commit: str | None, *, is_final: bool) -> AgentAnswer | None:
        # A checkpoint is tried once for each heartbeat, so that usage is still read during an outage.
        if answer := await self._dispatch.receive(ticket, commit, AgentAnswer, retry=is_final):
            await asyncio.to_thread(self._mirror.show, answer, is_final)
            if answer.work:
                self._cluster.screened[self._execution.request.request_id] = answer.work
        return answer
