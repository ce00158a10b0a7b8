"""`fcao why`: one task's story, from the events."""

from collections.abc import Iterator

from fcao.cli.output import show, show_json
from fcao.core import events
from fcao.core.effects import check_key
from fcao.core.state import State
from fcao.core.topology import task_node
from fcao.core.verification import Receipt
from fcao.errors import UsageError
from fcao.ledger.chain import Link
from fcao.ledger.store import Ledger
from fcao.telling.figures import duration
from fcao.telling.narration import Narrator, subject_of
from fcao.text import one_line, quoted_tail

_SMALL_TALK = (
    events.StudyRequested,
    events.UsageReported,
    events.VerifyRequested,
    events.MergeStarted,
    events.MergeBuilt,
)


def show_story(ledger: Ledger, state: State, task_id: str, as_json: bool) -> None:
    task_id = task_id.rpartition(":")[2]
    if task_id not in state.tasks:
        known = one_line(", ".join(state.tasks), 300)
        raise UsageError(f"world {state.world.world_id} has no task {task_id!r}; its tasks are {known}")
    node = task_node(state, state.tasks[task_id])
    story = list(_story(ledger, state, task_id))
    if as_json:
        show_json(
            {"task": node, "events": [link.receipt for link, _ in story], "files": _files(ledger, story)}
        )
        return
    envelope = state.envelopes[task_id]
    show(f"{node.id} is {node.state}, after {node.attempts} attempt{'s' * (node.attempts != 1)}: {node.name}")
    expected = f"{duration(envelope.lower_ms)} to {duration(envelope.upper_ms)}"
    show(f"Expected: {expected} ({envelope.basis}), with a chance of {envelope.confidence:.0%}")
    show("".join(f"Assumed: {assumption}\n" for assumption in envelope.assumptions))
    for link, text in story:
        show(f"{link.receipt.ctcl.occurred_at.astimezone():%H:%M:%S}  {one_line(text, 400)}")
        for line in _details(ledger, link.receipt.data):
            show(f"          {line}")


def _story(ledger: Ledger, state: State, task_id: str) -> Iterator[tuple[Link, str]]:
    holder, narrator = state.tasks[task_id].delegation_id, Narrator()
    awaited: set[str] = set()
    for link in ledger.links(state.world.world_id):
        event = link.receipt.data
        text, is_own = narrator.tell(event), subject_of(event) == holder
        if isinstance(event, events.VerifyRequested) and is_own:
            awaited.update(check_key(event.revision.tree, check) for check in event.checks)
        elif isinstance(event, events.Verified):
            is_own = check_key(event.receipt.tree, event.receipt.check) in awaited
        elif isinstance(event, events.TopologyChosen):
            is_own = is_own or any(task_id in group for group in event.groups)
        elif isinstance(event, events.Delegated):
            is_own = task_id in event.contract.task_ids
        elif isinstance(event, events.Repartitioned):
            is_own = is_own or any(task_id in group for group in event.receipt.new_groups)
        if is_own and not isinstance(event, _SMALL_TALK):
            yield link, text


def _details(ledger: Ledger, event: events.Event) -> Iterator[str]:
    if isinstance(event, events.ResultReceived | events.Reviewed) and event.transcript_ref:
        yield f"Transcript: {ledger.blobs.path(event.transcript_ref)}"
    if isinstance(event, events.SentBack | events.Reopened):
        for receipt in event.feedback.receipts:
            yield from _output(ledger, receipt)


def _output(ledger: Ledger, receipt: Receipt) -> Iterator[str]:
    yield from quoted_tail(ledger.blobs.get(receipt.output_ref))
    yield f"Output of {receipt.receipt_id}: {ledger.blobs.path(receipt.output_ref)}"


def _files(ledger: Ledger, story: list[tuple[Link, str]]) -> dict[str, str]:
    """Where each transcript and output that the events refer to is stored."""
    references = (reference for link, _ in story for reference in link.receipt.evidence_refs)
    return {
        reference: str(ledger.blobs.path(reference.removeprefix("blob://")))
        for reference in references
        if reference.startswith("blob://")
    }
