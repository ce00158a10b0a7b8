"""Judges a candidate tree by FCAO's own receipts, and moves its delegation on or back."""

from collections.abc import Iterator

from fcao.core import events
from fcao.core.artifact import Revision
from fcao.core.delegation import Delegation, Feedback, JoinCondition, Stage
from fcao.core.plan import ROOT
from fcao.core.repartition import Trigger
from fcao.core.review import Ground
from fcao.core.rules import amendments, audits, evidence, guards
from fcao.core.rules.attempts import attempts_left, find_hands_for_root, reopen, send_back
from fcao.core.rules.blame import repair_final_tree
from fcao.core.rules.budgets import get_stop_reason
from fcao.core.rules.coverage import mandatory_tasks, may_leave_out
from fcao.core.rules.deliberation import ForAPerson, Objection
from fcao.core.rules.faults import faults
from fcao.core.rules.needs import MissingError, each, receipt_of, request
from fcao.core.rules.placement import broken_at
from fcao.core.rules.replanning import replan
from fcao.core.rules.revoking import halt
from fcao.core.rules.runs import Fault
from fcao.core.rules.wording import listed
from fcao.core.state import State
from fcao.core.verification import Check, CheckStage


def judge(state: State, delegation: Delegation) -> Iterator[events.Event]:
    """Each way through reads all that it needs before its first event, so it can begin again."""
    try:
        if delegation.id in state.revoked:
            yield from halt(state, delegation)
        elif delegation.stage is Stage.AMENDING:
            yield from amendments.settle(state, delegation)
        elif any(one.is_users or one.by_model for one in delegation.messages[delegation.messages_heard :]):
            yield from _have_it_read(state, delegation)
        else:
            yield from _judge_candidate(state, delegation)
    except MissingError as missing:
        yield from request(state, delegation.id, missing.needs)


def _must_report_ignored_files(state: State, delegation: Delegation) -> bool:
    """Whether the agent has not been told of its new ignored files, and can still run to add them."""
    is_claimed = delegation.stage is Stage.VERIFYING and delegation.onto is not None
    is_unreported = not set(delegation.ignored) <= set(delegation.reported_ignored)
    return (
        is_claimed and is_unreported and not delegation.has_ignored_notice and get_stop_reason(state) is None
    )


def _report_ignored_files(state: State, delegation: Delegation) -> events.SentBack:
    """Send the work back at no cost of an attempt. Every prompt lists the ignored files."""
    found = _faults(state, delegation)
    feedback = (
        _describe_faults(state, delegation, found)
        if found
        else Feedback(reason="The work passes its checks, but has new git-ignored files")
    )
    return events.SentBack(delegation.id, feedback, costs_attempt=False)


def _have_it_read(state: State, delegation: Delegation) -> Iterator[events.Event]:
    reason = "You have been sent a message. Act on it"
    yield events.SentBack(delegation.id, Feedback(reason=reason), costs_attempt=False)
    if state.holder(delegation).agent_type is None:
        yield from find_hands_for_root(state, reason)


def _judge_candidate(state: State, delegation: Delegation) -> Iterator[events.Event]:
    if delegation.deferred_children and delegation.onto is None and delegation.id != ROOT:
        reason = f"Subtasks were given up: {listed(delegation.deferred_children)}. Do that work yourself"
        yield from send_back(state, delegation, Feedback(reason=reason))
    elif _must_report_ignored_files(state, delegation):
        yield _report_ignored_files(state, delegation)
    elif found := _faults(state, delegation):
        yield from _answer_faults(state, delegation, found)
    elif objection := _objection_to_no_change(state, delegation):
        yield from send_back(state, delegation, Feedback(reason=objection))
    elif (undone := _undone_optional_tasks(state, delegation)) and _is_worth_asking(state, delegation):
        reason = f"Optional tasks do not pass: {listed(list(undone))}. Mend them, or take their changes out"
        receipts = tuple(one.receipt for found in undone.values() for one in found)
        yield from send_back(state, delegation, Feedback(reason=reason, receipts=receipts))
    elif undone and _can_revert(state, delegation):
        yield from _defer_tasks(state, delegation, tuple(undone), "Their checks do not pass")
    else:
        yield from _audit_and_pass_on(state, delegation, deferred=tuple(undone))


