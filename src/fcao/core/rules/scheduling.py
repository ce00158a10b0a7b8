"""Which agents start now, and when a world can go no further."""

from collections.abc import Iterator

from fcao.core import commands, events
from fcao.core.delegation import Delegation, Stage
from fcao.core.rules.attempts import defer
from fcao.core.rules.budgets import TOO_SHORT, can_afford, get_stop_reason, hold_spending, is_dispensable
from fcao.core.rules.disclosures import describe_ignored_files
from fcao.core.rules.needs import measure_base
from fcao.core.rules.revoking import halt
from fcao.core.state import State

_LEAST_BACKLOG = 2


def dispatch_ready(state: State) -> Iterator[events.Event]:
    # Work may have come back, or a review been requested, since the limits were last held.
    if state.schedule.ready or state.schedule.reviews:
        yield from hold_spending(state)
    if state.at_rest or get_stop_reason(state):
        return
    for parent in list(state.schedule.ready):
        while delegation := _next_to_start(state, parent):
            if delegation.id in state.revoked:
                yield from halt(state, delegation)
            elif state.is_short and is_dispensable(state, delegation):
                yield from defer(state, delegation, TOO_SHORT)
            elif _is_backed_up(state) and not delegation.executions:
                if not state.schedule.is_held_back:
                    yield events.HeldBack(state.schedule.backlog)
                break
            elif can_afford(state, delegation):
                yield from _dispatch(state, delegation)
            else:
                break


def _dispatch(state: State, delegation: Delegation) -> Iterator[events.Event]:
    request_id = f"run:{delegation.id}:{delegation.executions + 1}"
    yield events.Dispatched(delegation.id, request_id, attempt=delegation.failures + 1)
    yield from measure_base(state, delegation.contract.checks)


def _is_backed_up(state: State) -> bool:
    """More work would only queue behind this, and go stale there."""
    return state.schedule.backlog >= max(_LEAST_BACKLOG, state.policy.limits.max_fanout)


def _next_to_start(state: State, parent: str) -> Delegation | None:
    """The last free places are kept for more pressing work that waits only for a check or a merge."""
    free = state.policy.limits.max_fanout - state.schedule.running.get(parent, 0)
    if free <= 0 or (delegation := _next_free(state, parent)) is None:
        return None
    imminent = state.schedule.imminent.get(parent, ())
    if len(imminent) < free or delegation.executions:
        return delegation
    return (
        None if _is_worth_the_wait(state, state.delegations[imminent[free - 1]], delegation) else delegation
    )


def _is_worth_the_wait(state: State, imminent: Delegation, ready: Delegation) -> bool:
    own, other = ready.contract, imminent.contract
    wait_ms = state.delegations[other.inputs[-1]].contract.join_ms
    work_ms = own.rank_ms - own.join_ms - own.after_ms
    return other.rank_ms > own.rank_ms + wait_ms and wait_ms < work_ms


def _next_free(state: State, parent: str) -> Delegation | None:
    taken = state.schedule.resource_holders.keys()
    ready = (state.delegations[delegation_id] for delegation_id in state.schedule.ready.get(parent, ()))
    if state.outages:
        ready = (
            one
            for one in ready
            if one.id in state.revoked or not state.must_wait(one.contract.child_agent_id)
        )
    return next((delegation for delegation in ready if taken.isdisjoint(delegation.contract.resources)), None)


def rest_if_stuck(state: State) -> Iterator[events.Event]:
    """A task that is held up stops the world only once all that does not need it is done."""
    if state.at_rest or state.certificate or state.schedule.under_way or state.root.stage is Stage.JOINED:
        return
    if state.outages and state.schedule.ready:
        return
    yield _rest(state)


def await_people(state: State, command: commands.AwaitPeople) -> Iterator[events.Event]:
    """The reviews stay due. Another process may have set more going since the driver looked."""
    if not (state.at_rest or state.certificate) and state.due.keys() <= command.request_ids:
        yield _rest(state, "The work needs a person's review")


def _rest(state: State, *also_asked: str) -> events.Escalated | events.Blocked:
    held_up = [state.delegations[delegation_id] for delegation_id in state.schedule.held_up]
    asked = [
        f"{state.holder(one).ephemeral_name} ({one.id}) asks: {one.question}"
        for one in held_up
        if one.question
    ] + [one.petition.text for one in held_up if one.petition]
    asked += [*also_asked, *describe_ignored_files(state)]
    if failed := [delegation for delegation in held_up if delegation.stage is Stage.FAILED]:
        remedy = f"See `fcao why {failed[0].id}`, then run `fcao resume --hint TEXT` to try again."
        return events.Escalated("\n".join([_failure(failed[0], others=len(failed) - 1), *asked]), remedy)
    return events.Blocked("\n".join(asked))


def _failure(delegation: Delegation, others: int) -> str:
    tries = (
        f" after {delegation.attempts} attempt{'s' * (delegation.attempts > 1)}"
        if delegation.attempts
        else ""
    )
    cause = delegation.feedback.reason if delegation.feedback else ""
    more = f" ({others} more failed too)" if others else ""
    return f"Task {delegation.id} is not done{tries}{more}. {cause}"
