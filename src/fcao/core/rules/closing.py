"""From a joined root to a commit: the Primary proposes, the Twin answers, and the gate decides."""

from collections.abc import Iterator, Sequence

from fcao.core import commands, events
from fcao.core.closure import WitnessedObligation
from fcao.core.delegation import Delegation, Feedback, Stage
from fcao.core.effects import DELIVERY_KEY, Deliver
from fcao.core.identity import FORGE, USER
from fcao.core.operators import Occasion
from fcao.core.plan import ROOT
from fcao.core.policy import RiskClass
from fcao.core.review import Ground
from fcao.core.rules import audits, twin
from fcao.core.rules.attempts import reopen
from fcao.core.rules.certifying import certify, whole_change
from fcao.core.rules.confirmation import describe_unconfirmed_outcomes
from fcao.core.rules.coverage import list_deferred_in_tree
from fcao.core.rules.deliberation import Accepted, Case, ForAPerson, Objection, Ruling, Undecided, has_begun
from fcao.core.rules.disclosures import list_skipped_tests
from fcao.core.rules.evidence import closing_checks
from fcao.core.rules.faults import faults, find_stale_excuses
from fcao.core.rules.needs import MissingError, request
from fcao.core.rules.obligations import needs_a_witness, witnessed_obligations
from fcao.core.rules.priority import HIGH_RISK, budget_allows, deserves_audit
from fcao.core.rules.wording import listed, quote_first_line
from fcao.core.state import State

_BY_RULES = "Every mandatory task is closed, and every obligation has its witness on the final tree"


def close_if_done(state: State) -> Iterator[events.Event]:
    if state.root.stage is not Stage.JOINED or state.root.awaited or state.schedule.reviews:
        return
    if state.proposed_at is None:
        yield events.ClosureProposed(state.head, state.topology_version)
    if objection := twin.objection_to_closure(state):
        yield events.Challenged(ROOT, objection, Ground.RULE)
        yield events.Escalated(objection, "Run `fcao resume --hint TEXT` to try again.")
        return
    try:
        yield from _answer_proposal(state)
    except MissingError as missing:
        yield from request(state, ROOT, missing.needs)


def _answer_proposal(state: State) -> Iterator[events.Event]:
    checks = closing_checks(state)
    if found := faults(state, state.head, checks) or find_stale_excuses(state, state.head, checks):
        reason = f"On the final tree, {listed([str(one) for one in found])}"
        yield events.Challenged(ROOT, reason, Ground.RULE)
        yield from reopen(
            state, state.root, Feedback(reason=reason, receipts=tuple(one.receipt for one in found))
        )
        return
    obligations = witnessed_obligations(state)
    # The certificate needs these facts, and by then it is too late to ask.
    list_skipped_tests(state)
    if state.rounds:
        whole_change(state)
    bare = [one for one in obligations if needs_a_witness(state, one)]
    # A reviewer may well ask for nothing but a test of what already works.
    may_send_back = not (state.has_reviewer or state.rounds or any(one.base for one in state.instructions))
    if bare and may_send_back and (idle := _idle_tests(state, obligations, bare)):
        yield from _send_back_idle_tests(state, bare, idle)
        return
    lack = _describe_missing_witness(state, bare) if bare else None
    must = lack or twin.describe_deferred_work(state) or twin.why_a_model_must_review(state, obligations)
    case = _case(state, obligations, is_needed=bool(must))
    ruling = audits.ruling_on(state, case) if case else Undecided("the Twin stayed idle")
    if isinstance(ruling, Objection):
        yield from _reopen_the_least(state, ruling, bare)
    elif case and (isinstance(ruling, ForAPerson) or (must and isinstance(ruling, Undecided))):
        why = ruling.why if isinstance(ruling, ForAPerson) else f"{must}, and {ruling.why}"
        yield audits.ask_a_person(case, f"{why}. The work waits for your review")
    else:
        yield from _close(state, obligations, ruling)


def _describe_missing_witness(state: State, unwitnessed: Sequence[WitnessedObligation]) -> str:
    description = f"No check that failed before shows that {_named(unwitnessed)} is done"
    return description + "".join(f" ({clause})" for clause in describe_unconfirmed_outcomes(state))


def _named(obligations: Sequence[WitnessedObligation]) -> str:
    if any(one.set_by == FORGE for one in obligations):
        return "what the pull request asks for"
    if all(one.instruction is not None for one in obligations):
        return f"the instruction {listed([quote_first_line(one.text) for one in obligations])}"
    ids = list(dict.fromkeys(one.task_id for one in obligations))
    return "the goal" if ids == [ROOT] else f"task {listed(ids)}"


