"""What each delegation was doing at each moment, and the chain of those spans that decided the makespan."""

from collections import Counter
from itertools import groupby

from msgspec import Struct

from fcao.core import events
from fcao.core.delegation import Delegation, Stage
from fcao.core.metrics.telemetry import Activity, Step
from fcao.core.operators import ADVISORY
from fcao.core.plan import ROOT
from fcao.core.state import State

WAITS = (Activity.WAIT_FOR_INPUTS, Activity.WAIT_TO_START, Activity.WAIT_TO_MERGE, Activity.WAIT_FOR_PERSON)
_ACTIVITIES = {
    Stage.WAITING: Activity.WAIT_FOR_INPUTS,
    Stage.READY: Activity.WAIT_TO_START,
    Stage.RUNNING: Activity.WORK,
    Stage.AMENDING: Activity.REVIEW,
    Stage.VERIFYING: Activity.CHECK,
    Stage.QUEUED: Activity.WAIT_TO_MERGE,
    Stage.MERGING: Activity.MERGE,
    Stage.MERGE_VERIFYING: Activity.CHECK,
    Stage.BLOCKED: Activity.WAIT_FOR_PERSON,
}
# These move no delegation but their own, its dependents and the root. After any other, all are looked at.
_LOCAL = (
    *(events.Delegated, events.Dispatched, events.UsageReported, events.ResultReceived, events.Claimed),
    *(events.SentBack, events.Conflicted, events.Requeued, events.Reassigned),
    *(events.MergeReady, events.MergeStarted, events.MergeBuilt, events.Merged, events.TasksCompleted),
    *(events.EstimateBreached, events.HeldBack),
    *(events.Probed, events.Reviewed, events.Advised, events.Obliged, events.Throttled),
)


class Span(Struct):
    delegation_id: str
    stage: Stage
    activity: Activity
    start_ms: int
    end_ms: int
    before: "Span | None"
    """The span whose end let it begin."""


class Timeline:
    def __init__(self) -> None:
        self.spans: list[Span] = []
        self._open: dict[str, Span] = {}
        self._last_to_hand_over: Span | None = None
        self._dependents: list[str] = []

    def before(self, state: State, event: events.Event) -> None:
        self._dependents = []
        if isinstance(event, events.TasksCompleted):
            self._dependents += state.delegations[event.delegation_id].dependents

    def after(self, state: State, event: events.Event) -> None:
        own = getattr(event, "delegation_id", None) or ROOT
        others = self._dependents if isinstance(event, _LOCAL) else (*state.delegations, *self._open)
        for delegation_id in (own, ROOT, *others):
            self._look_at(state, delegation_id)

    def _look_at(self, state: State, delegation_id: str) -> None:
        delegation, span = state.delegations.get(delegation_id), self._open.get(delegation_id)
        activity = _activity(state, delegation) if delegation else None
        if span:
            span.end_ms = state.active_ms
            if delegation and (span.stage, span.activity) == (delegation.stage, activity):
                return
            del self._open[delegation_id]
        if span and span.activity is Activity.WAIT_FOR_INPUTS:
            span = None
        if delegation and activity:
            now, cause = state.active_ms, span or self._last_to_hand_over
            self._open[delegation_id] = Span(delegation_id, delegation.stage, activity, now, now, cause)
            self.spans.append(self._open[delegation_id])
        elif span:
            self._last_to_hand_over = span

    def end(self, now_ms: int) -> None:
        for span in self._open.values():
            span.end_ms = now_ms

    def ms_by_activity(self, stage: Stage | None = None) -> Counter[Activity]:
        total: Counter[Activity] = Counter()
        for span in self.spans:
            if stage in (None, span.stage):
                total[span.activity] += span.end_ms - span.start_ms
        return total

    def critical_path(self, makespan_ms: int) -> list[Step]:
        under_way = (span for span in self._open.values() if span.activity is not Activity.WAIT_FOR_INPUTS)
        busy_first = sorted(under_way, key=lambda one: one.activity in WAITS)
        span = busy_first[0] if busy_first else self._last_to_hand_over
        steps, until = [], makespan_ms
        while span:
            # No delegation is active while a closure is judged and delivered.
            steps.append(Step(ROOT, Activity.CLOSING, span.end_ms, until - span.end_ms))
            steps.append(Step(span.delegation_id, span.activity, span.start_ms, span.end_ms - span.start_ms))
            until = span.start_ms
            span = span.before
        return _joined([step for step in reversed(steps) if step.duration_ms])


def _activity(state: State, delegation: Delegation) -> Activity | None:
    activity = _ACTIVITIES.get(delegation.stage)
    if not state.schedule.reviews:
        return activity
    probes = (review.probe for review in state.schedule.reviews.values())
    is_reviewed = any(one.delegation_id == delegation.id and one.occasion not in ADVISORY for one in probes)
    return Activity.REVIEW if is_reviewed and activity in (Activity.CHECK, None) else activity


def _joined(steps: list[Step]) -> list[Step]:
    runs = (list(run) for _, run in groupby(steps, key=lambda step: (step.task_id, step.activity)))
    return [
        Step(run[0].task_id, run[0].activity, run[0].start_ms, sum(step.duration_ms for step in run))
        for run in runs
    ]
