"""Each execution and review: who spent what on it, and what became of its work."""

from collections import defaultdict
from collections.abc import Iterable
from enum import Enum, auto

from msgspec import Struct

from fcao.core import events
from fcao.core.delegation import Stage
from fcao.core.effects import Execute, RunReview
from fcao.core.execution import ResultStatus
from fcao.core.identity import Role
from fcao.core.metrics.telemetry import Cost
from fcao.core.state import State
from fcao.core.temporal import Envelope
from fcao.core.usage import Usage


class Fate(Enum):
    UNDECIDED = auto()
    USEFUL = auto()
    INVALIDATED = auto()
    DUPLICATED = auto()
    UNINTEGRABLE = auto()


class Effort(Struct):
    agent_id: str
    start_ms: int
    ms: int = 0
    usage: Usage = Usage()
    status: ResultStatus | None = None
    fate: Fate = Fate.UNDECIDED
    attempt: int = 1
    envelope: Envelope | None = None
    """What was expected of it, unless it only mends earlier work."""
    files_changed: int = 0
    is_late: bool = False
    """Its task had joined, and was reopened."""
    integrates: bool = False


class Efforts:
    def __init__(self) -> None:
        self.executions: dict[str, list[Effort]] = defaultdict(list)
        """By delegation."""
        self.reviews: list[Effort] = []
        self._running: dict[str, Effort] = {}
        self._lost: dict[str, Effort] = {}
        self._trees: set[str] = set()
        self._conflicted: set[str] = set()

    def after(self, state: State, event: events.Event) -> None:
        if isinstance(event, events.ResultReceived | events.Reviewed):
            self._take_result(state, event)
        elif isinstance(event, events.ExecutionLost):
            self._lost[event.request_id] = self._running[event.request_id]
        elif isinstance(event, events.ResultIgnored) and event.usage:
            self._lost[event.key].usage += event.usage
        for key, effort in list(self._running.items()):
            effort.ms = state.active_ms - effort.start_ms
            if key not in state.due:
                del self._running[key]
            elif reported := state.spending.running.get(effort.agent_id):
                effort.usage = reported
        for key, effect in state.due.items():
            if key not in self._running and isinstance(effect, Execute | RunReview):
                self._running[key] = self._begin(state, effect)
        self._follow(state, event)

    def end(self, now_ms: int) -> None:
        for effort in self._running.values():
            effort.ms = now_ms - effort.start_ms

    def _begin(self, state: State, effect: Execute | RunReview) -> Effort:
        if isinstance(effect, RunReview):
            self.reviews.append(Effort(effect.agent_id, state.active_ms))
            return self.reviews[-1]
        delegation = state.delegations[effect.delegation_id]
        holder, is_first = state.holder(delegation), delegation.attempts <= 1 and not delegation.candidate
        effort = Effort(
            holder.instance_id,
            state.active_ms,
            attempt=delegation.attempts,
            envelope=delegation.contract.envelope if is_first else None,
            is_late=delegation.reopened,
            integrates=holder.role is Role.INTEGRATOR or delegation.id in self._conflicted,
        )
        self._conflicted.discard(delegation.id)
        self.executions[delegation.id].append(effort)
        return effort

    def _take_result(self, state: State, event: events.ResultReceived | events.Reviewed) -> None:
        effort = self._running[event.request_id]
        if event.usage.tokens is not None or effort.usage.tokens is None:
            effort.usage = event.usage
        if isinstance(event, events.Reviewed):
            return
        effort.status, effort.files_changed = event.status, event.files_changed
        if event.work and state.world.has_files and event.status is ResultStatus.COMPLETE:
            if event.work.tree in self._trees:
                effort.fate = Fate.DUPLICATED
            self._trees.add(event.work.tree)

    def _follow(self, state: State, event: events.Event) -> None:
        match event:
            case events.SentBack(costs_attempt=True):
                self._settle(event.delegation_id, Fate.INVALIDATED)
            case events.Reopened():
                self._settle(event.delegation_id, Fate.INVALIDATED, also=Fate.USEFUL)
            case events.Conflicted():
                self._settle(event.delegation_id, Fate.UNINTEGRABLE)
                self._conflicted.add(event.delegation_id)
            case events.TasksFailed() | events.TasksDeferred(only=()):
                self._settle(event.delegation_id, Fate.UNINTEGRABLE)
            case events.TasksCompleted():
                self._settle(event.delegation_id, Fate.USEFUL)
            case events.Merged():
                self._trees.add(event.revision.tree)
            case events.TopologyChosen() if state.delegations[event.delegation_id].stage is Stage.SPLIT:
                self._settle(event.delegation_id, Fate.USEFUL)

    def _settle(self, delegation_id: str, fate: Fate, also: Fate | None = None) -> None:
        for effort in self.executions[delegation_id]:
            if effort.fate in (Fate.UNDECIDED, also):
                effort.fate = fate


def usage_of(efforts: Iterable[Effort]) -> Usage:
    """A figure that any of them lacks is not known."""
    usages = [effort.usage for effort in efforts]
    figures = {name: [getattr(usage, name) for usage in usages] for name in Usage.__struct_fields__}
    return Usage(**{name: None if None in each else sum(each) for name, each in figures.items()})


def cost_of(efforts: list[Effort]) -> Cost:
    usage = usage_of(efforts)
    return Cost(sum(effort.ms for effort in efforts), usage.tokens, usage.cost_usd)