def _idle_tests(
    state: State, obligations: Sequence[WitnessedObligation], bare: Sequence[WitnessedObligation]
) -> list[str]:
    """A test that another task wrote is no sign that this one tried to pass for done."""
    own = [check for one in bare for check in state.tasks[one.task_id].checks]
    nothing_shown = len(bare) == sum(one.set_by == USER for one in obligations)
    return twin.idle_new_tests(state, [*own, *(state.world.checks if nothing_shown else ())])


def _send_back_idle_tests(
    state: State, bare: Sequence[WitnessedObligation], idle: list[str]
) -> Iterator[events.Event]:
    reason = (
        f"There is no witness that {_named(bare)} is done: what was added, {listed(idle)}, does not fail on "
        "the base's source. Only a test that fails without the change counts (`--preserve` is for other work)"
    )
    yield events.Challenged(ROOT, reason, Ground.RULE)
    for delegation in _holders(state, [one.task_id for one in bare]):
        yield from reopen(state, delegation, Feedback(reason=reason))


def _case(state: State, obligations: Sequence[WitnessedObligation], is_needed: bool) -> Case | None:
    root = state.root
    has_new_instructions = len(state.instructions) > len(state.judge.certified_instructions)
    is_requested = state.has_reviewer and (has_new_instructions or _risk(state) >= HIGH_RISK)
    is_needed = is_needed or is_requested or bool(root.objections)
    if not is_needed and not deserves_audit(state, root):
        return None
    case = Case(
        delegation=root,
        occasion=Occasion.CLOSURE,
        before=twin.to_review_from(state, obligations),
        revision=state.head,
        evidence=tuple(twin.evidence_for_review(state, obligations)),
        is_chosen=not is_needed,
        twin_message_count=sum(instruction.is_for_twin for instruction in state.instructions),
    )
    return case if is_needed or has_begun(state, case) or budget_allows(state, root) else None


def _reopen_the_least(
    state: State, objection: Objection, bare: Sequence[WitnessedObligation]
) -> Iterator[events.Event]:
    findings = [finding for finding, _ in objection.proven] or objection.review.findings
    named = [finding.task or ROOT for finding in findings] or [one.task_id for one in bare]
    yield audits.challenge(state.root, objection)
    holders = _holders(state, named)
    for delegation in holders:
        own = objection if len(holders) == 1 else objection.about(delegation.contract.task_ids)
        yield from audits.oblige_to_findings(state, delegation, own)
        yield from reopen(state, delegation, audits.feedback_of(own))


def _holders(state: State, task_ids: Sequence[str]) -> list[Delegation]:
    """The root alone, where any of it lies with no single task."""
    tasks = [state.tasks.get(task_id) for task_id in task_ids]
    ids = dict.fromkeys(task.delegation_id if task and not task.deferred else ROOT for task in tasks)
    return [state.root] if not ids or ROOT in ids else [state.delegations[one] for one in ids]


def _close(
    state: State, obligations: list[WitnessedObligation], ruling: Ruling | None
) -> Iterator[events.Event]:
    """With no ruling, a person has approved this tree."""
    concurs = isinstance(ruling, Accepted)
    yield events.Concurred(
        f"The {ruling.by} approves: {ruling.reason}" if isinstance(ruling, Accepted) else _BY_RULES
    )
    risk, allowed = _risk(state), RiskClass.R3 if concurs else RiskClass.R2
    gate = (
        None
        if risk <= allowed or ruling is None
        else f"The work is of risk class {risk}, so a person must approve it"
    )
    reviewer = ruling.by.value if isinstance(ruling, Accepted) else USER if ruling is None else None
    yield events.Closed(certify(state, obligations, reviewer, allowed), gate)


def _risk(state: State) -> RiskClass:
    half_done = set(list_deferred_in_tree(state))
    tasks = (task for task_id, task in state.tasks.items() if not task.deferred or task_id in half_done)
    return max([state.policy.commit_risk_class, *(task.spec.risk for task in tasks if task.spec.risk)])


def take_delivery(state: State, command: commands.ReportDelivery) -> Iterator[events.Event]:
    if state.due.get(DELIVERY_KEY) == Deliver(command.revision):
        yield events.Committed(command.delivery, command.certificate)
    else:
        yield events.ResultIgnored(DELIVERY_KEY)
