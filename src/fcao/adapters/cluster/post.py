"""Sends and receives parcels through the cluster's git repository.

A parcel is a commit that holds one message. The code that it is about is its parents, or is enclosed.
"""

import asyncio
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from fcao.adapters.cluster.enclosure import enclose, take_out
from fcao.adapters.cluster.messages import JOB_REF, Ticket, WorldParcel
from fcao.errors import FcaoError, find_storage_error
from fcao.files import remove
from fcao.workspace.git import DURABLE_SETTINGS, Git, GitError
from fcao.workspace.git_dirs import make_git_dir
from fcao.workspace.interruption import Interruption
from fcao.workspace.repository import Repository
from fcao.workspace.settings import identity

_Message = TypeVar("_Message", bound=msgspec.Struct)
_REFS = "refs/fcao"
_FILE = "parcel.json"
_NUMBERED = re.compile(r"^([0-9]{1,9})\S* (\w+)$", re.MULTILINE)
_RETRY_DELAYS_SECONDS = (0.2, 1, 3, 5)
_MAX_RETRIES = 9
_RETRIES_BEFORE_REPORT = 2
_REFS_PER_PUSH = 500
_LOGIN_VARIABLES = ("GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS", "GIT_SSL_CAINFO")
_SETTINGS = {**DURABLE_SETTINGS, "http.lowSpeedLimit": "1", "http.lowSpeedTime": "120"}
_PUSH = ("push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_FETCH = (
    "fetch",
    "--quiet",
    "--force",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--",
)


class PostError(FcaoError):
    """The cluster's repository could not be reached, or refused."""


class WithdrawnError(FcaoError):
    """The job's refs were removed."""


def is_transfer_error(error: BaseException) -> bool:
    """Return whether `error` is an outage of the git remote or a full disk, after which a retry can pass."""
    return isinstance(error, PostError) or find_storage_error(str(error)) is not None


def generate_retry_delays() -> Iterator[float]:
    return itertools.chain(_RETRY_DELAYS_SECONDS, itertools.repeat(_RETRY_DELAYS_SECONDS[-1]))


def new_repository(git_dir: Path, object_format: str = "sha1", *, bare: bool = True) -> Repository:
    make_git_dir(git_dir, object_format, {"core.bare": str(bare).lower(), **identity({})})
    return Repository(git_dir)


