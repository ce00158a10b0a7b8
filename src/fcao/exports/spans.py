"""A world as a tree of spans: its tasks, and their executions, checks, merges and reviews."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from fcao.core import events
from fcao.core.effects import check_key
from fcao.core.execution import ResultStatus
from fcao.core.lifecycle import WorldState
from fcao.core.plan import ROOT
from fcao.core.usage import Usage
from fcao.exports.source import Source, Step
from fcao.exports.writing import present
from fcao.telling.standing import as_it_stands

MOST_NOTES = 128
"""On one span. It is the SDK's own limit."""
_FAILURES = (ResultStatus.FAILED, ResultStatus.STALLED, ResultStatus.UNAVAILABLE)


@dataclass(slots=True)
class Span:
    number: int
    """Of the event that began it."""
    parent: int | None
    name: str
    start_ms: int
    end_ms: int
    attributes: dict[str, object]
    error: str | None = None
    notes: list[tuple[int, str, str]] = field(default_factory=list)
    """Events with no span of their own: the time, the type and the words."""
    dropped_notes: int = 0


def spans(source: Source) -> Iterator[Span]:
    """Each as soon as it has ended. A task can be reopened, so those come last."""
    tree = _Tree(source)
    for step in source.steps():
        yield from tree.take(step)
    yield from tree.finish()


class _Tree:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._tasks: dict[str, Span] = {}
        self._open: dict[str, Span] = {}
        self._asked_by: dict[str, str] = {}

    def take(self, step: Step) -> Iterator[Span]:
        event, own = step.event, step.record.target.task_id or ROOT
        match event:
            case events.WorldOpened():
                self._tasks[ROOT] = _begin(step, None, "invoke_workflow fcao", {})
            case events.Delegated(contract=contract) if own not in self._tasks:
                facts = present(**{"fcao.task.id": own, "fcao.task.ids": contract.task_ids})
                self._tasks[own] = _begin(step, self._task(contract.parent_id), f"task {own}", facts)
            case events.Dispatched(request_id=key) | events.Probed(request_id=key):
                self._open[key] = self._invocation(step, own)
            case events.ResultReceived(request_id=key) | events.Reviewed(request_id=key):
                yield _returned(self._open.pop(key), step, event)
            case events.UsageReported() | events.StudyRequested() | events.Studied():
                pass
            case events.VerifyRequested(revision=revision, checks=checks):
                for check in checks:
                    self._asked_by.setdefault(check_key(revision.tree, check), own)
            case events.Verified():
                yield self._check(step, event)
            case events.MergeStarted():
                self._open[f"merge:{own}"] = _begin(step, self._task(own), "merge", {"fcao.task.id": own})
            case _:
                yield from self._end_of_merge(step, own)
                _note(self._task(own), step)
        self._reach(own, step.record.at_ms)

    def finish(self) -> Iterator[Span]:
        state = self._source.state
        for span in self._open.values():
            span.end_ms = state.updated_at_ms
            span.attributes["fcao.unfinished"] = True
            self._reach(str(span.attributes["fcao.task.id"]), span.end_ms)
            yield span
        world = self._tasks.pop(ROOT)
        for own, span in self._tasks.items():
            stage = state.delegations[own].stage.value if own in state.delegations else "SUPERSEDED"
            span.attributes["fcao.task.stage"] = stage
            span.error = "task_failed" if stage == "FAILED" else None
            yield span
        outcome = as_it_stands(self._source.ledger, state)
        world.error = "escalated" if outcome.state is WorldState.ESCALATED else None
        world.attributes |= present(
            **{
                "gen_ai.operation.name": "invoke_workflow",
                "gen_ai.workflow.name": "fcao",
                "fcao.world.id": outcome.world_id,
                "fcao.world.goal": self._source.words(outcome.goal),
                "fcao.world.state": outcome.state.value,
                "fcao.world.branch": outcome.branch,
            }
        )
        yield world

    def _task(self, own: str | None) -> Span:
        return self._tasks.get(own or ROOT) or self._tasks[ROOT]

    def _reach(self, own: str | None, at_ms: int) -> None:
        """A span lasts as long as any below it."""
        delegations = self._source.state.delegations
        while own is not None:
            span = self._task(own)
            span.end_ms = max(span.end_ms, at_ms)
            own = delegations[own].contract.parent_id if own in delegations else ROOT

    def _invocation(self, step: Step, own: str) -> Span:
        agent = step.agent
        assert agent is not None
        terms = self._source.state.world.terms_of(agent.agent_type or "")
        facts = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.id": agent.instance_id,
            "gen_ai.agent.name": agent.ephemeral_name,
            "gen_ai.request.model": terms.model,
            "fcao.agent.role": agent.role.value,
            "fcao.agent.program": terms.program,
            "fcao.task.id": own,
            "fcao.attempt": getattr(step.event, "attempt", None),
        }
        return _begin(step, self._task(own), f"invoke_agent {agent.ephemeral_name}", present(**facts))

    def _check(self, step: Step, event: events.Verified) -> Span:
        receipt = event.receipt
        own = self._asked_by.pop(check_key(receipt.tree, receipt.check), ROOT)
        facts = {f"fcao.receipt.{name}": value for name, value in self._source.facts_of(receipt).items()}
        span = _begin(step, self._task(own), f"check {receipt.check.name}", present(**facts))
        took_ms = 0 if receipt.reused else receipt.duration_ms
        span.start_ms = max(span.end_ms - took_ms, self._task(own).start_ms)
        # A check that fails on the base is what the work is for.
        state = self._source.state
        is_fault = not receipt.passed and receipt.tree not in (state.first_base.tree, state.base.tree)
        span.error = f"check_{receipt.status.lower()}" if is_fault else None
        self._reach(own, span.end_ms)
        return span

    def _end_of_merge(self, step: Step, own: str) -> Iterator[Span]:
        if isinstance(step.event, events.MergeBuilt | events.Conflicted):
            span = self._open.pop(f"merge:{own}")
            span.end_ms = step.record.at_ms
            span.error = "conflict" if isinstance(step.event, events.Conflicted) else None
            yield span


def _begin(step: Step, parent: Span | None, name: str, attributes: dict[str, object]) -> Span:
    return Span(
        step.seq, parent.number if parent else None, name, step.record.at_ms, step.record.at_ms, attributes
    )


def _note(span: Span, step: Step) -> None:
    """The latest are kept, since they say how it ended."""
    span.notes.append((step.record.at_ms, f"fcao.{step.record.event_type.lower()}", step.text))
    if len(span.notes) > MOST_NOTES:
        del span.notes[0]
        span.dropped_notes += 1


def _returned(span: Span, step: Step, event: events.ResultReceived | events.Reviewed) -> Span:
    span.end_ms = step.record.at_ms
    span.attributes |= _spent(event.usage) | {"fcao.text": step.text}
    if isinstance(event, events.ResultReceived):
        span.attributes["fcao.result.status"] = event.status.value
        span.error = f"agent_{event.status}" if event.status in _FAILURES else None
    else:
        span.attributes |= {"fcao.review.verdict": event.review.verdict.value} if event.review else {}
        span.error = "no_verdict" if event.trouble else None
    return span


def _spent(usage: Usage) -> dict[str, object]:
    figures = {
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
        "fcao.usage.cost_usd": usage.cost_usd,
    }
    return present(**figures)
