"""Checks the work of an agent that was stopped for the budget, because it may have been finished."""

from collections.abc import Iterator

from fcao.core import events
from fcao.core.delegation import Delegation, Stage
from fcao.core.plan import ROOT
from fcao.core.rules.evidence import distinct, own_checks
from fcao.core.rules.faults import faults
from fcao.core.rules.needs import MissingError, each, receipt_of, request
from fcao.core.state import State
from fcao.core.verification import STOPPED_WORK_CLAIM


def screen_stopped_work(state: State) -> Iterator[events.Event]:
    """Requeue each `STOPPED_WORK_CLAIM` that the checks do not support, at no cost in attempts.

    The other claims stay queued, and are judged like an agent's own.
    """
    for delegation in [state.delegations[one] for one in state.schedule.to_judge]:
        is_candidate = delegation.stage is Stage.VERIFYING and delegation.onto is not None
        if not is_candidate or delegation.lcc != STOPPED_WORK_CLAIM:
            continue
        try:
            if not _is_shown_finished(state, delegation):
                yield events.Requeued(delegation.id, "the checks do not show that its work is finished")
        except MissingError as missing:
            yield from request(state, delegation.id, missing.needs)


def _is_shown_finished(state: State, delegation: Delegation) -> bool:
    """Without the agent's report, only a check that failed before its work shows that it had finished."""
    before, candidate = delegation.onto, delegation.candidate
    assert before is not None and candidate is not None
    world_checks = state.world.checks if delegation.id == ROOT else ()
    checks = distinct([*own_checks(state, delegation), *world_checks])
    receipts = each(lambda check: receipt_of(state, before, check), checks)
    failed_before = [check for check, receipt in zip(checks, receipts, strict=True) if not receipt.passed]
    if not failed_before or faults(state, candidate, checks):
        return False
    return any(receipt_of(state, candidate, check).passed for check in failed_before)
