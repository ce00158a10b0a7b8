"""Events of an agent's execution, from its dispatch to what became of it."""

from fcao.core import events
from fcao.core.delegation import Delegation, Feedback, Message, Stage
from fcao.core.effects import Execute
from fcao.core.evolve.evidence import end_merge_effect, forget_failures
from fcao.core.evolve.handlers import on
from fcao.core.evolve.observing import attempt_judged, execution_ended, merge_ended
from fcao.core.evolve.stages import move
from fcao.core.execution import ResultStatus
from fcao.core.instruction import Instruction, InstructionKind
from fcao.core.lifecycle import PrimaryState, TwinState, WorldState
from fcao.core.plan import ROOT
from fcao.core.planner import Decision
from fcao.core.state import Spending, State
from fcao.core.temporal import Envelope
from fcao.core.usage import Usage

# Below this, a forecast's error is the noise of starting a process.
_LEAST_BREACH_MS = 1_000


@on(events.Dispatched)
def _dispatched(state: State, event: events.Dispatched) -> None:
    delegation = state.delegations[event.delegation_id]
    delegation.executions += 1
    delegation.dispatched_at_ms = state.active_ms
    delegation.attempts = event.attempt
    delegation.onto = state.head
    delegation.has_ignored_notice |= not set(delegation.ignored) <= set(delegation.reported_ignored)
    delegation.reported_ignored = delegation.ignored
    move(state, delegation, Stage.RUNNING)
    state.schedule.late_at_ms[delegation.id] = state.active_ms + _allowed_ms(delegation.contract.envelope)
    state.due[event.request_id] = Execute(delegation.id)
    repairing = state.lifecycles.world in (WorldState.REOPENED, WorldState.REPAIRING, WorldState.VERIFYING)
    exploring = delegation.id == ROOT and state.decision is None
    state.lifecycles.enter(
        WorldState.REPAIRING if repairing else WorldState.RUNNING,
        PrimaryState.MODELING if exploring else PrimaryState.DISPATCHING,
        TwinState.OBSERVING,
    )


def _allowed_ms(envelope: Envelope) -> int:
    return envelope.upper_ms if envelope.basis == "plan" else max(envelope.upper_ms, _LEAST_BREACH_MS)


@on(events.UsageReported)
def _usage_reported(state: State, event: events.UsageReported) -> None:
    holder = state.delegations[event.delegation_id].contract.child_agent_id
    state.spending.running[event.agent_id or holder] = event.usage


@on(events.ResultReceived)
def _result_received(state: State, event: events.ResultReceived) -> None:
    delegation = state.delegations[event.delegation_id]
    del state.due[event.request_id]
    took_ms = state.active_ms - delegation.dispatched_at_ms
    delegation.worked_ms += took_ms
    del state.schedule.late_at_ms[delegation.id]
    delegation.summary, delegation.has_stalled = event.summary, event.status is ResultStatus.STALLED
    if event.status not in (ResultStatus.STOPPED, ResultStatus.UNAVAILABLE):
        state.spending.executions += 1
        state.waits.pop(state.holder(delegation).agent_type or "", None)
    if event.request_id not in state.spending.of_lost:
        state.losses.pop(delegation.id, None)
    delegation.messages_heard = max(delegation.messages_heard, event.messages_heard)
    usage = settle_usage(state.spending, delegation.contract.child_agent_id, event.usage)
    execution_ended(state, delegation, event.status, took_ms, usage)
    state.edited |= event.files_changed > 0
    if event.work is not None:
        delegation.work, delegation.changed = event.work, event.changed
        delegation.ignored, delegation.ignored_ref = event.ignored, event.ignored_ref
        forget_failures(state, event.work.tree)


def settle_usage(spending: Spending, agent_id: str, usage: Usage) -> Usage:
    reported = spending.running.pop(agent_id, None)
    if usage.tokens is None and reported is not None:
        usage = reported
    spending.finished += usage
    spending.tokens_unknown |= usage.tokens is None
    spending.cost_unknown |= usage.cost_usd is None
    return usage


@on(events.Claimed)
def _claimed(state: State, event: events.Claimed) -> None:
    delegation = state.delegations[event.delegation_id]
    delegation.lcc = event.lcc
    delegation.candidate = delegation.work
    move(state, delegation, Stage.VERIFYING)
    if delegation.id == ROOT:
        state.decision = state.decision or Decision.NO_SPLIT
        state.lifecycles.enter(WorldState.VERIFYING, PrimaryState.INTEGRATING)


@on(events.QuestionAsked)
def _question_asked(state: State, event: events.QuestionAsked) -> None:
    delegation = state.delegations[event.delegation_id]
    delegation.question = event.question
    move(state, delegation, Stage.BLOCKED)


def go_back(state: State, delegation: Delegation, feedback: Feedback | None) -> None:
    attempt_judged(state, delegation, None)
    delegation.feedback = feedback
    delegation.proposal = delegation.amending = ()
    if delegation.id == ROOT:
        state.proposed_at = None
    move(state, delegation, Stage.READY)


def count_lesson(state: State, child: Delegation) -> None:
    if child.contract.parent_id is not None:
        state.delegations[child.contract.parent_id].lessons += 1


@on(events.SentBack)
def _sent_back(state: State, event: events.SentBack) -> None:
    delegation = state.delegations[event.delegation_id]
    delegation.failures += event.costs_attempt
    attempt_judged(state, delegation, False if event.costs_attempt else None)
    go_back(state, delegation, event.feedback)


@on(events.Conflicted)
def _conflicted(state: State, event: events.Conflicted) -> None:
    delegation = state.delegations[event.delegation_id]
    end_merge_effect(state, delegation)
    merge_ended(state, delegation, conflicted=True)
    # It passed its own checks, or it would not have come to be merged.
    attempt_judged(state, delegation, True)
    delegation.failures += 1
    # Losing a race to a sibling is no fault. It cannot go on for ever: each loss is another's merge.
    delegation.forgiven += 1
    delegation.conflicts += 1
    count_lesson(state, delegation)
    go_back(state, delegation, event.feedback)


@on(events.Requeued)
def _requeued(state: State, event: events.Requeued) -> None:
    delegation = state.delegations[event.delegation_id]
    go_back(state, delegation, delegation.feedback)


@on(events.Retried)
def _retried(state: State, event: events.Retried) -> None:
    delegation = state.delegations[event.delegation_id]
    if not event.by_model:
        delegation.forgiven = delegation.failures
    go_back(state, delegation, event.feedback)


@on(events.TasksFailed)
def _tasks_failed(state: State, event: events.TasksFailed) -> None:
    move(state, state.delegations[event.delegation_id], Stage.FAILED)


def add_instruction(state: State, instruction: Instruction) -> None:
    state.instructions.append(instruction)
    if not instruction.by_model:
        # The instruction may justify an amendment that was refused.
        state.judge.refused.clear()


@on(events.MessageSent)
def _message_sent(state: State, event: events.MessageSent) -> None:
    if event.is_instruction:
        kind, task_id = InstructionKind.SEND, event.delegation_id
        add_instruction(
            state, Instruction(kind=kind, text=event.text, task_id=task_id, by_model=event.by_model)
        )
    if event.delegation_id is not None:
        message = Message(event.text, is_users=not event.by_model, by_model=event.by_model)
        state.delegations[event.delegation_id].messages.append(message)


@on(events.Noted)
def _noted(state: State, event: events.Noted) -> None:
    pass
