"""A world as users and their scripts see it: the result of `fcao.run`, and the JSON of `status`."""

from msgspec import Struct

from fcao.core.artifact import Revision
from fcao.core.closure import WitnessedObligation
from fcao.core.identity import AgentIdentity, Role
from fcao.core.lifecycle import ClosureState, PrimaryState, TwinState, WorldState
from fcao.core.planner import Decision
from fcao.core.protection import Grant
from fcao.core.state import State
from fcao.core.topology import Node, nodes

CARRY_ON = "Run `fcao resume` to carry on."


class Metrics(Struct, frozen=True, kw_only=True):
    """A figure that is not known is None, never 0."""

    makespan_ms: int
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    cost_usd: float | None
    twin_tokens: int | None
    """The part of the tokens that the Twin, its auditors and arbiters spent."""


class Ask(Struct, frozen=True, kw_only=True):
    """A task or a review that waits for a person who is one of the world's agents."""

    task_id: str
    role: Role
    text: str
    brief: str
    """The path of all that an agent would have been told."""
    folder: str | None
    """The person's own copy of the files."""
    record: str | None
    """The file that their words are delivered in, if they change none."""
    approve: str
    reject: str
    """What to type."""


class Outcome(Struct, frozen=True, kw_only=True):
    world_id: str
    goal: str
    state: WorldState
    closure_state: ClosureState
    primary_state: PrimaryState
    twin_state: TwinState
    reason: str | None
    """Why it is not closed."""
    next_step: str | None
    interrupted: bool
    decision: Decision | None
    topology_version: int
    base: str | None
    branch: str | None
    patch: str | None
    """In place of a branch, where there is no repository."""
    tree: str | None
    """The merged tree, once any work is merged."""
    certificate: str | None
    obligations: tuple[WitnessedObligation, ...]
    amendments: list[Grant]
    known_failures: tuple[str, ...]
    flaky: tuple[str, ...]
    not_checked: tuple[str, ...]
    tasks: list[Node]
    agents: list[AgentIdentity]
    metrics: Metrics
    asks: tuple[Ask, ...] = ()


def outcome_of(state: State) -> Outcome:
    has_files, lifecycles = state.world.has_files, state.lifecycles
    certificate = state.certificate
    # A world that was reopened has no result until it closes again.
    delivery = state.delivery if lifecycles.world is WorldState.CLOSED else None
    return Outcome(
        world_id=state.world.world_id,
        goal=state.world.goal,
        state=lifecycles.world,
        closure_state=lifecycles.closure,
        primary_state=lifecycles.primary,
        twin_state=lifecycles.twin,
        reason=state.reason or _waits(state),
        next_step=next_step(state),
        interrupted=state.stopped,
        decision=state.decision,
        topology_version=state.topology_version,
        base=state.first_base.commit if has_files else None,
        branch=delivery.branch if delivery else None,
        patch=delivery.patch if delivery else None,
        tree=state.head.tree if has_files and (state.merges or state.certificate) else None,
        certificate=state.certificate_path if delivery else None,
        obligations=certificate.obligations if certificate else (),
        amendments=list(state.judge.all_grants.values()),
        known_failures=certificate.known_failures if certificate else (),
        flaky=certificate.flaky if certificate else (),
        not_checked=certificate.not_checked if certificate else (),
        tasks=list(nodes(state)),
        agents=list(state.agents.values()),
        metrics=metrics_of(state),
    )


def _waits(state: State) -> str | None:
    lines = (f"Agent {name!r} waits for its provider: {one.reason}" for name, one in state.outages.items())
    return None if state.certificate else "\n".join(lines) or None


def next_step(state: State) -> str | None:
    if state.lifecycles.world is WorldState.CLOSED:
        return (
            "Run `fcao diff` to read the change, and `fcao merge` to take it."
            if state.world.has_files
            else None
        )
    if state.awaits_approval or (state.petitioners and state.lifecycles.world is not WorldState.ESCALATED):
        return "Read `fcao diff`, then run `fcao approve` or `fcao reject`."
    if state.lifecycles.world is WorldState.COMMIT_PENDING:
        return "Run `fcao resume` to deliver it."
    if state.lifecycles.world is WorldState.BLOCKED:
        return "Answer with `fcao resume --hint TEXT`." if state.schedule.held_up else CARRY_ON
    return CARRY_ON if state.stopped else state.remedy


def best_revision(state: State) -> Revision:
    """The work on the goal as a whole, or else the merged tree, or else any work that never got that far."""
    if state.root.work or state.merges:
        return state.root.work or state.head
    return next((one.work for one in state.delegations.values() if one.work and one.has_changes), state.base)


def latest_change(state: State, task_id: str) -> tuple[Revision, Revision]:
    """The trees before and after the task's unmerged work, or else its last merge."""
    delegation = state.delegations[state.tasks[task_id].delegation_id]
    if delegation.work and delegation.onto:
        return delegation.onto, delegation.work
    before = (state.first_base, *(merge.revision for merge in state.merges))
    own = [
        (was, merge.revision)
        for was, merge in zip(before, state.merges, strict=False)
        if merge.delegation_id == delegation.id
    ]
    return own[-1] if own else (state.base, state.base)


def metrics_of(state: State) -> Metrics:
    spending = state.spending
    total, tokens_known = spending.total, not spending.tokens_unknown
    return Metrics(
        makespan_ms=state.active_ms,
        input_tokens=total.input_tokens if tokens_known else None,
        output_tokens=total.output_tokens if tokens_known else None,
        cached_tokens=total.cached_tokens if tokens_known else None,
        cost_usd=None if spending.cost_unknown else total.cost_usd,
        twin_tokens=None if spending.reviews_unknown else spending.on_reviews.tokens,
    )
