"""One execution of one agent, whether it works or reviews: confine it, brief it, and wait."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from fcao.adapters.protocol import ExecutionHandle, ExecutionStatus, Workplace
from fcao.checks.environment import ProjectEnvironment
from fcao.config.profile import DEFAULT_STALL_MS, AdapterKind, AgentConfig
from fcao.core.commands import Command, ReportThrottle, ReportUsage
from fcao.core.execution import ExecutionRequest, ExecutionResult, ResultStatus
from fcao.core.identity import AgentIdentity
from fcao.core.planner.wording import span
from fcao.core.usage import Usage
from fcao.runtime.budget_stop import BudgetStop
from fcao.runtime.disk_faults import create_disk_monitor, excuse_result, needs_diagnosis
from fcao.runtime.notes import Note
from fcao.runtime.scrubbing import scrub
from fcao.runtime.services import Services
from fcao.runtime.stalls import Pulse
from fcao.sandbox import Sandbox
from fcao.text import shortened
from fcao.workspace.protocol import WorkTree

_LONGEST_SUMMARY = 2_000
_SECONDS_TO_FINISH = 0.02
NEVER_STARTED = ExecutionResult(
    status=ResultStatus.STOPPED,
    summary="the world stopped before it started",
    usage=Usage(input_tokens=0, output_tokens=0, cost_usd=0.0),
)


class AgentRun(ABC):
    def __init__(
        self, request_id: str, agent: AgentIdentity, services: Services, post: Callable[[Command], None]
    ) -> None:
        assert agent.agent_type is not None
        self._request_id = request_id
        self._agent = agent
        self._services = services
        self._post = post
        self._adapter = services.adapters[agent.agent_type]
        self._config = services.setup.profile.agents[agent.agent_type]
        self._handle: ExecutionHandle | None = None
        self._has_stalled = False
        self._unreported: Usage | None = None
        self._stop_reason: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self.budget_stop = BudgetStop(self.stop)

    @abstractmethod
    async def perform(self) -> Command: ...

    @abstractmethod
    async def _request(
        self, tree: WorkTree, sandbox: Sandbox, environment: ProjectEnvironment
    ) -> ExecutionRequest: ...

    def stop(self, reason: str) -> None:
        if not self._stop_reason.done():
            self._stop_reason.set_result(reason)

    @property
    def _is_watched(self) -> bool:
        """A function works unseen, in the user's process, so only the user can say when it has stalled."""
        is_function = self._config.adapter is AdapterKind.FUNCTION
        return not is_function or self._services.setup.profile.stall_after_ms is not None

    @property
    def _memory_dir(self) -> Path:
        return self._services.memories / self._agent.instance_id.encode().hex()

    async def _run_in(self, tree: WorkTree) -> ExecutionResult:
        services = self._services
        with create_disk_monitor(services.setup, self._config.writable) as monitor:
            result = await self._run_in_sandbox(tree)
        if needs_diagnosis(result, monitor):
            return await services.blocking(excuse_result, result, monitor, services.setup)
        return result

    async def _run_in_sandbox(self, tree: WorkTree) -> ExecutionResult:
        around = self._services.around
        environment = around.environments.needing_nothing(tree.path) or await self._prepare(tree)
        if environment is None or self._stop_reason.done():
            return NEVER_STARTED
        writable: Sequence[Path | str] = (*tree.writable, *environment.writable, *self._config.writable)
        async with around.sandboxes.open(
            tree.path, writable=writable, pass_env=self._config.env, env=environment.variables
        ) as sandbox:
            request = await self._request(tree, sandbox, environment)
            return self._fit_to_store(await self._execute(request, sandbox, tree))

    async def _prepare(self, tree: WorkTree) -> ProjectEnvironment | None:
        """Building an environment can take minutes, and a stop must not wait for it."""
        preparing = asyncio.ensure_future(self._services.around.environments.prepare(tree.path))
        if await self._stopped_before(preparing):
            preparing.cancel()
            await asyncio.wait([preparing])
            return None
        return preparing.result()

    async def _execute(self, request: ExecutionRequest, sandbox: Sandbox, tree: WorkTree) -> ExecutionResult:
        period_ms = self._services.setup.profile.stall_after_ms or DEFAULT_STALL_MS
        pulse = Pulse(sandbox, period_ms)
        self._services.notes.write(self._request_id, Note())
        workplace = self._workplace(request, sandbox, pulse, tree)
        handle = self._handle = await self._adapter.spawn(request, workplace)
        collecting = asyncio.ensure_future(self._adapter.collect(handle))
        watch = asyncio.ensure_future(self._stop_if_stalled(pulse, period_ms)) if self._is_watched else None
        try:
            if await self._stopped_before(collecting):
                await self._adapter.stop(handle, self._stop_reason.result())
            result = await collecting
        finally:
            if watch:
                watch.cancel()
        is_cut_short = self._has_stalled and result.status is ResultStatus.STOPPED
        return replace(result, status=ResultStatus.STALLED) if is_cut_short else result

    async def _stop_if_stalled(self, pulse: Pulse, period_ms: int) -> None:
        await pulse.until_stalled()
        self._has_stalled = not self._stop_reason.done()
        self.stop(f"it showed no sign of life for {span(period_ms)}")

    async def _stopped_before(
        self, other: asyncio.Future[ProjectEnvironment] | asyncio.Future[ExecutionResult]
    ) -> bool:
        await asyncio.wait([other, self._stop_reason], return_when=asyncio.FIRST_COMPLETED)
        return self._stop_reason.done()

    def _workplace(
        self, request: ExecutionRequest, sandbox: Sandbox, pulse: Pulse, tree: WorkTree
    ) -> Workplace:
        services, agent_id = self._services, self._agent.instance_id

        def report_usage(total: Usage) -> None:
            pulse.beat()
            self._note_usage(total)

        def report_activity(text: str) -> None:
            pulse.beat()
            services.observer.activity(agent_id, services.secrets.redact(text))

        def report_throttle(cause: str, calls_at_once: int) -> None:
            said = services.secrets.redact(cause)
            self._post(ReportThrottle(self._agent.agent_type or "", said, calls_at_once))

        reports = (report_usage, report_activity, report_throttle)
        profile = services.setup.profile
        # A cluster's worker knows only the agents that travel, and no other kind takes a grant.
        above = tuple(profile.agents.get(name, AgentConfig()).mcp for name in request.authority.proposers)
        return Workplace(
            sandbox,
            self._memory_dir,
            *reports,
            tree.files,
            profile.callers,
            above,
            report_finishing=self.budget_stop.set_finishing,
            report_notice=lambda text: services.observer.notice(services.secrets.redact(text)),
        )

    def _note_usage(self, total: Usage) -> None:
        """Passed on a moment later, if it still runs: the call that ends its work must not get it stopped."""
        self._services.notes.write(self._request_id, Note(usage=total))
        if self._unreported is None:
            asyncio.get_running_loop().call_later(_SECONDS_TO_FINISH, self._report_usage)
        self._unreported = total

    def _report_usage(self) -> None:
        total, self._unreported = self._unreported, None
        if total and self._handle and self._adapter.status(self._handle) is ExecutionStatus.RUNNING:
            self._post(ReportUsage(self._request_id, total))

    def _fit_to_store(self, result: ExecutionResult) -> ExecutionResult:
        try:
            result = scrub(self._services.secrets, result)
        except (msgspec.ValidationError, TypeError) as error:
            return ExecutionResult(status=ResultStatus.FAILED, summary=f"its result is malformed: {error}")
        if not result.usage.is_possible:
            return ExecutionResult(
                status=ResultStatus.FAILED, summary=f"its result is malformed: {result.usage}"
            )
        return replace(result, summary=shortened(result.summary.strip(), _LONGEST_SUMMARY))

    async def _store_transcript(self, result: ExecutionResult) -> str | None:
        services = self._services
        return (
            await services.blocking(services.ledger.blobs.put, result.transcript)
            if result.transcript
            else None
        )
