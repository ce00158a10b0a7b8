"""Money, tokens and time hold across the whole tree, and what running agents are yet to spend counts."""

from collections.abc import Iterator

from fcao.core import events
from fcao.core.delegation import Delegation
from fcao.core.effects import RunReview
from fcao.core.forecast.experience import Measure
from fcao.core.planner.quote import OPTION_OF, Limit
from fcao.core.planner.wording import NAME_OF, amount
from fcao.core.policy import Budget
from fcao.core.rules.attempts import defer
from fcao.core.state import State
from fcao.core.temporal import typical_ms
from fcao.core.usage import Usage
from fcao.core.verification import CheckOrigin

SHORT_SHARE = 0.2
STEPS_DOWN = (
    "optional tasks that have not begun are deferred, the Twin chooses only high-risk audits, "
    "and tasks stay on the cheapest agent until their last attempt"
)
TOO_SHORT = "It is optional, and the budget is short"
_MEASURES = {Limit.USD: (Measure.MICRO_USD,), Limit.TOKENS: (Measure.INPUT_TOKENS, Measure.OUTPUT_TOKENS)}


def hold_limits(state: State, now_ms: int) -> Iterator[events.Event]:
    if state.at_rest or state.certificate:
        return
    deadline_ms = state.budget.deadline_ms
    if deadline_ms is not None and state.active_ms_at(now_ms) >= deadline_ms:
        yield _escalation(f"The deadline of {deadline_ms / 1000:g} s was reached", Limit.DEADLINE)
        return
    yield from hold_spending(state)
    if not state.at_rest:
        yield from _step_down(state)


def hold_spending(state: State) -> Iterator[events.Event]:
    """Escalate a world whose budget is spent, once nothing that is free remains to be done.

    The driver stops the running agents (see `get_stop_reason`). Checks and merges cost nothing, so work that
    is paid for may still close, without the optional tasks.
    """
    schedule = state.schedule
    if state.at_rest or state.certificate or (limit := _spent(state)) is None:
        return
    while not (schedule.running or schedule.reviews) and schedule.ready:
        ready = [state.delegations[one] for queue in schedule.ready.values() for one in queue]
        if not all(is_dispensable(state, one) for one in ready):
            break
        yield from _step_down(state)
        for delegation in ready:
            yield from defer(state, delegation, TOO_SHORT)
    if (schedule.ready or schedule.reviews) and not _awaits_results(state):
        yield _escalation(*limit)


def get_stop_reason(state: State) -> str | None:
    """Return why no agent may run, if the money or the tokens are spent."""
    limit = _spent(state)
    return limit[0] if limit else None


def is_exhausted(remaining: Budget, usage: Usage) -> bool:
    """Return whether one execution's `usage` has reached the money or tokens `remaining` at its start."""
    pairs = ((usage.tokens, remaining.tokens), (usage.cost_usd, remaining.usd))
    return any(spent and limit is not None and spent >= limit for spent, limit in pairs)


def _awaits_results(state: State) -> bool:
    """Return whether work that is paid for is still being stopped, checked, merged or reviewed."""
    if state.schedule.ready and not state.schedule.under_way:
        return False
    # The driver starts no further review, so only one that has reported usage will give a result.
    return any(
        not isinstance(effect, RunReview) or effect.agent_id in state.spending.running
        for effect in state.due.values()
    )


def is_dispensable(state: State, delegation: Delegation) -> bool:
    """An agent's subtasks are part of work that has begun, which it would otherwise have to do itself."""
    is_planned = state.tasks[delegation.id].origin is CheckOrigin.NAMED
    return is_planned and not delegation.contract.mandatory and not delegation.executions


def _escalation(reason: str, limit: Limit) -> events.Escalated:
    return events.Escalated(reason, f"Run `fcao resume {OPTION_OF[limit]}` with a higher limit to carry on.")


def _step_down(state: State) -> Iterator[events.Event]:
    if state.schedule.to_start and not state.is_short and (shortage := _shortage(state)):
        yield events.SteppedDown(f"{shortage}, so {STEPS_DOWN}")


def _spent(state: State) -> tuple[str, Limit] | None:
    budget, spent = state.budget, state.spending.total
    if budget.usd is not None and spent.cost_usd is not None and spent.cost_usd >= budget.usd:
        return f"The budget of ${budget.usd:g} is spent (${spent.cost_usd:.4g})", Limit.USD
    if budget.tokens is not None and spent.tokens is not None and spent.tokens >= budget.tokens:
        return f"The budget of {budget.tokens:,} tokens is spent ({spent.tokens:,})", Limit.TOKENS
    return None


def _shortage(state: State) -> str | None:
    deadline_ms = state.budget.deadline_ms
    if deadline_ms and deadline_ms - state.active_ms < SHORT_SHARE * deadline_ms:
        return f"Only {amount(Limit.DEADLINE, deadline_ms - state.active_ms)} is left before the deadline"
    for limit, whole in _spending_limits(state):
        left = whole - _figure(state.spending.total, limit)
        if left < max(SHORT_SHARE * whole, state.schedule.to_start * _per_execution(state, limit)):
            return f"Only {amount(limit, max(0, left))} is left of the {NAME_OF[limit]}"
    return None


def can_afford(state: State, delegation: Delegation) -> bool:
    """If not, it waits until those that run have shown what they cost. One agent may always run."""
    running = [state.delegations[one] for one in state.schedule.late_at_ms]
    for limit, whole in _spending_limits(state) if running else ():
        to_come = sum(_yet_to_spend(state, one, limit) for one in (delegation, *running))
        if _figure(state.spending.total, limit) + to_come > whole:
            return False
    return True


def _spending_limits(state: State) -> Iterator[tuple[Limit, float]]:
    """Those that there is any measured spending to hold against."""
    spent = state.spending.finished
    is_measured = spent.tokens is not None or spent.cost_usd is not None
    for limit, whole in ((Limit.USD, state.budget.usd), (Limit.TOKENS, state.budget.tokens)):
        if whole is not None and (is_measured or limit in state.policy.users_limits):
            yield limit, whole


def _yet_to_spend(state: State, delegation: Delegation, limit: Limit) -> float:
    reported = state.spending.running.get(delegation.contract.child_agent_id, Usage())
    expected = (
        _per_execution(state, limit) if state.spending.executions else _by_history(state, delegation, limit)
    )
    return max(0, expected - _figure(reported, limit))


def _per_execution(state: State, limit: Limit) -> float:
    spending = state.spending
    on_work = _figure(spending.finished, limit) - _figure(spending.on_reviews, limit)
    return on_work / max(spending.executions, 1)


def _by_history(state: State, delegation: Delegation, limit: Limit) -> float:
    name = state.holder(delegation).agent_type or ""
    agent = state.world.terms_of(name).key(name)
    per_second = sum(state.experience.rate(measure, agent) or 0 for measure in _MEASURES[limit])
    return per_second * typical_ms(delegation.contract.envelope) / 1000 / (1e6 if limit is Limit.USD else 1)


def _figure(usage: Usage, limit: Limit) -> float:
    return (usage.cost_usd if limit is Limit.USD else usage.tokens) or 0
