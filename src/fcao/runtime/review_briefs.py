"""What a reviewer is shown: a projection of the state and the diff, and never an agent's transcript."""

from collections.abc import Iterator
from dataclasses import dataclass

from fcao.adapters.markup import bullets, fenced, sections
from fcao.core.delegation import Delegation
from fcao.core.effects import RunReview
from fcao.core.execution import ContextProjection
from fcao.core.identity import AgentIdentity, Role
from fcao.core.instruction import Instruction
from fcao.core.operators import ADVISORY, QUESTIONS, Occasion
from fcao.core.plan import ROOT, TaskSpec
from fcao.core.policy import Budget
from fcao.core.review import VERDICTS_OF, Probe
from fcao.core.rounds import Request
from fcao.core.rules.quoting import what_is_left
from fcao.core.state import State
from fcao.runtime.briefs import asked_for, format_instructions
from fcao.text import shortened

_LONGEST_PATCH = 40_000
_LONGEST_STAT = 6_000
_LONGEST_ITEM = 1_000
_MOST_TASKS = 100
_PART = {
    Role.TWIN: "You are the Twin, an independent peer of the agents. You judge their work, and never do it.",
    Role.AUDITOR: "You are a fresh auditor. You judge this one piece of work, and never do it.",
    Role.ARBITER: "You are the arbiter of this one dispute between the work's author (Primary) and the Twin.",
}
_ASKED = {
    Occasion.TOPOLOGY: "Work on these tasks has begun. Your answer is passed on as advice.",
    Occasion.FAILURE: "This work keeps failing. Your answer is passed on to its agent as advice.",
    Occasion.CONFLICT: "This work conflicts with other work. Your answer is passed on as advice.",
    Occasion.BREACH: "This work is late, and still goes on. Your answer is passed on as advice.",
    Occasion.AMENDMENT: (
        "An agent asks that old tests stop judging its work. Approve only if the user's goal or later "
        "instructions make each of them wrong, or plainly do not cover it. That a test is hard to pass is no "
        "reason."
    ),
    Occasion.MERGE: "This work has passed its checks, and is merged if you do not object.",
    Occasion.CLOSURE: "This is the final tree. It is delivered as meeting the goal if you approve.",
}
_MEANING = {
    Role.TWIN: "CONCUR approves, CHALLENGE and REOPEN object, ESCALATE asks a person; IDLE is no verdict.",
    Role.AUDITOR: "pass approves, and fail objects.",
    Role.ARBITER: "Only PRIMARY_SUPPORTED lets the work through. INSUFFICIENT_EVIDENCE asks a person.",
}
_FINDINGS = (
    "Give each finding its task's id and, if you can, a check: one shell command that fails now because of "
    "the fault, and passes once it is mended. It runs in a clean copy, so it must need no file of yours."
)


@dataclass(frozen=True, kw_only=True)
class Dossier:
    request_id: str
    agent: AgentIdentity
    probe: Probe
    attempt: int
    has_met: bool
    """This reviewer has been briefed before, and may remember it."""
    trouble: str
    tasks: tuple[TaskSpec, ...]
    evidence: tuple[str, ...]
    accounts: tuple[str, ...]
    instructions: tuple[Instruction, ...]
    requests: tuple[Request, ...]
    projection: ContextProjection
    budget: Budget


def dossier_for(state: State, request_id: str, review: RunReview) -> Dossier:
    probe, world, opinions = review.probe, state.world, state.oversight.opinions
    delegation, earlier = state.delegations[probe.delegation_id], opinions[probe.key]
    tasks = _tasks(state, delegation, probe.occasion)
    holders = dict.fromkeys([delegation.id, *(state.tasks[task.id].delegation_id for task in tasks)])
    answered = (one for one in opinions.values() if one.review or one.bad_answers)
    return Dossier(
        request_id=request_id,
        agent=state.agents[review.agent_id],
        probe=probe,
        attempt=earlier.bad_answers + 1,
        has_met=any(one.agent_id == review.agent_id for one in answered),
        trouble=earlier.trouble,
        tasks=tasks,
        evidence=(*probe.evidence, *_passed_checks(state, probe)),
        accounts=tuple(line for holder in holders for line in _account(state.delegations[holder])),
        instructions=tuple(
            instruction
            for instruction in state.instructions
            if not instruction.by_model and (probe.role is Role.TWIN or not instruction.is_for_twin)
        ),
        requests=state.requests,
        projection=ContextProjection(
            world_id=world.world_id,
            goal=world.goal,
            constraints=world.constraints,
            checks=tuple(check.command for check in world.checks if not check.hidden),
        ),
        budget=what_is_left(state),
    )


