"""One run of one check, on a clean copy of its own."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from fcao.certificate.withholding import get_public_command
from fcao.checks.environment import Environments, ProjectEnvironment
from fcao.checks.runner import run_check
from fcao.core.effects import RunCheck
from fcao.core.verification import CheckStatus, Receipt
from fcao.errors import FcaoError
from fcao.files import remove
from fcao.runtime.checking import hidden
from fcao.runtime.checking.kept import KeptReceipts
from fcao.runtime.checking.limits import TimeLimits
from fcao.runtime.checking.port_queue import PortQueue
from fcao.runtime.disk_faults import DiskFault, create_disk_monitor, diagnose_failure, should_stop
from fcao.runtime.services import Services
from fcao.sandbox.ports import PortWatch
from fcao.sandbox.terms import Terms
from fcao.workspace.protocol import WorkTree

_TICK_SECONDS = 0.1
_NO_LIMIT_MS = 7 * 86_400_000
_STATED_LIMIT = re.compile(r"(?<=ended at its time limit of )\S+(?= s\n\Z)")


@dataclass
class Trial:
    services: Services
    effect: RunCheck
    watch: PortWatch
    kept: KeptReceipts
    limits: TimeLimits
    queue: PortQueue
    key: str | None = None
    """Under which its receipt may be kept, once it has run."""
    gave_way: set[int] = field(default_factory=set)
    """The ports for which it was ended, since a candidate needed them."""
    _limit_ms: int | None = None
    _drained_ample_space: bool = False

    async def run(self, *, on_base: bool) -> Receipt:
        """Raise `FcaoError`, and issue no receipt, if the check failed for lack of disk space."""
        services, check = self.services, self.effect.check
        receipt, fault = await self._run_monitored(on_base=on_base)
        if fault and not fault.is_confirmed and not self.clashed_on(receipt) and not self._limit_ms:
            # A second run is measured again, and passes if another process had filled the disk briefly.
            receipt, fault = await self._run_monitored(on_base=on_base)
        subject_key = check.command
        if fault and self._drained_ample_space:
            # The tree's own code may write without end, and then no amount of space would help.
            fault = DiskFault(fault.evidence, is_confirmed=False)
            subject_key += self.effect.revision.tree
        if fault and should_stop(fault, services.setup, subject_key):
            raise FcaoError(fault.describe(f"the check `{get_public_command(check)}`"))
        return receipt

    async def _run_monitored(self, *, on_base: bool) -> tuple[Receipt, DiskFault | None]:
        services = self.services
        with create_disk_monitor(services.setup) as monitor:
            receipt = await self._run_once(on_base=on_base)
        if receipt.passed or receipt.reused:
            return receipt, None
        self._drained_ample_space = monitor.has_drained_ample_space()
        output = services.ledger.blobs.get(receipt.output_ref)
        return receipt, await services.blocking(diagnose_failure, monitor, output)

    async def _run_once(self, *, on_base: bool) -> Receipt:
        services, effect = self.services, self.effect
        async with self._clean_copy() as (tree, room):
            # Before hidden files come in: a private environment is built from the tree, and is shared.
            environment = await services.around.environments.prepare(tree.path, check=effect.check.command)
            if services.setup.base_tree and not environment.problem:
                self.key = await services.blocking(self.kept.key, effect, tree.path, environment)
                if on_base and (receipt := await services.blocking(self.kept.find, self.key, effect)):
                    return receipt
            if room and effect.check.hidden:
                await services.blocking(hidden.lay_over, services.setup, effect.check.hidden, tree.path)
                environment = hidden.with_own_caches(environment, room)
            terms = Terms(self.watch, room)
            minding = asyncio.create_task(self._mind(terms.time_up, on_base=on_base))
            try:
                return await self._run_in(tree, environment, terms)
            finally:
                minding.cancel()

    def clashed_on(self, receipt: Receipt) -> set[int]:
        """The ports that make the receipt worthless. A short wait may have cost it a pass, but gave none."""
        is_flawless = receipt.passed and not (receipt.inventory and receipt.inventory.flaky)
        return self.gave_way | self.watch.refused | (set() if is_flawless else self.watch.delayed)

    @asynccontextmanager
    async def _clean_copy(self) -> AsyncIterator[tuple[WorkTree, Path | None]]:
        """A hidden check's copy is in the vault, and never comes to the pool."""
        services, revision = self.services, self.effect.revision
        if self.effect.check.hidden:
            room = hidden.new_room(services.setup)
            try:
                yield await services.clean_copy(revision, room / "tree"), room
            finally:
                await services.blocking(remove, room)
            return
        tree = await services.clean_copy(revision)
        try:
            yield tree, None
        finally:
            await services.blocking(services.workspace.release, tree)

    async def _run_in(self, tree: WorkTree, environment: ProjectEnvironment, terms: Terms) -> Receipt:
        effect, blobs = self.effect, self.services.ledger.blobs
        receipt = await run_check(
            replace(effect.check, timeout_ms=effect.check.timeout_ms or _NO_LIMIT_MS),
            tree,
            effect.revision,
            effect.receipt_id,
            _Prepared(environment),
            self.services.around.sandboxes.on(terms),
            blobs.put,
        )
        if self._limit_ms and receipt.status is CheckStatus.TIMED_OUT:
            output = _STATED_LIMIT.sub(f"{self._limit_ms / 1000:g}", blobs.get(receipt.output_ref))
            receipt = replace(receipt, output_ref=blobs.put(output))
        return replace(receipt, check=effect.check)

    async def _mind(self, time_up: asyncio.Event, *, on_base: bool) -> None:
        """Ends the run when it has had its time, or when it will have to run again anyway."""
        check, started = self.effect.check, time.monotonic()
        while not (self.watch.refused or self.gave_way or self._limit_ms):
            await asyncio.sleep(_TICK_SECONDS)
            limit_ms = self.limits.limit_ms(check, on_base=on_base)
            if check.timeout_ms is None and (time.monotonic() - started) * 1000 > limit_ms:
                self._limit_ms = limit_ms
            elif on_base:
                self.gave_way = self.queue.overdue() & self.watch.held
        time_up.set()


class _Prepared(Environments):
    """Hands `run_check` the environment that its tree has already."""

    def __init__(self, environment: ProjectEnvironment) -> None:
        self._environment = environment

    async def prepare(self, tree: Path, *, check: str | None = None) -> ProjectEnvironment:
        return self._environment


def with_note(services: Services, receipt: Receipt, note: str) -> Receipt:
    blobs = services.ledger.blobs
    return replace(receipt, output_ref=blobs.put(f"{blobs.get(receipt.output_ref)}\nfcao: {note}\n"))
