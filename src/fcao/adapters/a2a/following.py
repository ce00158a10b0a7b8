"""Follows one remote task, by stream or by polling, through connections that come and go."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from typing import cast

import httpx
from a2a.client import Client
from a2a.server.tasks.task_manager import append_artifact_to_task
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    Message,
    SendMessageConfiguration,
    SendMessageRequest,
    StreamResponse,
    SubscribeToTaskRequest,
    Task,
    TaskState,
    TaskStatus,
)
from a2a.utils.constants import INTERRUPTED_TASK_STATES, TERMINAL_TASK_STATES
from a2a.utils.errors import A2AError, InvalidAgentResponseError

from fcao.adapters.a2a.bookmark import digest
from fcao.adapters.a2a.peer import BusyError

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0
_TRIES = 4
_NEVER_CONNECTED = (httpx.ConnectError, httpx.ConnectTimeout)
_SECONDS_OF_SILENCE = 30
"""After these, a stream is no longer trusted to be alive, and the task is asked for."""


def is_connection_fault(error: BaseException) -> bool:
    return isinstance(error, BusyError | TimeoutError) or isinstance(error.__cause__, httpx.TransportError)


class RemoteTask:
    def __init__(self, client: Client, streams: bool, changed: Callable[[Task], Awaitable[None]]) -> None:
        self._client = client
        self._streams = streams
        self._changed = changed
        self.task = Task()
        self.answered = ""
        """The digest of a question's status. It lingers for a moment after the answer was sent."""

    @property
    def is_at_rest(self) -> bool:
        status = self.task.status
        is_asking = status.state in INTERRUPTED_TASK_STATES and digest(status) != self.answered
        return is_asking or status.state in TERMINAL_TASK_STATES

    async def send(self, message: Message) -> None:
        """If the connection is lost after the message went, the task may exist all the same."""
        self.task.status.Clear()
        request = SendMessageRequest(
            message=message, configuration=SendMessageConfiguration(history_length=0)
        )
        try:
            await self._listen(self._client.send_message(request))
        except (A2AError, TimeoutError) as error:
            if not is_connection_fault(error) or isinstance(error.__cause__, _NEVER_CONNECTED):
                raise
        if not (self.task.id or self.is_at_rest or await self.find(message.context_id)):
            raise InvalidAgentResponseError("the connection ended before it named a task")

    async def find(self, context_id: str) -> bool:
        """For a task whose id never arrived. Agents older than protocol 1.0 cannot list theirs."""
        try:
            listed = await self._client.list_tasks(ListTasksRequest(context_id=context_id, history_length=0))
        except (A2AError, NotImplementedError) as error:
            if is_connection_fault(error):
                raise
            return False
        self.task.id = next((one.id for one in listed.tasks if one.context_id == context_id), "")
        return bool(self.task.id)

    async def follow(self) -> None:
        """Until it has ended or asks."""
        pause = _FIRST_PAUSE
        while not self.is_at_rest:
            await self.refresh()
            if self._streams and not self.is_at_rest:
                # Whatever ends a stream, asking for the task tells what it means.
                with suppress(A2AError, BusyError, TimeoutError):
                    await self._listen(self._client.subscribe(SubscribeToTaskRequest(id=self.task.id)))
            if not self.is_at_rest:
                await asyncio.sleep(pause)
                pause = min(pause * 1.5, _LONGEST_PAUSE)

    async def refresh(self) -> None:
        for tries in range(1, _TRIES + 1):
            try:
                task = await self._client.get_task(GetTaskRequest(id=self.task.id, history_length=0))
            except (A2AError, BusyError) as error:
                if tries == _TRIES or not is_connection_fault(error):
                    raise
                await asyncio.sleep(0.1 * 2**tries)
            else:
                await self._take(StreamResponse(task=task))
                return

    async def cancel(self) -> None:
        await self._take(
            StreamResponse(task=await self._client.cancel_task(CancelTaskRequest(id=self.task.id)))
        )

    async def _listen(self, stream: AsyncIterator[StreamResponse]) -> None:
        async with aclosing(cast(AsyncGenerator[StreamResponse, None], stream)):
            while not self.is_at_rest:
                # Until the task is known, this connection is the only way to hear of it.
                async with asyncio.timeout(_SECONDS_OF_SILENCE if self.task.status.state else None):
                    event = await anext(stream, None)
                if event is None:
                    return
                await self._take(event)

    async def _take(self, event: StreamResponse) -> None:
        task = self.task
        if event.HasField("task"):
            event.task.ClearField("history")
            if event.task == task:
                return
            task.CopyFrom(event.task)
        elif event.HasField("status_update"):
            task.id, task.context_id = event.status_update.task_id, event.status_update.context_id
            task.status.CopyFrom(event.status_update.status)
            task.metadata.MergeFrom(event.status_update.metadata)
        elif event.HasField("artifact_update"):
            task.id = event.artifact_update.task_id
            append_artifact_to_task(task, event.artifact_update)
        else:
            # An agent may answer at once, with no task.
            task.status.CopyFrom(TaskStatus(state=TaskState.TASK_STATE_COMPLETED, message=event.message))
        await self._changed(task)
