"""From reviewers' opinions to a ruling, cheapest first: the Twin, an auditor, an arbiter, a person."""

from msgspec import Struct
from msgspec.structs import replace

from fcao.core.artifact import Revision
from fcao.core.delegation import Delegation
from fcao.core.identity import Role
from fcao.core.operators import OPERATORS_FOR, Occasion
from fcao.core.review import Finding, Probe, Review, Verdict
from fcao.core.rules.needs import MissingError, each, receipt_of
from fcao.core.rules.priority import audit_priority, wants_second_opinion
from fcao.core.state import State
from fcao.core.verification import Check, CheckOrigin, CheckStatus, Receipt

MOST_BAD_ANSWERS = 3
MOST_FINDINGS = 5
_APPROVING = (Verdict.CONCUR, Verdict.PASS)
_OBJECTING = (Verdict.CHALLENGE, Verdict.REOPEN, Verdict.FAIL)


class Case(Struct, frozen=True, kw_only=True):
    delegation: Delegation
    occasion: Occasion
    before: Revision
    revision: Revision
    evidence: tuple[str, ...] = ()
    is_chosen: bool = False
    twin_message_count: int = 0
    """A review that began before the user's latest message to the Twin has not seen that message."""

    @property
    def key(self) -> str:
        """Work that comes back after an objection is a new case, even if it is the same tree."""
        one = self.delegation
        suffix = f"+{self.twin_message_count}" if self.twin_message_count else ""
        return f"{self.occasion}:{one.id}:{self.revision.tree}:{one.executions}:{one.objections}{suffix}"


class Accepted(Struct, frozen=True):
    by: Role
    reason: str


class Undecided(Struct, frozen=True):
    """Nobody approved, and nobody objected."""

    why: str


class ForAPerson(Struct, frozen=True):
    why: str


class Objection(Struct, frozen=True):
    by: Role
    review: Review
    proven: tuple[tuple[Finding, Receipt], ...] = ()
    """Its findings whose checks do fail."""

    def about(self, task_ids: tuple[str, ...]) -> "Objection":
        findings = tuple(finding for finding in self.review.findings if finding.task in task_ids)
        proven = tuple(pair for pair in self.proven if pair[0].task in task_ids)
        return Objection(self.by, replace(self.review, findings=findings), proven)

    def __str__(self) -> str:
        said = [self.review.reason, *(finding.summary for finding in self.review.findings[:MOST_FINDINGS])]
        reasons = "; ".join(filter(None, dict.fromkeys(said)))
        return f"The {_title(self.by)} objects: {reasons or 'it gave no reason'}"


Ruling = Accepted | Undecided | ForAPerson | Objection


def probe_for(state: State, case: Case, role: Role, step: str = "first", *said: str) -> Probe:
    return Probe(
        key=f"{case.key}:{step}:{role}",
        role=role,
        delegation_id=case.delegation.id,
        occasion=case.occasion,
        operators=OPERATORS_FOR[case.occasion],
        before=case.before,
        revision=case.revision,
        evidence=(*case.evidence, *said),
        priority=audit_priority(state, case.delegation),
        is_chosen=case.is_chosen and step == "first",
    )


def first_reviewer(state: State) -> Role | None:
    return next((role for role in (Role.TWIN, Role.AUDITOR) if state.reviewer(role)), None)


def has_begun(state: State, case: Case) -> bool:
    role = first_reviewer(state)
    return role is not None and probe_for(state, case, role).key in state.oversight.opinions


def opinion(state: State, probe: Probe) -> Review | None:
    """None once the reviewer has had its tries. That is never approval."""
    known = state.oversight.opinions.get(probe.key)
    if known is None or (known.review is None and known.bad_answers < MOST_BAD_ANSWERS):
        raise MissingError(probe)
    return known.review


def first_opinion(state: State, case: Case) -> Ruling:
    role = first_reviewer(state)
    if role is None:
        return Undecided("no reviewing model is set up")
    return _as_ruling(role, opinion(state, probe_for(state, case, role)))


