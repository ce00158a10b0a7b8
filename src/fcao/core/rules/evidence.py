"""Which checks a tree must pass."""

from collections.abc import Iterable

from fcao.core.delegation import Delegation
from fcao.core.plan import ROOT
from fcao.core.state import State
from fcao.core.verification import Check, CheckOrigin


def own_checks(state: State, delegation: Delegation) -> list[Check]:
    """Its tasks' checks. The root answers for every task and obligation that was not deferred."""
    if delegation.id != ROOT and not delegation.contract.checks:
        return in_force(state, delegation.owed)
    optional = set(optional_tasks(state, delegation))
    task_ids = state.tasks if delegation.id == ROOT else delegation.contract.task_ids
    tasks = (state.tasks[task_id] for task_id in task_ids if task_id not in optional)
    owed = _of_added_obligations(state) if delegation.id == ROOT else delegation.owed
    return in_force(state, [*(check for task in tasks if not task.deferred for check in task.checks), *owed])


def closing_checks(state: State) -> list[Check]:
    """A task that names one of the world's checks makes it one that must pass, so those come first."""
    of_tasks = (check for task in state.tasks.values() if not task.deferred for check in task.checks)
    named = [check for check in of_tasks if check.origin is CheckOrigin.NAMED]
    return in_force(state, [*named, *state.world.checks, *_proposed(state), *_of_added_obligations(state)])


def _proposed(state: State) -> Iterable[Check]:
    tasks = (task for task in state.tasks.values() if task.origin is CheckOrigin.PROPOSED)
    return (check for task in tasks if not task.deferred for check in task.checks)


def _of_added_obligations(state: State) -> Iterable[Check]:
    added = state.judge.obligations.values()
    return (check for one in added if not state.tasks[one.delegation_id].deferred for check in one.checks)


def optional_tasks(state: State, delegation: Delegation) -> list[str]:
    """Optional tasks that share an agent with mandatory ones, and so must not hold them up."""
    if not delegation.contract.mandatory:
        return []
    return [task_id for task_id in delegation.contract.task_ids if not state.tasks[task_id].spec.mandatory]


def in_force(state: State, checks: Iterable[Check]) -> list[Check]:
    """An amendment that names the command of a model's check withdraws it."""
    withdrawn = state.judge.all_grants
    return distinct(
        one for one in checks if one.origin is not CheckOrigin.PROPOSED or one.command not in withdrawn
    )


def distinct(checks: Iterable[Check]) -> list[Check]:
    by_key: dict[str, Check] = {}
    for check in checks:
        by_key.setdefault(check.key, check)
    return list(by_key.values())