class Post:
    """A `folder` is a prefix of refs in that repository."""

    def __init__(
        self, repository: Repository, url: str, report_outage: Callable[[PostError], None] | None = None
    ) -> None:
        """With `report_outage`, `send` and `fetch` retry until cancelled; without, for half a minute."""
        self.repository = repository
        self.url = url
        self._report_outage = report_outage
        self._fetched: dict[str, str] = {}
        self._shallow_base: str | None = None
        logins = {name: os.environ[name] for name in _LOGIN_VARIABLES if name in os.environ}
        variables = {"GIT_DIR": str(repository.git_dir), "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}
        # With the user's own settings, where their logins are.
        self._git = Git(repository.git_dir, variables | logins, _SETTINGS)

    def serve(self, world: WorldParcel) -> None:
        """Both sides have this world, and later parcels are about it."""
        self._shallow_base = world.base.commit if world.base and world.cuts else None

    async def send_world(self, run: str, world: WorldParcel, code: Sequence[str]) -> str:
        if world.cuts:
            objects = [*code, *world.tags.values()]
            files = await asyncio.to_thread(enclose, self.repository, objects, cuts=world.cuts)
            commit, tags = await asyncio.to_thread(self._pack, world, (), files), {}
        else:
            commit, tags = await asyncio.to_thread(self._pack, world, code, {}), world.tags
        await self.send(f"{run}/{commit}", {JOB_REF: commit, **tags})
        self.serve(world)
        return commit

    async def pack(self, message: msgspec.Struct, code: Sequence[str], after: Sequence[str] = ()) -> str:
        """`after` are earlier parcels, which it keeps within reach."""
        if code and self._shallow_base:
            files = await asyncio.to_thread(enclose, self.repository, code, known=self._shallow_base)
            return await asyncio.to_thread(self._pack, message, after, files)
        return await asyncio.to_thread(self._pack, message, [*after, *code], {})

    async def unpack(self, commit: str, kind: type[_Message]) -> _Message:
        await asyncio.to_thread(take_out, self.repository, commit)
        data = await asyncio.to_thread(self.repository.git.run, "cat-file", "blob", f"{commit}:{_FILE}")
        try:
            return msgspec.json.decode(data, type=kind)
        except msgspec.DecodeError as error:
            raise FcaoError(f"the parcel {commit} in {self.url} is malformed: {error}") from None

    async def send(self, folder: str, refs: Mapping[str, str]) -> None:
        pairs = (f"+{id}:{_REFS}/{folder}/{name}" for name, id in refs.items())
        await self._insist(*_PUSH, "--", self.url, *pairs)

    async def reply(self, ticket: Ticket, name: str, commit: str) -> None:
        """Only while the job's own ref is there, so that a late answer leaves nothing behind. One try."""
        job, own = (f"{_REFS}/{ticket.folder}/{one}" for one in (JOB_REF, name))
        condition = ("--atomic", f"--force-with-lease={job}:{ticket.job}")
        await self._once(*_PUSH, *condition, "--", self.url, f"{ticket.job}:{job}", f"+{commit}:{own}")

    async def fetch(self, folder: str, *, tags: bool = False, retry: bool = True) -> tuple[int, str]:
        """Returns the highest number among the folder's refs, and that ref's commit."""
        # Under new names each time, since a fetch that was killed may have left its locks.
        there, here = f"{_REFS}/{folder}", f"refs/fetched/{os.urandom(8).hex()}"
        as_tags = [f"{there}/tags/*:refs/tags/*"] * tags
        run_git = self._insist if retry else self._once
        await run_git(*_FETCH, self.url, f"{there}/*:{here}/*", *as_tags)
        options = ("--format=%(refname:lstrip=3) %(objectname)", here)
        listed = await asyncio.to_thread(self.repository.git.line, "for-each-ref", *options)
        if outdated := self._fetched.get(folder):
            remove(self.repository.git_dir / outdated)
        self._fetched[folder] = here
        if refs := [(int(number), commit) for number, commit in _NUMBERED.findall(listed)]:
            return max(refs)
        raise FcaoError(f"{self.url} has no {there}; is that the driver's `cluster.git`?")

    async def listed(self, folder: str) -> list[str]:
        lines = await self._once("ls-remote", "--refs", "--", self.url, f"{_REFS}/{folder}/*")
        refs = (line.partition("\t")[2] for line in lines.splitlines())
        return [ref for ref in refs if ref.startswith(f"{_REFS}/{folder}/")]

    async def sweep(self, folder: str) -> None:
        refs = await self.listed(folder)
        for start in range(0, len(refs), _REFS_PER_PUSH):
            removals = (f":{ref}" for ref in refs[start : start + _REFS_PER_PUSH])
            await self._once(*_PUSH, "--", self.url, *removals)

    def _pack(self, message: msgspec.Struct, parents: Iterable[str], files: Mapping[str, bytes]) -> str:
        git = self.repository.git
        entries = (
            f"100644 blob {git.line('hash-object', '-w', '--stdin', stdin=data)}\t{name}\n"
            for name, data in {_FILE: msgspec.json.encode(message), **files}.items()
        )
        tree = git.line("mktree", stdin="".join(entries).encode())
        options = (word for id in dict.fromkeys(parents) for word in ("-p", id))
        return git.line("commit-tree", *options, "-mParcel", tree)

    async def _insist(self, *arguments: str) -> str:
        max_retries = None if self._report_outage else _MAX_RETRIES
        for retry_count, delay in enumerate(itertools.islice(generate_retry_delays(), max_retries)):
            try:
                return await self._once(*arguments)
            except PostError as error:
                if self._report_outage and retry_count == _RETRIES_BEFORE_REPORT:
                    self._report_outage(error)
                await asyncio.sleep(delay)
        return await self._once(*arguments)

    async def _once(self, *arguments: str) -> str:
        interruption = Interruption()
        try:
            return await asyncio.to_thread(interruption.run, partial(self._git.line, *arguments))
        except GitError as error:
            if "(stale info)" in str(error):
                raise WithdrawnError("its driver has withdrawn the job") from None
            if arguments[0] == "fetch" and find_storage_error(str(error)):
                # A fetch writes only to the local disk, so this is no outage of the remote.
                raise
            cause = str(error).partition(f"{self._git.cwd}: ")[2] or error
            raise PostError(f"`git {arguments[0]}` failed for {self.url}: {cause}") from None
        finally:
            # After a cancellation, git may still be waiting for the network.
            interruption.interrupt()
