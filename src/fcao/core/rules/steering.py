"""What the user can do to a world, and what happens when the runtime is in trouble."""

from collections.abc import Iterator

from fcao.core import commands, events
from fcao.core.commands import RefusalError
from fcao.core.delegation import TO_START, UNDER_WAY, Delegation, Feedback, Stage
from fcao.core.instruction import Instruction, InstructionKind
from fcao.core.lifecycle import WorldState
from fcao.core.plan import ROOT
from fcao.core.rules import amendments
from fcao.core.rules.attempts import find_hands_for_root, reopen
from fcao.core.rules.outages import end_outages
from fcao.core.rules.revoking import revoke
from fcao.core.rules.wording import listed
from fcao.core.state import State

_TRY_AGAIN = "Run `fcao resume --hint TEXT` to have it done again."


def stop(state: State, command: commands.Stop) -> Iterator[events.Event]:
    if not state.at_rest:
        yield events.StopRequested(command.reason, command.driver_is_gone)


def take_trouble(state: State, command: commands.ReportTrouble) -> Iterator[events.Event]:
    if not state.at_rest:
        yield events.Escalated(command.cause, "Mend that, then run `fcao resume`.")


def resume(state: State, command: commands.Resume) -> Iterator[events.Event]:
    if command.hint and state.certificate:
        advice = "`fcao reopen TASK --reason TEXT` sends it back"
        raise RefusalError(f"the work is certified already, so no agent would read the hint; {advice}")
    if state.lifecycles.world is WorldState.CLOSED or state.awaits_approval:
        return
    refused = state.closure_refused and state.root.stage is Stage.JOINED
    reason = state.reason or "The goal is not met"
    yield events.Resumed(command.budget, command.hint)
    yield from end_outages(state, None)
    for delegation in [state.delegations[held] for held in state.schedule.held_up]:
        if delegation.stage is Stage.FAILED or command.hint:
            yield events.Retried(delegation.id, _feedback(delegation, command.hint))
    if refused:
        yield events.Retried(ROOT, Feedback(reason=reason))
    if command.hint:
        yield from _deliver_hint(state, command.hint)
    if state.root.stage is Stage.READY and state.holder(state.root).agent_type is None:
        yield from find_hands_for_root(state, reason)


def _deliver_hint(state: State, hint: str) -> Iterator[events.Event]:
    """Send `hint` to the work that could otherwise be accepted without another prompt."""
    delegations = list(state.delegations.values())
    recipients = [delegation for delegation in delegations if delegation.stage in UNDER_WAY]
    if not recipients and not any(delegation.stage in TO_START for delegation in delegations):
        recipients = [state.root]
    for delegation in recipients:
        if delegation.stage is Stage.JOINED:
            yield events.Retried(delegation.id, Feedback(reason=f"The user says: {hint}"))
        else:
            yield events.MessageSent(delegation.id, hint, is_instruction=False)


def _feedback(delegation: Delegation, hint: str | None) -> Feedback:
    if delegation.question is not None:
        return Feedback(reason=f"You asked: {delegation.question}\nThe user says: {hint}")
    if delegation.petition is not None:
        return Feedback(
            reason=f"{delegation.petition.text}.\nThe user has not approved that, and says: {hint}"
        )
    return delegation.feedback or Feedback(reason="The user asks for another attempt")


def approve(state: State, command: commands.Approve) -> Iterator[events.Event]:
    if _answers_the_gate(state, command.task_id):
        yield events.Approved()
        return
    for delegation in _petitioners(state, command.task_id):
        yield events.Approved(delegation.id)


def reject(state: State, command: commands.Reject) -> Iterator[events.Event]:
    if _answers_the_gate(state, command.task_id):
        yield events.Rejected(command.reason)
        yield from _turn_down(state, state.root, command.reason)
        return
    for delegation in _petitioners(state, command.task_id):
        yield events.Rejected(command.reason, delegation.id)
        if delegation.stage is Stage.AMENDING:
            yield amendments.refusal(delegation, command.reason)
        else:
            yield from _turn_down(state, delegation, command.reason)


def _answers_the_gate(state: State, task_id: str | None) -> bool:
    if state.awaits_approval and task_id not in (None, ROOT):
        raise RefusalError(f"the gate is about all of the work, not task {task_id!r}; leave out `--task`")
    return state.awaits_approval