def _can_revert(state: State, delegation: Delegation) -> bool:
    """Whether the delegation's agent has unmerged changes that it can be asked to revert."""
    return state.world.has_files and delegation.has_changes


def _defer_tasks(
    state: State, delegation: Delegation, task_ids: tuple[str, ...], reason: str
) -> Iterator[events.Event]:
    """Defer some of the delegation's tasks, and ask its agent to revert them, at no cost of an attempt."""
    yield events.TasksDeferred(delegation.id, reason, only=task_ids)
    if _can_revert(state, delegation):
        request = (
            f"These tasks are deferred: {listed(task_ids)}. Revert every change that you made for them, "
            "and keep your work on the other tasks"
        )
        yield events.SentBack(delegation.id, Feedback(reason=request), costs_attempt=False)


def _faults(state: State, delegation: Delegation) -> list[Fault]:
    candidate = delegation.candidate
    assert candidate is not None
    own = evidence.own_checks(state, delegation)
    if delegation.id == ROOT:
        return faults(state, candidate, own) or faults(state, candidate, _of_world(state, own))
    if delegation.stage is Stage.VERIFYING:
        return faults(state, candidate, own) or broken_at(state, delegation, CheckStage.LOCAL)
    if delegation.is_batched:
        return []
    return (
        _faults_of_merge(state, candidate, own)
        or broken_at(state, delegation, CheckStage.MERGE)
        or guards.broken_by_merge(state, delegation)
    )


def _of_world(state: State, judged: list[Check]) -> list[Check]:
    return evidence.distinct([*judged, *state.world.checks])[len(judged) :]


def _faults_of_merge(state: State, merged: Revision, checks: list[Check]) -> list[Fault]:
    """They were judged in full on its own tree, so a plain pass will do here."""
    receipts = each(lambda check: receipt_of(state, merged, check), checks)
    return faults(
        state, merged, [check for check, now in zip(checks, receipts, strict=True) if not now.passed]
    )


def _describe_faults(state: State, delegation: Delegation, found: list[Fault]) -> Feedback:
    reason = f"{_where(state, delegation)}{listed([str(fault) for fault in found])}"
    return Feedback(reason=reason, receipts=tuple(fault.receipt for fault in found))


def _answer_faults(state: State, delegation: Delegation, found: list[Fault]) -> Iterator[events.Event]:
    feedback = _describe_faults(state, delegation, found)
    if delegation.id == ROOT and delegation.onto is None:
        yield from repair_final_tree(state, feedback, found[0])
    elif attempts_left(state, delegation) == 1 and (failing := _tasks_to_leave_out(state, delegation, found)):
        yield from _defer_tasks(state, delegation, failing, feedback.reason)
    else:
        if delegation.id == ROOT and (lacking := _lacking_tasks(state, found)):
            yield events.Challenged(ROOT, f"Mandatory tasks are not closed: {listed(lacking)}", Ground.RULE)
        yield from send_back(state, delegation, feedback)


def _lacking_tasks(state: State, found: list[Fault]) -> list[str]:
    """To claim the root is to propose closure, so the Twin challenges a claim that lacks these."""
    red = {one.receipt.check.command for one in found}
    return [task.spec.id for task in mandatory_tasks(state) if red.intersection(task.spec.check)]


def _tasks_to_leave_out(state: State, delegation: Delegation, found: list[Fault]) -> tuple[str, ...]:
    """Where one agent holds several tasks, a closure target below 1 lets those that pass close."""
    red = {one.receipt.check.command for one in found}
    own = [state.tasks[task_id] for task_id in delegation.contract.task_ids if task_id != ROOT]
    kept = [task.spec for task in own if not task.deferred]
    failing: dict[str, None] = {}
    for spec in kept:
        if red.intersection(spec.check) or failing.keys() & set(spec.needs):
            failing[spec.id] = None
    is_part = 0 < len(failing) < len(kept) and not delegation.dependents
    return tuple(failing) if is_part and may_leave_out(state, failing) else ()


