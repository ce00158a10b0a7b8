"""Gives each check that is due one receipt, from a run that no other sandbox has disturbed."""

import re

from msgspec.structs import replace

from fcao.core.effects import RunCheck
from fcao.core.verification import CheckStatus, Receipt
from fcao.runtime.checking.confirmation import run_confirmation
from fcao.runtime.checking.kept import KeptReceipts
from fcao.runtime.checking.lanes import Lanes
from fcao.runtime.checking.limits import TimeLimits
from fcao.runtime.checking.port_queue import PortQueue, cool_down
from fcao.runtime.checking.trial import Trial, with_note
from fcao.runtime.services import Services
from fcao.sandbox.ports import PortWatch

_LONGEST_REPEATED_MS = 2_000
_MOST_CLASHES = 20
"""Each clash reserves a further port, so only a check that keeps finding new ones gets here."""
_PORT_IN_USE = re.compile(r"address (already )?in use|EADDRINUSE", re.IGNORECASE)


class Checker:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._lanes = Lanes()
        self._limits = TimeLimits()
        self._ports = PortQueue()
        self._kept = KeptReceipts(services.ledger, services.setup)

    async def run(self, effect: RunCheck) -> Receipt:
        services = self._services
        # A hidden check's files never leave this machine.
        if services.cluster and not effect.check.hidden:
            put = services.ledger.blobs.put
            return await services.cluster.check(effect, lambda text: put(services.secrets.redact(text)))
        if effect.check.confirmation:
            return await run_confirmation(effect, self._run_locally, services.ledger.blobs.get)
        return await self._run_locally(effect)

    async def _run_locally(self, effect: RunCheck) -> Receipt:
        receipt, key = await self._undisturbed(effect)
        if _may_be_flaky(receipt) and (await self._undisturbed(effect))[0].passed:
            note = "the check failed as above, then passed on a new copy of the same tree"
            receipt = with_note(self._services, replace(receipt, status=CheckStatus.FLAKY), note)
        self._limits.learn(receipt, on_base=self._is_on_base(effect))
        if key and not receipt.reused:
            await self._services.blocking(self._kept.note, key, receipt)
        return receipt

    def _is_on_base(self, effect: RunCheck) -> bool:
        return effect.revision.tree == self._services.setup.base_tree

    async def _undisturbed(self, effect: RunCheck) -> tuple[Receipt, str | None]:
        """After a clash it runs again, with the ports that it clashed on reserved for all of the run."""
        on_base = self._is_on_base(effect)
        contested: set[int] = set()
        clashes, has_cooled = 0, False
        while True:
            await self._ports.until_free(contested, on_base=on_base)
            async with self._lanes.turn(effect, on_base=on_base):
                with PortWatch() as watch:
                    if not watch.reserve(contested):
                        continue
                    trial = Trial(self._services, effect, watch, self._kept, self._limits, self._ports)
                    receipt = await trial.run(on_base=on_base)
            if clashed := trial.clashed_on(receipt):
                contested |= clashed
                clashes += not trial.gave_way
                if clashes == _MOST_CLASHES:
                    note = f"other work trees kept using its ports, such as {min(clashed)}"
                    receipt = replace(receipt, status=CheckStatus.NOT_STARTED, inventory=None)
                    return with_note(self._services, receipt, note), None
            elif not has_cooled and self._met_port_in_use(receipt) and await cool_down(watch.served):
                contested |= watch.served
                has_cooled = True
            else:
                return receipt, trial.key

    def _met_port_in_use(self, receipt: Receipt) -> bool:
        blobs = self._services.ledger.blobs
        return not receipt.passed and bool(_PORT_IN_USE.search(blobs.get(receipt.output_ref)))


def _may_be_flaky(receipt: Receipt) -> bool:
    """Where there is an inventory, the run itself has repeated the tests that failed."""
    is_quick = receipt.duration_ms <= _LONGEST_REPEATED_MS and not receipt.reused
    return (
        receipt.status is CheckStatus.FAILED
        and receipt.inventory is None
        and receipt.check.is_first_full_run
        and is_quick
    )
