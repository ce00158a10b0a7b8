"""An agent's own projection of the state."""

from dataclasses import dataclass

from msgspec.structs import replace

from fcao.core.artifact import Revision
from fcao.core.authority import Authority
from fcao.core.delegation import Delegation, Feedback, Message
from fcao.core.execution import ContextProjection
from fcao.core.identity import AgentIdentity
from fcao.core.instruction import Instruction, InstructionKind
from fcao.core.plan import ROOT, TaskKind, TaskSpec
from fcao.core.policy import Budget
from fcao.core.rounds import Request
from fcao.core.rules.evidence import distinct, own_checks
from fcao.core.rules.quoting import what_is_left
from fcao.core.state import State
from fcao.runtime.messages import commit_message


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """All that one execution needs of the state, taken when it is dispatched."""

    request_id: str
    agent: AgentIdentity
    attempt: int
    is_first: bool
    tasks: tuple[TaskSpec, ...]
    part_of: tuple[TaskSpec, ...]
    """The larger tasks, below the goal itself, that `tasks` were split from."""
    projection: ContextProjection
    later_checks: tuple[str, ...]
    """The world's checks, where they are run only once all tasks are merged."""
    instructions: tuple[Instruction, ...]
    ignored_files: tuple[str, ...]
    messages: tuple[Message, ...]
    messages_heard: int
    feedback: Feedback | None
    requests: tuple[Request, ...]
    needs_witness: bool
    """It must show a change with a test, unless one fails already."""
    authority: Authority
    budget: Budget
    has_files: bool
    onto: Revision
    earlier: Revision | None
    commit_message: str


def assignment_for(state: State, request_id: str, delegation: Delegation) -> Assignment:
    world, authority = state.world, delegation.contract.authority
    assert delegation.onto is not None
    is_root = delegation.id == ROOT
    checks = distinct([*own_checks(state, delegation), *(world.checks if is_root else ())])
    tasks = tuple(state.tasks[task_id].spec for task_id in _list_open_tasks(state, delegation))
    return Assignment(
        request_id=request_id,
        agent=state.holder(delegation),
        attempt=delegation.attempts,
        is_first=delegation.executions == delegation.holder_since + 1,
        tasks=tasks,
        part_of=_larger_tasks(state, delegation),
        projection=ContextProjection(
            world_id=world.world_id,
            goal=world.goal,
            constraints=world.constraints,
            checks=tuple(check.command for check in checks if not check.hidden),
            inputs=_inputs(state, delegation),
        ),
        later_checks=() if is_root else tuple(check.command for check in world.checks if not check.hidden),
        instructions=_select_instructions(state, delegation),
        ignored_files=delegation.ignored,
        messages=tuple(delegation.messages),
        messages_heard=delegation.messages_heard,
        feedback=delegation.feedback,
        requests=tuple(one for one in state.requests if one.delegation_id == delegation.id) or state.requests,
        needs_witness=bool(checks or world.checks) and any(task.kind is TaskKind.CHANGE for task in tasks),
        authority=replace(authority, subdelegate=False) if delegation.has_proposed else authority,
        budget=what_is_left(state),
        has_files=world.has_files,
        onto=delegation.onto,
        earlier=delegation.work,
        commit_message=commit_message(state, delegation),
    )


def _list_open_tasks(state: State, delegation: Delegation) -> list[str]:
    open_tasks = [task_id for task_id in delegation.asked if not state.tasks[task_id].deferred]
    return open_tasks or [delegation.id]


def _select_instructions(state: State, delegation: Delegation) -> tuple[Instruction, ...]:
    """Return the hints and the instructions for the delegation's tasks, or for the root, for all tasks."""

    def is_selected(instruction: Instruction) -> bool:
        if instruction.task_id is None:
            return not instruction.is_for_twin
        if state.tasks[instruction.task_id].delegation_id == delegation.id:
            # `messages` has those that were sent.
            return instruction.kind is not InstructionKind.SEND
        return delegation.id == ROOT

    return tuple(filter(is_selected, state.instructions))


def _larger_tasks(state: State, delegation: Delegation) -> tuple[TaskSpec, ...]:
    larger = [task_id for task_id in delegation.contract.task_ids if task_id not in delegation.asked]
    while delegation.contract.parent_id is not None:
        delegation = state.delegations[delegation.contract.parent_id]
        larger[:0] = delegation.contract.task_ids
    return tuple(state.tasks[task_id].spec for task_id in larger if task_id != ROOT)


def _inputs(state: State, delegation: Delegation) -> dict[str, str]:
    """What its parent said when it split the work, and what the tasks that it needs reported."""
    contract = delegation.contract
    sources = (state.delegations[other] for other in (contract.parent_id, *contract.inputs) if other)
    return {source.id: source.summary for source in sources if source.summary}
