"""How each event changes the state. Nothing here decides anything, so old events always mean the same."""

from fcao.core import events
from fcao.core.evolve import (
    adapting,
    closing,
    evidence,
    judge,
    oversight,
    recovering,
    rounds,
    structure,
    work,
)
from fcao.core.evolve.handlers import HANDLERS
from fcao.core.evolve.structure import first_state
from fcao.core.state import State

__all__ = [
    "adapting",
    "closing",
    "evidence",
    "evolve",
    "first_state",
    "judge",
    "oversight",
    "recovering",
    "rounds",
    "structure",
    "work",
]
_RESTARTS = events.Resumed | events.ExecutionLost
_ASIDES = events.Noted | events.ResultIgnored | events.OrphanFound


def evolve(state: State, event: events.Event, at_ms: int) -> None:
    """Changes `state` in place, so that an event costs the same in a world of any size."""
    if isinstance(event, events.Woke):
        state.active_ms = state.active_ms_at(at_ms - event.slept_ms)
    elif not _follows_a_pause(state, event):
        state.active_ms = state.active_ms_at(at_ms)
    state.updated_at_ms = at_ms
    state.version += 1
    HANDLERS[type(event)](state, event)


def _follows_a_pause(state: State, event: events.Event) -> bool:
    """Time that is spent waiting for the user is not work."""
    if isinstance(event, events.StopRequested):
        return event.driver_is_gone
    if not state.at_rest:
        return isinstance(event, _RESTARTS)
    if isinstance(event, events.Challenged) and event.is_early:
        return True
    if isinstance(event, events.Reopened) and (event.by_model or event.by_user):
        return True
    return event.actor == "user" or isinstance(event, _RESTARTS | _ASIDES)
