"""The global closure certificate (GCC): what was shown about one tree, and what was not."""

from enum import StrEnum

from msgspec import Struct

from fcao.core.instruction import Instruction
from fcao.core.policy import RiskClass
from fcao.core.protection import Grant
from fcao.core.verification import Receipt

NOBODY_REVIEWED = "No model or person compared the work with the goal; the Twin applied its rules alone."


class TwinDecision(StrEnum):
    CONCUR = "CONCUR"
    CHALLENGE = "CHALLENGE"


class VerificationSummary(Struct, frozen=True, kw_only=True):
    local_pass: int
    """Passing receipts on agents' own trees."""
    merge_pass: int
    """Passing receipts on merged trees."""
    open_failures: int


class RoleDecision(Struct, frozen=True, kw_only=True):
    decision: str
    receipt: str
    """The ledger's event that records it."""


class CommitEligibility(Struct, frozen=True, kw_only=True):
    eligible: bool
    max_risk_class: RiskClass
    """The highest class that may be committed on this evidence without a person."""


class WitnessKind(StrEnum):
    FIXED = "fixed"
    """The base's own tests, or a check, failed on the base and pass now."""
    NEW_TEST = "new_test"
    """New or changed tests fail over the base's source, and pass now."""
    REPAIRED = "repaired"
    """A check that the tasks before it broke passes again."""
    PRESERVED = "preserved"
    """A check passes on both."""
    PASSES = "passes"
    """A check passes, and no run says that it failed before."""
    REVIEW = "review"
    CLAIM = "claim"
    """Only an agent's word."""


class Witness(Struct, frozen=True, kw_only=True):
    kind: WitnessKind
    written_by: str
    """`user`, `project` for the base's own tests, `agent`, `agent_or_others`, or a reviewer's role."""
    check: str | None = None
    tests: tuple[str, ...] = ()
    """The first few. Empty where only the exit status was seen, and for a hidden check."""
    test_count: int = 0
    before: str | None = None
    """The id of the receipt on the base's source."""
    after: str | None = None
    """The id of the receipt on the result's source."""
    rerun_count: int | None = None
    """How many further times it failed there and passed here, at closure. None if nothing had to fail."""


class ReviewRecord(Struct, frozen=True, kw_only=True):
    reviewer: str
    """`user`, or a role."""
    agent: str | None = None
    """The profile's agent that filled the role."""
    task_id: str
    operators: tuple[str, ...] = ()
    tree: str
    verdict: str
    reason: str = ""


class WitnessedObligation(Struct, frozen=True, kw_only=True):
    task_id: str
    text: str
    receipts: tuple[str, ...]
    """Ids of the receipts that witness it. With none, it rests on a review or a claim."""
    witnesses: tuple[Witness, ...] = ()
    set_by: str = "user"
    """`user`, `agent`, `forge` for what a pull request asks, `conversation`, or a reviewer's role."""
    pinned: bool = True
    """False for one that was added after the first edit."""
    instruction: int | None = None
    """For a task that was reopened: the index in the certificate's `instructions`."""
    has_shared_witness: bool = False
    """A witness exists for the goal, but nothing attributes it to this task rather than to another."""


class GlobalClosureCertificate(Struct, frozen=True, kw_only=True):
    closure_id: str
    world_id: str
    goal: str
    base: str
    instructions: tuple[Instruction, ...] = ()
    """What was added to `goal` while the run was under way, in order."""
    later_bases: tuple[str, ...] = ()
    """The commit that each further round or `reopen` started from, which its witnesses must fail on."""
    commit: str
    tree: str
    topology_version: str
    closure_target: float
    mandatory_coverage: float
    verification: VerificationSummary
    open_gaps: tuple[str, ...]
    """What the agents themselves said that they left."""
    deferred_nodes: tuple[str, ...]
    conflicts: tuple[str, ...]
    primary: RoleDecision
    twin: RoleDecision
    commit_eligibility: CommitEligibility
    obligations: tuple[WitnessedObligation, ...]
    receipts: tuple[Receipt, ...]
    """One for each check, about `tree`. One that did not pass has only failures that are listed below."""
    other_receipts: tuple[Receipt, ...] = ()
    """On the base, on the base's source under the new tests, and on the result under the base's tests."""
    amendments: tuple[Grant, ...] = ()
    protected_changed: tuple[str, ...] = ()
    """Protected files that differ from the base. Unless they were amended, their base versions passed too."""
    known_failures: tuple[str, ...] = ()
    """Tests, or whole checks, that failed on the base too, and that the goal does not cover."""
    flaky: tuple[str, ...] = ()
    reviews: tuple[ReviewRecord, ...] = ()
    """By models and by people, an approval at the gate too."""
    not_checked: tuple[str, ...]
