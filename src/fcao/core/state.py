"""The canonical state of a world: the fold of its events. Only `evolve` changes it."""

from msgspec import Struct, field

from fcao.core.artifact import Delivery, Revision
from fcao.core.closure import GlobalClosureCertificate, ReviewRecord, WitnessedObligation
from fcao.core.delegation import Delegation
from fcao.core.effects import Effect, RunReview
from fcao.core.forecast.experience import Experience, Learning
from fcao.core.identity import AgentIdentity, Role
from fcao.core.instruction import Instruction
from fcao.core.inventory import Comparison
from fcao.core.lifecycle import Lifecycles, WorldState
from fcao.core.plan import ROOT, TaskSpec
from fcao.core.planner import Decision
from fcao.core.policy import Budget, Policy, TwinMode
from fcao.core.protection import Dissection, Grant
from fcao.core.review import Opinion
from fcao.core.rounds import Request, Round
from fcao.core.temporal import Envelope
from fcao.core.usage import Usage
from fcao.core.verification import AddedObligation, Check, CheckOrigin, Receipt
from fcao.core.world import World


class Task(Struct, kw_only=True):
    spec: TaskSpec
    parent_id: str | None
    delegation_id: str
    origin: CheckOrigin
    pinned: bool = True
    """It was set before the first edit."""
    deferred: bool = False

    @property
    def checks(self) -> list[Check]:
        return checks_of(self.spec, self.origin)


def checks_of(spec: TaskSpec, origin: CheckOrigin) -> list[Check]:
    return [Check(name=spec.id, command=command, origin=origin) for command in spec.check]


class MergeRecord(Struct, frozen=True):
    delegation_id: str
    revision: Revision
    debt: bool


class Outage(Struct, frozen=True):
    reason: str
    until_ms: int
    """By the clock."""


class Spending(Struct):
    finished: Usage = Usage()
    running: dict[str, Usage] = {}
    """By agent, for the executions that report as they go."""
    of_lost: dict[str, Usage] = {}
    """By request, what is counted of the executions that were lost, in case their results still come."""
    on_reviews: Usage = Usage(input_tokens=0, output_tokens=0)
    """The part of `finished` that the Twin, its auditors and arbiters spent."""
    executions: int = 0
    """How many ran to their end."""
    reviews_unknown: bool = False
    tokens_unknown: bool = False
    """Some execution did not report them, so the total is only a lower bound."""
    cost_unknown: bool = False

    @property
    def total(self) -> Usage:
        return sum(self.running.values(), self.finished)


class Schedule(Struct):
    """Queues and counters, kept so that no event has to look at the whole graph."""

    ready: dict[str, list[str]] = {}
    """Delegations that could start, by parent, the most pressing first. Of a lane, only the first is here."""
    lanes: dict[str, list[str]] = {}
    """Ready siblings that need the same resources, and so start one at a time."""
    imminent: dict[str, list[str]] = {}
    """Delegations that wait only for checks and merges, by parent, the most pressing first."""
    running: dict[str, int] = {}
    """How many children of each parent run now."""
    late_at_ms: dict[str, int] = {}
    """For each running delegation, the active time at which it passes its envelope."""
    to_start: int = 0
    backlog: int = 0
    """Delegations that are being checked or merged, or wait for that."""
    is_held_back: bool = False
    unchecked_merges: int = 0
    """How many of the latest merges wait for their batch's check."""
    under_way: int = 0
    """Delegations that are being executed, checked or merged."""
    resource_holders: dict[str, str] = {}
    merge_queue: list[str] = []
    merging: str | None = None
    awaiting: dict[str, list[str]] = {}
    """Delegations that wait for a receipt, a study or a review, by its key."""
    to_judge: dict[str, None] = {}
    """Those that wait no more, in order."""
    reviews: dict[str, RunReview] = {}
    """All that are asked for and not answered, by request. The Twin takes its own one at a time."""
    joinable: list[str] = []
    """Parents whose last child has ended."""
    held_up: list[str] = []
    """Delegations that failed or asked a question."""


class Judge(Struct):
    """How the user's checks were added to and amended."""

    obligations: dict[str, AddedObligation] = {}
    pinned_by_model: bool = False
    """Before the first edit, the holder of the goal said with checks what it covers."""
    grants: dict[str, Grant] = {}
    """The amendments of the current round."""
    expired_grants: dict[str, Grant] = {}
    """The amendments of earlier rounds. They apply only to comparisons with an earlier base."""
    amended_by_tasks: tuple[str, ...] = ()
    """Those that a plan gave to single tasks."""
    refused: list[str] = []
    certified: list[Revision] = []
    """The result as each round found it."""
    certified_earlier: tuple[WitnessedObligation, ...] = ()
    """As the last certificate before this round has them."""
    certified_instructions: dict[int, WitnessedObligation | None] = {}
    """The indexes of the instructions that the last certificate covers, each with its obligation, if any."""
    certified_deferrals: tuple[str, ...] = ()
    """The deferred tasks of the last certificate."""

    @property
    def all_grants(self) -> dict[str, Grant]:
        return self.expired_grants | self.grants

    @property
    def amended_files(self) -> tuple[str, ...]:
        return tuple(grant.test for grant in self.grants.values() if grant.is_of_files)


