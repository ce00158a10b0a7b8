"""What one grouping should take, in time, tokens and money."""

from functools import lru_cache
from math import exp, log, sqrt

from msgspec import Struct

from fcao.core.planner.coupling import mask_of
from fcao.core.planner.graph import Graph, Groups, moments
from fcao.core.planner.problem import Problem
from fcao.core.planner.quote import SINGLE, Candidate, Limit
from fcao.core.planner.rehearsal import Network, Part, Rehearsal
from fcao.core.planner.scenarios import scenarios
from fcao.core.temporal import Envelope

_REACH = 1.2816
"""The ends of an 80% envelope, in deviations."""


class Priced(Struct, frozen=True):
    groups: Groups
    candidate: Candidate
    network: Network


class Pricer:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.graph = problem, Graph(problem.tasks)
        self._delegated = moments(problem.tasks, problem.delegated)
        is_same = problem.kept is problem.delegated
        self._kept = self._delegated if is_same else moments(problem.tasks, problem.kept)
        self.lengths = [mean for mean, _ in self._delegated]

    def single(self) -> Priced:
        everything = list(range(len(self.lengths)))
        part = self.part(everything, kept=self.problem.tasks[0].agent is None)
        return self.price([everything], [part], SINGLE)

    def split(self, groups: Groups) -> Priced:
        parts = [self.part(group) for group in groups]
        if self.problem.has_files:
            coupling = self.graph.coupling
            for part, group in zip(parts, groups, strict=True):
                part.members, part.rivals = mask_of(group), coupling.rivals(group)
                part.unscoped = sum(coupling.is_unscoped[index] for index in group)
                part.scoped = len(group) - part.unscoped
        return self.price(groups, parts, f"split-{len(groups)}")

    def start_up_ms(self, task_ms: float) -> float:
        assumed = self.problem.assumptions
        return assumed.start_up_ms + min(assumed.orientation_share * task_ms, assumed.longest_orientation_ms)

    def part(self, group: list[int], kept: bool = False) -> Part:
        problem, assumed, tasks = self.problem, self.problem.assumptions, self.problem.tasks
        rates = (problem.kept if kept else problem.delegated).rates[tasks[group[0]].agent]
        of_task = self._kept if kept else self._delegated
        mean = deviations = variances = 0.0
        checks: set[str] = set()
        resources: set[str] = set()
        for index in group:
            own_mean, own_deviation = of_task[index]
            mean, deviations, variances = (
                mean + own_mean,
                deviations + own_deviation,
                variances + own_deviation**2,
            )
            checks.update(tasks[index].check)
            resources.update(tasks[index].resources)
        task_ms = mean / len(group)
        retries = _retries(rates.first_pass, rates.retry_pass, problem.limits.max_attempts)
        is_fresh = not (kept and problem.proposer_is_warm)
        start_up, context = (
            is_fresh * self.start_up_ms(task_ms),
            is_fresh * assumed.repeated_context * task_ms,
        )
        work = mean * (1 + retries * assumed.rework_share)
        # On average, a task finds half of the group's other work in its agent's context.
        fullness = min(1, (mean - task_ms) / 2 / assumed.full_context_ms)
        common = assumed.correlation * deviations**2
        variance = common + (1 - assumed.correlation) * variances
        tokens_per_s = rates.input_tokens_per_s + rates.output_tokens_per_s
        return Part(
            work_ms=start_up + work * (1 + assumed.full_context_slowdown * fullness),
            deviation=sqrt(log(1 + variance / mean**2)),
            shared=sqrt(common / variance) if variance else 0,
            repair_ms=assumed.rework_share * task_ms,
            check_ms=len(checks) * rates.task_check_ms,
            merge_ms=rates.merge_ms * problem.has_files,
            guard_ms=rates.task_check_ms * bool(checks),
            tokens=(context + work * (1 + assumed.full_context_tokens * fullness)) * tokens_per_s / 1000,
            tokens_per_ms=tokens_per_s / 1000,
            usd_per_token=None if rates.usd_per_s is None else rates.usd_per_s / (tokens_per_s or 1),
            resources=tuple(sorted(resources)),
            conflict=rates.conflict,
        )

    def price(self, groups: Groups, parts: list[Part], name: str) -> Priced:
        problem, tasks = self.problem, self.problem.tasks
        unscoped = self.graph.coupling.unscoped if problem.has_files and len(groups) > 1 else 0
        inputs, overlap = self.graph.inputs(groups), problem.assumptions.unknown_overlap
        network = Network(parts, inputs, problem.limits.max_fanout, unscoped, overlap, problem.held_ms)
        rehearsals = [Rehearsal(network, durations, luck) for durations, luck in scenarios(parts)]
        times = [one.play() for one in rehearsals]
        conflicts = [
            sum(own) / len(times) for own in zip(*(one.conflicts for one in rehearsals), strict=True)
        ]
        tokens = [
            part.tokens + count * part.repair_ms * part.tokens_per_ms
            for part, count in zip(parts, conflicts, strict=True)
        ]
        costs = [
            None if part.usd_per_token is None else part.usd_per_token * own
            for part, own in zip(parts, tokens, strict=True)
        ]
        known_cost, closing_ms = sum(filter(None, costs)), self._closing_ms(len(groups))
        mean_ms = round(sum(times) / len(times) + closing_ms)
        candidate = Candidate(
            candidate=name,
            agents=len(groups),
            groups=tuple(tuple(tasks[index].id for index in group) for group in groups),
            expected=_envelope(times, parts, closing_ms),
            mean_ms=mean_ms,
            tokens=round(sum(tokens)),
            cost_usd=None if None in costs else round(known_cost, 6),
            conflicts=round(sum(conflicts), 2),
            exceeds=exceeded(problem, mean_ms, sum(tokens), known_cost),
        )
        return Priced(groups, candidate, network)

    def _closing_ms(self, agents: int) -> float:
        """The final tree gets the world's checks, and after a split every task's once more."""
        problem = self.problem
        rates = problem.delegated.rates[problem.tasks[0].agent]
        is_split = agents > 1 or problem.is_split_already
        again = len({command for task in problem.tasks for command in task.check}) if is_split else 0
        return rates.world_checks_ms * problem.has_world_checks + again * rates.task_check_ms


