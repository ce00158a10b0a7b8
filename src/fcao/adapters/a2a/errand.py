"""One execution's dealings with its remote task: start it or find it again, and take in what it returns."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from a2a.types import Artifact, Message, Task, TaskState
from a2a.utils.constants import TERMINAL_TASK_STATES
from a2a.utils.errors import A2AError, TaskNotFoundError
from google.protobuf.json_format import ParseError
from msgspec.structs import replace

from fcao.adapters.a2a import asking
from fcao.adapters.a2a.answers import Answer, result_of
from fcao.adapters.a2a.bookmark import Bookmark, digest, new_id
from fcao.adapters.a2a.certificates import keep_certificate
from fcao.adapters.a2a.files import Changes
from fcao.adapters.a2a.following import RemoteTask
from fcao.adapters.a2a.mirror import Mirror
from fcao.adapters.a2a.parts import text_in
from fcao.adapters.a2a.peer import Peer
from fcao.adapters.a2a.terms import usage_in
from fcao.adapters.local import Execution
from fcao.adapters.results import stated_usage
from fcao.adapters.reviews import is_review
from fcao.adapters.transcript import Transcript
from fcao.core.execution import ExecutionResult, ResultStatus
from fcao.core.usage import Usage
from fcao.errors import FcaoError, UsageError

_SECONDS_TO_CANCEL = 10


class CannotSendError(FcaoError):
    """No further attempt would help."""


class Errand:
    def __init__(self, execution: Execution, peer: Peer, spent: Callable[[Usage], None], root: Path) -> None:
        workplace = execution.workplace
        self._execution = execution
        self._request = execution.request
        self._peer = peer
        self._spent = spent
        self._root = root
        client, self.http = peer.connect()
        self._remote = RemoteTask(client, peer.card.capabilities.streaming, self._changed)
        self._mirror = Mirror(workplace.memory_dir / "files", workplace.sandbox.cwd, workplace.sandbox.tmp)
        self._path = workplace.memory_dir / "task.json"
        self._bookmark = Bookmark.load(self._path)
        self._counted_before = self._bookmark.counted if self._bookmark else Usage()
        self._applied: Changes = {}
        self._last_said = ""
        self.transcript = Transcript(execution)

    async def run(self) -> ExecutionResult:
        if not await self._take_up():
            await self._start()
        await self._remote.follow()
        return await self._conclude()

    async def call_off(self) -> None:
        """A task that cannot be ended keeps its bookmark, for the next execution to see to."""
        with suppress(A2AError, FcaoError, TimeoutError, OSError, ParseError, ValueError):
            async with asyncio.timeout(_SECONDS_TO_CANCEL):
                if self._bookmark and await self._is_known(self._bookmark):
                    await self._remote.cancel()
                    self.forget()

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)
        self._mirror.drop()
        self._bookmark = None

    async def _is_known(self, bookmark: Bookmark) -> bool:
        self._remote.task.id = self._remote.task.id or bookmark.task_id
        return bool(self._remote.task.id) or await self._remote.find(bookmark.context_id)

    async def _take_up(self) -> bool:
        bookmark, remote, request = self._bookmark, self._remote, self._request
        if bookmark is None or not await self._is_known(bookmark):
            return False
        try:
            await remote.refresh()
        except TaskNotFoundError:
            return False
        remote.answered, subject = bookmark.asked, asking.subject_of(request)
        if digest(remote.task.status) == bookmark.asked:
            bookmark.subject = subject
            answer = asking.message_of(request, self._execution.workplace, request.followup or request.prompt)
            await self._send(answer, bookmark)
        elif subject != bookmark.subject:
            await self.call_off()
            return False
        return True

    async def _start(self) -> None:
        workplace = self._execution.workplace
        self.forget()
        try:
            sent, kept_back = await asyncio.to_thread(asking.files_to_send, workplace, self._peer)
        except UsageError as error:
            raise CannotSendError(f"the project is too large for a remote agent: {error}") from None
        await _to_its_end(lambda: self._mirror.reset(sent))
        self._bookmark = Bookmark(subject=asking.subject_of(self._request))
        self._remote.task, self._counted_before, self._applied = Task(), Usage(), {}
        await self._send(
            asking.first_message(self._request, workplace, self._peer, sent, kept_back), self._bookmark
        )

    async def _send(self, message: Message, bookmark: Bookmark) -> None:
        bookmark.store(self._path)
        message.message_id, message.task_id, message.context_id = (
            new_id(),
            bookmark.task_id,
            bookmark.context_id,
        )
        await self._remote.send(message)

    async def _changed(self, task: Task) -> None:
        """Files are taken as they come, so that a task that stalls or is lost leaves its work."""
        if (bookmark := self._bookmark) is None:
            return
        total = usage_in(task.metadata)
        if task.id != bookmark.task_id or total not in (bookmark.counted, Usage()):
            bookmark.task_id, bookmark.context_id = task.id, task.context_id or bookmark.context_id
            bookmark.counted = total if total != Usage() else bookmark.counted
            bookmark.store(self._path)
            self._spent(total.beyond(self._counted_before))
        self._note(text_in(task.status.message.parts).strip())
        if not is_review(self._request):
            await self._apply(Answer.of(await self._artifacts(), ()).changes)

    def _note(self, said: str) -> None:
        if said and said != self._last_said:
            self.transcript.note("status", said)
        else:
            self._execution.workplace.report_activity("works elsewhere")
        self._last_said = said or self._last_said

    async def _artifacts(self) -> list[Artifact]:
        consumed = self._bookmark.consumed if self._bookmark else ()
        new = [one for one in self._remote.task.artifacts if not consumed or digest(one) not in consumed]
        for part in (part for one in new for part in one.parts if part.HasField("url") and part.filename):
            part.raw = await self._peer.download(self.http, part.url)
        return new

    async def _apply(self, changes: Changes) -> None:
        if new := {path: file for path, file in changes.items() if self._applied.get(path, ...) != file}:
            await _to_its_end(lambda: self._mirror.apply(new))
            self._applied = changes

    async def _conclude(self) -> ExecutionResult:
        task, request, bookmark = self._remote.task, self._request, self._bookmark
        assert bookmark is not None
        answer = Answer.of(await self._artifacts(), task.status.message.parts)
        for text in answer.texts:
            if text.strip() != self._last_said:
                self.transcript.note("answer", text)
        if bookmark.counted == Usage():
            self._spent(stated_usage(answer.fields))
        if not is_review(request):
            await self._apply(answer.changes)
            if task.status.state == TaskState.TASK_STATE_COMPLETED:
                await _to_its_end(lambda: list(map(self._mirror.apply_patch, answer.patches_to_apply())))
        result = result_of(request, task.status, answer)
        if self._peer.is_fcao and result.status is ResultStatus.COMPLETE:
            result = await asyncio.to_thread(self._certified, result, answer.certificate)
        if task.status.state in TERMINAL_TASK_STATES:
            self.forget()
        elif result.status is ResultStatus.BLOCKED:
            bookmark.asked, bookmark.consumed = digest(task.status), list(map(digest, task.artifacts))
            bookmark.store(self._path)
        else:
            await self.call_off()
        return result

    def _certified(self, result: ExecutionResult, certificate: bytes) -> ExecutionResult:
        callers = asking.callers_of(self._request, self._execution.workplace)
        line = keep_certificate(self._root, certificate, callers, self._mirror.git_tree())
        return replace(result, summary=f"{result.summary}\n{line}".strip())


async def _to_its_end(work: Callable[[], object]) -> None:
    """A stop waits for it, or the tree would be recorded while files are still being written."""
    working = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        await asyncio.shield(working)
    finally:
        await asyncio.wait([working])
