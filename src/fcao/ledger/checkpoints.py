"""A world's state at one event: to start from, and for a replay to be compared with."""

import hashlib
import json
import sqlite3

import msgspec
from msgspec import Struct

from fcao.core.state import State

FOLD_VERSION = 2
"""Raise it when the same events come to give another state of the same shape. Old snapshots then lapse."""


class Checkpoint(Struct, frozen=True):
    seq: int
    event_hash: str
    state_sha256: str
    """Of the part of the state that every release must rebuild alike."""
    fold_version: int
    snapshot_sha256: str | None
    snapshot: bytes | None
    """The state itself, unless the profile turns snapshots off."""

    @property
    def is_intact(self) -> bool:
        return self.snapshot is None or _digest(self.snapshot) == self.snapshot_sha256

    def state(self) -> State | None:
        """None if there is no sound snapshot of this release's shape. The events can always stand in."""
        if self.snapshot is None or self.fold_version != FOLD_VERSION or not self.is_intact:
            return None
        try:
            state = _decode(self.snapshot)
        except msgspec.DecodeError:
            return None
        # A field that was added since would have its default here, and not what the events give it.
        return state if self.holds(state) and state.version == self.seq else None

    def holds(self, state: State) -> bool:
        ours, stored = msgspec.json.encode(state), self.snapshot or b"null"
        # Reading turns a 10 that stands for a float into 10.0, so equal states may differ in their bytes.
        return ours == stored or _in_order(ours) == _in_order(stored)


def read(connection: sqlite3.Connection, world_id: str) -> Checkpoint | None:
    row = connection.execute(
        "SELECT CAST(seq AS INTEGER), event_hash, state_sha256, fold_version, snapshot_sha256, "
        "CAST(state AS BLOB) FROM checkpoint WHERE world_id = ?",
        (world_id,),
    ).fetchone()
    return Checkpoint(*row) if row else None


def write(connection: sqlite3.Connection, state: State, event_hash: str) -> int:
    """Returns the snapshot's size."""
    snapshot = msgspec.json.encode(state) if state.world.policy.snapshots else b""
    connection.execute(
        "INSERT OR REPLACE INTO checkpoint VALUES (?, ?, ?, ?, ?, ?, ?)",
        (
            *(state.world.world_id, state.version, event_hash, digest_of(state), FOLD_VERSION),
            *((_digest(snapshot), snapshot.decode()) if snapshot else (None, None)),
        ),
    )
    return len(snapshot)


def digest_of(state: State) -> str:
    """Part of the ledger's format: whatever `State` becomes, this must stay the same for the same events."""
    tasks = sorted((one.id, one.stage.name, one.attempts) for one in state.delegations.values())
    spent = state.spending.total
    essence = (
        *(state.world.world_id, state.version, state.lifecycles.world.name, state.topology_version),
        *(state.head.commit, state.head.tree, tasks, spent.input_tokens, spent.output_tokens),
    )
    return _digest(msgspec.json.encode(essence))


def _in_order(data: bytes) -> object:
    """The order of a mapping's keys counts too."""
    return json.loads(data, object_pairs_hook=tuple)


def _decode(data: bytes) -> State:
    return msgspec.json.decode(data, type=State)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
