"""Events by which a closed world takes up its branch again."""

from msgspec.structs import replace

from fcao.core import events
from fcao.core.delegation import Stage
from fcao.core.evolve.handlers import on
from fcao.core.evolve.judge import expire_grants
from fcao.core.evolve.stages import move
from fcao.core.evolve.structure import void_closure
from fcao.core.plan import ROOT
from fcao.core.state import MergeRecord, State


@on(events.RoundOpened)
def _round_opened(state: State, event: events.RoundOpened) -> None:
    assert state.certificate is not None
    start = event.round.start
    state.judge.certified.append(state.head)
    state.judge.certified_earlier = state.certificate.obligations
    if start != state.head:
        state.merges.append(MergeRecord(ROOT, start, debt=True))
    state.rounds.append(event.round)
    state.rebased, state.merges_in_base = start, len(state.merges)
    expire_grants(state)
    state.root.forgiven = state.root.failures
    state.topology_version += 1
    void_closure(state)
    if not event.round.requests:
        # As after its last child: the tree is checked, and an agent starts only if that fails.
        move(state, state.root, Stage.SPLIT)
        state.schedule.joinable.append(ROOT)


@on(events.Dismissed)
def _dismissed(state: State, event: events.Dismissed) -> None:
    for request in state.requests:
        state.delegations[request.delegation_id].must_change = False
    state.root.must_change = False
    state.dismissed += state.requests
    state.rounds[-1] = replace(state.rounds[-1], requests=())
