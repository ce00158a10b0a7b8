"""One job as a standalone activity. It needs no workflow, since the ledger says what is to be done."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

import msgspec
from temporalio import exceptions
from temporalio.client import ActivityFailureError, ActivityHandle, Client, PendingActivityState
from temporalio.common import ActivityIDConflictPolicy, ActivityIDReusePolicy, RetryPolicy
from temporalio.service import RPCError, RPCStatusCode

from fcao.adapters.cluster.messages import (
    REMOTE_UNAVAILABLE,
    Beat,
    Commit,
    Ticket,
    heartbeat_seconds,
    queue_of,
)
from fcao.config.profile import ClusterConfig
from fcao.errors import FcaoError

MOST_WORKERS_PER_JOB = 8
_NO_LIMIT = timedelta(days=30)
"""Budgets, stalls and checks' time limits end a job, and none of them is Temporal's to judge."""
_CALL_LIMIT = timedelta(seconds=5)
_QUIET_WAIT_SECONDS = 3
_OUTAGE_NOTICE_INTERVAL_SECONDS = 300
_REFUSALS = (
    RPCStatusCode.INVALID_ARGUMENT,
    RPCStatusCode.PERMISSION_DENIED,
    RPCStatusCode.UNAUTHENTICATED,
    RPCStatusCode.UNIMPLEMENTED,
)


class CalledOffError(FcaoError):
    """It was cancelled, and no worker answered."""


@dataclass
class Line:
    """A world's connection to the server. Each kind of wait is told once."""

    client: Client
    config: ClusterConfig
    notice: Callable[[str], None]
    _served_at: dict[str, float] = field(default_factory=dict)
    _unserved: set[str] = field(default_factory=set)
    _is_down: bool = False
    _outage_reported_at: float = -math.inf

    def report_outage(self, cause: object) -> None:
        """Tell the user that the run waits for the git remote, or for a worker to send its answer."""
        if time.monotonic() - self._outage_reported_at > _OUTAGE_NOTICE_INTERVAL_SECONDS:
            self._outage_reported_at = time.monotonic()
            self.notice(f"A transfer is retried until the deadline, at the cost of no attempt: {cause}")

    def served(self, queue: str) -> None:
        self._served_at[queue] = time.monotonic()
        self._unserved.discard(queue)

    def waits(self, queue: str) -> None:
        """To wait behind the world's own jobs is no news."""
        is_idle = time.monotonic() - self._served_at.get(queue, -math.inf) > self.config.lost_after / 1000
        if is_idle and queue not in self._unserved:
            self._unserved.add(queue)
            self.notice(
                f"No worker is free on the queue {queue!r} at {self.config.address}. "
                "The job waits, at the cost of no attempt; `fcao worker` starts one."
            )

    def answered(self, error: RPCError | None = None) -> None:
        if error and not self._is_down:
            self.notice(f"The Temporal server at {self.config.address} does not answer, and is waited for.")
        self._is_down = error is not None

    def handle(self, ticket: Ticket) -> ActivityHandle[str]:
        return self.client.get_activity_handle(f"fcao-{ticket.run}-{ticket.name}", result_type=str)

    async def cancel(self, ticket: Ticket) -> bool:
        """False if the server could not be told."""
        try:
            await self.handle(ticket).cancel(rpc_timeout=_CALL_LIMIT)
        except RPCError as error:
            return error.status in (RPCStatusCode.NOT_FOUND, RPCStatusCode.FAILED_PRECONDITION)
        return True

    async def end(self, ticket: Ticket) -> None:
        """Cancels a job whose answer nobody needs, and gives its worker time to let go."""
        if await self.cancel(ticket):
            with suppress(RPCError, ActivityFailureError, TimeoutError):
                await asyncio.wait_for(self.handle(ticket).result(), _CALL_LIMIT.total_seconds())


