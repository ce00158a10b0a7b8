"""Takes tasks in, works a few at a time, and takes them up again when the server restarts."""

import asyncio
import logging
import sqlite3
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

from a2a.types import Message, TaskState
from a2a.utils.constants import TERMINAL_TASK_STATES
from a2a.utils.errors import (
    InternalError,
    InvalidParamsError,
    TaskNotCancelableError,
    UnsupportedOperationError,
)

from fcao.core.commands import RefusalError
from fcao.errors import FcaoError, UsageError
from fcao.files import remove
from fcao.serving.book import Book
from fcao.serving.jobs import Job, world_id_of
from fcao.serving.news import News
from fcao.serving.orders import objection_to, order_in, words_in
from fcao.serving.premises import Premises
from fcao.serving.pursuit import Pursuit

MOST_WAITING = 100
DAYS_KEPT = 7
_QUEUED = News(TaskState.TASK_STATE_SUBMITTED, "The task waits for its turn.")
_BEGUN = News(TaskState.TASK_STATE_WORKING, "The task is taken up.")
_CANCELLED = News(TaskState.TASK_STATE_CANCELED, "The caller cancelled the task.")
_log = logging.getLogger(__name__)


class Desk:
    def __init__(self, premises: Premises, at_once: int) -> None:
        self.book = Book(premises.folder / "tasks")
        self._premises = premises
        self._most_open = at_once + MOST_WAITING
        self._turns = asyncio.Semaphore(at_once)
        self._threads = ThreadPoolExecutor(self._most_open)
        self._ends = threading.Event()
        self._pursuits: dict[str, tuple[Pursuit, asyncio.Task[None]]] = {}
        self._under_way: set[str] = set()

    async def open(self) -> None:
        # Worlds that may still have a driver come first, so that they keep their turns.
        for state in (TaskState.TASK_STATE_WORKING, TaskState.TASK_STATE_SUBMITTED):
            for task in self.book.tasks.values():
                if task.status.state == state:
                    self._pursue(task.id)
        await self._remove_old_tasks()

    async def close(self) -> None:
        """Stops the worlds, so that nothing is spent while nobody can cancel it."""
        self._ends.set()
        await asyncio.gather(*(working for _, working in self._pursuits.values()), return_exceptions=True)
        self._threads.shutdown()

    async def take(self, message: Message) -> str:
        """Returns the id of the task that it starts or continues."""
        if message.task_id:
            self._continue(message)
            return message.task_id
        if len(self._pursuits) >= self._most_open:
            raise InternalError(f"{len(self._pursuits)} tasks are open already; try again in 60 s")
        order, job = order_in(message), Job(self._premises, str(uuid.uuid4()))
        objection = objection_to(order.terms, set(map(world_id_of, self.book.tasks)))
        try:
            if not objection:
                await asyncio.to_thread(job.set_up, order)
        except FcaoError as error:
            remove(job.folder)
            raise (InvalidParamsError if isinstance(error, UsageError) else InternalError)(
                str(error)
            ) from None
        message.task_id, message.context_id = job.task_id, message.context_id or str(uuid.uuid4())
        self.book.hear(message)
        self.book.publish(
            job.task_id, News(TaskState.TASK_STATE_REJECTED, objection) if objection else _QUEUED
        )
        if not objection:
            self._pursue(job.task_id)
        return job.task_id

    def _continue(self, message: Message) -> None:
        task = self.book.task(message.task_id)
        if message.context_id not in ("", task.context_id):
            raise InvalidParamsError("the message's context is not that of its task")
        if task.status.state in TERMINAL_TASK_STATES:
            raise UnsupportedOperationError("the task has ended; start a new one")
        if any(part.filename or part.HasField("raw") or part.HasField("url") for part in message.parts):
            raise InvalidParamsError("files can come only with a task's first message")
        words = words_in(message)
        self.book.hear(message)
        if task.id not in self._pursuits:
            self.book.publish(task.id, _BEGUN)
            self._pursue(task.id)
        self._pursuits[task.id][0].inbox.append(words)

    async def cancel(self, task_id: str) -> None:
        task = self.book.task(task_id)
        if task.status.state in TERMINAL_TASK_STATES:
            raise TaskNotCancelableError("the task has ended")
        if task_id not in self._under_way:
            # It may have a world all the same, as after a question, whose work is to be returned.
            if waiting := self._pursuits.pop(task_id, None):
                waiting[1].cancel()
            self._under_way.add(task_id)
            self._pursue(task_id, needs_turn=False)
        pursuit, working = self._pursuits[task_id]
        pursuit.cancelled.set()
        await asyncio.wait([working])
        if task.status.state not in TERMINAL_TASK_STATES:
            self.book.publish(task_id, _CANCELLED)
        if task.status.state != TaskState.TASK_STATE_CANCELED:
            raise TaskNotCancelableError("the task ended first")

    def _pursue(self, task_id: str, *, needs_turn: bool = True) -> None:
        loop, job = asyncio.get_running_loop(), Job(self._premises, task_id)
        pursuit = Pursuit(
            job, self._ends, lambda news: loop.call_soon_threadsafe(self.book.publish, task_id, news)
        )
        self._pursuits[task_id] = pursuit, asyncio.create_task(self._work(task_id, pursuit, needs_turn))

    async def _work(self, task_id: str, pursuit: Pursuit, needs_turn: bool) -> None:
        async with self._turns if needs_turn else nullcontext():
            if needs_turn and self._ends.is_set():
                return
            self._under_way.add(task_id)
            try:
                if needs_turn:
                    self.book.publish(task_id, _BEGUN)
                news = await self._outcome(pursuit)
                # An answer may come just as the thread ends.
                while news and news.state == TaskState.TASK_STATE_INPUT_REQUIRED and pursuit.inbox:
                    news = await self._outcome(pursuit)
            finally:
                self._under_way.remove(task_id)
                del self._pursuits[task_id]
        if news:
            self.book.publish(task_id, news)
            await self._remove_old_tasks()

    async def _outcome(self, pursuit: Pursuit) -> News | None:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, pursuit.run)
        except (FcaoError, RefusalError, OSError, sqlite3.Error) as error:
            return News(TaskState.TASK_STATE_FAILED, str(error))
        except Exception as error:
            _log.error("FCAO failed", exc_info=error)
            return News(TaskState.TASK_STATE_FAILED, f"A fault in FCAO itself: {type(error).__name__}")

    async def _remove_old_tasks(self) -> None:
        before = time.time() - DAYS_KEPT * 86_400
        ended = (task for task in self.book.tasks.values() if task.status.state in TERMINAL_TASK_STATES)
        for task in [
            self.book.tasks.pop(one.id) for one in list(ended) if one.status.timestamp.seconds < before
        ]:
            # What cannot be removed now is found again at the next start.
            with suppress(FcaoError, OSError, sqlite3.Error):
                await asyncio.to_thread(Job(self._premises, task.id).remove)
