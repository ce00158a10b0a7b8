"""A delegation: tasks that one agent holds, the terms, and how far they have come."""

from enum import StrEnum

from msgspec import Struct

from fcao.core.artifact import Revision
from fcao.core.authority import Authority
from fcao.core.plan import TaskSpec
from fcao.core.temporal import Envelope
from fcao.core.verification import Amendment, Check, LocalClosureCertificate, Receipt


class JoinCondition(StrEnum):
    CLAIMED = "claimed"
    """Its agent said that it is done, or all of its children have joined."""
    CHECKS_PASSED = "checks_passed"
    MERGED = "merged"


class DelegationContract(Struct, frozen=True, kw_only=True):
    """Its budget and expiry are the world's, which all agents draw on."""

    delegation_id: str
    """The id of its first task."""
    parent_id: str | None
    """The delegation that it was split from. None for the root."""
    parent_agent_id: str | None
    child_agent_id: str
    task_ids: tuple[str, ...]
    inputs: tuple[str, ...] = ()
    """The delegations that must join before it starts."""
    authority: Authority
    envelope: Envelope
    checks: tuple[Check, ...]
    """The verification contract: its tasks' own checks."""
    join_condition: tuple[JoinCondition, ...]
    """All of these must hold."""
    resources: tuple[str, ...] = ()
    mandatory: bool = True
    depth: int = 0
    ladder: tuple[str, ...] = ()
    """The agents that its tasks can move up to."""
    rank_ms: int = 0
    """The longest expected way from its start to the world's last merge. The highest goes first."""
    join_ms: int = 0
    """The part of that which is its own checks and merge."""
    after_ms: int = 0
    """The part that follows its merge. The merge queue takes the highest first."""


class Stage(StrEnum):
    WAITING = "WAITING"
    """For the tasks that it needs."""
    READY = "READY"
    RUNNING = "RUNNING"
    AMENDING = "AMENDING"
    """It asked for an amendment, which is being reviewed."""
    VERIFYING = "VERIFYING"
    QUEUED = "QUEUED"
    MERGING = "MERGING"
    MERGE_VERIFYING = "MERGE_VERIFYING"
    SPLIT = "SPLIT"
    """It waits for its children."""
    BLOCKED = "BLOCKED"
    FAILED = "FAILED"
    DEFERRED = "DEFERRED"
    JOINED = "JOINED"


IN_MERGE = frozenset({Stage.MERGING, Stage.MERGE_VERIFYING})
JUDGED = frozenset({Stage.AMENDING, Stage.VERIFYING, Stage.MERGE_VERIFYING})
JOINING = IN_MERGE | {Stage.VERIFYING, Stage.QUEUED}
TO_START = frozenset({Stage.WAITING, Stage.READY})
UNDER_WAY = IN_MERGE | JUDGED | {Stage.RUNNING, Stage.QUEUED}

MAY_BECOME: dict[Stage, set[Stage]] = {
    Stage.WAITING: {Stage.READY, Stage.DEFERRED},
    Stage.READY: {Stage.READY, Stage.RUNNING, Stage.SPLIT, Stage.FAILED, Stage.DEFERRED},
    Stage.RUNNING: {Stage.READY, Stage.AMENDING, Stage.VERIFYING, Stage.QUEUED, Stage.SPLIT, Stage.BLOCKED},
    Stage.AMENDING: {Stage.READY, Stage.VERIFYING, Stage.BLOCKED},
    Stage.VERIFYING: {Stage.READY, Stage.QUEUED, Stage.SPLIT, Stage.BLOCKED, Stage.JOINED},
    Stage.QUEUED: {Stage.MERGING},
    Stage.MERGING: {Stage.READY, Stage.MERGE_VERIFYING},
    Stage.MERGE_VERIFYING: {Stage.READY, Stage.SPLIT, Stage.JOINED},
    Stage.SPLIT: {Stage.VERIFYING},
    Stage.BLOCKED: {Stage.READY, Stage.AMENDING, Stage.VERIFYING, Stage.SPLIT, Stage.JOINED},
    Stage.FAILED: {Stage.READY},
    Stage.DEFERRED: set(),
    Stage.JOINED: {Stage.READY, Stage.SPLIT, Stage.BLOCKED},
}


