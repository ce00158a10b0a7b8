"""Each event in plain words, for the progress lines, `fcao log` and `fcao why`."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import asdict

from fcao.core import events
from fcao.core.effects import Dissect
from fcao.core.identity import AgentIdentity
from fcao.core.plan import ROOT
from fcao.core.protection import Dissection
from fcao.core.rules.wording import how_it_ended, listed
from fcao.core.verification import STOPPED_WORK_CLAIM
from fcao.telling.figures import duration

# What a person who watches a run wants to know. The rest is for `fcao log`.
MILESTONES = (
    events.WorldOpened,
    events.TopologyChosen,
    events.Reassigned,
    events.EstimateBreached,
    events.Repartitioned,
    events.Frozen,
    events.SteppedDown,
    events.Revoked,
    events.ExecutionLost,
    events.OrphanFound,
    events.Woke,
    events.OutageBegan,
    events.OutageEnded,
    events.ScopeWidened,
    events.Dispatched,
    events.Claimed,
    events.QuestionAsked,
    events.Verified,
    events.SentBack,
    events.Conflicted,
    events.Reopened,
    events.RoundOpened,
    events.TasksCompleted,
    events.TasksFailed,
    events.TasksDeferred,
    events.Amended,
    events.AmendmentRefused,
    events.Probed,
    events.Reviewed,
    events.PersonAsked,
    events.MessageSent,
    events.Concurred,
    events.Challenged,
    events.StopRequested,
    events.Resumed,
)


def _asker(event: events.MessageSent | events.Retried) -> str:
    return "A conversation" if event.by_model else "The user"


def decision_in_words(decision: str) -> str:
    return f"{'Work is split' if decision == 'SPLIT' else 'Work is not split'} ({decision})"


def _chosen(event: events.TopologyChosen, _: str) -> str:
    groups = listed([" + ".join(group) for group in event.groups])
    how = "One agent does" if len(event.groups) == 1 else f"{len(event.groups)} agents do"
    warning = f"{event.quote.warning}. " if event.quote and event.quote.warning else ""
    return f"{decision_in_words(event.decision)}: {event.reason}. {warning}{how} {groups}"


def _estimated(event: events.Estimated, _: str) -> str:
    spans = [
        f"{task_id} {duration(one.lower_ms)} to {duration(one.upper_ms)}"
        for task_id, one in event.envelopes.items()
    ]
    return f"Expected: {listed(spans)}"


def _verified(event: events.Verified, _: str) -> str:
    receipt = event.receipt
    where = f"on tree {receipt.tree[:8]}, in {duration(receipt.duration_ms)}"
    rerun = f" at rerun {receipt.confirmation.run_count}" if receipt.confirmation else ""
    return f"`{receipt.check.command}` {how_it_ended(receipt)}{rerun} {where}"


def _result(event: events.ResultReceived, who: str) -> str:
    files = f"{event.files_changed} file{'s' * (event.files_changed != 1)} changed"
    return f"{who} ended ({event.status}, {files}){': ' if event.summary else ''}{event.summary}"


def _lost(event: events.ExecutionLost, who: str) -> str:
    what = "A review" if event.request_id.startswith("review:") else f"The execution of {who}"
    return f"{what} was lost with its driver"


def _probed(event: events.Probed, _: str) -> str:
    who = f"A fresh {event.fresh.role}, {event.fresh.ephemeral_name}," if event.fresh else "The Twin"
    return f"{who} is asked about the {event.probe.occasion}"


def _reviewed(event: events.Reviewed, _: str) -> str:
    if event.review:
        return f"The verdict is {event.review.verdict}{': ' * bool(event.review.reason)}{event.review.reason}"
    return (
        f"The reviewer's answer cannot be used: {event.trouble}"
        if event.trouble
        else "The review was cut short"
    )


def _studied(event: events.Studied, _: str) -> str:
    found = event.found
    if isinstance(found, Dissection):
        return f"Of tests and settings: {len(found.changed)} changed, {len(found.added)} added"
    counts = {
        name.replace("_", " "): one if name == "kept" else len(one) for name, one in asdict(found).items()
    }
    return f"Tests: {', '.join(f'{count} {name}' for name, count in counts.items() if count) or 'none'}"


_WORDS: Mapping[type, Callable[[Any, str], str]] = {
    events.WorldOpened: lambda e, who: f"This run (world) is {e.world.world_id}",
    events.TopologyProposed: lambda e, who: (
        f"{who} proposes subtasks: {listed([task.id for task in e.tasks])}"
    ),
    events.Estimated: _estimated,
    events.TopologyChosen: _chosen,
    events.Delegated: lambda e, who: f"{e.agent.ephemeral_name} is given {listed(e.contract.task_ids)}",
    events.Reassigned: lambda e, who: f"{e.agent.ephemeral_name} ({e.agent.role}) takes over: {e.reason}",
    events.EstimateBreached: lambda e, who: (
        f"{who} is past its estimate of {duration(e.was.upper_ms)}, and is left to finish. "
        f"It should now take up to {duration(e.envelope.upper_ms)}"
    ),
    events.Repartitioned: lambda e, who: (
        f"{e.receipt.action}, to topology {e.receipt.new_version}: {e.reason}"
    ),
    events.Frozen: lambda e, who: "Frozen: it was repartitioned as often as the limit allows",
    events.HeldBack: lambda e, who: f"No new task starts while {e.backlog} wait to be checked and merged",
    events.SteppedDown: lambda e, who: e.reason,
    events.Revoked: lambda e, who: f"The user revokes the authority of {listed([who, *e.descendants])}",
    events.Dispatched: lambda e, who: f"{who} starts" + f" attempt {e.attempt}" * (e.attempt > 1),
    events.UsageReported: lambda e, who: f"{who} has used {e.usage.tokens or 'an unknown number of'} tokens",
    events.ResultReceived: _result,
    events.ResultIgnored: lambda e, who: f"A late result was ignored ({e.key})",
    events.ExecutionLost: _lost,
    events.OrphanFound: lambda e, who: (
        f"No task accounts for {e.what}: {e.action}"
        + (f". Its work, commit {e.work.commit[:8]}, is not merged" if e.work else "")
    ),
    events.Woke: lambda e, who: f"The machine slept for {duration(e.slept_ms)}, which does not count",
    events.Throttled: lambda e, who: (
        f"A call of agent {e.agent_type!r} failed, so its provider gets {e.calls_at_once} at once: {e.cause}"
    ),
    events.OutageBegan: lambda e, who: f"Agent {e.agent_type!r} waits for its provider: {e.reason}",
    events.OutageEnded: lambda e, who: f"Agent {e.agent_type!r} tries its provider again",
    events.ScopeWidened: lambda e, who: f"The parent of {who} widens its scope to {listed(e.paths)}",
    events.Claimed: lambda e, who: (
        f"{who} was stopped for the budget, and its work is checked"
        if e.lcc == STOPPED_WORK_CLAIM
        else f"{who} says that it is done"
    ),
    events.QuestionAsked: lambda e, who: f"{who} asks: {e.question}",
    events.VerifyRequested: lambda e, who: (
        f"To run on tree {e.revision.tree[:8]}: {listed([c.command for c in e.checks])}"
    ),
    events.Verified: _verified,
    events.StudyRequested: lambda e, who: (
        "To tell its tests from its source" if isinstance(e.study, Dissect) else "To compare two runs' tests"
    ),
    events.Studied: _studied,
    events.Obliged: lambda e, who: f"Also obliged: {listed([one.text for one in e.obligations])}",
    events.AmendmentAsked: lambda e, who: f"{who} asks to amend {listed([one.test for one in e.amendments])}",
    events.Amended: lambda e, who: (
        f"The {e.grants[0].granted_by} lets it amend {listed([one.test for one in e.grants])}"
    ),
    events.AmendmentRefused: lambda e, who: f"Sent back. {e.feedback.reason}",
    events.Probed: _probed,
    events.Reviewed: _reviewed,
    events.Arbitrated: _reviewed,
    events.PersonAsked: lambda e, who: e.petition.text,
    events.MessageSent: lambda e, who: f"{_asker(e)} tells {who or 'the Twin'}: {e.text}",
    events.Noted: lambda e, who: f"Note: {e.text}",
    events.Advised: lambda e, who: f"The Twin advises {who}: {e.text}",
    events.SentBack: lambda e, who: f"Sent back. {e.feedback.reason}",
    events.Conflicted: lambda e, who: f"Sent back. {e.feedback.reason}",
    events.Requeued: lambda e, who: f"Cut short, at no cost of an attempt: {e.reason}",
    events.Retried: lambda e, who: f"{_asker(e)} lets it go on",
    events.Reopened: lambda e, who: f"Reopened. {e.feedback.reason}",
    events.RoundOpened: lambda e, who: (
        f"A round starts on {e.round.start.commit[:8]}, for: "
        + (listed([one.text for one in e.round.requests]) or "what others pushed")
    ),
    events.Dismissed: lambda e, who: f"The user dismisses {listed(e.keys)}",
    events.MergeReady: lambda e, who: "Waits in the merge queue",
    events.MergeStarted: lambda e, who: "Its turn to merge",
    events.MergeBuilt: lambda e, who: f"Merging would give tree {e.revision.tree[:8]}",
    events.Merged: lambda e, who: f"Merged, as tree {e.revision.tree[:8]}",
    events.ChildrenJoined: lambda e, who: "All of its subtasks have ended",
    events.TasksCompleted: lambda e, who: (
        ("Every check passes" if e.delegation_id == ROOT else "Closed")
        + (f", but for {listed(e.deferred)}" if e.deferred else "")
    ),
    events.TasksFailed: lambda e, who: "Given up",
    events.TasksDeferred: lambda e, who: f"Deferred{' ' * bool(e.only)}{listed(e.only)}. {e.reason}",
    events.ClosureProposed: lambda e, who: (
        f"The first agent (Primary) proposes to close on tree {e.revision.tree[:8]}"
    ),
    events.Concurred: lambda e, who: f"The overseer (Twin) agrees. {e.reason}",
    events.Challenged: lambda e, who: f"The overseer (Twin) objects. {e.reason}",
    events.Closed: lambda e, who: (
        f"Certified as {e.certificate.closure_id}" + (f". {e.gate}" if e.gate else "")
    ),
    events.Approved: lambda e, who: "The user approves",
    events.Rejected: lambda e, who: f"The user says no. {e.reason}",
    events.Committed: lambda e, who: (
        f"Delivered {e.delivery.branch or e.delivery.patch or 'the certificate'}"
    ),
    events.Blocked: lambda e, who: f"Waiting for a person. {e.reason}",
    events.Escalated: lambda e, who: f"Not done. {e.reason}",
    events.StopRequested: lambda e, who: f"Stopping, and saving the work. {e.reason}",
    events.Resumed: lambda e, who: "Resumed" + (f", with the hint: {e.hint}" if e.hint else ""),
}


class Narrator:
    """Follows who holds each task, so that old events name the agent of their own time."""

    def __init__(self, holders: Mapping[str, AgentIdentity] = {}) -> None:
        self._holders = dict(holders)

    def tell(self, event: events.Event) -> str:
        if isinstance(event, events.WorldOpened):
            self._holders[event.contract.delegation_id] = event.primary
        elif isinstance(event, events.Delegated | events.Reassigned):
            self._holders[event.delegation_id] = event.agent
        holder = self._holders.get(subject_of(event))
        return _WORDS[type(event)](event, holder.ephemeral_name if holder else "")


def subject_of(event: events.Event) -> str:
    """The delegation that it is about, or nothing."""
    return getattr(event, "delegation_id", None) or ""
