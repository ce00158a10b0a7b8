"""One world in a few lines: is it done, why believe that, what did it cost, and what comes next."""

from collections.abc import Iterator

from msgspec.structs import replace

from fcao.certificate.account import plain_lines, sections
from fcao.cli.output import show, show_heading, show_json
from fcao.core.lifecycle import WorldState
from fcao.core.outcome import Ask, Outcome
from fcao.core.state import State
from fcao.core.topology import NodeState, NodeType
from fcao.ledger.store import Ledger
from fcao.telling.figures import columns, spending
from fcao.telling.standing import as_it_stands, failing_receipt, headline
from fcao.text import one_line, quoted_tail, shortened

_MOST_TASKS = 30
_MOST_ITEMS = 8
_LONGEST_ASK = 2_500
_COLOURS = {WorldState.CLOSED: "green", WorldState.ESCALATED: "red"}


def show_world(ledger: Ledger, state: State, as_json: bool, *, is_merged: bool = False) -> None:
    outcome = as_it_stands(ledger, state)
    if is_merged:
        outcome = replace(outcome, next_step=None)
    if as_json:
        show_json(outcome)
    else:
        show_heading(f"{headline(outcome)}: {one_line(outcome.goal)}", _COLOURS.get(outcome.state, "yellow"))
        show("\n".join(_lines(ledger, state, outcome, is_merged)))


def _lines(ledger: Ledger, state: State, outcome: Outcome, is_merged: bool) -> Iterator[str]:
    if outcome.reason:
        # It may quote an agent, whose lines must not pass for FCAO's.
        yield outcome.reason.replace("\n", "\n  ")
        if receipt := failing_receipt(state):
            yield from quoted_tail(ledger.blobs.get(receipt.output_ref))
    yield ""
    yield from _tasks(state, outcome)
    yield ""
    for ask in outcome.asks[:_MOST_TASKS]:
        yield from (*ask_lines(ask), "")
    yield from _evidence(state)
    yield from columns(list(_facts(outcome)))
    if is_merged:
        yield "\nThe result is merged into your current branch."
    if outcome.next_step:
        yield f"\n{outcome.next_step}"
        if ledger.find(None) != outcome.world_id:
            yield f"A later world is now the default, so add this one's id to the command: {outcome.world_id}"


def _tasks(state: State, outcome: Outcome) -> Iterator[str]:
    tasks = [node for node in outcome.tasks if node.type is NodeType.TASK]
    if len(tasks) > _MOST_TASKS:
        tasks.sort(key=lambda node: (node.state is NodeState.CLOSED, node.state is NodeState.PENDING))
    rows = [
        (
            node.id,
            node.state,
            state.agents[node.agent_id or ""].ephemeral_name,
            str(node.attempts),
            one_line(node.name, 44),
        )
        for node in tasks[:_MOST_TASKS]
    ]
    yield from columns([("Task", "State", "Agent", "Attempts", "Goal"), *rows])
    if len(tasks) > _MOST_TASKS:
        yield f"and {len(tasks) - _MOST_TASKS:,} more; --json lists them all"


def ask_lines(ask: Ask) -> Iterator[str]:
    """Checks' output is set off, so that it cannot pass for what to type."""
    first, *rest = shortened(ask.text, _LONGEST_ASK).splitlines()
    yield f"{ask.task_id}: {first}"
    yield from (f"  | {line}" for line in rest if line)
    record = ask.record and f"If you change no file, your words are delivered as {ask.record}"
    facts = {"Brief": ask.brief, "Files": ask.folder, "Note": record, "Yes": ask.approve, "No": ask.reject}
    yield from (f"  {label:6}{value}" for label, value in facts.items() if value)


def _evidence(state: State) -> Iterator[str]:
    if state.certificate:
        yield from plain_lines(sections(state.certificate, _MOST_ITEMS))
        yield ""


def _facts(outcome: Outcome) -> Iterator[tuple[str, str]]:
    yield "World", outcome.world_id
    places = {"Branch": outcome.branch, "Patch": outcome.patch, "Certificate": outcome.certificate}
    yield from ((label, place) for label, place in places.items() if place)
    yield "Spent", spending(outcome.metrics)
