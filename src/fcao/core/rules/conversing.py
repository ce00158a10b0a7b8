"""What a conversation can ask of a world through tools. Its model never has the user's rights."""

from collections.abc import Iterator

from msgspec.structs import replace

from fcao.core import commands, events
from fcao.core.commands import RefusalError
from fcao.core.delegation import TO_START, Feedback, Stage
from fcao.core.lifecycle import WorldState
from fcao.core.repartition import Trigger
from fcao.core.review import Ground
from fcao.core.rules import steering
from fcao.core.rules.attempts import attempts_left
from fcao.core.rules.coverage import is_closed, mandatory_tasks
from fcao.core.rules.replanning import replan
from fcao.core.rules.wording import listed
from fcao.core.state import State, Task

_MODEL = "The user's assistant, a model,"
_ONLY_THE_USER = "only the user's `fcao resume` can carry on from here"


def task_named(state: State, task_id: str) -> Task:
    if task_id not in state.tasks:
        known = listed(list(state.tasks))
        raise RefusalError(f"world {state.world.world_id} has no task {task_id!r}; its tasks are {known}")
    return state.tasks[task_id]


def note(state: State, command: commands.Note) -> Iterator[events.Noted]:
    about = None if command.task_id is None else task_named(state, command.task_id).delegation_id
    yield events.Noted(command.text, about, command.refs)


def check_closure(state: State, command: commands.CheckClosure) -> Iterator[events.Event]:
    """A world closes by itself once it can, so asking only ever brings an objection."""
    unclosed = [one.spec.id for one in mandatory_tasks(state) if not (one.deferred or is_closed(state, one))]
    if not state.certificate and (unclosed or state.root.stage in (Stage.READY, Stage.RUNNING)):
        reason = f"Mandatory tasks are not closed: {listed(unclosed or [state.root.id])}"
        yield events.Challenged(state.root.id, reason, Ground.RULE, is_early=True)


def repartition(state: State, command: commands.Repartition) -> Iterator[events.Event]:
    waiting = (one for one in state.delegations.values() if one.stage in TO_START)
    for child in list({one.contract.parent_id: one for one in waiting}.values()):
        yield from replan(state, child, Trigger.REQUEST)


def by_model(state: State, asked: commands.ByModel) -> Iterator[events.Event]:
    match asked.command:
        case commands.Note() as command:
            yield from (replace(event, by_model=True) for event in note(state, command))
        case commands.Reopen() as command:
            yield from _reopen(state, command)
        case commands.Send() as command:
            yield from _send(state, command)
        case commands.Resume():
            yield from _resume(state)
        case commands.Stop(reason, driver_is_gone) if not state.at_rest:
            yield events.StopRequested(reason, driver_is_gone, by_model=True)


def _reopen(state: State, command: commands.Reopen) -> Iterator[events.Event]:
    """It costs an attempt, where the user's gives fresh ones."""
    delegation = state.delegations[task_named(state, command.task_id).delegation_id]
    if state.root.petition or state.awaits_approval:
        raise RefusalError("the work waits for the user's `fcao approve` or `fcao reject`")
    # Reopening a closed task would lift an escalation.
    _require_no_escalation(state)
    if delegation.stage is Stage.JOINED and attempts_left(state, delegation) <= 1:
        raise RefusalError(f"task {command.task_id} has no attempt left; the user's `fcao reopen` gives more")
    feedback = Feedback(reason=f"{_MODEL} reopened {command.task_id}: {command.reason}")
    for event in steering.reopen_task(state, command):
        if isinstance(event, events.Reopened) and event.instruction:
            instruction = replace(event.instruction, by_model=True)
            event = events.Reopened(delegation.id, feedback, by_model=True, instruction=instruction)
        yield event


def _send(state: State, command: commands.Send) -> Iterator[events.Event]:
    for event in steering.send(state, command):
        if isinstance(event, events.MessageSent):
            if event.delegation_id is None:
                raise RefusalError("the Twin judges the work, so only the user's `fcao send` reaches it")
            event = replace(event, by_model=True)
        elif isinstance(event, events.Retried):
            question = state.delegations[event.delegation_id].question
            feedback = Feedback(reason=f"You asked: {question}\n{_MODEL} says: {command.text}")
            event = replace(event, feedback=feedback, by_model=True)
        yield event


def _resume(state: State) -> Iterator[events.Event]:
    """It gives no attempts, limits or authority back, and undoes no refusal."""
    if state.lifecycles.world is WorldState.CLOSED or state.awaits_approval:
        return
    _require_no_escalation(state)
    if state.revoked:
        raise RefusalError(f"{_ONLY_THE_USER}: {state.reason}")
    yield events.Resumed(state.budget, None, by_model=True)


def _require_no_escalation(state: State) -> None:
    if state.lifecycles.world is WorldState.ESCALATED or state.closure_refused:
        raise RefusalError(f"{_ONLY_THE_USER}: {state.reason}")