class Feedback(Struct, frozen=True, kw_only=True):
    """Why work goes back to its agent."""

    reason: str
    receipts: tuple[Receipt, ...] = ()
    """The checks that did not pass."""


class Petition(Struct, frozen=True, kw_only=True):
    """What only a person can decide, with `fcao approve` or `fcao reject`."""

    key: str
    text: str
    tree: str
    asked_at: Stage
    """Where the delegation goes on from, once it has the answer."""


class Message(Struct, frozen=True):
    text: str
    is_users: bool
    """Work is not accepted before its agent has read this. The Twin's advice holds nothing up."""
    by_model: bool = False
    """From a conversation's model. It must be read like the user's, and has not the user's authority."""


class Delegation(Struct, kw_only=True):
    contract: DelegationContract
    stage: Stage = Stage.WAITING
    asked: tuple[str, ...]
    """The tasks that its agent is asked to do now: its own, or the subtasks that it kept."""
    reports_to: str | None
    """Who waits for it to join: its parent, or the root once it has been reopened."""
    unmet_inputs: int = 0
    joining_inputs: int = 0
    """Those of them that are only checked and merged still."""
    open_children: int = 0
    deferred_children: list[str] = []
    dependents: list[str] = []

    executions: int = 0
    dispatched_at_ms: int = 0
    """By the world's active time."""
    worked_ms: int = 0
    """The length of its finished executions."""
    attempts: int = 0
    """The highest attempt that was started."""
    failures: int = 0
    forgiven: int = 0
    """Failures from before the user resumed it, which no longer count against it."""
    holder_since: int = 0
    """How many executions there had been when its agent took it."""
    has_stalled: bool = False
    """In its latest execution."""
    breaches: int = 0
    lessons: int = 0
    """How often one of its children has joined or conflicted."""
    repartitions: int = 0
    is_frozen: bool = False
    has_proposed: bool = False
    proposal: tuple[TaskSpec, ...] = ()
    """Subtasks that wait for its own work to be merged, so that they start from it."""

    work: Revision | None = None
    """Its latest recorded work, until that is merged."""
    onto: Revision | None = None
    """The merged tree that its latest execution started from. None when its children did the work."""
    candidate: Revision | None = None
    """The tree that is being judged."""
    changed: tuple[str, ...] = ()
    """The first few paths that its latest work changed."""
    ignored: tuple[str, ...] = ()
    """The new git-ignored files of its latest work."""
    ignored_ref: str | None = None
    reported_ignored: tuple[str, ...] = ()
    """The ignored files that its agent's latest prompt named."""
    has_ignored_notice: bool = False
    """A prompt has named new ignored files since it started, or since the user last reopened it."""
    is_batched: bool = False
    """Its merge is one of several that are checked together."""
    awaited: int = 0
    """How many receipts, studies and reviews it waits for."""
    owed: tuple[Check, ...] = ()
    """Further checks that it must pass: others' that it broke, and those of obligations that were added."""
    has_merged: bool = False
    """Work of its own, or of its children, is in the merged tree."""
    reopened: bool = False
    """It had joined, so its work cannot be left out any more."""
    must_change: bool = False
    """The user sent it back, so the same work will not do."""
    conflicts: int = 0
    objections: int = 0
    """How often a reviewer objected to it."""
    unproven_objections: int = 0
    """How many of those came with no failing check."""

    amending: tuple[Amendment, ...] = ()
    claims_once_amended: bool = False
    petition: Petition | None = None
    messages: list[Message] = []
    messages_heard: int = 0

    feedback: Feedback | None = None
    question: str | None = None
    summary: str = ""
    lcc: LocalClosureCertificate | None = None

    @property
    def id(self) -> str:
        return self.contract.delegation_id

    @property
    def has_changes(self) -> bool:
        return self.work is not None and self.onto is not None and self.work.tree != self.onto.tree