def _turn_down(state: State, delegation: Delegation, why: str) -> Iterator[events.Event]:
    reason = f"The user rejected the work{': ' * bool(why)}{why}"
    was_at_rest = state.at_rest or delegation.id == ROOT
    instruction = Instruction(kind=InstructionKind.REJECT, text=why, task_id=delegation.id) if why else None
    yield from reopen(state, delegation, Feedback(reason=reason), by_user=True, instruction=instruction)
    if was_at_rest and state.lifecycles.world is not WorldState.ESCALATED:
        yield events.Escalated(reason, _TRY_AGAIN)


def _petitioners(state: State, task_id: str | None) -> list[Delegation]:
    holder = None if task_id is None else _holder_of(state, task_id)
    if found := [one for one in state.petitioners if holder in (None, one)]:
        return found
    if any(state.delegations[held].question for held in state.schedule.held_up):
        raise RefusalError("an agent's question needs words; answer it with `fcao resume --hint TEXT`")
    what = f"task {task_id}" if task_id else f"world {state.world.world_id} is {state.lifecycles.world}, and"
    raise RefusalError(f"{what} waits at no gate")


def _holder_of(state: State, task_id: str) -> Delegation:
    if task_id not in state.tasks:
        known = listed(list(state.tasks))
        raise RefusalError(f"world {state.world.world_id} has no task {task_id!r}; its tasks are {known}")
    return state.delegations[state.tasks[task_id].delegation_id]


def reopen_task(state: State, command: commands.Reopen) -> Iterator[events.Event]:
    delegation, root = _holder_of(state, command.task_id), state.root
    feedback = Feedback(reason=f"The user reopened {command.task_id}: {command.reason}")
    is_reviewed = root.petition is not None and root.petition.asked_at is Stage.JOINED
    if state.tasks[command.task_id].deferred:
        raise RefusalError(f"task {command.task_id} was deferred, so only a new run can take it up")
    if delegation.stage is not Stage.JOINED and not (delegation is root and is_reviewed):
        name = state.holder(delegation).ephemeral_name
        raise RefusalError(f"task {command.task_id} is not closed; `fcao send {name} TEXT` reaches its agent")
    is_free = root.stage in (Stage.SPLIT, Stage.JOINED) or (
        root.stage is Stage.VERIFYING and root.onto is None
    )
    if not is_free and not is_reviewed:
        name = state.holder(root).ephemeral_name
        raise RefusalError(f"the merged tree is with {name} now; `fcao send {name} TEXT` reaches it")
    if state.certificate and not state.at_rest:
        raise RefusalError("the work is certified and being delivered; reopen it once the world is closed")
    if is_reviewed:
        yield events.Rejected(command.reason, ROOT)
    instruction = Instruction(
        kind=InstructionKind.REOPEN, text=command.reason, task_id=command.task_id, base=state.head
    )
    yield from reopen(state, delegation, feedback, by_user=True, instruction=instruction)


def send(state: State, command: commands.Send) -> Iterator[events.Event]:
    if state.certificate:
        raise RefusalError("the work is certified already; `fcao reopen TASK --reason TEXT` sends it back")
    wanted, twin = command.agent.casefold(), state.agents[state.twin_id]
    if wanted in (twin.instance_id.casefold(), twin.ephemeral_name.casefold(), "twin"):
        if twin.agent_type is None:
            raise RefusalError("the Twin runs on rules alone, so it reads no messages")
        yield events.MessageSent(None, command.text)
        return
    delegation = _held_by(state, command.agent)
    if delegation.stage in (Stage.JOINED, Stage.DEFERRED):
        advice = f"`fcao reopen {delegation.id} --reason TEXT` sends its work back"
        raise RefusalError(f"{state.holder(delegation).ephemeral_name} has finished; {advice}")
    if delegation.petition and delegation.petition.asked_at is Stage.JOINED:
        raise RefusalError(
            "the finished work waits for your review; `fcao reject --reason TEXT` sends it back"
        )
    yield events.MessageSent(delegation.id, command.text, is_instruction=command.is_instruction)
    if delegation.question is not None:
        yield events.Retried(delegation.id, _feedback(delegation, command.text))


def revoke_agent(state: State, command: commands.Revoke) -> Iterator[events.Event]:
    yield from revoke(state, _held_by(state, command.agent), command.reason)


def _held_by(state: State, name: str) -> Delegation:
    for delegation in state.delegations.values():
        agent = state.holder(delegation)
        if name.casefold() in (agent.instance_id.casefold(), agent.ephemeral_name.casefold()):
            return delegation
    if name in state.tasks:
        return _holder_of(state, name)
    names = listed([state.holder(one).ephemeral_name for one in state.delegations.values()])
    raise RefusalError(
        f"no agent called {name!r} holds a task in world {state.world.world_id}; these do: {names}"
    )
