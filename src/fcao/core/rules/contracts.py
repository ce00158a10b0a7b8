"""The identities and the terms under which tasks are handed out."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from fcao.core.authority import Authority
from fcao.core.delegation import Delegation, DelegationContract, JoinCondition
from fcao.core.identity import AgentIdentity, Role, ephemeral_name
from fcao.core.inventory import file_of
from fcao.core.plan import ROOT, TaskSpec
from fcao.core.planner.choosing import Standing
from fcao.core.planner.graph import in_sequence
from fcao.core.planner.problem import Assumptions
from fcao.core.rules.estimating import envelope_for
from fcao.core.state import State, checks_of
from fcao.core.temporal import Envelope
from fcao.core.verification import CheckOrigin
from fcao.core.world import World

_Item = TypeVar("_Item")
_LONGEST_NAME = 72


def task_name(goal: str) -> str:
    line = goal.strip().partition("\n")[0].strip()
    return line if len(line) <= _LONGEST_NAME else f"{line[: _LONGEST_NAME - 1]}…"


def new_agent(state: State, role: Role, agent_type: str, parent_agent_id: str, goal: str) -> AgentIdentity:
    number = len(state.agents) - 2
    instance_id = f"agent-{number + 1:03d}"
    # A profile may have given such an id to the Primary or the Twin.
    while instance_id in state.agents:
        instance_id += "x"
    return AgentIdentity(
        instance_id=instance_id,
        ephemeral_name=ephemeral_name(number),
        role=role,
        agent_type=agent_type,
        task_name=task_name(goal),
        parent_agent_id=parent_agent_id,
        world_id=state.world.world_id,
    )


def join_condition(world: World, has_checks: bool) -> tuple[JoinCondition, ...]:
    applies = {JoinCondition.CHECKS_PASSED: has_checks, JoinCondition.MERGED: world.has_files}
    return tuple(condition for condition in JoinCondition if applies.get(condition, True))


def child_contract(
    state: State,
    parent: Delegation,
    child: AgentIdentity,
    group: Sequence[TaskSpec],
    origin: CheckOrigin,
    standing: Standing,
) -> DelegationContract:
    own_id, depth = group[0].id, parent.contract.depth + 1
    inputs = _unique(state.tasks[needed].delegation_id for task in group for needed in task.needs)
    checks = tuple(check for task in group for check in checks_of(task, origin))
    authority = _narrowed(parent.contract.authority, group)
    # The root has the whole world's authority, and the user chose the `worker` for its subtasks.
    if parent.id != ROOT:
        proposer = state.holder(parent).agent_type or ""
        authority = replace(authority, proposers=_unique((*authority.proposers, proposer)))
    return DelegationContract(
        delegation_id=own_id,
        parent_id=parent.id,
        parent_agent_id=child.parent_agent_id,
        child_agent_id=child.instance_id,
        task_ids=tuple(task.id for task in group),
        inputs=tuple(other for other in inputs if other != own_id),
        authority=authority
        if depth < state.policy.limits.max_depth
        else replace(authority, subdelegate=False),
        envelope=_in_sequence([state.envelopes[task.id] for task in group]),
        checks=checks,
        join_condition=join_condition(state.world, bool(checks)),
        resources=_resources(parent.contract, group),
        mandatory=any(task.mandatory for task in group),
        depth=depth,
        rank_ms=standing.rank_ms + parent.contract.after_ms,
        join_ms=standing.join_ms,
        after_ms=standing.after_ms + parent.contract.after_ms,
    )


def kept_contract(
    state: State, proposer: Delegation, group: Sequence[TaskSpec], origin: CheckOrigin
) -> DelegationContract:
    """The user's plan binds the agent that keeps it. An agent's own plan does not narrow its authority."""
    contract = proposer.contract
    checks = contract.checks + tuple(check for task in group for check in checks_of(task, origin))
    return replace(
        contract,
        task_ids=contract.task_ids + tuple(task.id for task in group),
        authority=_narrowed(contract.authority, group) if origin is CheckOrigin.NAMED else contract.authority,
        envelope=_in_sequence([state.envelopes[task.id] for task in group]),
        checks=checks,
        join_condition=join_condition(state.world, bool(checks)) if checks else contract.join_condition,
        resources=_resources(contract, group),
    )


def expected_now(state: State, delegation: Delegation) -> Envelope:
    """By what the world has learnt since its contract was drawn up."""
    agent_type, tasks = (
        state.holder(delegation).agent_type or "",
        map(state.tasks.__getitem__, delegation.asked),
    )
    return _in_sequence([envelope_for(state, task.spec, agent_type, task.origin) for task in tasks])


def _narrowed(parent: Authority, group: Sequence[TaskSpec]) -> Authority:
    scopes = parent.scopes
    if all(task.scope for task in group):
        scopes += (_unique(pattern for task in group for pattern in task.scope),)
    return replace(
        parent,
        scopes=scopes,
        amends=parent.amends + tuple(file_of(pattern) for task in group for pattern in task.amends),
        subdelegate=parent.subdelegate and all(task.subdelegate for task in group),
    )


def _resources(parent: DelegationContract, group: Sequence[TaskSpec]) -> tuple[str, ...]:
    return _unique((*parent.resources, *(resource for task in group for resource in task.resources)))


def _in_sequence(envelopes: Sequence[Envelope]) -> Envelope:
    if len(envelopes) == 1:
        return envelopes[0]
    bases = {envelope.basis for envelope in envelopes}
    lower_ms, upper_ms, confidence = in_sequence(envelopes, Assumptions().correlation)
    return Envelope(
        lower_ms=lower_ms,
        upper_ms=upper_ms,
        confidence=confidence,
        basis=bases.pop() if len(bases) == 1 else "sum of its tasks",
    )


def _unique(items: Iterable[_Item]) -> tuple[_Item, ...]:
    return tuple(dict.fromkeys(items))
