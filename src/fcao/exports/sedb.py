"""A world as entities in SEDB's exchange format. Each has only the fields that apply to it."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import msgspec

from fcao.core import events
from fcao.core.topology import task_node
from fcao.exports.source import Source, Step
from fcao.exports.writing import json_line, present
from fcao.telling.standing import as_it_stands
from fcao.text import one_line

FILES = ("entities.jsonl",)
Entity = dict[str, object]


def write(source: Source, folder: Path) -> int:
    happenings = filter(None, (_of_event(source, step) for step in source.steps()))
    count = 0
    with (folder / FILES[0]).open("wb") as file:
        for entity in chain([_world(source)], _agents(source), _tasks(source), happenings):
            file.write(json_line(entity) + b"\n")
            count += 1
    return count


def _entity(source: Source, kind: str, name: object, label: str, **values: object) -> Entity:
    """SEDB only inserts, so an id holds the snapshot too: a later export of the same world can join it."""
    return {
        "id": _id(source, kind, name),
        "kind": f"fcao_{kind}",
        "label": one_line(source.words(label)) or f"{kind} {name}",
        "values": source.secrets.redact_json(msgspec.to_builtins(present(world=source.world_id, **values))),
    }


def _id(source: Source, kind: str, name: object) -> str:
    return f"fcao:{source.world_id}@{source.state.version}:{kind}:{name}"


def _ref(source: Source, kind: str, name: str | None) -> str | None:
    return name and _id(source, kind, name)


def _world(source: Source) -> Entity:
    state = source.state
    outcome, certificate = as_it_stands(source.ledger, state), state.certificate
    closure = present(
        state=outcome.closure_state,
        closure_id=certificate and certificate.closure_id,
        mandatory_coverage=certificate and certificate.mandatory_coverage,
        tree=outcome.tree,
        branch=outcome.branch,
    )
    return _entity(
        source,
        "world",
        source.world_id,
        outcome.goal,
        goal=outcome.goal,
        state=outcome.state,
        reason=outcome.reason and source.words(outcome.reason),
        risk=state.policy.commit_risk_class,
        closure=closure,
        metrics=present(**msgspec.structs.asdict(outcome.metrics)),
    )


def _agents(source: Source) -> Iterator[Entity]:
    for agent in source.state.agents.values():
        terms = source.state.world.terms_of(agent.agent_type or "")
        yield _entity(
            source,
            "agent",
            agent.instance_id,
            agent.ephemeral_name,
            role=agent.role,
            program=terms.program,
            model=terms.model,
            parent=_ref(source, "agent", agent.parent_agent_id),
        )


def _tasks(source: Source) -> Iterator[Entity]:
    for task in source.state.tasks.values():
        node = task_node(source.state, task)
        yield _entity(
            source,
            "task",
            node.id,
            node.name,
            goal=node.name,
            state=node.state,
            agent=_ref(source, "agent", node.agent_id),
            parent=_ref(source, "task", node.parent_id),
            needs=[_id(source, "task", one) for one in node.dependencies],
            scope=node.scope,
            risk=task.spec.risk,
            estimate=node.envelope,
            verification=node.verification,
            attempts=node.attempts,
            summary=node.summary,
        )


def _of_event(source: Source, step: Step) -> Entity | None:
    match step.event:
        case events.Verified(receipt=receipt):
            kind, facts = "receipt", msgspec.to_builtins(source.facts_of(receipt))
        case events.Reviewed(review=review) if review:
            kind, facts = "review", present(verdict=review.verdict, reason=review.reason)
        case events.Reopened(feedback=feedback):
            kind, facts = "reopen", present(reason=feedback.reason, by=step.record.actor.role)
        case events.Repartitioned(receipt=change, reason=reason):
            kind, facts = "repartition", present(reason=reason, **msgspec.structs.asdict(change))
        case events.Conflicted(paths=paths):
            kind, facts = "conflict", {"paths": paths}
        case _:
            return None
    return _entity(
        source,
        kind,
        step.seq,
        step.text,
        task=_ref(source, "task", step.record.target.task_id),
        agent=_ref(source, "agent", step.agent.instance_id if step.agent else None),
        occurred_at=step.record.ctcl.occurred_at,
        **{kind: facts},
    )
