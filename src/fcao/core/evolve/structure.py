"""Events that change the task graph, or who holds its parts."""

from msgspec.structs import replace

from fcao.core import events
from fcao.core.delegation import JOINING, Delegation, Feedback, Stage
from fcao.core.effects import DELIVERY_KEY
from fcao.core.evolve.handlers import on
from fcao.core.evolve.judge import grant
from fcao.core.evolve.stages import count_inputs, move, renew_contract
from fcao.core.evolve.work import add_instruction, count_lesson, go_back
from fcao.core.identity import USER
from fcao.core.inventory import file_of
from fcao.core.lifecycle import ClosureState, Lifecycles, PrimaryState, TwinState, WorldState
from fcao.core.plan import ROOT, TaskKind, TaskSpec
from fcao.core.protection import Grant
from fcao.core.state import Judge, Oversight, Schedule, Spending, State, Task
from fcao.core.verification import CheckOrigin


def first_state(event: events.WorldOpened, at_ms: int) -> State:
    policy = event.world.policy
    root = TaskSpec(
        id=ROOT, goal=event.world.goal, kind=TaskKind.PRESERVE if policy.preserve else TaskKind.CHANGE
    )
    state = State(
        world=event.world,
        budget=event.world.policy.budget,
        primary_id=event.primary.instance_id,
        twin_id=event.twin.instance_id,
        lifecycles=Lifecycles(),
        version=1,
        opened_at_ms=at_ms,
        updated_at_ms=at_ms,
        tasks={ROOT: Task(spec=root, parent_id=None, delegation_id=ROOT, origin=CheckOrigin.NAMED)},
        envelopes={ROOT: event.contract.envelope},
        agents={agent.instance_id: agent for agent in (event.primary, event.twin)},
        delegations={ROOT: Delegation(contract=event.contract, asked=(ROOT,), reports_to=None)},
        schedule=Schedule(to_start=1),
        spending=Spending(),
        judge=Judge(),
        oversight=Oversight(),
    )
    grant(
        state.judge,
        (Grant(test=test, reason="Given with the goal", granted_by=USER) for test in policy.amends),
    )
    move(state, state.root, Stage.READY)
    return state


@on(events.TopologyProposed)
def _topology_proposed(state: State, event: events.TopologyProposed) -> None:
    state.delegations[event.delegation_id].proposal = event.tasks


@on(events.Estimated)
def _estimated(state: State, event: events.Estimated) -> None:
    state.envelopes.update(event.envelopes)
    if event.delegation_id == ROOT:
        state.lifecycles.enter(primary=PrimaryState.ESTIMATING)


@on(events.TopologyChosen)
def _topology_chosen(state: State, event: events.TopologyChosen) -> None:
    proposer = state.delegations[event.delegation_id]
    holder_of = {task_id: group[0] for group in event.groups for task_id in group}
    for spec in event.tasks:
        holder = proposer.id if event.kept_under else holder_of[spec.id]
        state.tasks[spec.id] = Task(
            spec=spec,
            parent_id=proposer.id,
            delegation_id=holder,
            origin=event.origin,
            pinned=not state.edited,
        )
    state.has_resources |= any(spec.resources for spec in event.tasks)
    _settle_judge(state, event)
    state.topology_version += 1
    state.decision = state.decision or event.decision
    proposer.proposal = ()
    proposer.has_proposed = event.origin is CheckOrigin.PROPOSED
    if event.kept_under:
        _keep(state, proposer, event)
    else:
        proposer.work = proposer.feedback = None
        move(state, proposer, Stage.SPLIT)
    if proposer.id == ROOT:
        state.lifecycles.enter(primary=PrimaryState.PLANNING)


def _settle_judge(state: State, event: events.TopologyChosen) -> None:
    judge = state.judge
    if event.origin is CheckOrigin.NAMED:
        amends = {test: spec.id for spec in event.tasks for test in spec.amends if test not in judge.grants}
        reason = "The plan gives it to task {}"
        grant(
            judge,
            (Grant(test=test, reason=reason.format(to), granted_by=USER) for test, to in amends.items()),
        )
        judge.amended_by_tasks = tuple(map(file_of, amends))
    elif event.delegation_id == ROOT and not state.edited:
        judge.pinned_by_model |= all(spec.check for spec in event.tasks)


def _keep(state: State, proposer: Delegation, event: events.TopologyChosen) -> None:
    # It moves under its old contract, so that it gives back just the resources that it took.
    move(state, proposer, Stage.READY)
    renew_contract(state, proposer, event.kept_under or proposer.contract)
    proposer.asked = event.groups[0]
    if proposer.has_proposed:
        proposer.feedback = Feedback(reason=f"NO_SPLIT: {event.reason}. Do the subtasks yourself, in order")


