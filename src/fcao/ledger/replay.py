"""Rebuilds a world from its first event, and holds the result against what was stored."""

import sqlite3

from fcao.core.state import State
from fcao.ledger import checkpoints
from fcao.ledger.chain import DamagedLedgerError, Link, fold, links
from fcao.ledger.database import transaction


def replay(connection: sqlite3.Connection, world_id: str) -> State:
    """Raises `DamagedLedgerError` if the chain is broken, or the state differs."""
    state: State | None = None
    with transaction(connection, write=False):
        stored = checkpoints.read(connection, world_id)
        for link in links(connection, world_id):
            state = fold(state, link)
            if stored and link.seq == stored.seq:
                _compare(state, link, stored)
    if state is None:
        raise DamagedLedgerError(world_id, "it has no events")
    if stored and state.version < stored.seq:
        raise DamagedLedgerError(world_id, f"it ends at event {state.version}, and had {stored.seq}")
    if state.at_rest and not state.schedule.running and (stored is None or stored.seq != state.version):
        raise DamagedLedgerError(world_id, "it came to rest, and the state that was stored then is gone")
    return state


def _compare(state: State, link: Link, stored: checkpoints.Checkpoint) -> None:
    world_id = state.world.world_id
    if link.hash != stored.event_hash:
        raise DamagedLedgerError(world_id, f"the events up to {link.seq} are not those that were stored")
    snapshot = stored.state()
    if checkpoints.digest_of(state) != stored.state_sha256 or (snapshot and not stored.holds(state)):
        raise DamagedLedgerError(
            world_id, f"the state rebuilt at event {link.seq} differs from the stored one"
        )
    if not stored.is_intact:
        cause = f"the snapshot at event {link.seq} was changed; `fcao resume` rebuilds it from the events"
        raise DamagedLedgerError(world_id, cause)
