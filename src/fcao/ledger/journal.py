"""One world in the ledger: its state, kept up with what any process appends."""

import sqlite3
import time
from collections.abc import Callable, Iterable

import msgspec

from fcao import fault_points
from fcao.core.commands import Command, Slept
from fcao.core.events import Event, WorldOpened, event_type
from fcao.core.evolve import first_state
from fcao.core.rules import handle
from fcao.core.state import State
from fcao.ledger import checkpoints, history
from fcao.ledger.chain import DamagedLedgerError, fold, links
from fcao.ledger.database import transaction
from fcao.ledger.projections import project
from fcao.ledger.records import GENESIS_HASH, chained_hash, receipt_for

# A checkpoint costs as much as the state is large, so the events between two cost about as much to fold.
_LEAST_EVENTS_BETWEEN_CHECKPOINTS = 500
_SNAPSHOT_BYTES_PER_EVENT = 1_000


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Journal:
    """After an error from `submit`, other than a refusal, the state may be ahead of the ledger: load anew."""

    def __init__(self, connection: sqlite3.Connection, state: State, last_hash: str) -> None:
        self.state = state
        self.last_hash = last_hash
        self.asleep_since: Callable[[], int | None] = lambda: None
        """When the world's driver was last awake, if it sleeps now."""
        self._connection = connection
        self._checkpoint_at = state.version
        self._snapshot_bytes = 0
        self._lacks_checkpoint = False
        self._unwritten: list[tuple[str, int, str, str, str]] = []

    @classmethod
    def begin(
        cls, connection: sqlite3.Connection, opened: WorldOpened, start: Command
    ) -> tuple["Journal", list[Event]]:
        journal = cls(connection, first_state(opened, now_ms()), GENESIS_HASH)
        with transaction(connection, write=True):
            journal._link(opened)
            decided = [opened, *journal._append([start], now_ms())]
            _reach("before", decided)
        _reach("after", decided)
        return journal, decided

    @classmethod
    def load(cls, connection: sqlite3.Connection, world_id: str) -> "Journal":
        with transaction(connection, write=False):
            checkpoint = checkpoints.read(connection, world_id)
            state = checkpoint.state() if checkpoint else None
            if checkpoint:
                require_events_of(checkpoint, connection, world_id)
            if checkpoint and state:
                journal = cls(connection, state, checkpoint.event_hash)
                journal._snapshot_bytes = len(checkpoint.snapshot or b"")
            elif first := next(links(connection, world_id), None):
                journal = cls(connection, fold(None, first), first.hash)
                journal._lacks_checkpoint = True
            else:
                raise DamagedLedgerError(world_id, "it has no events")
            journal.catch_up()
        return journal

    def catch_up(self) -> list[Event]:
        """Applies, and returns, what other processes have appended."""
        appended = []
        for link in links(self._connection, self.state.world.world_id, self.state.version, self.last_hash):
            fold(self.state, link)
            self.last_hash = link.hash
            appended.append(link.receipt.data)
        return appended

    def submit(self, commands: Iterable[Command], at_ms: int | None = None) -> list[Event]:
        """Decides the commands in one durable transaction. Returns every event that is new here.

        Only the driver gives the time.
        """
        if at_ms is None:
            return self._note_sleep() + self.submit(commands, now_ms())
        with transaction(self._connection, write=True):
            others = self.catch_up()
            decided = self._append(commands, at_ms)
            _reach("before", decided)
        _reach("after", decided)
        return others + decided

    def _note_sleep(self) -> list[Event]:
        """Without this, a command to a suspended driver would count its sleep so far as work."""
        if (since_ms := self.asleep_since()) is None:
            return []
        others, at_ms = self.catch_up(), now_ms()
        return others if self.state.at_rest else others + self.submit([Slept(at_ms - since_ms)], at_ms)

    def _append(self, commands: Iterable[Command], at_ms: int) -> list[Event]:
        # Were a clock that went back believed, the same time would be counted twice.
        decided, now = [], max(at_ms, self.state.updated_at_ms)
        for command in commands:
            for event in handle(self.state, command, now):
                self._link(event)
                decided.append(event)
        if self._unwritten or self._lacks_checkpoint:
            self._connection.executemany("INSERT INTO event VALUES (?, ?, ?, ?, ?)", self._unwritten)
            self._unwritten.clear()
            self._checkpoint_if_due()
        return decided

    def _link(self, event: Event) -> None:
        receipt = receipt_for(self.state, event)
        body = msgspec.json.encode(receipt).decode()
        self.last_hash = chained_hash(self.last_hash, body)
        self._unwritten.append(
            (receipt.world_id, self.state.version, receipt.event_type, body, self.last_hash)
        )

    def _checkpoint_if_due(self) -> None:
        state = self.state
        settled = state.at_rest and not state.schedule.running
        gap = max(_LEAST_EVENTS_BETWEEN_CHECKPOINTS, self._snapshot_bytes // _SNAPSHOT_BYTES_PER_EVENT)
        if settled or self._lacks_checkpoint or state.version - self._checkpoint_at >= gap:
            self._snapshot_bytes = checkpoints.write(self._connection, state, self.last_hash)
            self._checkpoint_at, self._lacks_checkpoint = state.version, False
        if settled:
            project(self._connection, state)
            history.add(self._connection, state)


def require_events_of(
    checkpoint: checkpoints.Checkpoint, connection: sqlite3.Connection, world_id: str
) -> None:
    """To go on from a checkpoint whose events are gone, or without it, would hide the loss for good."""
    query = "SELECT hash FROM event WHERE world_id = ? AND seq = ?"
    if connection.execute(query, (world_id, checkpoint.seq)).fetchone() != (checkpoint.event_hash,):
        raise DamagedLedgerError(
            world_id, f"event {checkpoint.seq} is gone, or is not the one that was stored"
        )


def _reach(side: str, decided: list[Event]) -> None:
    for event in decided if fault_points.ARMED else ():
        fault_points.reach(f"{side}:{event_type(event)}")
