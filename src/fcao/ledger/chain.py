"""Reads a world's events in order, checking each link, and folds them into its state."""

import sqlite3
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from fcao.core.events import WorldOpened, event_id
from fcao.core.evolve import evolve, first_state
from fcao.core.lifecycle import IllegalTransitionError
from fcao.core.state import State
from fcao.errors import FcaoError
from fcao.ledger.records import GENESIS_HASH, EventReceipt, chained_hash, decode_receipt

MISFITS = (IllegalTransitionError, KeyError, ValueError)
"""What an event raises that does not follow from the state."""


class DamagedLedgerError(FcaoError):
    def __init__(self, world_id: str, cause: str) -> None:
        super().__init__(f"the ledger of world {world_id} is damaged: {cause}")


class Link(Struct, frozen=True):
    seq: int
    receipt: EventReceipt
    hash: str


def links(
    connection: sqlite3.Connection, world_id: str, after: int = 0, previous: str = GENESIS_HASH
) -> Iterator[Link]:
    """The events after number `after`, whose hash is `previous`."""
    rows = connection.execute(
        "SELECT seq, event_type, CAST(body AS TEXT), hash FROM event "
        "WHERE world_id = ? AND seq > ? ORDER BY seq",
        (world_id, after),
    )
    for expected, (seq, event_type, body, stored_hash) in enumerate(rows, after + 1):
        if seq != expected:
            raise DamagedLedgerError(world_id, f"event {expected} is missing")
        if stored_hash != chained_hash(previous, body):
            raise DamagedLedgerError(world_id, f"event {seq} does not match its hash")
        try:
            receipt = decode_receipt(body)
        except msgspec.DecodeError as error:
            cause = f"event {seq} cannot be read: {error}. If a newer release wrote it, upgrade FCAO"
            raise DamagedLedgerError(world_id, cause) from None
        if (receipt.event_id, receipt.event_type) != (event_id(world_id, seq), event_type):
            raise DamagedLedgerError(world_id, f"event {seq} is filed under another number or type")
        previous = stored_hash
        yield Link(seq, receipt, stored_hash)


def fold(state: State | None, link: Link) -> State:
    receipt, event = link.receipt, link.receipt.data
    if state is None:
        if not isinstance(event, WorldOpened):
            raise DamagedLedgerError(receipt.world_id, "its first event does not open it")
        return first_state(event, receipt.at_ms)
    try:
        evolve(state, event, receipt.at_ms)
    except MISFITS as error:
        raise misfit(link, error) from None
    return state


def misfit(link: Link, error: Exception) -> DamagedLedgerError:
    cause = f"event {link.seq} does not follow from those before it: {error}"
    return DamagedLedgerError(link.receipt.world_id, cause)
