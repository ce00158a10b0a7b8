"""`fcao merge`: brings a closed world's result into the checkout, checked again if the checkout has moved."""

import asyncio
from dataclasses import dataclass

from fcao.certificate.repeating import shortfall_in_passing
from fcao.core.artifact import Revision
from fcao.core.closure import GlobalClosureCertificate
from fcao.core.effects import RunCheck
from fcao.core.lifecycle import WorldState
from fcao.core.state import State
from fcao.core.verification import Receipt
from fcao.errors import FcaoError
from fcao.ledger.store import Ledger
from fcao.locks import exclusively
from fcao.runtime.checking import Checker
from fcao.runtime.observer import Observer
from fcao.runtime.services import Services
from fcao.runtime.setup import Setup
from fcao.runtime.surroundings import Surroundings
from fcao.runtime.world_files import WorldFiles, open_world_files
from fcao.text import shortened
from fcao.workspace.checkout import Checkout
from fcao.workspace.unfinished import take_back_unfinished

_LONGEST_OUTPUT = 2_000


@dataclass(frozen=True)
class Landed:
    account: str
    checked_again: bool


def land(checkout: Checkout, ledger: Ledger, state: State, observer: Observer) -> Landed:
    world_id = state.world.world_id
    if state.lifecycles.world is not WorldState.CLOSED or state.certificate is None:
        raise FcaoError(
            f"world {world_id} is not done ({state.lifecycles.world}), so it cannot be merged. "
            "`fcao status` says why, and `fcao diff` shows its work"
        )
    # A ledger that came with a clone would choose the checks to run.
    checkout.make_state_dir()
    with (
        exclusively(ledger.state_dir / "merge.lock"),
        open_world_files(checkout, Setup.of(ledger, state), state) as files,
    ):
        take_back_unfinished(ledger.state_dir, files.workspace.user)
        landing = files.create_landing(state)
        plan = landing.prepare()
        receipts = _select_receipts(state.certificate, files, observer) if plan.unchecked else []
        if plan.unchecked and receipts:
            inputs = plan.target
            if plan.tip.commit != files.result.commit:
                inputs = f"{plan.target} and {files.workspace.branch}"
            observer.notice(
                f"With what is in {inputs} now, the merge is not the certified tree, so it is checked first."
            )
            surroundings = Surroundings.of(checkout, files.setup.profile)
            services = Services(ledger, files.setup, files.workspace, surroundings, {}, observer)
            if failed := asyncio.run(_first_failure(services, state.certificate, receipts, plan.unchecked)):
                receipt, how = failed
                output = shortened(ledger.blobs.get(receipt.output_ref), _LONGEST_OUTPUT)
                cause = f"with what is in {inputs} now, `{receipt.check.command}` {how}"
                raise FcaoError(f"nothing was merged: {cause}\n{output}")
        return Landed(landing.apply(plan), checked_again=bool(receipts))


def _select_receipts(
    certificate: GlobalClosureCertificate, files: WorldFiles, observer: Observer
) -> list[Receipt]:
    """Return the receipts whose checks can run again, and report the others."""
    receipts = []
    for receipt in certificate.receipts:
        if receipt.check.hidden and files.is_temporary:
            observer.notice(
                f"The hidden check {receipt.check.name!r} is not run again: `fcao clean` removed its files."
            )
        else:
            receipts.append(receipt)
    return receipts


async def _first_failure(
    services: Services, certificate: GlobalClosureCertificate, receipts: list[Receipt], merged: Revision
) -> tuple[Receipt, str] | None:
    checker = Checker(services)
    try:
        for before in receipts:
            now = await checker.run(RunCheck(before.check, merged, f"{before.receipt_id}-again"))
            if how := shortfall_in_passing(now, before, certificate):
                return now, how
    finally:
        await services.close()
    return None
