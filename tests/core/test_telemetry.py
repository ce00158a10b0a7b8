"""In a `ModelWorld` each command takes 10 s. The first execution takes 20: the base's check ends first."""

import random

import pytest
from support.model_world import ALL_ROLES, ModelWorld
from support.project import FIX

from fcao.core import commands, events
from fcao.core.execution import ExecutionResult
from fcao.core.identity import Role
from fcao.core.metrics import measure
from fcao.core.metrics.telemetry import Cost
from fcao.core.plan import TaskSpec
from fcao.core.policy import Limits, SplitMode, TwinMode
from fcao.core.review import Finding, Review, Verdict
from fcao.core.usage import Usage

SPENT = ExecutionResult(usage=Usage(input_tokens=100, output_tokens=10, cost_usd=0.25, tool_calls=3))


def honest(task_ids, attempt, words):
    words.update(task_ids)
    return SPENT


def task(name, **more):
    return TaskSpec(id=name, goal=name, check=(name,), **more)


def measured(world):
    world.run()
    return measure(world.log)


def test_refuted_and_repeated_work_is_not_useful():
    found = measured(
        ModelWorld(
            lambda ids, attempt, words: honest(ids if attempt == 3 else "x", 0, words), checks=["root"]
        )
    )
    work = found.work
    assert (work.invalidated_ms, work.duplicated_ms, work.useful_ms) == (20_000, 10_000, 10_000)
    assert found.useful_work_ratio == pytest.approx(1 / 4)
    assert (found.counts.retries, found.closure.claims, found.closure.claims_refuted) == (2, 3, 2)
    assert found.false_closure_rate == 2 / 4
    assert found.usage == Usage(input_tokens=300, output_tokens=30, cost_usd=0.75, tool_calls=9)
    assert (found.time.primary_ms, found.time.children_ms) == (40_000, 0)
    assert (found.estimate_calibration.judged, found.estimate_calibration.below) == (1, 1)


def test_what_one_agent_does_not_report_is_not_known():
    def agent(task_ids, attempt, words):
        honest(task_ids, attempt, words)
        return SPENT if "a" in task_ids else None

    assert measured(ModelWorld(agent, [task("a"), task("b")], split=SplitMode.ALWAYS)).usage == Usage()


def test_the_critical_path_has_checks_merges_and_waits_and_only_tasks_that_held_the_world_up():
    tasks = [task("a"), task("b"), task("c", needs=("b",))]
    found = measured(ModelWorld(honest, tasks, split=SplitMode.ALWAYS, limits=Limits(max_fanout=2)))
    assert [step.task_id for step in found.critical_path if step.activity == "work"] == ["b", "c"]
    assert "a" not in {step.task_id for step in found.critical_path}
    assert (
        found.time.waits["wait for inputs"]
        == next(s.start_ms for s in found.critical_path if s.task_id == "c") - 10_000
    )
    narrow = measured(ModelWorld(honest, tasks[:2], split=SplitMode.ALWAYS, limits=Limits(max_fanout=1)))
    assert {step.activity for step in narrow.critical_path if step.task_id == "b"} >= {
        *("wait to start", "work", "check", "merge")
    }
    assert 0 < narrow.verification_recompute_ratio < 1
    assert narrow.artifact_size.files_changed == 2


def test_a_conflict_costs_integration():
    tasks = [task("a"), task("b")]
    found = measured(
        ModelWorld(lambda ids, _, words: honest([*ids, "x*"], 0, words), tasks, split=SplitMode.ALWAYS)
    )
    assert found.counts.conflicts == 1 and found.work.unintegrable_ms > 0
    assert (found.integration.repairs.tokens, found.closure.claims_refuted) == (110, 0)


def test_a_reopened_closure_is_false_and_its_rework_late():
    world = ModelWorld(lambda ids, attempt, words: honest([*ids, str(attempt)], 0, words), checks=["root"])
    assert measured(world).late_rework == Cost(0, 0, 0)
    world.now += 3_600_000
    world.submit(commands.Reopen("root", "Not like that"))
    world.submit(commands.Resume(world.state.budget, None))
    world.run()
    world.submit(commands.Approve())
    world.submit(commands.Resume(world.state.budget, None))
    found = measured(world)
    assert (found.closure.closures, found.closure.closures_reopened, found.counts.reopens) == (2, 1, 1)
    assert found.late_rework == Cost(10_000, 110, 0.25)
    assert found.time.wall_ms - found.time.makespan_ms >= 3_600_000


def test_the_twins_value_is_what_it_caught_less_what_it_cost():
    def reviewer(probe, words):
        lacking = Review(verdict=Verdict.REOPEN, findings=(Finding(summary="No 2", check="2"),))
        return Verdict.CONCUR if "2" in words else lacking

    world = ModelWorld(
        lambda ids, attempt, words: honest([*ids, str(attempt)], 0, words),
        checks=["root"],
        roles=ALL_ROLES | {Role.TWIN: "default"},
        reviewer=reviewer,
        twin_mode=TwinMode.STRICT,
    )
    found = measured(world)
    assert found.time.twin_ms == 10_000 * len(world.events(events.Reviewed)) > 0
    assert (found.twin.failures_caught, found.twin.estimated_avoided_rework_ms) == (1, 20_000)
    assert found.twin.estimated_marginal_value_ms == 20_000 - found.time.twin_ms
    assert "review" in {step.activity for step in found.critical_path}


@pytest.mark.parametrize("seed", range(25))
def test_at_any_moment_the_path_fills_the_makespan_and_work_adds_up(seed):
    dice = random.Random(seed)
    names = "abcde"
    tasks = [
        task(name, needs=tuple(dice.sample(names[:at], min(at, dice.randrange(3)))))
        for at, name in enumerate(names)
    ]
    world = ModelWorld(
        lambda ids, _, words: honest(dice.choice([ids, ids, [*ids, "x*"], ["wrong"]]), 0, words),
        tasks,
        split=dice.choice(list(SplitMode)),
        limits=Limits(max_fanout=dice.randint(1, 4)),
    )
    world.run(choose=dice.choice)
    for log in (world.log[: dice.randint(1, len(world.log))], world.log):
        found = measure(log)
        ends = [0, *(step.start_ms + step.duration_ms for step in found.critical_path)]
        assert ends == [*(step.start_ms for step in found.critical_path), found.time.makespan_ms]
        assert all(step.duration_ms > 0 for step in found.critical_path)
    assert found.time.makespan_ms == world.state.active_ms
    if world.state.certificate:
        assert found.work.executed_ms == sum(one.worked_ms for one in world.state.delegations.values())
        assert found.work.undecided_ms == 0


def test_the_command_shows_a_real_world(project):
    ran = project.run(f'test -e "$NOTES/tried" && {FIX}; touch "$NOTES/tried"')
    found = project.fcao("metrics", "--json").json
    assert found["time"]["makespan_ms"] == ran.json["metrics"]["makespan_ms"]
    assert (found["counts"]["retries"], found["closure"]["claims_refuted"]) == (1, 1)
    assert found["usage"]["cost_usd"] is None
    shown = project.fcao("metrics").out
    assert "1 of 2 claims refuted" in shown and "an estimate" in shown and "Critical path" in shown