class Oversight(Struct):
    """The Twin's own state."""

    opinions: dict[str, Opinion] = {}
    approvals: dict[str, ReviewRecord] = {}
    """By petition."""
    probes_made: int = 0
    audits_chosen: int = 0
    reviewers_started: int = 0


class State(Struct, kw_only=True):
    world: World
    budget: Budget
    primary_id: str
    twin_id: str
    lifecycles: Lifecycles
    version: int = 0
    """How many events it holds."""
    opened_at_ms: int
    updated_at_ms: int
    active_ms: int = 0
    """Time under a driver."""

    topology_version: int = 1
    decision: Decision | None = None
    tasks: dict[str, Task] = {}
    envelopes: dict[str, Envelope] = {}
    agents: dict[str, AgentIdentity] = {}
    delegations: dict[str, Delegation] = {}
    schedule: Schedule
    due: dict[str, Effect] = {}
    spending: Spending
    learning: Learning = field(default_factory=Learning)

    rounds: list[Round] = []
    rebased: Revision | None = None
    """The start of the latest round."""
    merges_in_base: int = 0
    dismissed: list[Request] = []

    merges: list[MergeRecord] = []
    receipts: dict[str, dict[str, Receipt]] = {}
    """By tree, then by the check's key."""
    receipts_requested: int = 0
    studies: dict[str, Dissection | Comparison] = {}
    judge: Judge
    oversight: Oversight
    edited: bool = False
    """Some agent has changed a file."""
    has_resources: bool = False
    proposed_at: int | None = None
    """The number of the event that proposed the closure which is being judged."""

    instructions: list[Instruction] = []
    agents_withdrawn: int = 0
    """Named for tasks that were regrouped before they began."""
    revoked: dict[str, str] = {}
    """With the reason, by delegation, until the world is resumed."""
    losses: dict[str, int] = {}
    """How often in a row each delegation's execution, or each probe's review, was lost."""
    outages: dict[str, Outage] = {}
    """By the type of the agents that wait for their provider."""
    waits: dict[str, int] = {}
    """How many outages of each type there were, since one of its agents last finished."""
    is_short: bool = False
    """Little of the budget is left."""
    stopped: bool = False
    reason: str | None = None
    """Why it is not closed, when it has come to rest."""
    remedy: str | None = None
    certificate: GlobalClosureCertificate | None = None
    closure_refused: bool = False
    """The Twin or the user turned down the last proposed closure."""
    awaits_approval: bool = False
    delivery: Delivery | None = None
    certificate_path: str | None = None

    @property
    def policy(self) -> Policy:
        return self.world.policy

    @property
    def experience(self) -> Experience:
        return self.learning.experience or self.world.history

    @property
    def first_base(self) -> Revision:
        return self.world.base.revision

    @property
    def base(self) -> Revision:
        """What the work is judged against."""
        return self.rebased or self.first_base

    @property
    def requests(self) -> tuple[Request, ...]:
        """Those of the latest round."""
        return self.rounds[-1].requests if self.rounds else ()

    @property
    def request_keys(self) -> set[str]:
        """Of all that were ever taken up."""
        return {
            one.key for asked in (self.dismissed, *(one.requests for one in self.rounds)) for one in asked
        }

    @property
    def head(self) -> Revision:
        """The merged tree."""
        return self.merges[-1].revision if self.merges else self.base

    @property
    def root(self) -> Delegation:
        return self.delegations[ROOT]

    @property
    def children_started(self) -> int:
        return len(self.agents) - 2 - self.oversight.reviewers_started - self.agents_withdrawn

    @property
    def agents_left(self) -> int:
        return self.policy.limits.max_agents - self.children_started

    @property
    def at_rest(self) -> bool:
        """Nothing more starts until the user acts."""
        resting = (WorldState.CLOSED, WorldState.ESCALATED, WorldState.BLOCKED)
        return self.stopped or self.awaits_approval or self.lifecycles.world in resting

    @property
    def petitioners(self) -> list[Delegation]:
        return [one for held in self.schedule.held_up if (one := self.delegations[held]).petition]

    def reviewer(self, role: Role) -> str | None:
        """The profile's agent that reviews in that role, if a model may review at all."""
        return None if self.policy.twin_mode is TwinMode.OFF else self.world.roles.get(role)

    @property
    def has_reviewer(self) -> bool:
        return bool(self.reviewer(Role.TWIN) or self.reviewer(Role.AUDITOR))

    def holder(self, delegation: Delegation) -> AgentIdentity:
        return self.agents[delegation.contract.child_agent_id]

    def must_wait(self, agent_id: str) -> bool:
        return self.agents[agent_id].agent_type in self.outages

    def receipt(self, tree: str, check: Check) -> Receipt | None:
        on_tree = self.receipts.get(tree)
        return on_tree.get(check.key) if on_tree else None

    def active_ms_at(self, now_ms: int) -> int:
        return self.active_ms + max(0, now_ms - self.updated_at_ms)

    @property
    def next_alarm_ms(self) -> int | None:
        """The active time at which a `Tick` is due: the deadline, a breach, or the end of an outage."""
        if self.at_rest or self.certificate:
            return None
        deadline = () if self.budget.deadline_ms is None else (self.budget.deadline_ms,)
        resets = (self.active_ms + one.until_ms - self.updated_at_ms for one in self.outages.values())
        return min((*deadline, *self.schedule.late_at_ms.values(), *resets), default=None)
