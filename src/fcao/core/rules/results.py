"""What follows from an agent's result. Whatever it says is a claim."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from fcao.core import commands, events
from fcao.core.artifact import Work
from fcao.core.authority import matches
from fcao.core.delegation import Delegation, Feedback
from fcao.core.effects import Execute, RunReview
from fcao.core.execution import AgentDecision, ExecutionResult, ResultStatus
from fcao.core.identity import AGENT
from fcao.core.inventory import file_of
from fcao.core.plan import ROOT, TaskSpec, UnsoundPlanError, in_dependency_order
from fcao.core.rules.amendments import unanswered
from fcao.core.rules.attempts import give_up, may_defer, send_back
from fcao.core.rules.budgets import get_stop_reason
from fcao.core.rules.evidence import own_checks
from fcao.core.rules.needs import ignored
from fcao.core.rules.obligations import oblige
from fcao.core.rules.outages import wait_or_stop
from fcao.core.rules.revoking import halt
from fcao.core.rules.splitting import answer, choose_topology
from fcao.core.rules.widening import widen_scope
from fcao.core.rules.wording import listed
from fcao.core.state import State
from fcao.core.verification import (
    STOPPED_WORK_CLAIM,
    AddedObligation,
    Amendment,
    CheckOrigin,
    LocalClosureCertificate,
)

_MOST_PATHS_KEPT = 20


def take_usage(state: State, command: commands.ReportUsage) -> Iterator[events.Event]:
    effect = state.due.get(command.request_id)
    if isinstance(effect, Execute):
        yield events.UsageReported(effect.delegation_id, command.usage)
    elif isinstance(effect, RunReview):
        yield events.UsageReported(effect.probe.delegation_id, command.usage, effect.agent_id)


def take_result(state: State, command: commands.ReportResult) -> Iterator[events.Event]:
    effect = state.due.get(command.request_id)
    if not isinstance(effect, Execute):
        yield ignored(state, command.request_id, command.result.usage)
        return
    delegation, result, work = state.delegations[effect.delegation_id], command.result, command.work
    yield events.ResultReceived(
        delegation.id,
        command.request_id,
        result.status,
        result.summary,
        work.revision if work else None,
        len(work.changed) if work else 0,
        result.usage,
        command.transcript_ref,
        work.changed[:_MOST_PATHS_KEPT] if work else (),
        command.messages_heard,
        work.ignored if work else (),
        work.ignored_ref if work else None,
    )
    if result.status in (ResultStatus.STOPPED, ResultStatus.UNAVAILABLE):
        yield from _cut_short(state, delegation, result, work)
    elif delegation.id in state.revoked:
        yield from halt(state, delegation)
    elif result.status is ResultStatus.STALLED:
        yield from _after_stall(state, delegation, result, work)
    elif result.decision in (AgentDecision.REFUSE, AgentDecision.DEFER):
        yield from _declined(state, delegation, result)
    else:
        if result.status is ResultStatus.COMPLETE:
            yield from widen_scope(state, delegation, work)
        yield from _consider(state, delegation, result, work)


def _consider(
    state: State, delegation: Delegation, result: ExecutionResult, work: Work | None
) -> Iterator[events.Event]:
    # Work that comes with subtasks is merged with no amendment heard, so asking for one excuses nothing.
    lcc, asked = result.lcc, () if result.subtasks else unanswered(state, result.lcc)
    is_unfinished = result.status in (ResultStatus.BLOCKED, ResultStatus.PARTIAL) and not result.subtasks
    pins = is_unfinished and not state.edited and delegation.executions == 1 and bool(lcc and lcc.obligations)
    if lcc and result.status is not ResultStatus.FAILED:
        yield from oblige(state, delegation, _obligations(state, delegation, lcc))
    if lcc and asked and is_unfinished:
        yield events.AmendmentAsked(delegation.id, asked, lcc, claims=False)
    elif lcc and lcc.amendments and is_unfinished:
        reason = "That amendment is answered already. Carry on, or ask your question without it"
        yield from send_back(state, delegation, Feedback(reason=reason))
    elif result.status is ResultStatus.BLOCKED:
        yield events.QuestionAsked(delegation.id, result.question or result.summary or "It gave no question.")
    elif pins:
        reason = "Your obligations are pinned. Now do the work"
        yield events.SentBack(delegation.id, Feedback(reason=reason), costs_attempt=False)
    elif objection := _objection(delegation, result) or _objection_to_files(state, delegation, work, asked):
        yield from send_back(state, delegation, Feedback(reason=objection))
    elif result.subtasks:
        yield from _consider_proposal(state, delegation, result.subtasks)
    elif lcc and asked:
        yield events.AmendmentAsked(delegation.id, asked, lcc, claims=True)
    else:
        written = LocalClosureCertificate(summary=result.summary) if state.policy.require_lcc else None
        yield events.Claimed(delegation.id, lcc or written, by_agent=lcc is not None)


def _after_stall(
    state: State, delegation: Delegation, result: ExecutionResult, work: Work | None
) -> Iterator[events.Event]:
    """It may have finished first. That shows only where a check that fails on the base is to pass."""
    checks = [*own_checks(state, delegation), *(state.world.checks if delegation.id == ROOT else ())]
    can_tell = any(not before.passed for one in checks if (before := state.receipt(state.base.tree, one)))
    if can_tell and delegation.has_changes and not _objection_to_files(state, delegation, work, ()):
        yield events.Claimed(delegation.id, LocalClosureCertificate(summary=result.summary), by_agent=False)
    else:
        yield from send_back(state, delegation, Feedback(reason=f"The agent stalled: {result.summary}"))


def _obligations(state: State, delegation: Delegation, lcc: LocalClosureCertificate) -> list[AddedObligation]:
    return [
        AddedObligation(
            delegation_id=delegation.id,
            text=one.text,
            command=one.check,
            set_by=AGENT,
            pinned=not state.edited,
        )
        for one in lcc.obligations
    ]


def _declined(state: State, delegation: Delegation, result: ExecutionResult) -> Iterator[events.Event]:
    """No blind retry. Work that cannot be left out ends on a refusal, and waits on a deferral."""
    refuses = result.decision is AgentDecision.REFUSE
    reason = f"The agent {'refuses' if refuses else 'defers'} it: {result.question or result.summary}"
    if refuses or may_defer(state, delegation):
        yield events.SentBack(delegation.id, Feedback(reason=reason), costs_attempt=False)
        yield from give_up(state, delegation, reason)
    else:
        yield events.QuestionAsked(
            delegation.id, f"{reason.rstrip('.')}. It is mandatory; how should it go on?"
        )


def _cut_short(
    state: State, delegation: Delegation, result: ExecutionResult, work: Work | None
) -> Iterator[events.Event]:
    is_for_budget = result.status is ResultStatus.STOPPED and not state.at_rest and get_stop_reason(state)
    if is_for_budget and delegation.has_changes and not _objection_to_files(state, delegation, work, ()):
        yield events.Claimed(delegation.id, STOPPED_WORK_CLAIM, by_agent=False)
        return
    yield events.Requeued(delegation.id, result.summary)
    if result.status is ResultStatus.UNAVAILABLE:
        yield from wait_or_stop(state, state.holder(delegation), result, "work")


def _objection(delegation: Delegation, result: ExecutionResult) -> str | None:
    """What rules the result out before any check is run."""
    if result.status is ResultStatus.FAILED:
        return f"The agent failed: {result.summary}"
    if result.subtasks and delegation.has_proposed:
        return "Subtasks were proposed and answered already. Do the work yourself"
    if result.status is ResultStatus.PARTIAL and not result.subtasks:
        gaps = "; ".join(result.lcc.open_gaps) if result.lcc else ""
        return f"The agent said that it had not finished: {gaps or result.summary or 'it named no gap'}"
    return None


def _objection_to_files(
    state: State, delegation: Delegation, work: Work | None, asked: Sequence[Amendment]
) -> str | None:
    """A file that it asks to amend is let be, since the work goes back if that is refused."""
    if work is None:
        return "The work could not be recorded"
    if work.secrets:
        return f"A secret value was written to {listed(work.secrets)}. Take out its mask, [secret:NAME]"
    if work.in_submodules:
        return f"Changes inside submodules cannot be delivered: {listed(work.in_submodules)}. Do without them"
    if work.conflict_markers:
        return f"Conflict markers are left in {listed(work.conflict_markers)}. Resolve them"
    authority, added = delegation.contract.authority, set(work.added)
    authority = replace(
        authority,
        protected=authority.protected + (state.judge.amended_by_tasks if delegation.id != ROOT else ()),
        amends=authority.amends + tuple(file_of(one.test) for one in asked),
    )
    forbidden = [path for path in work.changed if not authority.may_change(path, is_new=path in added)]
    if protected := [path for path in forbidden if path not in added and matches(authority.protected, path)]:
        return f"Protected files were changed: {listed(protected)}. Put them back, or ask for an amendment"
    if forbidden:
        return f"Files outside the task's scope were changed: {listed(forbidden)}. Put them back as they were"
    return None


def _consider_proposal(
    state: State, proposer: Delegation, subtasks: Sequence[TaskSpec]
) -> Iterator[events.Event]:
    try:
        tasks = in_dependency_order(subtasks)
    except UnsoundPlanError as error:
        yield from send_back(state, proposer, Feedback(reason=f"The proposed subtasks are unsound: {error}"))
        return
    yield events.TopologyProposed(proposer.id, tuple(tasks))
    if proposer.has_changes and state.world.has_files and not answer(state, proposer, tasks).kept:
        yield events.MergeReady(proposer.id)
    else:
        yield from choose_topology(state, proposer, tasks, CheckOrigin.PROPOSED)
