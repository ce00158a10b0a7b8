"""What a ledger's worlds have taught, as one running summary, so that opening a world reads one row."""

import sqlite3

import msgspec

from fcao.core.forecast.experience import Experience
from fcao.core.state import State


def read(connection: sqlite3.Connection) -> Experience:
    row = connection.execute("SELECT CAST(experience AS TEXT) FROM history").fetchone()
    try:
        return msgspec.json.decode(row[0], type=Experience) if row else Experience()
    except msgspec.DecodeError:
        # It only sharpens estimates, so no run is refused for it.
        return Experience()


def add(connection: sqlite3.Connection, state: State) -> None:
    """Adds what the world has seen since it last came to rest, also if other worlds ran meanwhile."""
    world_id, observations = state.world.world_id, state.learning.observations
    query = "SELECT observations FROM history_source WHERE world_id = ?"
    (taken,) = connection.execute(query, (world_id,)).fetchone() or (0,)
    if len(observations) <= taken:
        return
    experience = read(connection)
    # Most worlds run alone and rest once. What they have learnt then need not be learnt again.
    if taken or not experience.adopt(state.world.history, state.experience):
        for observation in observations[taken:]:
            experience.take(observation)
    connection.execute(
        "REPLACE INTO history VALUES (1, ?)", (msgspec.json.encode(experience.copy()).decode(),)
    )
    connection.execute("REPLACE INTO history_source VALUES (?, ?)", (world_id, len(observations)))
