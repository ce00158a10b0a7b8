"""Folds a world's events into its telemetry."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from fcao.core import events
from fcao.core.delegation import Stage
from fcao.core.evolve import evolve, first_state
from fcao.core.metrics import telemetry
from fcao.core.metrics.calibration import calibration
from fcao.core.metrics.efforts import Effort, Efforts, Fate, cost_of, usage_of
from fcao.core.metrics.telemetry import Activity, Telemetry, ratio
from fcao.core.metrics.timeline import WAITS, Timeline
from fcao.core.metrics.verdicts import Checks, Verdicts

_OF_CHECKS = {events.VerifyRequested, events.Verified, events.StudyRequested, events.Studied}
"""Half of all events. They move no task, and come while a check for every task may be due."""


def measure(timed: Iterable[tuple[int, events.Event]]) -> Telemetry:
    """Takes all of a world's events so far, in order, each after its time in ms."""
    rest = iter(timed)
    at_ms, opened = next(rest, (0, None))
    if not isinstance(opened, events.WorldOpened):
        raise ValueError("the first event must open the world")
    fold = Fold(opened, at_ms)
    for at_ms, event in rest:
        fold.take(event, at_ms)
    return fold.figures()


class Fold:
    def __init__(self, opened: events.WorldOpened, at_ms: int) -> None:
        self.state = first_state(opened, at_ms)
        self.timeline, self.efforts, self.checks, self.verdicts = Timeline(), Efforts(), Checks(), Verdicts()
        self.types: Counter[str] = Counter()
        self.files_merged = 0
        self.timeline.after(self.state, opened)

    def take(self, event: events.Event, at_ms: int) -> None:
        self.timeline.before(self.state, event)
        evolve(self.state, event, at_ms)
        for part in () if type(event) in _OF_CHECKS else (self.timeline, self.efforts, self.verdicts):
            part.after(self.state, event)
        self.types[events.event_type(event)] += 1
        if isinstance(event, events.Verified):
            self.checks.take(self.state, event.receipt)
        elif isinstance(event, events.Merged) and self.state.delegations[event.delegation_id].onto:
            self.files_merged += sum(
                one.files_changed for one in self.efforts.executions[event.delegation_id][-1:]
            )

    def figures(self, now_ms: int | None = None) -> Telemetry:
        """`now_ms` is the active time, for a world that has run on since its last event."""
        now_ms = self.state.active_ms if now_ms is None else now_ms
        state, checks, reviews = self.state, self.checks, self.efforts.reviews
        self.timeline.end(now_ms)
        self.efforts.end(now_ms)
        executions = [one for efforts in self.efforts.executions.values() for one in efforts]
        time, work, closure = self._times(executions, now_ms), _work(executions), self._closures()
        return Telemetry(
            world_id=state.world.world_id,
            time=time,
            usage=usage_of((*executions, *reviews)),
            work=work,
            counts=self._counts(executions),
            artifact_size=telemetry.ArtifactSize(merges=len(state.merges), files_changed=self.files_merged),
            verification=telemetry.Verification(
                checks_run=checks.run,
                checks_ms=checks.ms,
                recomputed_ms=checks.recomputed_ms,
                reused_ms=checks.reused_ms,
                reviews=cost_of(reviews),
            ),
            integration=self._integration(executions),
            closure=closure,
            useful_work_ratio=ratio(work.useful_ms, time.aggregate_ms),
            verification_recompute_ratio=ratio(checks.recomputed_ms, checks.ms),
            false_closure_rate=ratio(
                closure.claims_refuted + closure.closures_reopened, closure.claims + closure.closures
            ),
            late_rework=cost_of([one for one in executions if one.is_late]),
            estimate_calibration=calibration(self.efforts.executions.values()),
            twin=self._twin(),
            critical_path=self.timeline.critical_path(now_ms),
        )

    def _times(self, executions: list[Effort], now_ms: int) -> telemetry.Times:
        state, spent = self.state, self.timeline.ms_by_activity()
        by_agent = dict.fromkeys(state.agents, 0)
        for effort in (*executions, *self.efforts.reviews):
            by_agent[effort.agent_id] += effort.ms
        aggregate, twin = sum(by_agent.values()), sum(review.ms for review in self.efforts.reviews)
        return telemetry.Times(
            wall_ms=state.updated_at_ms - state.opened_at_ms + now_ms - state.active_ms,
            makespan_ms=now_ms,
            primary_ms=by_agent[state.primary_id],
            twin_ms=twin,
            children_ms=aggregate - twin - by_agent[state.primary_id],
            aggregate_ms=aggregate,
            by_agent=by_agent,
            wait_ms=sum(spent[wait] for wait in WAITS),
            waits={wait: spent[wait] for wait in WAITS},
        )

    def _counts(self, executions: list[Effort]) -> telemetry.Counts:
        pairs = (pair for efforts in self.efforts.executions.values() for pair in pairwise(efforts))
        return telemetry.Counts(
            executions=len(executions),
            retries=sum(later.attempt > earlier.attempt for earlier, later in pairs),
            conflicts=self.types["CONFLICT"],
            breaches=self.types["ESTIMATE_BREACH"],
            repartitions=self.types["REPARTITION"],
            reopens=self.types["REOPEN"],
        )

    def _integration(self, executions: list[Effort]) -> telemetry.Integration:
        return telemetry.Integration(
            merging_ms=self.timeline.ms_by_activity()[Activity.MERGE],
            checking_ms=self.timeline.ms_by_activity(Stage.MERGE_VERIFYING).total(),
            repairs=cost_of([one for one in executions if one.integrates]),
        )

    def _closures(self) -> telemetry.Closures:
        return telemetry.Closures(
            claims=self.verdicts.claims,
            claims_refuted=self.verdicts.claims_refuted,
            closures=self.types["CLOSE"],
            closures_reopened=self.verdicts.closures_reopened,
        )

    def _twin(self) -> telemetry.TwinValue:
        cost, avoided_ms = cost_of(self.efforts.reviews), self.verdicts.caught_work_ms
        return telemetry.TwinValue(
            failures_caught=self.verdicts.caught_by_twin,
            operating_cost=cost,
            estimated_avoided_rework_ms=avoided_ms,
            estimated_marginal_value_ms=avoided_ms - cost.ms,
        )


def _work(executions: list[Effort]) -> telemetry.Work:
    ms = {fate: sum(one.ms for one in executions if one.fate is fate) for fate in Fate}
    return telemetry.Work(
        executed_ms=sum(ms.values()),
        useful_ms=ms[Fate.USEFUL],
        invalidated_ms=ms[Fate.INVALIDATED],
        duplicated_ms=ms[Fate.DUPLICATED],
        unintegrable_ms=ms[Fate.UNINTEGRABLE],
        undecided_ms=ms[Fate.UNDECIDED],
    )
