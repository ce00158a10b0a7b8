"""The protocol's operations. The SDK's own handler ties a task to a coroutine, which no restart survives."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NoReturn

from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers import RequestHandler, validate_request_params
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    ListTasksResponse,
    SendMessageRequest,
    SubscribeToTaskRequest,
    Task,
    TaskState,
    TaskStatusUpdateEvent,
)
from a2a.utils.constants import INTERRUPTED_TASK_STATES, TERMINAL_TASK_STATES
from a2a.utils.errors import InvalidParamsError, PushNotificationNotSupportedError, UnsupportedOperationError
from a2a.utils.task import apply_history_length, validate_history_length, validate_page_size

from fcao.serving.desk import Desk
from fcao.serving.versions import as_sent

_AT_REST = TERMINAL_TASK_STATES | INTERRUPTED_TASK_STATES
_STATES = {str(word) for state in TaskState.items() for word in state}
"""By name and by number."""


class Handler(RequestHandler):
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._book = desk.book

    @validate_request_params
    async def on_message_send(self, params: SendMessageRequest, context: ServerCallContext) -> Task:
        task_id = await self._take(params)
        if not params.configuration.return_immediately:
            async for _ in self._events(task_id, until=_AT_REST):
                pass
        return apply_history_length(self._book.whole(task_id), params.configuration)

    @validate_request_params
    async def on_message_send_stream(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event, None]:
        async with aclosing(self._events(await self._take(params), until=_AT_REST)) as events:
            async for event in events:
                yield apply_history_length(event, params.configuration) if isinstance(event, Task) else event

    @validate_request_params
    async def on_subscribe_to_task(
        self, params: SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event, None]:
        if self._book.task(params.id).status.state in TERMINAL_TASK_STATES:
            raise UnsupportedOperationError("the task has ended")
        async with aclosing(self._events(params.id, until=TERMINAL_TASK_STATES)) as events:
            async for event in events:
                yield event

    @validate_request_params
    async def on_get_task(self, params: GetTaskRequest, context: ServerCallContext) -> Task:
        validate_history_length(params)
        return apply_history_length(self._book.whole(params.id), params)

    @validate_request_params
    async def on_list_tasks(self, params: ListTasksRequest, context: ServerCallContext) -> ListTasksResponse:
        validate_history_length(params)
        if (status := as_sent(context, "status")) and str(status) not in _STATES:
            raise InvalidParamsError("`status` is no state of a task; give one such as TASK_STATE_WORKING")
        if params.HasField("page_size"):
            validate_page_size(params.page_size)
        page, book = await self._book.page(params), self._book
        for task in page.tasks:
            task.CopyFrom(
                apply_history_length((book.whole if params.include_artifacts else book.task)(task.id), params)
            )
        return page

    @validate_request_params
    async def on_cancel_task(self, params: CancelTaskRequest, context: ServerCallContext) -> Task:
        await self._desk.cancel(params.id)
        return self._book.whole(params.id)

    async def on_get_extended_agent_card(self, params: object, context: ServerCallContext) -> NoReturn:
        raise UnsupportedOperationError("this agent has no extended card")

    async def _push(self, params: object, context: ServerCallContext) -> NoReturn:
        """It would have the server call an address of the caller's choice."""
        raise PushNotificationNotSupportedError

    on_create_task_push_notification_config = on_get_task_push_notification_config = _push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _push

    async def _take(self, params: SendMessageRequest) -> str:
        validate_history_length(params.configuration)
        if params.configuration.HasField("task_push_notification_config"):
            raise PushNotificationNotSupportedError
        return await self._desk.take(params.message)

    async def _events(self, task_id: str, until: frozenset[int]) -> AsyncGenerator[Event, None]:
        with self._book.listening(task_id) as updates:
            task = self._book.whole(task_id)
            state = task.status.state
            yield task
            while state not in until:
                yield (update := await updates.get())
                if isinstance(update, TaskStatusUpdateEvent):
                    state = update.status.state
