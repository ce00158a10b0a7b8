"""What has happened in a world. The tags are the stored `event_type`s, and never change their meaning."""

from typing import ClassVar

from msgspec import Struct

from fcao.core.artifact import Delivery, Revision
from fcao.core.closure import GlobalClosureCertificate, TwinDecision
from fcao.core.delegation import DelegationContract, Feedback, Petition
from fcao.core.effects import Compare, Dissect
from fcao.core.execution import ResultStatus
from fcao.core.identity import AgentIdentity
from fcao.core.instruction import Instruction
from fcao.core.inventory import Comparison
from fcao.core.plan import TaskSpec
from fcao.core.planner import Decision, Quote
from fcao.core.policy import Budget
from fcao.core.protection import Dissection, Grant
from fcao.core.repartition import RepartitionReceipt
from fcao.core.review import Ground, Probe, Review
from fcao.core.rounds import Round
from fcao.core.temporal import Envelope
from fcao.core.usage import Usage
from fcao.core.verification import (
    AddedObligation,
    Amendment,
    Check,
    CheckOrigin,
    LocalClosureCertificate,
    Receipt,
)
from fcao.core.world import World


class _Event(Struct, frozen=True):
    actor: ClassVar[str] = "runtime"
    """`runtime`, `user`, `primary`, `twin`, `holder` for the agent that holds the delegation, or
    `reviewer` for the one that `agent_id` names."""


class DelegationEvent(_Event, frozen=True):
    delegation_id: str


class WorldOpened(_Event, frozen=True, tag="WORLD_OPEN"):
    actor: ClassVar[str] = "user"
    world: World
    primary: AgentIdentity
    twin: AgentIdentity
    contract: DelegationContract


class TopologyProposed(DelegationEvent, frozen=True, tag="PROPOSE_TOPOLOGY"):
    actor: ClassVar[str] = "holder"
    tasks: tuple[TaskSpec, ...]


class Estimated(DelegationEvent, frozen=True, tag="ESTIMATE"):
    envelopes: dict[str, Envelope]


class TopologyChosen(DelegationEvent, frozen=True, tag="CHOOSE_TOPOLOGY"):
    actor: ClassVar[str] = "primary"
    decision: Decision
    reason: str
    tasks: tuple[TaskSpec, ...]
    groups: tuple[tuple[str, ...], ...]
    origin: CheckOrigin
    """Who wrote the tasks and their checks."""
    kept_under: DelegationContract | None
    """The proposer's new contract, when it does the tasks itself."""
    quote: Quote | None = None
    """In a large plan, its candidates come without their groups."""


class Delegated(DelegationEvent, frozen=True, tag="DELEGATE"):
    contract: DelegationContract
    agent: AgentIdentity


class Reassigned(DelegationEvent, frozen=True, tag="REASSIGN"):
    actor: ClassVar[str] = "primary"
    agent: AgentIdentity
    reason: str
    ladder: tuple[str, ...] = ()
    """The agents above the new one."""


class EstimateBreached(DelegationEvent, frozen=True, tag="ESTIMATE_BREACH"):
    observed_ms: int
    was: Envelope
    envelope: Envelope


class Repartitioned(DelegationEvent, frozen=True, tag="REPARTITION"):
    actor: ClassVar[str] = "twin"
    receipt: RepartitionReceipt
    reason: str
    withdrawn: tuple[str, ...] = ()
    """Delegations that had not begun, and whose tasks are delegated anew."""
    ranks: dict[str, int] = {}


class Frozen(DelegationEvent, frozen=True, tag="FREEZE"):
    """It was repartitioned as often as the limit allows."""

    actor: ClassVar[str] = "twin"


class HeldBack(_Event, frozen=True, tag="BACK_PRESSURE"):
    """No new task starts until less work waits to be checked and merged."""

    actor: ClassVar[str] = "twin"
    backlog: int


class SteppedDown(_Event, frozen=True, tag="STEP_DOWN"):
    reason: str


class Revoked(DelegationEvent, frozen=True, tag="REVOKE"):
    actor: ClassVar[str] = "user"
    descendants: tuple[str, ...]
    reason: str


class Dispatched(DelegationEvent, frozen=True, tag="DISPATCH"):
    request_id: str
    attempt: int


class UsageReported(DelegationEvent, frozen=True, tag="USAGE"):
    actor: ClassVar[str] = "holder"
    usage: Usage
    """The running execution's total so far."""
    agent_id: str | None = None
    """The reviewer that spent it, where the holder did not."""


class ResultReceived(DelegationEvent, frozen=True, tag="RESULT"):
    actor: ClassVar[str] = "holder"
    request_id: str
    status: ResultStatus
    summary: str
    work: Revision | None
    files_changed: int
    usage: Usage
    transcript_ref: str | None
    changed: tuple[str, ...] = ()
    """The first few paths."""
    messages_heard: int = 0
    ignored: tuple[str, ...] = ()
    """New git-ignored files, which `work` does not contain."""
    ignored_ref: str | None = None
    """The commit that holds them."""


