"""Prices the candidates, and picks one."""

from collections.abc import Iterator, Sequence
from operator import le

from msgspec import Struct
from msgspec.structs import replace

from fcao.core.plan import TaskSpec
from fcao.core.planner import budgeting, grouping
from fcao.core.planner.asides import LEAST_MS_SAVED, LEAST_SHARE_SAVED, asides, pays
from fcao.core.planner.graph import Groups
from fcao.core.planner.layout import Layout
from fcao.core.planner.pricing import Priced, Pricer
from fcao.core.planner.problem import Problem
from fcao.core.planner.quote import SINGLE, Candidate, Decision, Limit, Quote
from fcao.core.planner.rehearsal import Part
from fcao.core.planner.wording import NAME_OF, span
from fcao.core.policy import SplitMode

NEARLY_EQUAL = 0.03
"""Within this share of the shortest time, the cheaper split wins."""
_DIFFERENT_AGENTS = "the tasks name different agents"


class Standing(Struct, frozen=True):
    """Where a group lies on the critical path."""

    rank_ms: int
    """The longest way from its start to the last merge."""
    join_ms: int
    """The part of that which is its own checks and merge."""
    after_ms: int
    """The part that follows."""


class Choice(Struct, frozen=True):
    quote: Quote
    groups: list[list[TaskSpec]]
    """The tasks of each agent, in order. A group comes after the groups that it needs."""
    standings: list[Standing]

    @property
    def kept(self) -> bool:
        """The proposer does all the tasks itself."""
        return self.quote.decision is Decision.NO_SPLIT and self.groups[0][0].agent is None


def choose(problem: Problem) -> Choice:
    pricer = Pricer(problem)
    single, least = pricer.single(), grouping.fewest(pricer.graph)
    table = [single] if len(least) == 1 else [_ruled_out(single, _DIFFERENT_AGENTS), pricer.split(least)]
    baseline = table[-1]
    if forbidden := _forbidden(problem):
        return _choice(pricer, table, baseline, forbidden if baseline is single else _DIFFERENT_AGENTS)
    if problem.mode is SplitMode.ALWAYS:
        asked = pricer.split(_finest(pricer, least))
        return _choice(
            pricer, [_ruled_out(single, "splitting was asked for"), asked], asked, "splitting was asked for"
        )
    table = _best_of_each_size([*table, *_splits(pricer, baseline)])
    chosen, reason = _pick(problem, [one for one in table if not one.candidate.ruled_out])
    splits = [one for one in table[1:] if not one.candidate.ruled_out]
    if barred := [one.candidate.ruled_out for one in table[1:] if one.candidate.ruled_out]:
        reason = f"{reason}; {barred[0]}" if splits else barred[0]
    return _choice(pricer, table, chosen, reason, explains=True)


def impose(problem: Problem, groups: Sequence[Sequence[str]]) -> Choice:
    """The choice of these groups of task ids, whatever their price."""
    pricer, position = Pricer(problem), {task.id: index for index, task in enumerate(problem.tasks)}
    priced = (
        pricer.split([[position[one] for one in group] for group in groups])
        if groups[1:]
        else pricer.single()
    )
    return _choice(pricer, [priced], priced, "these groups were asked for")


def _forbidden(problem: Problem) -> str | None:
    if problem.mode is SplitMode.NEVER:
        return "splitting is turned off"
    if problem.agents_left < (1 if problem.mode is SplitMode.ALWAYS else 2):
        return problem.forbidden or "the world may start no more agents (topology.max_agents)"
    return problem.forbidden


def _finest(pricer: Pricer, least: Groups) -> Groups:
    problem = pricer.problem
    if len(problem.tasks) <= problem.agents_left:
        return grouping.each_alone(pricer.graph)
    splits = Layout(pricer.graph, pricer.lengths).splits(problem.limits.max_fanout, problem.agents_left)
    return max([least, *splits], key=len)


def _splits(pricer: Pricer, baseline: Priced) -> Iterator[Priced]:
    problem, layout = pricer.problem, Layout(pricer.graph, pricer.lengths)
    found = [groups for groups in layout.splits(problem.limits.max_fanout, problem.agents_left) if groups[1:]]
    if all(len(groups) != 2 for groups in found) and (two := grouping.halves(pricer.graph, pricer.lengths)):
        found.append(two)
    seen = [baseline.groups]
    for groups in found:
        if groups not in seen:
            seen.append(groups)
            priced = pricer.split(groups)
            area = problem.has_files and layout.parts_the_coupled(groups)
            yield _ruled_out(priced, f"tasks that mostly change {area} stay together") if area else priced


def _ruled_out(priced: Priced, why: str) -> Priced:
    return Priced(priced.groups, replace(priced.candidate, ruled_out=why), priced.network)


def _best_of_each_size(table: list[Priced]) -> list[Priced]:
    def merit(priced: Priced) -> tuple[bool, bool, int]:
        return bool(priced.candidate.ruled_out), bool(priced.candidate.exceeds), priced.candidate.mean_ms

    best = {len(one.groups): one for one in sorted(table, key=merit)[::-1]}
    return [best[size] for size in sorted(best)]


