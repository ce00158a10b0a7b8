"""Where a world stands: is it done, and if not, what is in its way."""

from msgspec.structs import replace

from fcao.core.delegation import Stage
from fcao.core.lifecycle import WorldState
from fcao.core.outcome import CARRY_ON, Outcome
from fcao.core.state import State
from fcao.core.verification import Receipt
from fcao.ledger.store import Ledger
from fcao.runtime.asks import outcome_with_asks


def as_it_stands(ledger: Ledger, state: State) -> Outcome:
    """A driver that was killed left no event to say so."""
    outcome = outcome_with_asks(ledger.state_dir, state)
    if state.at_rest or state.certificate or ledger.is_driven(outcome.world_id):
        return outcome
    return replace(outcome, interrupted=True, reason="No driver is running it", next_step=CARRY_ON)


def headline(outcome: Outcome) -> str:
    if outcome.interrupted:
        return f"Stopped ({outcome.state})"
    return {
        WorldState.CLOSED: "Done (CLOSED)",
        WorldState.ESCALATED: "Not done (ESCALATED)",
        WorldState.BLOCKED: "Waiting for your answer (BLOCKED)",
        WorldState.COMMIT_PENDING: "Certified, and not yet delivered (COMMIT_PENDING)",
    }.get(outcome.state, f"At work ({outcome.state})")


def failing_receipt(state: State) -> Receipt | None:
    """Of the first task that was given up."""
    failed = (state.delegations[held] for held in state.schedule.held_up)
    feedback = next((one.feedback for one in failed if one.stage is Stage.FAILED), None)
    return feedback.receipts[0] if feedback and feedback.receipts else None