def _tasks(state: State, delegation: Delegation, occasion: Occasion) -> tuple[TaskSpec, ...]:
    task_ids = list(delegation.contract.task_ids)
    if occasion in (Occasion.TOPOLOGY, Occasion.CLOSURE):
        task_ids += [task_id for task_id, task in state.tasks.items() if task.parent_id == delegation.id]
    tasks = (state.tasks[task_id] for task_id in dict.fromkeys(task_ids))
    return tuple(task.spec for task in tasks if not task.deferred)[:_MOST_TASKS]


def _passed_checks(state: State, probe: Probe) -> Iterator[str]:
    """A reviewer that is not told runs the whole suite again."""
    for check in state.world.checks if probe.occasion is Occasion.CLOSURE else ():
        receipt = state.receipt(probe.revision.tree, check)
        if receipt and receipt.passed and not check.hidden:
            yield f"`{check.command}` passes on a clean copy."


def _account(delegation: Delegation) -> Iterator[str]:
    if delegation.summary:
        yield f"{delegation.id} says: {delegation.summary}"
    if lcc := delegation.lcc:
        yield from (f"{delegation.id} leaves open: {gap}" for gap in lcc.open_gaps)
        yield from (f"{delegation.id} assumes: {assumption}" for assumption in lcc.assumptions)


def setting(dossier: Dossier) -> str:
    """The same for every question to one reviewer."""
    seen = dossier.projection
    return sections(
        ("The user's goal", seen.goal),
        ("Constraints", bullets(seen.constraints)),
        ("Your part", _PART[dossier.probe.role]),
    )


def question(dossier: Dossier, stat: str, patch: str) -> str:
    probe = dossier.probe
    asked = bullets(f"{QUESTIONS[operator]} ({operator})" for operator in probe.operators)
    where = (
        f"The current folder holds the tree; `git diff {probe.before.commit} HEAD` shows the whole change."
    )
    accounts = "\n".join(shortened(line, _LONGEST_ITEM) for line in dossier.accounts[:_MOST_TASKS])
    verdicts = ", ".join(VERDICTS_OF[probe.role])
    findings = "" if probe.occasion in ADVISORY or probe.occasion is Occasion.AMENDMENT else _FINDINGS
    return sections(
        (f"Review: {probe.occasion}", f"{_ASKED[probe.occasion]}\n\n{asked}"),
        format_instructions(dossier.instructions, ""),
        asked_for(dossier.requests, "The finished change must answer each of these."),
        ("Tasks", bullets(_task(task) for task in dossier.tasks if task.id != ROOT)),
        ("Evidence", bullets(shortened(line, _LONGEST_ITEM) for line in dossier.evidence)),
        ("What the agents say, which is only their claim", accounts and fenced(accounts)),
        (
            "The change",
            stat
            and f"{where}\n\n{fenced(shortened(stat, _LONGEST_STAT) + shortened(patch, _LONGEST_PATCH))}",
        ),
        ("Your verdict", f"One of {verdicts}, with a reason. {_MEANING[probe.role]} {findings}".strip()),
        ("Your last answer could not be used", dossier.trouble),
    )


def _task(task: TaskSpec) -> str:
    terms = {"risk": task.risk, "needs": ", ".join(task.needs), "checks": "; ".join(task.check)}
    notes = "".join(f" [{name}: {value}]" for name, value in terms.items() if value)
    return shortened(f"{task.id}: {task.goal}{notes}", _LONGEST_ITEM)
