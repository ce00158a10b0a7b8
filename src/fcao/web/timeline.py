"""Each named agent's time, against what was expected of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from fcao.core.identity import AgentIdentity
from fcao.core.metrics.efforts import Effort, cost_of
from fcao.core.metrics.fold import Fold
from fcao.core.metrics.telemetry import Activity, Cost, Step
from fcao.core.temporal import Envelope

_AFTER_WORK = (Activity.CHECK, Activity.MERGE, Activity.WAIT_FOR_PERSON)
_LEAST_SHARE = 0.001
"""Of the whole time. A shorter check or merge would take less than a pixel."""


@dataclass
class Lane:
    agent: AgentIdentity
    task_id: str = ""
    efforts: list[Effort] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    is_critical: bool = False

    @property
    def start_ms(self) -> int:
        return self.efforts[0].start_ms

    @cached_property
    def cost(self) -> Cost:
        return cost_of(self.efforts)

    @cached_property
    def envelope(self) -> Envelope | None:
        return next((one.envelope for one in self.efforts if one.envelope), None)

    @property
    def is_at_work(self) -> bool:
        return bool(self.task_id) and self.efforts[-1].status is None

    @cached_property
    def is_late(self) -> bool:
        """An envelope is for the first attempt, and not for the mending that follows it."""
        envelope = self.envelope
        first_ms = sum(one.ms for one in self.efforts if one.envelope == envelope)
        return envelope is not None and first_ms > envelope.upper_ms


def lanes_of(fold: Fold, critical_path: list[Step]) -> list[Lane]:
    """Those of the agents that have begun, in the order in which they did."""
    lanes = {agent_id: Lane(agent) for agent_id, agent in fold.state.agents.items()}
    for task_id, activity, effort in _efforts(fold):
        lane = lanes[effort.agent_id]
        lane.task_id = task_id
        lane.efforts.append(effort)
        lane.steps.append(Step(task_id, activity, effort.start_ms, effort.ms))

    def holder_at(task_id: str, ms: int) -> Lane | None:
        begun = [one for one in fold.efforts.executions.get(task_id, ()) if one.start_ms <= ms]
        return lanes[begun[-1].agent_id] if begun else None

    for span in fold.timeline.spans:
        ms = span.end_ms - span.start_ms
        is_drawn = ms > fold.state.active_ms * _LEAST_SHARE and span.activity in _AFTER_WORK
        if is_drawn and (own := holder_at(span.delegation_id, span.start_ms)):
            own.steps.append(Step(span.delegation_id, span.activity, span.start_ms, ms))
    for step in critical_path:
        if step.activity is Activity.WORK and (own := holder_at(step.task_id, step.start_ms)):
            own.is_critical = True
    return sorted((one for one in lanes.values() if one.efforts), key=lambda one: one.start_ms)


def _efforts(fold: Fold) -> Iterator[tuple[str, Activity, Effort]]:
    for task_id, efforts in fold.efforts.executions.items():
        yield from ((task_id, Activity.WORK, effort) for effort in efforts)
    yield from (("", Activity.REVIEW, effort) for effort in fold.efforts.reviews)


def most_telling(lanes: list[Lane], most: int) -> tuple[list[Lane], list[Lane]]:
    """Those at work, the critical and the late ones, and then the rest. Both keep their order."""
    ranked = sorted(
        lanes, key=lambda one: (one.is_at_work, one.is_critical, one.is_late, one.cost.ms), reverse=True
    )
    chosen = {one.agent.instance_id for one in ranked[:most]}
    return (
        [one for one in lanes if one.agent.instance_id in chosen],
        [one for one in lanes if one.agent.instance_id not in chosen],
    )
