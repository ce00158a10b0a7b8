"""What becomes of work that does not pass: another attempt while there are any, or else it is given up."""

from collections.abc import Iterable, Iterator

from fcao.core import events
from fcao.core.delegation import Delegation, Feedback, Stage
from fcao.core.identity import Role
from fcao.core.instruction import Instruction
from fcao.core.operators import Occasion
from fcao.core.plan import ROOT
from fcao.core.rules.audits import seek_advice
from fcao.core.rules.contracts import new_agent
from fcao.core.rules.coverage import may_leave_out
from fcao.core.rules.ladder import hand_over, rungs_for
from fcao.core.rules.priority import deserves_audit
from fcao.core.state import State
from fcao.core.verification import Check


def attempts_left(state: State, delegation: Delegation) -> int:
    return state.policy.limits.max_attempts - (delegation.failures - delegation.forgiven)


def send_back(state: State, delegation: Delegation, feedback: Feedback) -> Iterator[events.Event]:
    yield events.SentBack(delegation.id, feedback, costs_attempt=True)
    if attempts_left(state, delegation) <= 0:
        yield from give_up(state, delegation, feedback.reason)
        return
    yield from hand_over(state, delegation, attempts_left(state, delegation))
    if attempts_left(state, delegation) == 1 and deserves_audit(state, delegation):
        yield from seek_advice(
            state, delegation, Occasion.FAILURE, f"Its last attempt begins. {feedback.reason}"
        )


def reopen(
    state: State,
    delegation: Delegation,
    feedback: Feedback,
    owed: Iterable[Check] = (),
    *,
    by_user: bool = False,
    instruction: Instruction | None = None,
) -> Iterator[events.Event]:
    """Only this delegation goes back. What was built on it stays, and is checked again on the final tree."""
    was_split = delegation.onto is None
    yield events.Reopened(delegation.id, feedback, tuple(owed), by_user, instruction=instruction)
    if attempts_left(state, delegation) <= 0:
        yield from give_up(state, delegation, feedback.reason)
    elif delegation.id == ROOT and was_split:
        yield from find_hands_for_root(state, feedback.reason)
    elif not by_user:
        yield from hand_over(state, delegation, attempts_left(state, delegation))


def give_up(state: State, delegation: Delegation, reason: str) -> Iterator[events.Event]:
    if may_defer(state, delegation):
        yield from defer(state, delegation, reason)
    else:
        yield events.TasksFailed(delegation.id, reason)


def may_defer(state: State, delegation: Delegation) -> bool:
    if delegation.reopened or delegation.id == ROOT:
        return False
    if not delegation.contract.mandatory:
        return True
    with_it = (delegation, *_dependents(state, delegation))
    return may_leave_out(state, [task_id for one in with_it for task_id in one.contract.task_ids])


def defer(state: State, delegation: Delegation, reason: str) -> Iterator[events.Event]:
    dependents = _dependents(state, delegation)
    yield events.TasksDeferred(delegation.id, reason)
    for dependent in dependents:
        yield events.TasksDeferred(dependent.id, f"It needs {delegation.id}, which was deferred")


def _dependents(state: State, delegation: Delegation) -> list[Delegation]:
    found: dict[str, Delegation] = {}
    unmet = list(delegation.dependents)
    while unmet:
        dependent = state.delegations[unmet.pop()]
        if dependent.stage is Stage.WAITING and dependent.id not in found:
            found[dependent.id] = dependent
            unmet += dependent.dependents
    return list(found.values())


def find_hands_for_root(state: State, reason: str) -> Iterator[events.Event]:
    roles, holder = state.world.roles, state.holder(state.root)
    role = Role.INTEGRATOR if Role.INTEGRATOR in roles else Role.WORKER
    if holder.role is not Role.INTEGRATOR and role in roles and state.agents_left > 0:
        first, *above = rungs_for(state, role, roles[role], state.world.root_task)
        integrator = new_agent(state, Role.INTEGRATOR, first, state.primary_id, "Mend the merged tree")
        yield events.Reassigned(ROOT, integrator, "no single task is to blame", tuple(above))
    elif holder.agent_type is None:
        yield events.TasksFailed(ROOT, f"{reason}, and no agent is left to mend it")
