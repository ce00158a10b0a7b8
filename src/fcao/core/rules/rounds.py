"""How a closed world opens a further round, and how the user drops what one asks."""

from collections.abc import Iterator

from msgspec.structs import replace

from fcao.core import commands, events
from fcao.core.commands import RefusalError
from fcao.core.delegation import Feedback, Stage
from fcao.core.lifecycle import WorldState
from fcao.core.plan import ROOT
from fcao.core.rounds import Request
from fcao.core.rules.attempts import reopen
from fcao.core.state import State

_ASKED = Feedback(reason="The work was delivered, and more is asked of it on its pull request")
_DISMISSED = Feedback(
    reason="The user dismissed what was asked on the pull request. Take out what you changed for it, if any"
)


def open_round(state: State, command: commands.OpenRound) -> Iterator[events.Event]:
    if state.lifecycles.world is not WorldState.CLOSED or not state.world.has_files:
        raise RefusalError(f"world {state.world.world_id} has delivered no files that a round could take up")
    known = state.request_keys
    new = [one for one in command.round.requests if one.key not in known]
    if not new and command.round.start == state.head:
        return
    holders = [_holder(state, one) for one in new]
    if ROOT in holders:
        holders = [ROOT] * len(new)
    requests = tuple(replace(one, delegation_id=to) for one, to in zip(new, holders, strict=True))
    yield events.RoundOpened(replace(command.round, requests=requests))
    for holder in dict.fromkeys(holders):
        yield from reopen(state, state.delegations[holder], _ASKED, by_user=True)


def _holder(state: State, request: Request) -> str:
    """The one task that changed the file which it is about, or else the root."""
    joined = (one for one in state.delegations.values() if one.stage is Stage.JOINED)
    authors = [one.id for one in joined if request.path in one.changed]
    return authors[0] if len(authors) == 1 and not state.tasks[authors[0]].deferred else ROOT


def dismiss(state: State, command: commands.Dismiss) -> Iterator[events.Event]:
    if state.certificate or not state.requests:
        raise RefusalError(f"world {state.world.world_id} has no open request to dismiss")
    holders = dict.fromkeys((*(one.delegation_id for one in state.requests), ROOT))
    yield events.Dismissed(tuple(one.key for one in state.requests))
    for delegation in map(state.delegations.__getitem__, holders):
        if delegation.stage in (Stage.READY, Stage.BLOCKED, Stage.FAILED):
            yield events.Retried(delegation.id, _DISMISSED)
