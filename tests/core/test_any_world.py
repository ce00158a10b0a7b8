"""Seeded random worlds: any plan, any agents, results in any order, stops and repeated results."""

import random
from collections import Counter
from contextlib import suppress

import msgspec
import pytest
from support.model_world import ALL_ROLES, ModelWorld, holds

from fcao.core import commands, events
from fcao.core.delegation import UNDER_WAY, Stage
from fcao.core.execution import AgentDecision, ExecutionResult, ResultStatus
from fcao.core.identity import Role
from fcao.core.lifecycle import WorldState
from fcao.core.outcome import outcome_of
from fcao.core.plan import TaskSpec
from fcao.core.policy import Limits, RiskClass, SplitMode, TwinMode
from fcao.core.review import VERDICTS_OF, Finding, Review, Verdict
from fcao.core.state import State
from fcao.core.topology import edges, nodes
from fcao.core.verification import Amendment, LocalClosureCertificate


def random_tasks(rng, prefix, most):
    ids = [f"{prefix}{number}" for number in range(rng.randint(1, most))]
    return [
        TaskSpec(
            id=task_id,
            goal=task_id,
            check=(f"{task_id} !bug{rng.randrange(3)}",) if rng.random() < 0.8 else (),
            needs=tuple(other for other in ids[:index] if rng.random() < 0.25),
            resources=("db",) if rng.random() < 0.15 else (),
            mandatory=rng.random() < 0.85,
            subdelegate=rng.random() < 0.8,
            risk=RiskClass.R3 if rng.random() < 0.15 else None,
        )
        for index, task_id in enumerate(ids)
    ]


def random_agent(rng):
    def agent(task_ids, attempt, words):
        roll = rng.random()
        if roll < 0.12:
            words.update(["groundwork"] * rng.randint(0, 1))
            return ExecutionResult(status=ResultStatus.PARTIAL, subtasks=tuple(random_tasks(rng, "t", 3)))
        if roll < 0.22:
            statuses = [
                ResultStatus.FAILED,
                ResultStatus.BLOCKED,
                ResultStatus.PARTIAL,
                ResultStatus.UNAVAILABLE,
            ]
            return ExecutionResult(status=rng.choice(statuses), question="?")
        if roll < 0.25:
            lcc = LocalClosureCertificate(amendments=(Amendment(test=f"t{rng.randrange(3)}.py", reason="?"),))
            return ExecutionResult(status=rng.choice([ResultStatus.BLOCKED, ResultStatus.COMPLETE]), lcc=lcc)
        if roll < 0.27:
            return ExecutionResult(status=ResultStatus.BLOCKED, decision=rng.choice(list(AgentDecision)))
        if roll < 0.32:
            return None
        words.difference_update({"bug0", "bug1", "bug2"})
        words.update(task_id.rpartition(".")[2] for task_id in task_ids)
        words.update(word for word in (f"bug{rng.randrange(3)}", "shared*") if rng.random() < 0.15)
        return None

    return agent


def random_reviewer(rng):
    def reviewer(probe, words):
        findings = [
            Finding(summary="?", task=f"t{rng.randrange(4)}", check=rng.choice([None, "t0", "!bug2"]))
        ]
        verdicts = VERDICTS_OF[probe.role]
        verdict = verdicts[0] if rng.random() < 0.6 else rng.choice([*verdicts, Verdict.PASS, None])
        return verdict and Review(verdict=verdict, findings=tuple(findings[: rng.randint(0, 1)]))

    return reviewer


def random_steering(rng, state):
    task_id = rng.choice(list(state.tasks))
    answers = [commands.Approve(), commands.Reject("no")]
    return rng.choice([commands.Reopen(task_id, "again"), commands.Send(task_id, "hello"), *answers])


