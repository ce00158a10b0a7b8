"""A place where one agent or check runs: its processes, its temporary folder and its limits."""

import asyncio
import errno
import os
import tempfile
import threading
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, Self

from fcao.config.profile import SandboxConfig
from fcao.errors import FcaoError
from fcao.files import remove
from fcao.marking import temporary_prefix
from fcao.sandbox.confinement import gaps_here, require_confinement
from fcao.sandbox.dialogue import Dialogue, open_dialogue
from fcao.sandbox.environment import UNATTENDED, base_environment, from_user, private_caches
from fcao.sandbox.files import Mode, is_back_door, open_regular_file
from fcao.sandbox.output import Finished, Output
from fcao.sandbox.policy import Policy, draw_up, make_if_missing, real
from fcao.sandbox.processes import Keeper
from fcao.sandbox.runner import Runner
from fcao.sandbox.secrets import Secrets
from fcao.sandbox.terms import Terms, without_shared_files
from fcao.sandbox.vault import make_vault, sealed_paths

_ERRORS_KEPT = 8_000


class Sandboxes:
    """One per driver. Raises `UsageError` where confinement is on and the system has none."""

    def __init__(
        self,
        config: SandboxConfig,
        *,
        secrets: Secrets,
        hidden: Sequence[Path] = (),
        screened: Sequence[Path] = (),
        terms: Terms | None = None,
        env: Mapping[str, str] = {},
    ) -> None:
        """`screened` paths are hidden too, unless they lie in a writable folder."""
        if config.confine:
            require_confinement()
        self.config = config
        self.secrets = secrets
        self.hidden = tuple(hidden)
        self.screened = tuple(screened)
        self.terms = terms
        self.env = env

    def on(self, terms: Terms) -> "Sandboxes":
        """For one run of a check."""
        config = without_shared_files(self.config) if terms.room else self.config
        return Sandboxes(
            config,
            secrets=self.secrets,
            hidden=self.hidden,
            screened=self.screened,
            terms=terms,
            env=self.env,
        )

    def open(
        self,
        cwd: Path,
        *,
        writable: Sequence[Path | str] = (),
        pass_env: Sequence[str] = (),
        env: Mapping[str, str] = {},
        hidden: Sequence[Path] = (),
        readable: Sequence[Path] = (),
    ) -> "Sandbox":
        """Does no I/O. `cwd` is writable; `pass_env` names variables of the user's, and `env` sets others.

        `hidden` paths are shut to this sandbox alone, unless they are writable or are named as readable.
        """
        variables = {**self.env, **from_user((*self.config.env, *pass_env)), **env}
        return Sandbox(self, cwd, (*self.config.writable, *writable), variables, hidden, readable)

    async def gaps(self) -> list[str]:
        """What agents can do on this system that full confinement would stop, in a sentence each."""
        if not self.config.confine:
            return ["Confinement is off: agents and checks can read and write all that you can."]
        return await asyncio.to_thread(_probe_gaps)


def _probe_gaps() -> list[str]:
    keeper = Keeper(draw_up((), (), ()))
    keeper.stop()
    ports = [] if keeper.guards_ports else ["A check can reach a server that runs in another work tree."]
    return [*gaps_here(guards_metadata=keeper.guards_metadata), *ports]