def _where(state: State, delegation: Delegation) -> str:
    if delegation.has_stalled:
        return "The agent stalled. On a clean copy of its work, "
    if _changed_nothing(state, delegation):
        return "No file was changed, and "
    on_its_own = delegation.stage is Stage.VERIFYING and delegation.onto is not None
    return "On a clean copy of the work, " if on_its_own else "On the merged tree, "


def _changed_nothing(state: State, delegation: Delegation) -> bool:
    claimed = delegation.onto is not None
    return claimed and state.world.has_files and not delegation.has_changes


def _objection_to_no_change(state: State, delegation: Delegation) -> str | None:
    """No change is enough only where its work, or others' work that turns its check green, is merged."""
    if not _changed_nothing(state, delegation):
        return None
    if delegation.must_change:
        return "No file was changed, though the user sent the work back"
    checks = evidence.own_checks(state, delegation) + list(
        state.world.checks if delegation.id == ROOT else ()
    )
    if delegation.has_merged or (state.policy.claims_only and not checks):
        return None
    on_base = each(lambda check: receipt_of(state, state.base, check), checks)
    if state.head.tree != state.base.tree and any(not one.passed for one in on_base):
        return None
    return "No file was changed (ignored files do not count), and no check shows that none had to be"


def _undone_optional_tasks(state: State, delegation: Delegation) -> dict[str, list[Fault]]:
    candidate = delegation.candidate
    assert candidate is not None
    optional = [
        task_id for task_id in evidence.optional_tasks(state, delegation) if not state.tasks[task_id].deferred
    ]
    found = each(lambda task_id: faults(state, candidate, state.tasks[task_id].checks), optional)
    return {task_id: own for task_id, own in zip(optional, found, strict=True) if own}


def _is_worth_asking(state: State, delegation: Delegation) -> bool:
    """It shares a tree with mandatory work, so its agent is asked once to mend it or take it out."""
    return not delegation.failures and attempts_left(state, delegation) > 1 and delegation.onto is not None


def _audit_and_pass_on(
    state: State, delegation: Delegation, deferred: tuple[str, ...]
) -> Iterator[events.Event]:
    case = None
    if delegation.stage is Stage.VERIFYING and state.has_reviewer:
        case = audits.merge_case(state, delegation, [one.command for one in delegation.contract.checks])
    ruling = case and audits.ruling_on(state, case)
    if isinstance(ruling, Objection):
        yield audits.challenge(delegation, ruling)
        yield from audits.oblige_to_findings(state, delegation, ruling)
        yield from reopen(state, delegation, audits.feedback_of(ruling))
    elif case and isinstance(ruling, ForAPerson):
        yield audits.ask_a_person(case, f"Task {delegation.id} waits for your review. {ruling.why}")
    else:
        yield from _pass_on(state, delegation, deferred)


def _pass_on(state: State, delegation: Delegation, deferred: tuple[str, ...]) -> Iterator[events.Event]:
    assert delegation.candidate is not None
    must_merge = JoinCondition.MERGED in delegation.contract.join_condition
    if must_merge and delegation.has_changes and delegation.stage is Stage.VERIFYING:
        yield events.MergeReady(delegation.id)
        return
    if delegation.has_changes or not must_merge:
        yield events.Merged(delegation.id, delegation.candidate, guards.leaves_debt(delegation))
    yield events.TasksCompleted(delegation.id, deferred)
    yield from replan(state, delegation, Trigger.TASK_COMPLETE)


def join(state: State, parent: Delegation) -> events.ChildrenJoined:
    """A parent whose last child has ended is judged on the merged tree."""
    if state.world.has_files:
        return events.ChildrenJoined(parent.id, state.head)
    # With no files, any task may have undone what an earlier receipt saw, so none is reused.
    name = f"{state.base.tree}-{state.version}"
    return events.ChildrenJoined(parent.id, Revision(name, name))