def deliberate(state: State, case: Case) -> Ruling:
    ruling = first_opinion(state, case)
    may_add = first_reviewer(state) is Role.TWIN and state.reviewer(Role.AUDITOR)
    if isinstance(ruling, Accepted | Undecided) and may_add and wants_second_opinion(state, case.delegation):
        second = _as_ruling(Role.AUDITOR, opinion(state, probe_for(state, case, Role.AUDITOR, "second")))
        ruling = second if isinstance(second, Objection) else ruling
    if not isinstance(ruling, Objection):
        return ruling
    tried = _try_findings(state, case, ruling)
    if objection := _if_proven(ruling, tried):
        return objection
    # The evidence is exchanged first: the holder gets the objection, and mends the work or answers.
    if not tried and not case.delegation.unproven_objections:
        return ruling
    passing = [f"The objection's check `{receipt.check.command}` does not fail." for _, receipt in tried]
    return _dispute(state, case, ruling, passing)


def _dispute(state: State, case: Case, objection: Objection, evidence: list[str]) -> Ruling:
    said = [f"The work's author stands by it. {objection}", *evidence]
    verifier = None
    if state.reviewer(Role.AUDITOR):
        verifier = _as_ruling(
            Role.AUDITOR, opinion(state, probe_for(state, case, Role.AUDITOR, "verify", *said))
        )
        if isinstance(verifier, Objection):
            proven = _if_proven(verifier, _try_findings(state, case, verifier))
            if proven or case.delegation.unproven_objections < 2:
                return proven or objection
            said.append(f"A fresh verifier agrees. {verifier}")
        elif isinstance(verifier, Accepted):
            said.append(f"A fresh verifier finds the work sound: {verifier.reason}")
    if not state.reviewer(Role.ARBITER):
        is_split = isinstance(verifier, Accepted)
        return (
            ForAPerson(f"{objection}. A fresh verifier disagrees, and there is no arbiter")
            if is_split
            else objection
        )
    return _arbitrated(objection, opinion(state, probe_for(state, case, Role.ARBITER, "rule", *said)))


def _arbitrated(objection: Objection, award: Review | None) -> Ruling:
    if award is None or award.verdict is Verdict.INSUFFICIENT_EVIDENCE:
        return ForAPerson(f"{objection}. The arbiter could not settle it")
    if award.verdict is Verdict.PRIMARY_SUPPORTED:
        return Accepted(Role.ARBITER, award.reason)
    reason = f"{objection.review.reason} (the arbiter rules {award.verdict}: {award.reason})"
    return replace(objection, review=replace(objection.review, reason=reason))


def _as_ruling(role: Role, review: Review | None) -> Ruling:
    if review is None:
        return Undecided(f"the {_title(role)} gave no usable verdict")
    if review.verdict in _APPROVING:
        return Accepted(role, review.reason)
    if review.verdict in _OBJECTING:
        return Objection(role, review)
    if review.verdict is Verdict.ESCALATE:
        return ForAPerson(f"The Twin leaves it to a person: {review.reason}")
    return Undecided("the Twin stayed idle")


def _try_findings(state: State, case: Case, objection: Objection) -> list[tuple[Finding, Receipt]]:
    def run(finding: Finding) -> tuple[Finding, Receipt]:
        check = Check(name=case.delegation.id, command=finding.check or "", origin=CheckOrigin.PROPOSED)
        return finding, receipt_of(state, case.revision, check)

    with_checks = [
        one for one in objection.review.findings if one.check and one.check not in state.judge.all_grants
    ]
    return each(run, with_checks[:MOST_FINDINGS])


def _if_proven(objection: Objection, tried: list[tuple[Finding, Receipt]]) -> Objection | None:
    proven = tuple(pair for pair in tried if pair[1].status is CheckStatus.FAILED)
    return replace(objection, proven=proven) if proven else None


def _title(role: Role) -> str:
    return "Twin" if role is Role.TWIN else role.value