@lru_cache(maxsize=64)
def _retries(first_pass: float, retry_pass: float, max_attempts: int) -> float:
    """How many further attempts a task should need."""
    return (1 - first_pass) * sum((1 - retry_pass) ** failed for failed in range(min(max_attempts - 1, 20)))


def exceeded(problem: Problem, time_ms: float, tokens: float, cost_usd: float) -> tuple[Limit, ...]:
    budget = problem.budget
    needs = {
        Limit.USD: (cost_usd, budget.usd),
        Limit.TOKENS: (tokens, budget.tokens),
        Limit.DEADLINE: (time_ms, budget.deadline_ms),
    }
    return tuple(limit for limit, (needed, left) in needs.items() if left is not None and needed > left)


def _envelope(times: list[float], parts: list[Part], closing_ms: float) -> Envelope:
    if len(times) > 1:
        logs = [log(max(time, 1)) for time in times]
        middle = sum(logs) / len(logs)
        deviation = sqrt(sum((one - middle) ** 2 for one in logs) / len(logs))
    else:
        # Among many groups, only the error that they share is left.
        spreads = [part.deviation * (part.shared if len(parts) > 1 else 1) for part in parts]
        deviation = sum(spreads) / len(spreads)
        middle = log(max(times[0], 1)) - deviation**2 / 2
    lower, upper = (round(exp(middle + end * deviation) + closing_ms) for end in (-_REACH, _REACH))
    return Envelope(lower_ms=lower, upper_ms=upper, basis="quote")
