"""A worker's two activities, with their heartbeats, and what each kind of cancellation means."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from temporalio import activity
from temporalio.exceptions import ApplicationError

from fcao.adapters.cluster.messages import (
    AGENT_ACTIVITY,
    CHECK_ACTIVITY,
    REMOTE_UNAVAILABLE,
    VERSION,
    Beat,
    Ticket,
)
from fcao.adapters.cluster.post import PostError
from fcao.errors import FcaoError
from fcao.sandbox import Secrets
from fcao.text import shortened
from fcao.worker.jobs import AgentDuty, CheckDuty, Duty
from fcao.worker.outbox import Outbox
from fcao.worker.sites import Sites

SECONDS_BETWEEN_BEATS = 0.5
_LONGEST_CAUSE = 2_000
# How long a cancelled job keeps its slot to send its answer. Afterwards the outbox sends it.
_SEND_TIMEOUT_SECONDS = 600
_SHUTDOWN_SEND_TIMEOUT_SECONDS = 10
_log = logging.getLogger(__name__)


class Activities:
    def __init__(
        self, name: str, sites: Sites, outbox: Outbox, secrets: Secrets, tell: Callable[[str], None]
    ) -> None:
        self._name = name
        self._sites = sites
        self._outbox = outbox
        self._secrets = secrets
        self._tell = tell

    @activity.defn(name=AGENT_ACTIVITY)
    async def agent(self, ticket: dict[str, Any]) -> str:
        return await self._serve(AgentDuty, ticket)

    @activity.defn(name=CHECK_ACTIVITY)
    async def check(self, ticket: dict[str, Any]) -> str:
        return await self._serve(CheckDuty, ticket)

    async def _serve(self, kind: type[Duty], given: dict[str, Any]) -> str:
        title = f"{activity.info().activity_type} {activity.info().activity_id}"
        beat = Beat(worker=self._name)
        for details in activity.info().heartbeat_details:
            beat.usage = msgspec.convert(details, Beat).usage
        beating = asyncio.create_task(_keep_beating(beat))
        self._tell(f"Took {title}")
        try:
            ticket = _ticket(given)
            commit = await self._see_through(kind(ticket, beat, self._outbox), ticket)
        except asyncio.CancelledError:
            self._tell(f"Dropped {title}")
            raise
        except Exception as error:
            failure = self._failure(error)
            self._tell(f"Gave up {title}: {failure.message}")
            raise failure from None
        finally:
            beating.cancel()
        self._tell(f"Finished {title}")
        return commit

    async def _see_through(self, duty: Duty, ticket: Ticket) -> str:
        """An agent that is cancelled hands in its work. Unless its driver asked, another worker goes on."""
        doing = asyncio.create_task(self._do(duty, ticket))
        cancelled_at: float | None = None
        while not doing.done():
            try:
                await asyncio.wait([doing], timeout=SECONDS_BETWEEN_BEATS)
            except asyncio.CancelledError:
                cancelled_at = cancelled_at or time.monotonic()
                if not duty.stop() and not doing.cancelling():
                    doing.cancel()
            is_overdue = cancelled_at and time.monotonic() - cancelled_at > _get_send_timeout()
            if is_overdue and duty.is_waiting_to_send and not doing.cancelling():
                doing.cancel()
        why = activity.cancellation_details()
        if (doing.cancelled() or duty.was_cut_short) and not (why and why.cancel_requested):
            with suppress(asyncio.CancelledError):
                doing.result()
            raise _HandedOverError("it was stopped, or cut off from the server")
        return doing.result()

    async def _do(self, duty: Duty, ticket: Ticket) -> str:
        async with self._sites.visit(ticket) as site:
            return await duty.do(site)

    def _failure(self, error: Exception) -> ApplicationError:
        cause = str(error)
        if not isinstance(error, FcaoError | OSError):
            _log.error("FCAO failed", exc_info=error)
            cause = f"a fault in FCAO itself: {type(error).__name__}: {error}"
        message = f"worker {self._name}: {shortened(self._secrets.redact(cause), _LONGEST_CAUSE)}"
        if isinstance(error, PostError):
            return ApplicationError(message, type=REMOTE_UNAVAILABLE)
        return ApplicationError(message, non_retryable=not isinstance(error, _HandedOverError))


class _HandedOverError(FcaoError):
    """The job is to go to another worker."""


def _get_send_timeout() -> float:
    return _SHUTDOWN_SEND_TIMEOUT_SECONDS if activity.is_worker_shutdown() else _SEND_TIMEOUT_SECONDS


def _ticket(given: dict[str, Any]) -> Ticket:
    if given.get("version") != VERSION:
        raise FcaoError(f"it has FCAO {VERSION}, and the driver has {given.get('version')}")
    try:
        return msgspec.convert(given, Ticket)
    except msgspec.ValidationError as error:
        raise FcaoError(f"the job's ticket is malformed: {error}") from None


async def _keep_beating(beat: Beat) -> None:
    """A cancellation comes as the answer to a heartbeat."""
    while True:
        await asyncio.sleep(SECONDS_BETWEEN_BEATS)
        activity.heartbeat(msgspec.to_builtins(beat))
