"""Seeded worlds, with faults, reviews and reopenings, have a page at every moment."""

from contextlib import closing
from itertools import count

import msgspec
import pytest
from msgspec.structs import replace

from fcao.config.profile import Profile
from fcao.core.evolve import evolve, first_state
from fcao.ledger.database import connect
from fcao.ledger.records import GENESIS_HASH, chained_hash, receipt_for
from fcao.ledger.store import LEDGER_FILE, Ledger
from fcao.runtime.setup import Setup
from fcao.testing.simulator import trial
from fcao.web.shelf import Shelf
from fcao.workspace.checkout import Checkout


def stored(timed, setup_ref):
    """The ledger's rows for those events."""
    state, last_hash = None, GENESIS_HASH
    for seq, (at_ms, event) in zip(count(1), timed):
        if state is None:
            event = replace(event, world=replace(event.world, setup_ref=setup_ref))
            state = first_state(event, at_ms)
        else:
            evolve(state, event, at_ms)
        receipt = receipt_for(state, event)
        body = msgspec.json.encode(receipt).decode()
        last_hash = chained_hash(last_hash, body)
        yield at_ms, (receipt.world_id, seq, receipt.event_type, body, last_hash)


@pytest.mark.damages_ledger  # It gets events, and no checkpoint.
@pytest.mark.parametrize("seed", [0, *(pytest.param(one, marks=pytest.mark.slow) for one in range(1, 40))])
def test_a_page_that_kept_up_is_the_page_of_a_fresh_start(project, seed):
    checkout = Checkout.find(project.root)
    with closing(Ledger(checkout.make_state_dir())) as ledger:
        setup = ledger.blobs.put(msgspec.json.encode(Setup(Profile(), str(project.folder / "gone"))).decode())
    rows, following = list(stored(trial(seed).events, setup)), Shelf(checkout, "token")
    # The events of one moment are written together.
    ends = [number for number in range(1, len(rows)) if rows[number][0] != rows[number - 1][0]]
    written = 0
    with closing(connect(checkout.state_dir / LEDGER_FILE)) as connection:
        for end in (*ends[:: len(ends) // 12 + 1], len(rows)):
            connection.executemany(
                "INSERT INTO event VALUES (?, ?, ?, ?, ?)", (row for _, row in rows[written:end])
            )
            written, page = end, following.world_page(None)
            assert "None" not in page
    assert "Done: " in page and "Done" in following.list_page()
    assert page == Shelf(checkout, "token").world_page(None)