@on(events.Delegated)
def _delegated(state: State, event: events.Delegated) -> None:
    contract = event.contract
    child = Delegation(contract=contract, asked=contract.task_ids, reports_to=contract.parent_id)
    state.agents[event.agent.instance_id] = event.agent
    state.delegations[child.id] = child
    state.delegations[contract.parent_id or ROOT].open_children += 1
    state.schedule.to_start += 1
    for needed in map(state.delegations.__getitem__, contract.inputs):
        if needed.stage is not Stage.JOINED:
            needed.dependents.append(child.id)
            count_inputs(state, child, unmet=1, joining=needed.stage in JOINING)
    if not child.unmet_inputs:
        move(state, child, Stage.READY)


@on(events.Reassigned)
def _reassigned(state: State, event: events.Reassigned) -> None:
    delegation = state.delegations[event.delegation_id]
    state.agents[event.agent.instance_id] = event.agent
    delegation.contract = replace(
        delegation.contract,
        parent_agent_id=event.agent.parent_agent_id,
        child_agent_id=event.agent.instance_id,
        ladder=event.ladder,
    )
    delegation.holder_since, delegation.has_stalled = delegation.executions, False
    state.topology_version += 1


@on(events.Reopened)
def _reopened(state: State, event: events.Reopened) -> None:
    delegation = state.delegations[event.delegation_id]
    had_joined = delegation.stage is Stage.JOINED
    go_back(state, delegation, event.feedback)
    delegation.owed += tuple(check for check in event.owed if check not in delegation.owed)
    delegation.failures += 1
    delegation.must_change |= event.by_model
    if event.instruction:
        add_instruction(state, event.instruction)
    if event.by_user:
        delegation.forgiven, delegation.must_change = delegation.failures, True
        delegation.has_ignored_notice = False
    state.topology_version += 1
    if had_joined:
        void_closure(state)
        delegation.reopened = True
    if had_joined and delegation.id != ROOT:
        # Its own parent may have joined long since, so the root waits for it.
        delegation.reports_to = ROOT
        state.root.open_children += 1
        if state.root.stage is not Stage.SPLIT:
            move(state, state.root, Stage.SPLIT)


def void_closure(state: State) -> None:
    # No driver is left to carry on with a world that was at rest.
    state.stopped = state.at_rest and state.lifecycles.world is not WorldState.ESCALATED
    if state.stopped:
        state.reason = "A task was reopened"
    state.certificate = state.proposed_at = None
    state.awaits_approval = state.closure_refused = False
    state.due.pop(DELIVERY_KEY, None)
    state.lifecycles.enter(
        WorldState.REOPENED, PrimaryState.DISPATCHING, TwinState.OBSERVING, ClosureState.REOPENED
    )


@on(events.ChildrenJoined)
def _children_joined(state: State, event: events.ChildrenJoined) -> None:
    parent = state.delegations[event.delegation_id]
    state.schedule.joinable.remove(parent.id)
    parent.candidate = event.revision
    parent.onto = None
    parent.has_merged = bool(state.merges)
    move(state, parent, Stage.VERIFYING)
    if parent.id == ROOT:
        state.lifecycles.enter(WorldState.VERIFYING, PrimaryState.INTEGRATING)


@on(events.TasksCompleted)
def _tasks_completed(state: State, event: events.TasksCompleted) -> None:
    delegation = state.delegations[event.delegation_id]
    for task_id in event.deferred:
        state.tasks[task_id].deferred = True
    for dependent in map(state.delegations.__getitem__, delegation.dependents):
        count_inputs(state, dependent, unmet=-1, joining=-(delegation.stage in JOINING))
        if not dependent.unmet_inputs and dependent.stage is Stage.WAITING:
            move(state, dependent, Stage.READY)
    delegation.dependents = []
    delegation.work = delegation.feedback = None
    _end(state, delegation, Stage.JOINED)
    count_lesson(state, delegation)
    state.lifecycles.enter(closure=ClosureState.PARTIAL)


@on(events.TasksDeferred)
def _tasks_deferred(state: State, event: events.TasksDeferred) -> None:
    delegation = state.delegations[event.delegation_id]
    for task_id in event.only or delegation.contract.task_ids:
        state.tasks[task_id].deferred = True
    if event.only:
        return
    if delegation.reports_to is not None:
        state.delegations[delegation.reports_to].deferred_children.append(delegation.id)
    _end(state, delegation, Stage.DEFERRED)


def _end(state: State, delegation: Delegation, stage: Stage) -> None:
    move(state, delegation, stage)
    if delegation.reports_to is not None:
        parent = state.delegations[delegation.reports_to]
        parent.open_children -= 1
        if not parent.open_children:
            state.schedule.joinable.append(parent.id)
