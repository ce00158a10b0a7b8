"""Where each version of the files came from, and how far it got, as the events tell it."""

import sqlite3
from collections import defaultdict
from enum import StrEnum

from msgspec import Struct, field

from fcao.core import events
from fcao.core.artifact import Revision
from fcao.core.rounds import Round
from fcao.ledger.records import EventReceipt, decode_receipt

_TYPES = ("WORLD_OPEN", "DISPATCH", "RESULT", "LCC", "VERIFY", "MERGE_READY", "MERGE", "ROUND", "COMMIT")
_TELLING = f"""
    SELECT seq, CAST(body AS TEXT) FROM event WHERE world_id = ? AND event_type IN {_TYPES} ORDER BY seq"""


class Status(StrEnum):
    PROVISIONAL = "provisional"
    VALIDATED = "validated"
    CANONICAL = "canonical"
    COMMITTED = "committed"


class Artifact(Struct):
    seq: int
    """The number of the event that recorded it, by which others name it."""
    kind: str
    creator: str
    task_id: str | None
    commit: str
    tree: str
    parents: list[int]
    receipts: list[str]
    status: Status


class Lineage(Struct):
    found: list[Artifact] = field(default_factory=list)
    head: int = 0
    started_from: dict[str, int] = field(default_factory=dict)
    unmerged: dict[str, Artifact] = field(default_factory=dict)
    """Each task's latest work."""
    claimed: set[int] = field(default_factory=set)
    receipts: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By tree. Its artifacts share the list, since a receipt may come before them or after."""

    def add(self, seq: int, record: EventReceipt) -> None:
        if record.event_type not in _TYPES:
            return
        match record.data:
            case events.WorldOpened(world=world):
                self.head = self._new(seq, record, "base", world.base.revision, [], Status.CANONICAL).seq
            case events.RoundOpened(round=Round(start=start)):
                self.head = self._new(seq, record, "base", start, [self.head], Status.CANONICAL).seq
            case events.Dispatched(delegation_id=task):
                self.started_from[task] = self.head
            case events.ResultReceived(delegation_id=task, work=Revision() as work):
                parents = [self.started_from.get(task, self.head), *self._work_of(task)]
                self.unmerged[task] = self._new(seq, record, "work", work, parents, Status.PROVISIONAL)
            case events.Verified(receipt=receipt):
                self.receipts[receipt.tree].append(receipt.receipt_id)
            case events.Merged(delegation_id=task, revision=revision):
                parents = [self.head, *self._work_of(task)]
                self.head = self._new(seq, record, "merge", revision, parents, Status.CANONICAL).seq
        self._promote(record.data)

    def _promote(self, event: events.Event) -> None:
        match event:
            case events.Claimed(delegation_id=task):
                self.claimed.update(self._work_of(task))
            # Groundwork for subtasks is queued with no claim, and so with no check.
            case events.MergeReady(delegation_id=task) if self.claimed.intersection(self._work_of(task)):
                self.unmerged[task].status = Status.VALIDATED
            case events.Merged(delegation_id=task) if task in self.unmerged:
                self.unmerged.pop(task).status = Status.CANONICAL
            case events.Committed():
                for one in self.found:
                    if one.status is Status.CANONICAL and one.kind != "base":
                        one.status = Status.COMMITTED

    def _work_of(self, task: str) -> list[int]:
        return [self.unmerged[task].seq] if task in self.unmerged else []

    def _new(
        self, seq: int, record: EventReceipt, kind: str, at: Revision, parents: list[int], status: Status
    ) -> Artifact:
        creator, task, receipts = record.actor.agent_id, record.target.task_id, self.receipts[at.tree]
        self.found.append(Artifact(seq, kind, creator, task, at.commit, at.tree, parents, receipts, status))
        return self.found[-1]


def artifacts(connection: sqlite3.Connection, world_id: str) -> list[Artifact]:
    lineage = Lineage()
    for seq, body in connection.execute(_TELLING, (world_id,)):
        lineage.add(seq, decode_receipt(body))
    return lineage.found
