"""Events by which a world comes to rest, or leaves it: closure, the gate, escalation, stop and resume."""

from msgspec.structs import replace

from fcao.core import events
from fcao.core.closure import NOBODY_REVIEWED, ReviewRecord
from fcao.core.delegation import Petition, Stage
from fcao.core.effects import DELIVERY_KEY, Deliver
from fcao.core.evolve.evidence import forget_failures
from fcao.core.evolve.handlers import on
from fcao.core.evolve.stages import move
from fcao.core.evolve.work import add_instruction
from fcao.core.identity import USER
from fcao.core.instruction import Instruction, InstructionKind
from fcao.core.lifecycle import ClosureState, PrimaryState, TwinState, WorldState
from fcao.core.plan import ROOT
from fcao.core.review import Ground
from fcao.core.state import State


@on(events.ClosureProposed)
def _closure_proposed(state: State, event: events.ClosureProposed) -> None:
    state.closure_refused = False
    state.proposed_at = state.version
    state.lifecycles.enter(
        WorldState.VERIFYING, PrimaryState.INTEGRATING, TwinState.META_VERIFYING, ClosureState.CANDIDATE
    )


@on(events.Concurred)
def _concurred(state: State, event: events.Concurred) -> None:
    state.lifecycles.enter(twin=TwinState.IDLE, closure=ClosureState.VERIFIED)


@on(events.Challenged)
def _challenged(state: State, event: events.Challenged) -> None:
    if event.is_early:
        return
    delegation = state.delegations[event.delegation_id]
    delegation.objections += event.ground is not Ground.RULE
    delegation.unproven_objections += event.ground is Ground.OPINION
    state.lifecycles.enter(twin=TwinState.CHALLENGING)
    if delegation.id == ROOT:
        state.closure_refused = True
        state.lifecycles.enter(closure=ClosureState.PARTIAL)


@on(events.Closed)
def _closed(state: State, event: events.Closed) -> None:
    state.certificate = event.certificate
    obligations = {obligation.instruction: obligation for obligation in event.certificate.obligations}
    state.judge.certified_instructions = {
        index: obligations.get(index) for index in range(len(state.instructions))
    }
    state.judge.certified_deferrals = event.certificate.deferred_nodes
    state.awaits_approval = event.gate is not None
    state.reason = event.gate
    # Only runs on the base can be left, and nobody waits for those.
    state.due = {} if event.gate else {DELIVERY_KEY: Deliver(state.head)}
    state.lifecycles.enter(
        WorldState.COMMIT_PENDING, PrimaryState.COMMIT_PENDING, closure=ClosureState.CLOSED
    )


@on(events.PersonAsked)
def _person_asked(state: State, event: events.PersonAsked) -> None:
    delegation = state.delegations[event.delegation_id]
    move(state, delegation, Stage.BLOCKED)
    delegation.petition = event.petition


@on(events.Approved)
def _approved(state: State, event: events.Approved) -> None:
    if event.delegation_id is not None:
        petition = _answer(state, event.delegation_id)
        state.oversight.approvals[petition.key] = _approval(event.delegation_id, petition.tree, petition.text)
        return
    assert state.certificate is not None
    approval = _approval(ROOT, state.head.tree, state.reason or "")
    state.certificate = replace(
        state.certificate,
        reviews=(*state.certificate.reviews, approval),
        not_checked=tuple(note for note in state.certificate.not_checked if note != NOBODY_REVIEWED),
    )
    state.awaits_approval = False
    state.reason = None
    state.due[DELIVERY_KEY] = Deliver(state.head)


def _approval(delegation_id: str, tree: str, asked: str) -> ReviewRecord:
    return ReviewRecord(reviewer=USER, task_id=delegation_id, tree=tree, verdict="APPROVE", reason=asked)


def _answer(state: State, delegation_id: str) -> Petition:
    delegation = state.delegations[delegation_id]
    petition = delegation.petition
    assert petition is not None
    move(state, delegation, petition.asked_at)
    if state.lifecycles.world is WorldState.BLOCKED and not state.schedule.held_up:
        state.reason = "The answer is recorded"
    return petition


@on(events.Rejected)
def _rejected(state: State, event: events.Rejected) -> None:
    if event.delegation_id is not None:
        _answer(state, event.delegation_id)


@on(events.Committed)
def _committed(state: State, event: events.Committed) -> None:
    del state.due[DELIVERY_KEY]
    state.delivery = event.delivery
    state.certificate_path = event.certificate
    state.stopped = False
    state.lifecycles.enter(WorldState.CLOSED, PrimaryState.CLOSED)


@on(events.Blocked)
def _blocked(state: State, event: events.Blocked) -> None:
    state.reason = event.reason
    state.lifecycles.enter(WorldState.BLOCKED, twin=TwinState.IDLE)


@on(events.Escalated)
def _escalated(state: State, event: events.Escalated) -> None:
    state.reason, state.remedy = event.reason, event.remedy
    state.stopped = False
    state.lifecycles.enter(
        WorldState.ESCALATED, PrimaryState.ESCALATED, TwinState.ESCALATED, ClosureState.ESCALATED
    )


@on(events.StopRequested)
def _stop_requested(state: State, event: events.StopRequested) -> None:
    state.stopped = True
    state.reason = event.reason


@on(events.Resumed)
def _resumed(state: State, event: events.Resumed) -> None:
    state.is_short &= state.budget == event.budget
    state.budget = event.budget
    state.revoked.clear()
    state.waits.clear()
    state.stopped = state.closure_refused = False
    state.reason = state.remedy = None
    if event.hint:
        add_instruction(state, Instruction(kind=InstructionKind.HINT, text=event.hint))
    state.proposed_at = None
    # To wait for a person mends nothing, so no check would end otherwise.
    if state.lifecycles.world is not WorldState.BLOCKED and not state.certificate:
        for tree in list(state.receipts):
            forget_failures(state, tree)
    if state.certificate:
        phase = WorldState.COMMIT_PENDING, PrimaryState.COMMIT_PENDING, TwinState.IDLE, ClosureState.CLOSED
    else:
        closure = ClosureState.PARTIAL if state.merges else ClosureState.OPEN
        phase = WorldState.RUNNING, PrimaryState.DISPATCHING, TwinState.OBSERVING, closure
    state.lifecycles.enter(*phase, resuming=True)
