"""One world's use of a cluster: its agents' adapters, its checks, and what is left when a driver dies."""

import asyncio
import socket
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from fcao.adapters.cluster import world
from fcao.adapters.cluster.connection import connect, require_repository
from fcao.adapters.cluster.dispatch import Dispatch
from fcao.adapters.cluster.errand import Errand, Line
from fcao.adapters.cluster.messages import CHECK_ACTIVITY, Beat, CheckAnswer, CheckJob
from fcao.adapters.cluster.post import Post, new_repository
from fcao.config.profile import Profile
from fcao.core.artifact import Revision, Work
from fcao.core.effects import RunCheck, check_key
from fcao.core.verification import Receipt
from fcao.errors import FcaoError
from fcao.workspace.private import GitWorkspace
from fcao.workspace.protocol import Workspace


class Cluster:
    def __init__(self, dispatch: Dispatch, workspace: Workspace, base: Revision) -> None:
        self.dispatch = dispatch
        self.screened: dict[str, Work] = {}
        """Each execution's work as its worker recorded it, by the request's id."""
        self.starts: dict[str, Work] = {}
        """What each finds in its tree, where that is not the base."""
        self.has_files = isinstance(workspace, GitWorkspace)
        self._base = base

    @classmethod
    async def join(
        cls,
        profile: Profile,
        root: Path,
        tickets: Path,
        workspace: Workspace,
        base: Revision,
        notice: Callable[[str], None],
    ) -> "Cluster":
        """Raises `UsageError` where the server, the repository or the project will not do."""
        config = profile.cluster
        assert config is not None
        if isinstance(workspace, GitWorkspace):
            world.require_portable(workspace.repository, base)
            repository, sent = workspace.repository, base
        else:
            repository, sent = new_repository(tickets.with_name("post")), None
        await require_repository(Post(repository, config.git))
        line = Line(await connect(config, f"fcao@{socket.gethostname()}"), config, notice)
        post = Post(repository, config.git, line.report_outage)
        return cls(
            Dispatch(line, post, tickets, partial(world.world_parcel, profile, root, sent)), workspace, base
        )

    def start_of(self, request_id: str) -> Work:
        return self.starts.pop(request_id, Work(revision=self._base, onto=self._base))

    def with_findings(self, request_id: str, work: Work) -> Work:
        """Only its worker could see its own secrets in the work, or the edits that no commit can hold."""
        theirs = self.screened.pop(request_id, work)
        return replace(
            work,
            secrets=tuple(sorted({*work.secrets, *theirs.secrets})),
            in_submodules=tuple(sorted({*work.in_submodules, *theirs.in_submodules})),
            ignored=tuple(sorted({*work.ignored, *theirs.ignored})),
        )

    async def check(self, effect: RunCheck, store: Callable[[str], str]) -> Receipt:
        """`store` keeps a text, and returns its address."""
        assert effect.check.hidden is None
        key = f"{effect.receipt_id} {check_key(effect.revision.tree, effect.check)}"
        try:
            answer = await self._answer_to(key, effect)
        except FcaoError as error:
            self.dispatch.forget(key)
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            raise FcaoError(f"on the cluster, `{effect.check.command}` could not be run: {error}") from None
        return await asyncio.to_thread(_stored, answer, store)

    async def _answer_to(self, key: str, effect: RunCheck) -> CheckAnswer:
        async def job() -> tuple[CheckJob, list[str]]:
            return CheckJob(effect=effect), [effect.revision.commit] * self.has_files

        ticket = await self.dispatch.ticket(key, job)
        commit = await Errand(self.dispatch.line, CHECK_ACTIVITY, ticket, _ignore).answer()
        self.dispatch.finished(key)
        if (task := asyncio.current_task()) and task.cancelling():
            # `answer` has consumed the cancellation, so nothing would end a fetch during an outage.
            raise asyncio.CancelledError
        answer = await self.dispatch.receive(ticket, commit, CheckAnswer)
        if answer is None or not _is_for(answer, effect):
            raise FcaoError("a worker's receipt is for another tree or check than it was given")
        return answer


async def _ignore(beat: Beat | None) -> None:
    pass


def _is_for(answer: CheckAnswer, effect: RunCheck) -> bool:
    receipt, asked = answer.receipt, (effect.receipt_id, effect.revision.tree, effect.check)
    is_whole = (receipt.inventory is None) == (answer.inventory is None)
    return is_whole and (receipt.receipt_id, receipt.tree, receipt.check) == asked


def _stored(answer: CheckAnswer, store: Callable[[str], str]) -> Receipt:
    inventory = answer.receipt.inventory
    if inventory and answer.inventory is not None:
        inventory = replace(inventory, ref=store(answer.inventory))
    return replace(answer.receipt, output_ref=store(answer.output), inventory=inventory, worker=answer.worker)