class ResultIgnored(_Event, frozen=True, tag="RESULT_IGNORED"):
    """A result came for an effect that is no longer due."""

    key: str
    usage: Usage | None = None
    """Of an execution that was taken for lost: what it spent beyond what it had reported."""


class ExecutionLost(DelegationEvent, frozen=True, tag="LOST_EXECUTION"):
    """The result or review that follows was written by FCAO, with the work that it could save."""

    request_id: str
    agent_id: str


class OrphanFound(_Event, frozen=True, tag="ORPHAN_EXECUTION"):
    what: str
    action: str
    work: Revision | None
    """It is never merged."""


class Woke(_Event, frozen=True, tag="SLEEP"):
    slept_ms: int


class Throttled(_Event, frozen=True, tag="THROTTLE"):
    agent_type: str
    cause: str
    calls_at_once: int
    """How many its provider is now given."""


class OutageBegan(_Event, frozen=True, tag="PROVIDER_WAIT"):
    """No agent of this type starts until then."""

    agent_type: str
    reason: str
    until_ms: int
    """By the clock, since a quota also comes back while the machine sleeps."""


class OutageEnded(_Event, frozen=True, tag="PROVIDER_RETRY"):
    agent_type: str


class ScopeWidened(DelegationEvent, frozen=True, tag="WIDEN_SCOPE"):
    paths: tuple[str, ...]
    agent_id: str
    """The parent, within whose own authority they lie."""


class Claimed(DelegationEvent, frozen=True, tag="LCC"):
    actor: ClassVar[str] = "holder"
    lcc: LocalClosureCertificate | None
    by_agent: bool
    """False when the agent only stopped, and FCAO wrote down its claim."""


class QuestionAsked(DelegationEvent, frozen=True, tag="QUESTION"):
    actor: ClassVar[str] = "holder"
    question: str


class VerifyRequested(_Event, frozen=True, tag="VERIFY_REQUEST"):
    delegation_id: str | None
    """Who waits for the receipts. None for the run on the base, which nobody waits for yet."""
    revision: Revision
    checks: tuple[Check, ...]


class Verified(_Event, frozen=True, tag="VERIFY"):
    receipt: Receipt


class StudyRequested(DelegationEvent, frozen=True, tag="STUDY_REQUEST"):
    study: Dissect | Compare


class Studied(_Event, frozen=True, tag="STUDY"):
    key: str
    found: Dissection | Comparison


class Obliged(DelegationEvent, frozen=True, tag="OBLIGE"):
    obligations: tuple[AddedObligation, ...]


class AmendmentAsked(DelegationEvent, frozen=True, tag="AMEND_REQUEST"):
    actor: ClassVar[str] = "holder"
    amendments: tuple[Amendment, ...]
    lcc: LocalClosureCertificate
    claims: bool
    """It says that the work is done, if they are granted."""


class Amended(DelegationEvent, frozen=True, tag="AMEND"):
    grants: tuple[Grant, ...]


class AmendmentRefused(DelegationEvent, frozen=True, tag="AMEND_REFUSED"):
    feedback: Feedback


class Probed(DelegationEvent, frozen=True, tag="PROBE"):
    actor: ClassVar[str] = "twin"
    request_id: str
    probe: Probe
    fresh: AgentIdentity | None
    """The auditor or arbiter that is made for this one question. None where the Twin itself answers."""


class Reviewed(DelegationEvent, frozen=True, tag="REVIEW"):
    actor: ClassVar[str] = "reviewer"
    request_id: str
    agent_id: str
    review: Review | None
    trouble: str | None
    """What was wrong with the answer. With no review and no trouble, it was only cut short."""
    usage: Usage
    transcript_ref: str | None


class Arbitrated(Reviewed, frozen=True, tag="ARBITRATE"):
    pass


class PersonAsked(DelegationEvent, frozen=True, tag="ASK_PERSON"):
    petition: Petition


class MessageSent(_Event, frozen=True, tag="SEND"):
    actor: ClassVar[str] = "user"
    delegation_id: str | None
    """None for the Twin."""
    text: str
    by_model: bool = False
    """Here and on other events: a conversation's model asked for it through a tool, and not the user."""
    is_instruction: bool = True
    """False if it adds nothing to the goal: it repeats a hint, or passes on a person's answer to a task."""


class Noted(_Event, frozen=True, tag="NOTE"):
    """No rule reads it."""

    text: str
    delegation_id: str | None = None
    refs: dict[str, str] = {}
    by_model: bool = False


class Advised(DelegationEvent, frozen=True, tag="ADVISE"):
    actor: ClassVar[str] = "twin"
    text: str


class SentBack(DelegationEvent, frozen=True, tag="VERIFY_FAIL"):
    feedback: Feedback
    costs_attempt: bool


class Conflicted(DelegationEvent, frozen=True, tag="CONFLICT"):
    feedback: Feedback
    paths: tuple[str, ...]


class Requeued(DelegationEvent, frozen=True, tag="REQUEUE"):
    """Its execution was cut short through no fault of its own."""

    reason: str


class Retried(DelegationEvent, frozen=True, tag="RETRY"):
    """The user gave it an answer, or further attempts."""

    actor: ClassVar[str] = "user"
    feedback: Feedback
    by_model: bool = False


