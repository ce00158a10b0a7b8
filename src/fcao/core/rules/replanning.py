"""Prices the tasks that have not begun by what the world has learnt, and regroups them if that pays."""

import dataclasses
from collections.abc import Iterator, Sequence

from fcao.core import events
from fcao.core.delegation import Delegation, Stage
from fcao.core.planner.asides import LEAST_SHARE_SAVED, pays
from fcao.core.planner.choosing import Choice, choose
from fcao.core.planner.pricing import Priced, Pricer
from fcao.core.planner.problem import Problem
from fcao.core.planner.rehearsal import Rehearsal
from fcao.core.planner.wording import span
from fcao.core.policy import SplitMode
from fcao.core.repartition import Action, Trigger
from fcao.core.rules.contracts import expected_now
from fcao.core.rules.estimating import remaining
from fcao.core.rules.quoting import problem_for
from fcao.core.rules.repartitioning import freeze, is_thrashing, receipt_for
from fcao.core.rules.splitting import delegate
from fcao.core.state import State
from fcao.core.temporal import typical_ms

LEAST_TOKENS_SAVED = 50_000
_TASKS_ALWAYS_PRICED = 500
_WORK_MS_PER_FURTHER_TASK = 2
"""About twenty times what it takes to price one."""


def replan(state: State, child: Delegation, trigger: Trigger) -> Iterator[events.Event]:
    """`child` has just taught the world something. Planning costs too, so it thins out as lessons pile up."""
    parent = state.delegations.get(child.contract.parent_id or "")
    if parent is None or parent.is_frozen or state.policy.split is not SplitMode.AUTO or state.at_rest:
        return
    lessons = parent.lessons
    is_due = trigger in (Trigger.ESTIMATE_BREACH, Trigger.REQUEST) or lessons & (lessons - 1) == 0
    if not is_due or not (waiting := _not_begun(state, parent)):
        return
    if trigger is not Trigger.REQUEST and _costs_too_much(state, parent, waiting):
        return
    problem = _problem(state, parent, waiting)
    if change := _regrouping(state, problem, waiting, trigger) or _reordering(
        state, problem, waiting, trigger
    ):
        yield from freeze(parent) if is_thrashing(state, parent) else change


def _not_begun(state: State, parent: Delegation) -> list[Delegation]:
    """In dependency order. None at all where one of them holds something that a new agent would not get."""
    if not state.schedule.to_start:
        return []
    children = (one for one in state.delegations.values() if one.contract.parent_id == parent.id)
    waiting = [one for one in children if not one.executions and one.stage in (Stage.WAITING, Stage.READY)]
    is_bound = any(one.messages or one.id in state.revoked for one in waiting)
    return [] if is_bound or sum(len(one.asked) for one in waiting) < 2 else waiting


def _costs_too_much(state: State, parent: Delegation, waiting: Sequence[Delegation]) -> bool:
    """No agent starts meanwhile, so a large plan of quick tasks would spend most of its time on this."""
    further = sum(len(one.asked) for one in waiting) - _TASKS_ALWAYS_PRICED
    pricings = max(parent.lessons.bit_length(), 1)
    return pricings * further * _WORK_MS_PER_FURTHER_TASK > state.active_ms


def _problem(state: State, parent: Delegation, waiting: Sequence[Delegation]) -> Problem:
    tasks = [state.tasks[task_id] for one in waiting for task_id in one.asked]
    problem = problem_for(state, parent, [task.spec for task in tasks], tasks[0].origin)
    agents_left = len(waiting) + (0 if state.is_short else state.agents_left)
    return dataclasses.replace(
        problem,
        kept=problem.delegated,
        proposer_is_warm=False,
        agents_left=agents_left,
        held_ms=tuple(_yet_to_run_ms(state, parent, waiting)),
        is_split_already=True,
    )


def _yet_to_run_ms(state: State, parent: Delegation, waiting: Sequence[Delegation]) -> Iterator[float]:
    """Of the siblings that run beside them. One that they wait for is done before they need its place."""
    awaited = {needed for one in waiting for needed in one.contract.inputs}
    for one in map(state.delegations.__getitem__, state.schedule.late_at_ms):
        if one.contract.parent_id == parent.id and one.id not in awaited:
            elapsed_ms = state.active_ms - one.dispatched_at_ms
            yield max(0, typical_ms(remaining(expected_now(state, one), elapsed_ms)) - elapsed_ms)


