"""Events that add to the judge, or amend it."""

from collections.abc import Iterable

from msgspec.structs import replace

from fcao.core import events
from fcao.core.delegation import Stage
from fcao.core.evolve.handlers import on
from fcao.core.evolve.stages import move
from fcao.core.evolve.work import go_back
from fcao.core.inventory import file_of
from fcao.core.plan import ROOT
from fcao.core.protection import Grant
from fcao.core.state import Judge, State


@on(events.Obliged)
def _obliged(state: State, event: events.Obliged) -> None:
    for obligation in event.obligations:
        state.judge.obligations[obligation.key] = obligation
        state.delegations[event.delegation_id].owed += obligation.checks
    if event.delegation_id == ROOT:
        state.judge.pinned_by_model |= all(one.pinned and one.command for one in event.obligations)


@on(events.AmendmentAsked)
def _amendment_asked(state: State, event: events.AmendmentAsked) -> None:
    delegation = state.delegations[event.delegation_id]
    delegation.amending, delegation.claims_once_amended = event.amendments, event.claims
    delegation.lcc = event.lcc
    move(state, delegation, Stage.AMENDING)


@on(events.Amended)
def _amended(state: State, event: events.Amended) -> None:
    grant(state.judge, event.grants)
    delegation = state.delegations[event.delegation_id]
    authority = delegation.contract.authority
    amends = (*authority.amends, *(file_of(one.test) for one in event.grants))
    delegation.contract = replace(delegation.contract, authority=replace(authority, amends=amends))
    delegation.amending = ()


@on(events.AmendmentRefused)
def _amendment_refused(state: State, event: events.AmendmentRefused) -> None:
    delegation = state.delegations[event.delegation_id]
    state.judge.refused += (amendment.test for amendment in delegation.amending)
    go_back(state, delegation, event.feedback)


def grant(judge: Judge, grants: Iterable[Grant]) -> None:
    for one in grants:
        judge.grants.setdefault(one.test, one)


def expire_grants(state: State) -> None:
    """End the amendments, and the refusals, of the round that is over."""
    judge = state.judge
    judge.expired_grants, judge.grants, judge.refused = judge.all_grants, {}, []
    for delegation in state.delegations.values():
        authority = replace(delegation.contract.authority, amends=())
        delegation.contract = replace(delegation.contract, authority=authority)
