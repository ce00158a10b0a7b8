"""How much of the mandatory work is closed, and how much the closure target lets be deferred."""

from collections.abc import Collection

from fcao.core.delegation import Stage
from fcao.core.plan import ROOT
from fcao.core.state import State, Task
from fcao.core.verification import CheckOrigin

_ROUNDING = 1e-9


def mandatory_tasks(state: State) -> list[Task]:
    """Those that the goal was divided into. Their own subtasks count through them."""
    parts = [task for task in state.tasks.values() if task.parent_id == ROOT and task.spec.mandatory]
    # An agent that keeps the user's plan may add tasks beside it, and those must not water the share down.
    planned = [task for task in parts if task.origin is CheckOrigin.NAMED]
    return planned or parts or [state.tasks[ROOT]]


def is_closed(state: State, task: Task) -> bool:
    return not task.deferred and state.delegations[task.delegation_id].stage is Stage.JOINED


def mandatory_coverage(state: State) -> float:
    mandatory = mandatory_tasks(state)
    return sum(is_closed(state, task) for task in mandatory) / len(mandatory)


def reaches_target(state: State, coverage: float) -> bool:
    return coverage + _ROUNDING >= state.policy.closure_target


def list_deferred_in_tree(state: State) -> list[str]:
    """Return the deferred tasks whose agent, or whose subtasks' agents, had work merged."""
    merged: set[str | None] = set()
    for merge in state.merges:
        holder: str | None = merge.delegation_id
        while holder is not None and holder not in merged:
            merged.add(holder)
            holder = state.delegations[holder].contract.parent_id
    return [
        task_id for task_id, task in state.tasks.items() if task.deferred and task.delegation_id in merged
    ]


def may_leave_out(state: State, task_ids: Collection[str]) -> bool:
    left_out = set(task_ids)
    parents = {state.tasks[task_id].parent_id for task_id in left_out}
    if state.policy.closure_target >= 1 or not parents <= {ROOT, *left_out}:
        return False
    mandatory = mandatory_tasks(state)
    kept = sum(not task.deferred and task.spec.id not in left_out for task in mandatory)
    return reaches_target(state, kept / len(mandatory))