class Errand:
    def __init__(
        self,
        line: Line,
        activity: str,
        ticket: Ticket,
        hear: Callable[[Beat | None], Awaitable[None]],
        *,
        is_resumed: bool = False,
    ) -> None:
        """`hear` gets the latest heartbeat now and then, or None while no worker has the job.

        If `is_resumed`, an earlier driver started the job, and it is started again if that run fails.
        """
        self._line = line
        self._activity = activity
        self._ticket = ticket
        self._hear = hear
        self._queue = queue_of(activity, line.config)
        self._handle = line.handle(ticket)
        self._has_started = asyncio.Event()
        self._is_resumed = is_resumed
        self._is_cancelled = False
        self.has_unsent_answer = False
        """Whether a worker has reported a final answer that it could not send."""

    async def answer(self) -> str:
        """The commit of the worker's answer. A cancellation is passed on, and the worker still answers."""
        following, watching = asyncio.create_task(self._follow()), asyncio.create_task(self._watch())
        try:
            return await asyncio.shield(following)
        except asyncio.CancelledError:
            await self._call_off(following)
            if not following.done():
                raise CalledOffError("its worker did not answer") from None
            return following.result()
        finally:
            following.cancel()
            watching.cancel()
            await asyncio.gather(following, watching, return_exceptions=True)

    async def _call_off(self, following: asyncio.Task[str]) -> None:
        self._is_cancelled = True
        starting = asyncio.create_task(self._has_started.wait())
        await asyncio.wait([starting], timeout=_CALL_LIMIT.total_seconds())
        starting.cancel()
        if await self._line.cancel(self._ticket):
            await asyncio.wait([following], timeout=self._line.config.lost_after / 1000 + _QUIET_WAIT_SECONDS)

    async def _follow(self) -> str:
        """A server that has lost the job is given it again. Its worker goes on from what was saved."""
        reuse_policy = ActivityIDReusePolicy.REJECT_DUPLICATE
        while True:
            try:
                await self._start(reuse_policy)
                reuse_policy = ActivityIDReusePolicy.REJECT_DUPLICATE
                commit = await self._handle.result()
                self._line.served(self._queue)
                return msgspec.convert(commit, Commit)
            except RPCError as error:
                if error.status in _REFUSALS:
                    raise FcaoError(f"the Temporal server refused the job: {error}") from None
                await asyncio.sleep(1)
            except ActivityFailureError as error:
                if not self._should_restart(error.cause):
                    raise _explained(error.cause) from None
                self._is_resumed = False
                # A handle caches the outcome of the run that it has seen.
                self._handle = self._line.handle(self._ticket)
                reuse_policy = ActivityIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY
            except msgspec.ValidationError:
                raise FcaoError("a worker's answer names no commit") from None

    def _should_restart(self, cause: BaseException | None) -> bool:
        """An outage of the git remote must not use up the job's `MOST_WORKERS_PER_JOB` tries."""
        return (_is_remote_outage(cause) or self._is_resumed) and not self._is_cancelled

    async def _start(self, reuse_policy: ActivityIDReusePolicy) -> None:
        """Safe to repeat, also by a later driver: the id stands for one run, running or finished."""
        with suppress(exceptions.ActivityAlreadyStartedError):
            await self._line.client.start_activity(
                self._activity,
                msgspec.to_builtins(self._ticket),
                id=self._handle.id,
                task_queue=self._queue,
                start_to_close_timeout=_NO_LIMIT,
                heartbeat_timeout=timedelta(milliseconds=self._line.config.lost_after),
                id_reuse_policy=reuse_policy,
                id_conflict_policy=ActivityIDConflictPolicy.USE_EXISTING,
                retry_policy=RetryPolicy(backoff_coefficient=1, maximum_attempts=MOST_WORKERS_PER_JOB),
            )
        self._has_started.set()

    async def _watch(self) -> None:
        since, reported_attempt = time.monotonic(), 0
        while True:
            await asyncio.sleep(heartbeat_seconds(self._line.config))
            try:
                seen = await self._handle.describe(
                    include_heartbeat_details=True, include_last_failure=True, rpc_timeout=_CALL_LIMIT
                )
            except RPCError as error:
                self._line.answered(None if error.status is RPCStatusCode.NOT_FOUND else error)
                continue
            self._line.answered()
            if _is_remote_outage(failure := await seen.last_failure()) and reported_attempt != seen.attempt:
                reported_attempt = seen.attempt
                self._line.report_outage(failure)
            if seen.run_state is PendingActivityState.SCHEDULED:
                if time.monotonic() - since > _QUIET_WAIT_SECONDS:
                    self._line.waits(self._queue)
                await self._hear(None)
                continue
            self._line.served(self._queue)
            # The answer has all that a heartbeat does, so one that cannot be used stops nothing.
            with suppress(msgspec.ValidationError, FcaoError, OSError):
                for details in await seen.heartbeat_details() or ():
                    beat = msgspec.convert(details, Beat)
                    if beat.send_error:
                        self.has_unsent_answer = True
                        self._line.report_outage(f"worker {beat.worker}: {beat.send_error}")
                    await self._hear(beat)


def _is_remote_outage(cause: BaseException | None) -> bool:
    return isinstance(cause, exceptions.ApplicationError) and cause.type == REMOTE_UNAVAILABLE


def _explained(cause: BaseException | None) -> FcaoError:
    if isinstance(cause, exceptions.CancelledError | exceptions.TerminatedError):
        return CalledOffError("its job was cancelled on the Temporal server")
    if isinstance(cause, exceptions.TimeoutError):
        return FcaoError(f"its worker was lost, and a job goes to at most {MOST_WORKERS_PER_JOB}")
    return FcaoError(cause.message if isinstance(cause, exceptions.FailureError) else str(cause))
