"""A world's events as those of CTCL-ITR, one for one."""

from collections.abc import Iterator
from pathlib import Path

from fcao.core import events
from fcao.core.identity import USER, Role
from fcao.core.usage import Usage
from fcao.exports.causes import Causes
from fcao.exports.ctcl_chain import seal
from fcao.exports.source import Source, Step
from fcao.exports.writing import json_line, present

FILES = ("events.jsonl", "integrity.jsonl", "anchor.json")
_TYPES: dict[type, str] = {
    events.WorldOpened: "run.started",
    events.Dispatched: "action.started",
    events.ResultReceived: "action.completed",
    events.Verified: "validation.completed",
    events.ChildrenJoined: "join.completed",
    events.Repartitioned: "replan.created",
    events.Committed: "commit.confirmed",
}
_EFFECTS: dict[type, str] = {
    events.ResultReceived: "sandbox_mutation",
    events.Merged: "sandbox_mutation",
    events.Verified: "read_only",
    events.Committed: "external_reversible",
}
_ACTORS: dict[str, str] = {
    USER: "human",
    "runtime": "runtime",
    Role.PRIMARY: "agent",
    **dict.fromkeys((Role.WORKER, Role.INTEGRATOR), "subagent"),
    **dict.fromkeys((Role.TWIN, Role.AUDITOR, Role.ARBITER), "governance_agent"),
}


def write(source: Source, folder: Path) -> int:
    lines, chain, anchor = (folder / name for name in FILES)
    with lines.open("wb") as file:
        file.writelines(json_line(event) + b"\n" for event in _events(source))
    with lines.open("rb") as written, chain.open("wb") as links:
        anchor.write_bytes(seal(written, links))
    return source.state.version


def _events(source: Source) -> Iterator[dict[str, object]]:
    causes, began_ms = Causes(), dict[str, int]()
    for step in source.steps():
        event, record, task_id = step.event, step.record, step.record.target.task_id
        at = record.ctcl.occurred_at.isoformat(timespec="milliseconds")
        yield {
            "causal_parent_ids": [_id(seq) for seq in causes.of(step.seq, event)],
            **present(
                schema_version="0.2",
                event_id=_id(step.seq),
                ledger_seq=step.seq,
                event_type=_TYPES.get(type(event), f"fcao.{record.event_type.lower()}"),
                source="/fcao",
                subject=f"world/{source.world_id}" + f"/task/{task_id}" * bool(task_id),
                occurred_at=at,
                recorded_at=at,
                run_id=f"run:{source.world_id}",
                actor={"actor_id": record.actor.agent_id, "actor_type": _actor_type(source, step)},
                authority={
                    "authority_ref": record.authority_ref,
                    "principal": record.actor.agent_id,
                    "scope": [f"task/{task_id}"] if task_id else [],
                },
                effect_class=_EFFECTS.get(type(event), "none"),
                execution_key=getattr(event, "request_id", None),
                branch_id=task_id and f"branch:{task_id}",
                join_semantics="all" if isinstance(event, events.ChildrenJoined) else None,
                budget=_budget(step, began_ms),
                input_refs=record.evidence_refs,
                status=_status(event),
                data=_data(source, step),
                extensions={
                    "fcao": {"event_id": record.event_id, "type": record.event_type, "hash": step.hash}
                },
            ),
        }


def _id(seq: int) -> str:
    return f"evt_{seq:06d}"


def _actor_type(source: Source, step: Step) -> str:
    actor = step.record.actor
    if isinstance(step.event, events.Verified):
        return "validator"
    # FCAO's rules act in the names of the Primary and the Twin too, so only their own words are a person's.
    is_own_word = isinstance(step.event, events.ResultReceived | events.Claimed | events.Reviewed)
    if is_own_word and step.agent and source.is_a_person(step.agent):
        return "human"
    return _ACTORS.get(actor.role, "external_system")


def _budget(step: Step, began_ms: dict[str, int]) -> dict[str, object]:
    """Only where work ends, so that a sum over the file counts nothing twice."""
    match step.event:
        case events.Dispatched(request_id=request_id) | events.Probed(request_id=request_id):
            began_ms[request_id] = step.record.at_ms
        case events.Resumed():
            # What is still open ran for an unknown part of the pause.
            began_ms.clear()
        case (
            events.ResultReceived(request_id=key, usage=usage) | events.Reviewed(request_id=key, usage=usage)
        ):
            began = began_ms.pop(key, None)
            return _spent(usage) | present(machine_runtime_ms=began and step.record.at_ms - began)
        case events.Verified(receipt=receipt):
            return {"machine_runtime_ms": 0 if receipt.reused else receipt.duration_ms}
    return {}


def _spent(usage: Usage) -> dict[str, object]:
    return present(
        token_in=usage.input_tokens,
        token_out=usage.output_tokens,
        tool_calls=usage.tool_calls,
        money_microunits=None if usage.cost_usd is None else round(usage.cost_usd * 1e6),
    )


def _status(event: events.Event) -> str | None:
    if isinstance(event, events.Verified):
        return event.receipt.status.lower()
    return event.status.value if isinstance(event, events.ResultReceived) else None


def _data(source: Source, step: Step) -> dict[str, object]:
    event = step.event
    return present(
        text=step.text,
        decision=step.record.decision.action,
        task_id=step.record.target.task_id,
        goal=source.words(event.world.goal) if isinstance(event, events.WorldOpened) else None,
        attempt=event.attempt if isinstance(event, events.Dispatched) else None,
        receipt=source.facts_of(event.receipt) if isinstance(event, events.Verified) else None,
    )