def _pick(problem: Problem, table: list[Priced]) -> tuple[Priced, str]:
    """The first of `table` has the fewest agents, and each other must earn its place against that."""
    preferred, reason = _on_merit(table)
    is_timed = any(budgeting.is_grounded(problem, task) for task in problem.tasks)
    grounded = {limit for limit in Limit if is_timed and limit not in problem.guessed_limits}
    # A default estimate against a default limit is too little to give up a split for.
    binding = grounded.union(problem.users_limits)
    exceeds = [limit for limit in preferred.candidate.exceeds if limit in binding]
    if not exceeds:
        return preferred, reason
    name, limit = preferred.candidate.candidate, NAME_OF[exceeds[0]]
    if fitting := [one for one in table if binding.isdisjoint(one.candidate.exceeds)]:
        chosen = _on_merit(fitting)[0]
        return (
            chosen,
            f"{name} does not fit the {limit}, and {chosen.candidate.candidate} is the best that does",
        )
    nearest = min(table, key=lambda one: budgeting.overrun(problem, one.candidate, grounded))
    if nearest is preferred or grounded.isdisjoint(exceeds):
        return preferred, reason
    return nearest, f"{nearest.candidate.candidate} comes nearest to the limits"


def _on_merit(table: list[Priced]) -> tuple[Priced, str]:
    baseline, alone_ms = table[0], table[0].candidate.mean_ms
    is_single = baseline.candidate.candidate == SINGLE
    shortest_ms = min(one.candidate.mean_ms for one in table)
    paying = [one for one in table if pays(alone_ms - one.candidate.mean_ms, alone_ms)]
    if not paying:
        return baseline, _why_not(alone_ms, shortest_ms, len(table)) if is_single else _DIFFERENT_AGENTS
    near = [one for one in paying if one.candidate.mean_ms <= (1 + NEARLY_EQUAL) * shortest_ms]
    chosen = min(near, key=lambda one: (_expense(one.candidate), len(one.groups)))
    saved_ms, against = alone_ms - chosen.candidate.mean_ms, "one agent" if is_single else "the fewest agents"
    dearer = chosen.candidate.tokens / max(baseline.candidate.tokens, 1) - 1
    return chosen, (
        f"{chosen.candidate.candidate} should save {span(saved_ms)} ({saved_ms / alone_ms:.0%}) against "
        f"{against}, for {abs(dearer):.0%} {'more' if dearer >= 0 else 'fewer'} tokens"
    )


def _why_not(alone_ms: int, shortest_ms: int, candidates: int) -> str:
    if candidates == 1:
        return "there is nothing to divide"
    if shortest_ms >= alone_ms:
        return "no split should be quicker than one agent"
    saved_ms = alone_ms - shortest_ms
    return (
        f"the best split should save only {span(saved_ms)} ({saved_ms / alone_ms:.0%}), "
        f"and must save {LEAST_SHARE_SAVED:.0%} and {span(LEAST_MS_SAVED)}"
    )


def _expense(candidate: Candidate) -> float:
    return candidate.tokens if candidate.cost_usd is None else candidate.cost_usd


def _on_frontier(candidate: Candidate, table: Sequence[Candidate]) -> bool:
    by_cost = all(one.cost_usd is not None for one in table)

    def figures(one: Candidate) -> tuple[float, float, float]:
        return one.mean_ms, one.tokens, by_cost * (one.cost_usd or 0)

    own, others = figures(candidate), [figures(one) for one in table if not one.ruled_out]
    is_beaten = any(other != own and all(map(le, other, own)) for other in others)
    return not candidate.ruled_out and not is_beaten


def _choice(
    pricer: Pricer, table: list[Priced], chosen: Priced, reason: str, explains: bool = False
) -> Choice:
    problem, candidates, own = pricer.problem, [one.candidate for one in table], chosen.candidate
    splits = [one for one in table[1:] if not one.candidate.ruled_out]
    best_split = min(splits, key=lambda one: (one is not chosen, one.candidate.mean_ms), default=None)
    quote = Quote(
        decision=Decision.NO_SPLIT if own.candidate == SINGLE else Decision.SPLIT,
        chosen=own.candidate,
        reason=reason,
        candidates=tuple(replace(one, on_frontier=_on_frontier(one, candidates)) for one in candidates),
        considered=tuple(asides(pricer, chosen, best_split)) if explains else (),
        warning=budgeting.warning(problem, own)
        if all(one.exceeds or one.ruled_out for one in candidates)
        else None,
    )
    return Choice(
        quote,
        [[problem.tasks[index] for index in group] for group in chosen.groups],
        list(map(_standing, chosen.network.parts, chosen.network.ranks)),
    )


def _standing(part: Part, rank_ms: float) -> Standing:
    return Standing(round(rank_ms), round(part.join_ms), round(rank_ms - part.join_ms - part.work_ms))