class Reopened(DelegationEvent, frozen=True, tag="REOPEN"):
    actor: ClassVar[str] = "twin"
    feedback: Feedback
    owed: tuple[Check, ...] = ()
    by_user: bool = False
    by_model: bool = False
    instruction: Instruction | None = None


class RoundOpened(_Event, frozen=True, tag="ROUND"):
    actor: ClassVar[str] = "user"
    round: Round


class Dismissed(_Event, frozen=True, tag="DISMISS"):
    actor: ClassVar[str] = "user"
    keys: tuple[str, ...]


class MergeReady(DelegationEvent, frozen=True, tag="MERGE_READY"):
    pass


class MergeStarted(DelegationEvent, frozen=True, tag="MERGE_START"):
    work: Revision


class MergeBuilt(DelegationEvent, frozen=True, tag="MERGE_CANDIDATE"):
    revision: Revision
    batched: bool = False


class Merged(DelegationEvent, frozen=True, tag="MERGE"):
    revision: Revision
    debt: bool
    """Tasks that build on it are still to come, so what it breaks is due only at closure."""


class ChildrenJoined(DelegationEvent, frozen=True, tag="JOIN"):
    revision: Revision


class TasksCompleted(DelegationEvent, frozen=True, tag="TASK_COMPLETE"):
    deferred: tuple[str, ...]
    """Its optional tasks whose checks did not pass."""


class TasksFailed(DelegationEvent, frozen=True, tag="TASK_FAIL"):
    reason: str


class TasksDeferred(DelegationEvent, frozen=True, tag="DEFER"):
    reason: str
    only: tuple[str, ...] = ()
    """These of its tasks, where the others may still close."""


class ClosureProposed(_Event, frozen=True, tag="CLOSURE_CANDIDATE"):
    actor: ClassVar[str] = "primary"
    revision: Revision
    topology_version: int


class Concurred(_Event, frozen=True, tag=TwinDecision.CONCUR.value):
    actor: ClassVar[str] = "twin"
    reason: str


class Challenged(_Event, frozen=True, tag=TwinDecision.CHALLENGE.value):
    actor: ClassVar[str] = "twin"
    delegation_id: str
    reason: str
    ground: Ground
    is_early: bool = False
    """Closure was asked for while tasks were open. They go on as they were."""


class Closed(_Event, frozen=True, tag="CLOSE"):
    actor: ClassVar[str] = "primary"
    certificate: GlobalClosureCertificate
    gate: str | None
    """Why a person must approve the commit, if one must."""


class Approved(_Event, frozen=True, tag="APPROVE"):
    actor: ClassVar[str] = "user"
    delegation_id: str | None = None
    """Whose petition. None at the commit's gate."""


class Rejected(_Event, frozen=True, tag="REJECT"):
    actor: ClassVar[str] = "user"
    reason: str
    delegation_id: str | None = None


class Committed(_Event, frozen=True, tag="COMMIT"):
    delivery: Delivery
    certificate: str


class Blocked(_Event, frozen=True, tag="BLOCK"):
    reason: str


class Escalated(_Event, frozen=True, tag="ESCALATE"):
    reason: str
    remedy: str


class StopRequested(_Event, frozen=True, tag="STOP"):
    actor: ClassVar[str] = "user"
    reason: str
    driver_is_gone: bool = False
    by_model: bool = False


class Resumed(_Event, frozen=True, tag="RESUME"):
    actor: ClassVar[str] = "user"
    budget: Budget
    hint: str | None
    by_model: bool = False


Event = (
    WorldOpened
    | TopologyProposed
    | Estimated
    | TopologyChosen
    | Delegated
    | Reassigned
    | EstimateBreached
    | Repartitioned
    | Frozen
    | HeldBack
    | SteppedDown
    | Revoked
    | Dispatched
    | UsageReported
    | ResultReceived
    | ResultIgnored
    | ExecutionLost
    | OrphanFound
    | Woke
    | Throttled
    | OutageBegan
    | OutageEnded
    | ScopeWidened
    | Claimed
    | QuestionAsked
    | VerifyRequested
    | Verified
    | StudyRequested
    | Studied
    | Obliged
    | AmendmentAsked
    | Amended
    | AmendmentRefused
    | Probed
    | Reviewed
    | Arbitrated
    | PersonAsked
    | MessageSent
    | Noted
    | Advised
    | SentBack
    | Conflicted
    | Requeued
    | Retried
    | Reopened
    | RoundOpened
    | Dismissed
    | MergeReady
    | MergeStarted
    | MergeBuilt
    | Merged
    | ChildrenJoined
    | TasksCompleted
    | TasksFailed
    | TasksDeferred
    | ClosureProposed
    | Concurred
    | Challenged
    | Closed
    | Approved
    | Rejected
    | Committed
    | Blocked
    | Escalated
    | StopRequested
    | Resumed
)


def event_type(event: Event) -> str:
    return str(event.__struct_config__.tag)


def event_id(world_id: str, number: int) -> str:
    """Unique in a ledger. A world's events count from 1."""
    return f"event-{world_id}-{number:06d}"