class Sandbox:
    """Leaving its `async with`, or `close`, ends all that was started in it and removes `tmp`."""

    def __init__(
        self,
        sandboxes: Sandboxes,
        cwd: Path,
        writable: Sequence[Path | str],
        variables: Mapping[str, str],
        hidden: Sequence[Path],
        readable: Sequence[Path],
    ) -> None:
        self.cwd = cwd.absolute()
        self.secrets = sandboxes.secrets
        self._sandboxes = sandboxes
        self._writable = writable
        self._variables = variables
        self._hidden = hidden
        self._readable = readable
        self._runner = Runner(lambda: self._policy, sandboxes.terms)
        self._room = sandboxes.terms.room if sandboxes.terms else None
        self.chunks_printed = 0
        self._tmp: Path | None = None
        self._tmp_lock = threading.Lock()
        self._is_closed = False
        self._closing: asyncio.Task[None] | None = None

    @property
    def tmp(self) -> Path:
        """Its private temporary folder, made on first use."""
        with self._tmp_lock:
            if self._tmp is None:
                self._require_open()
                prefix = "fcao-" if self._room else temporary_prefix()
                self._tmp = real(Path(tempfile.mkdtemp(prefix=prefix, dir=self._room)))
            return self._tmp

    @cached_property
    def env(self) -> Mapping[str, str]:
        """What its processes get."""
        caches = {} if self.may_write(Path.home() / ".cache") else private_caches(self.tmp / ".cache")
        return {**base_environment(), **UNATTENDED, **caches, **self._variables, "TMPDIR": str(self.tmp)}

    async def run(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes | None = None,
        timeout: float | None = None,
        env: Mapping[str, str] = {},
        cwd: Path | None = None,
        keep: int = 200_000,
        on_output: Callable[[bytes], None] | None = None,
    ) -> Finished:
        """Returns when the process itself exits; its background children live until `close`.

        A timeout or a cancellation ends it and its descendants. `on_output` gets redacted output.
        """
        self._require_open()
        folder = self.cwd / (cwd or "")
        variables = {**self.env, "PWD": str(folder), **env}
        with self._input(stdin) as source:
            output = Output(self.secrets, keep, partial(self._heard, on_output))
            return await self._runner.run(argv, variables, folder, source, output, timeout)

    @asynccontextmanager
    async def converse(
        self, argv: Sequence[str], *, env: Mapping[str, str] = {}, on_errors: Callable[[bytes], None]
    ) -> AsyncIterator[Dialogue]:
        """A process whose standard input and output stay open until the block ends, and it with them.

        `on_errors` gets its standard error, redacted. What is read from the dialogue is not redacted.
        """
        self._require_open()
        variables = {**self.env, "PWD": str(self.cwd), **env}

        async def run(stdin: BinaryIO, stdout: BinaryIO) -> Finished:
            errors = Output(self.secrets, _ERRORS_KEPT, partial(self._heard, on_errors))
            return await self._runner.run(argv, variables, self.cwd, stdin, errors, None, stdout)

        async with open_dialogue(run, partial(self._heard, None)) as dialogue:
            yield dialogue

    @asynccontextmanager
    async def beside(self, *, writable: Sequence[str], pass_env: Sequence[str]) -> AsyncIterator["Sandbox"]:
        """Another sandbox, in an empty folder, that may read this one's. Neither gets the other's grants."""
        folder = Path(tempfile.mkdtemp(prefix=temporary_prefix()))
        other = self._sandboxes.open(folder, writable=writable, pass_env=pass_env, readable=[self.cwd])
        try:
            async with other:
                yield other
        finally:
            with suppress(OSError):
                await asyncio.to_thread(remove, folder)

    def _heard(self, listener: Callable[[bytes], None] | None, chunk: bytes) -> None:
        self.chunks_printed += 1
        if listener:
            listener(chunk)

    def cpu_seconds(self) -> float:
        """What its processes have used, as far as that can still be seen. Blocks."""
        return self._runner.cpu_seconds()

    def open_file(self, path: str | Path, mode: Mode) -> BinaryIO:
        """Opens a regular file under the limits of a confined process. "wb" makes the folders above it."""
        if "\0" in str(path):
            raise OSError(errno.EINVAL, "A path cannot hold a NUL character", str(path))
        target = real(self.cwd / path)
        if mode == "rb" and not self._allows(target, Policy.may_read):
            raise PermissionError(f"{path} is hidden from agents")
        if mode != "rb" and not self._allows(target, Policy.may_write):
            raise PermissionError(f"{path} is outside the work tree {self.cwd} and the other writable paths")
        return open_regular_file(target, mode)

    def may_read(self, path: Path) -> bool:
        return self._allows(real(self.cwd / path), Policy.may_read)

    def may_write(self, path: Path) -> bool:
        return self._allows(real(self.cwd / path), Policy.may_write)

    async def close(self) -> None:
        with self._tmp_lock:
            self._is_closed = True
        # Every process gets `tmp`, so without it none was started.
        if self._tmp is None:
            return
        if self._closing is None:
            self._closing = asyncio.create_task(self._close())
        await asyncio.shield(self._closing)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _close(self) -> None:
        await self._runner.close()
        if self._tmp:
            # What is left of a temporary folder is no reason to lose an agent's result.
            with suppress(OSError):
                await asyncio.to_thread(remove, self._tmp)

    def _require_open(self) -> None:
        if self._is_closed:
            raise FcaoError(f"The sandbox of {self.cwd} is closed.")

    def _allows(self, target: Path, rule: Callable[[Policy, Path], bool]) -> bool:
        policy = self._policy
        if policy is None:
            return True
        return rule(policy, target) and (not is_back_door(target) or policy.may_write(target))

    @cached_property
    def _policy(self) -> Policy | None:
        config = self._sandboxes.config
        writable = [self._expand(grant) for grant in self._writable]
        for grant, path in zip(self._writable, writable, strict=True):
            make_if_missing(grant, path)
        if not config.confine:
            return None
        readable = [*map(self._expand, config.readable), *map(self._expand, self._readable)]
        named, open_folders = set(map(real, readable)), set(map(real, writable))
        hidden = [
            path
            for path in map(real, (*self._hidden, *self._sandboxes.screened, make_vault()))
            if path not in named and open_folders.isdisjoint((path, *path.parents))
        ]
        # What one world hides may be the project of another.
        hidden += set(sealed_paths()) - {real(self._expand(path)) for path in config.readable}
        policy = draw_up([self.cwd, self.tmp, *writable], readable, [*self._sandboxes.hidden, *hidden])
        return replace(policy, shared_memory=self.tmp) if self._room else policy

    def _expand(self, path: Path | str) -> Path:
        return self.cwd / os.path.expanduser(path)

    def _input(self, data: bytes | None) -> BinaryIO:
        """A file, not a pipe: nothing has to feed it, and a program that never reads it blocks nobody."""
        if data is None:
            return open(os.devnull, "rb")
        file = tempfile.TemporaryFile(dir=self.tmp)  # noqa: SIM115 - the caller closes it
        file.write(data)
        file.seek(0)
        return file
