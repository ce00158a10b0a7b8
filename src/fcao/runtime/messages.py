"""The messages of the commits that a world delivers."""

from fcao.core.delegation import Delegation
from fcao.core.identity import Role
from fcao.core.plan import ROOT
from fcao.core.rules.contracts import task_name
from fcao.core.state import State

_MOST_TASKS_LISTED = 50


def commit_message(state: State, delegation: Delegation) -> str:
    agent = state.holder(delegation)
    goal = state.tasks[delegation.id].spec.goal
    subject = agent.task_name if agent.role is Role.INTEGRATOR else task_name(goal)
    if state.requests:
        subject = (
            "Mend what failed in CI" if state.requests[0].is_failure else "Answer the pull request's review"
        )
    own = [task_id for task_id in delegation.contract.task_ids if task_id != ROOT][:_MOST_TASKS_LISTED]
    listing = "".join(f"- {task_id}: {task_name(state.tasks[task_id].spec.goal)}\n" for task_id in own)
    trailers = f"FCAO-World: {state.world.world_id}\nFCAO-Agent: {agent.ephemeral_name} ({agent.role})\n"
    parts = (f"{subject}\n", listing if len(delegation.contract.task_ids) > 1 else "", trailers)
    return "\n".join(filter(None, parts)).replace("\0", "")
