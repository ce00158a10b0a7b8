"""The tasks as callers see them: kept on disk, listed from memory, and told to those who listen."""

import asyncio
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from a2a.server.context import ServerCallContext
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import (
    ListTasksRequest,
    ListTasksResponse,
    Message,
    Part,
    Role,
    Task,
    TaskArtifactUpdateEvent,
    TaskState,
    TaskStatusUpdateEvent,
)
from a2a.utils.errors import TaskNotFoundError

from fcao.adapters.a2a.terms import EXTENSION
from fcao.files import write_atomically
from fcao.serving.news import News

Update = TaskStatusUpdateEvent | TaskArtifactUpdateEvent
_TASK, _ARTIFACTS = "task.pb", "artifacts.pb"


class Book:
    """Only the event loop's thread uses it. Artifacts stay on disk until they are asked for."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listeners: defaultdict[str, list[asyncio.Queue[Update]]] = defaultdict(list)
        self.tasks = {
            path.parent.name: Task.FromString(path.read_bytes()) for path in folder.glob(f"*/{_TASK}")
        }

    def task(self, task_id: str) -> Task:
        if task_id not in self.tasks:
            raise TaskNotFoundError
        return self.tasks[task_id]

    def whole(self, task_id: str) -> Task:
        """A copy, with its artifacts."""
        task, path = Task(), self._folder / self.task(task_id).id / _ARTIFACTS
        task.CopyFrom(self.tasks[task_id])
        task.MergeFromString(path.read_bytes() if path.exists() else b"")
        return task

    async def page(self, wanted: ListTasksRequest) -> ListTasksResponse:
        """The SDK's store knows the protocol's filters, order and cursors."""
        store, anyone = InMemoryTaskStore(use_copying=False), ServerCallContext()
        for task in list(self.tasks.values()):
            await store.save(task, anyone)
        return await store.list(wanted, anyone)

    def hear(self, message: Message) -> None:
        """Its first message makes a task. The files in it are not kept twice."""
        task = self.tasks.setdefault(message.task_id, Task(id=message.task_id, context_id=message.context_id))
        kept = task.history.add(
            message_id=message.message_id, task_id=task.id, context_id=task.context_id, role=message.role
        )
        kept.parts.extend(part for part in message.parts if not (part.filename or part.HasField("raw")))

    def publish(self, task_id: str, news: News) -> None:
        task = self.tasks[task_id]
        names: dict[str, Any] = {"task_id": task_id, "context_id": task.context_id}
        said = Message(message_id=str(uuid.uuid4()), role=Role.ROLE_AGENT, parts=[Part(text=news.text)])
        said.task_id, said.context_id = task_id, task.context_id
        is_heartbeat = task.status.state == news.state == TaskState.TASK_STATE_WORKING
        task.status.state = news.state
        task.status.message.CopyFrom(said)
        task.status.timestamp.GetCurrentTime()
        task.metadata.update({EXTENSION: news.terms} if news.terms else {})
        if news.state == TaskState.TASK_STATE_INPUT_REQUIRED:
            task.history.append(said)
        if news.artifacts:
            write_atomically(
                self._folder / task_id / _ARTIFACTS, Task(artifacts=news.artifacts).SerializeToString()
            )
        if not is_heartbeat:
            write_atomically(self._folder / task_id / _TASK, task.SerializeToString())
        updates: list[Update] = [
            TaskArtifactUpdateEvent(artifact=one, last_chunk=True, **names) for one in news.artifacts
        ]
        updates.append(TaskStatusUpdateEvent(status=task.status, metadata=task.metadata, **names))
        for queue in self._listeners.get(task_id, ()):
            for update in updates:
                queue.put_nowait(update)

    @contextmanager
    def listening(self, task_id: str) -> Iterator[asyncio.Queue[Update]]:
        queue: asyncio.Queue[Update] = asyncio.Queue()
        self._listeners[task_id].append(queue)
        try:
            yield queue
        finally:
            self._listeners[task_id].remove(queue)
            if not self._listeners[task_id]:
                del self._listeners[task_id]