def assert_sound(state):
    delegations, schedule, limits = list(state.delegations.values()), state.schedule, state.policy.limits
    running = Counter(one.contract.parent_id or "" for one in delegations if one.stage is Stage.RUNNING)
    assert schedule.running == running
    assert max(running.values(), default=0) <= limits.max_fanout
    assert schedule.under_way == sum(one.stage in UNDER_WAY for one in delegations)
    assert state.children_started <= limits.max_agents
    assert sum("db" in one.contract.resources for one in delegations if one.stage is Stage.RUNNING) <= 1
    for one in delegations:
        assert one.contract.depth <= limits.max_depth
        if one.stage is Stage.RUNNING and not one.reopened:
            assert all(state.delegations[needed].executions for needed in one.contract.inputs)
        if parent := state.delegations.get(one.contract.parent_id):
            scopes = parent.contract.authority.scopes
            assert one.contract.authority.scopes[: len(scopes)] == scopes


def random_world(rng):
    return ModelWorld(
        random_agent(rng),
        random_tasks(rng, "t", 7) if rng.random() < 0.8 else (),
        checks=rng.choice([["!bug0"], ["!bug1", "t0|root"]]),
        roles=rng.choice([ALL_ROLES, {Role.WORKER: "default"}, {Role.PRIMARY: "default"}])
        | {role: "judge" for role in VERDICTS_OF if rng.random() < 0.5},
        reviewer=random_reviewer(rng),
        twin_mode=rng.choice(list(TwinMode)),
        closure_target=rng.choice([1, 1, 0.6]),
        check_ms=rng.choice([1, 60_000]),
        split=rng.choice(list(SplitMode)),
        limits=Limits(max_fanout=rng.randint(1, 4), max_agents=rng.choice([3, 32])),
        commit_risk_class=rng.choice([RiskClass.R2, RiskClass.R2, RiskClass.R4]),
    )


def play(seed):
    rng = random.Random(seed)
    world = random_world(rng)
    state = world.state

    def disturb(state):
        assert_sound(state)
        if state.due and not state.at_rest and rng.random() < 0.05:
            result = world.result_of(rng.choice(list(state.due)))
            for command in (commands.Stop("test"), result, result):
                world.submit(command)
        elif rng.random() < 0.03:
            with suppress(commands.RefusalError):
                world.submit(random_steering(rng, state))

    for _ in range(30):
        world.run(rng.choice, disturb)
        if state.lifecycles.world is WorldState.CLOSED:
            break
        if state.awaits_approval or (state.petitioners and rng.random() < 0.8):
            world.submit(rng.choice([commands.Approve(), commands.Reject("no")]))
        elif state.stopped or rng.random() < 0.7:
            hint = "hint" if state.schedule.held_up or rng.random() < 0.1 else None
            world.submit(commands.Resume(state.budget, None if state.certificate else hint))
        else:
            break
    return world


@pytest.mark.parametrize("batch", range(4))
def test_a_world_ends_closes_only_on_green_checks_and_replays(batch):
    endings = Counter()
    for seed in range(batch * 150, (batch + 1) * 150):
        try:
            endings[check(play(seed))] += 1
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    assert endings[WorldState.CLOSED] > 50 and endings[WorldState.ESCALATED] > 5, endings


def check(world):
    state = world.state
    assert world.replayed() == state == msgspec.json.decode(msgspec.json.encode(state), type=State)
    known = {node.id for node in nodes(state)}
    assert all({edge.source, edge.target} <= known for edge in edges(state))
    if state.lifecycles.world is WorldState.CLOSED:
        kept = [task.spec for task in state.tasks.values() if not task.deferred]
        commands_due = [one.command for one in state.world.checks] + [
            one for task in kept for one in task.check
        ]
        assert all(holds(command, state.head.tree) for command in commands_due)
        planned = [task for task in state.tasks.values() if task.parent_id == "root" and task.spec.mandatory]
        assert sum(not task.deferred for task in planned) >= state.policy.closure_target * len(planned) - 1e-9
        shown = {
            witness.kind
            for one in state.certificate.obligations
            if one.set_by == "user" and (state.has_reviewer or not one.has_shared_witness)
            for witness in one.witnesses
        }
        assert shown <= {"fixed", "repaired", "review"}
        assert state.head.tree != state.base.tree
        assert (
            1
            <= len(world.events(events.Committed))
            <= 1 + sum(one.by_user for one in world.events(events.Reopened))
        )
    else:
        assert outcome_of(state).branch is None
    return state.lifecycles.world
