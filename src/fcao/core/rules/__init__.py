"""How commands are decided into events.

A rule is a generator. Each event that it yields is applied before it goes on, so it always reads the
state as it now is. A rule that refuses does so before its first event.
"""

from collections.abc import Iterator

from fcao.core import commands
from fcao.core.events import Event
from fcao.core.evolve import evolve
from fcao.core.state import State


def handle(state: State, command: commands.Command, now_ms: int) -> Iterator[Event]:
    """Decides `command`, and yields each event once `state` holds it. Raises `RefusalError`."""
    # Imported late: reading a world needs none of the rules, and should start quickly.
    from fcao.core.rules.deciding import decide

    for event in decide(state, command, now_ms):
        evolve(state, event, now_ms)
        yield event