def _as_it_is(problem: Problem, waiting: Sequence[Delegation]) -> Priced:
    position = {task.id: index for index, task in enumerate(problem.tasks)}
    return Pricer(problem).split([[position[task_id] for task_id in one.asked] for one in waiting])


def _regrouping(
    state: State, problem: Problem, waiting: Sequence[Delegation], trigger: Trigger
) -> Iterator[events.Event] | None:
    now, choice = _as_it_is(problem, waiting).candidate, choose(problem)
    new = next(one for one in choice.quote.candidates if one.candidate == choice.quote.chosen)
    saved_ms, saved_tokens = now.mean_ms - new.mean_ms, now.tokens - new.tokens
    is_cheaper = saved_tokens >= max(LEAST_TOKENS_SAVED, LEAST_SHARE_SAVED * now.tokens)
    is_better = pays(saved_ms, now.mean_ms) or (is_cheaper and not pays(-saved_ms, new.mean_ms))
    if not is_better or not _waits_no_longer(state, waiting, choice):
        return None
    return _regroup(state, problem, waiting, choice, trigger, (saved_ms, saved_tokens))


def _waits_no_longer(state: State, waiting: Sequence[Delegation], choice: Choice) -> bool:
    """The price leaves out waits for work that is under way, so no task may come to wait for more of it."""
    ids = {one.id for one in waiting}
    awaited: dict[str, frozenset[str]] = {}
    for one in waiting:
        inputs = [state.delegations[needed] for needed in one.contract.inputs]
        under_way = (other.id for other in inputs if other.id not in ids and other.stage is not Stage.JOINED)
        awaited[one.id] = frozenset(under_way).union(*(awaited.get(other.id, ()) for other in inputs))
    return all(
        len({awaited[state.tasks[task.id].delegation_id] for task in group}) == 1 for group in choice.groups
    )


def _regroup(
    state: State,
    problem: Problem,
    waiting: Sequence[Delegation],
    choice: Choice,
    trigger: Trigger,
    gain: tuple[float, float],
) -> Iterator[events.Event]:
    parent, origin = state.delegations[waiting[0].contract.parent_id or ""], state.tasks[waiting[0].id].origin
    action = Action.SPLIT if len(choice.groups) > len(waiting) else Action.MERGE
    groups = ([task.id for task in group] for group in choice.groups)
    receipt = receipt_for(state, action, trigger, (one.asked for one in waiting), groups, gain)
    saved = span(gain[0]) if gain[0] > 0 else f"{round(gain[1]):,} tokens"
    agents = f"{len(choice.groups)} agent{'s' * (len(choice.groups) > 1)}"
    reason = f"{agents} in the place of {len(waiting)} should save {saved}"
    yield events.Estimated(parent.id, dict(problem.delegated.envelopes))
    yield events.Repartitioned(parent.id, receipt, reason, withdrawn=tuple(one.id for one in waiting))
    yield from delegate(state, parent, choice, origin)


def _reordering(
    state: State, problem: Problem, waiting: Sequence[Delegation], trigger: Trigger
) -> Iterator[events.Event] | None:
    network = _as_it_is(problem, waiting).network
    durations, no_conflicts = [part.work_ms for part in network.parts], [0.0] * len(waiting)
    ranks = {one.id: round(rank) for one, rank in zip(waiting, network.ranks, strict=True)}
    new_ms = Rehearsal(network, durations, no_conflicts).play()
    network.ranks = [one.contract.rank_ms for one in waiting]
    old_ms = Rehearsal(network, durations, no_conflicts).play()
    if not pays(old_ms - new_ms, old_ms):
        return None
    old = sorted(waiting, key=lambda one: -one.contract.rank_ms)
    new = sorted(waiting, key=lambda one: -ranks[one.id])
    groups = [one.asked for one in old], [one.asked for one in new]
    receipt = receipt_for(state, Action.REORDER, trigger, *groups, (old_ms - new_ms, 0))
    reason = f"another order should save {span(old_ms - new_ms)}"
    return iter([events.Repartitioned(waiting[0].contract.parent_id or "", receipt, reason, ranks=ranks)])
