"""Breach, repartition, ladders, budgets and queues, on the production core in simulated time."""

from dataclasses import replace as changed

import pytest
from msgspec.structs import replace

from fcao.core import commands, events
from fcao.core.delegation import Stage
from fcao.core.execution import ExecutionResult, ResultStatus
from fcao.core.forecast.subjects import AgentTerms
from fcao.core.lifecycle import WorldState
from fcao.core.plan import TaskSpec
from fcao.core.planner.choosing import choose
from fcao.core.policy import Budget, Limits, Policy, SplitMode
from fcao.core.repartition import Action, Trigger
from fcao.core.rules import replanning
from fcao.core.temporal import Envelope
from fcao.core.usage import Usage
from fcao.core.verification import CheckStage
from fcao.testing.simulator import Act, Models, Simulation, Workers, simulate, simulated_world

SECOND, MINUTE = 1_000, 60_000
ALWAYS = SplitMode.ALWAYS


def task(task_id, *needs, ms=MINUTE, **fields):
    expected = ms and Envelope(lower_ms=round(0.8 * ms), upper_ms=round(1.25 * ms))
    fields = {"scope": (f"{task_id}.py",), "check": (task_id,), "expected": expected} | fields
    return TaskSpec(id=task_id, goal=task_id, needs=needs, **fields)


def taking(ms, **by_task):
    return Workers(task_ms=lambda task, dice: by_task.get(task.id, ms))


def play(tasks, agent, world=None, models=None, **policy):
    world = world or simulated_world(Policy(**policy))
    return simulate(tasks, world=world, models=changed(models or Models(), agent=agent))


def seen(simulation, kind):
    return [event for _, event in simulation.events if isinstance(event, kind)]


def receipts(simulation):
    return [event.receipt for event in seen(simulation, events.Repartitioned)]


def is_closed(simulation):
    return simulation.state.lifecycles.world is WorldState.CLOSED


def test_a_slow_agent_breaches_and_is_left_to_finish():
    run = play([task("a"), task("slow")], taking(MINUTE, slow=20 * MINUTE), split=ALWAYS)
    breaches = seen(run, events.EstimateBreached)
    assert is_closed(run) and run.state.delegations["slow"].executions == 1 and not receipts(run)
    assert {one.delegation_id for one in breaches} == {"slow"} and 1 < len(breaches) < 9
    assert breaches[0].observed_ms == 75 * SECOND < run.state.envelopes["slow"].lower_ms


@pytest.mark.parametrize("finished_first", [True, False])
def test_a_stalled_agents_work_is_checked_and_else_taken_over(finished_first):
    def agent(job, dice):
        stalls = job.attempt == 1
        return Act(
            duration_ms=None if stalls else MINUTE, done=("a",) if finished_first or not stalls else ()
        )

    run = play([task("a")], agent, split=ALWAYS)
    assert is_closed(run) and run.state.delegations["a"].executions == 2 - finished_first
    moves = [(one.action, one.trigger, one.new_version - one.old_version) for one in receipts(run)]
    assert moves == [(Action.REASSIGN, Trigger.STALL, 1)] * (not finished_first)
    assert run.state.children_started == 2 - finished_first


def test_a_node_that_keeps_being_reassigned_is_frozen():
    limits = Limits(max_attempts=6, max_repartition_per_node=2)
    run = play([task("a")], lambda job, dice: Act(duration_ms=None), split=ALWAYS, limits=limits)
    assert (len(receipts(run)), len(seen(run, events.Frozen)), is_closed(run)) == (2, 1, False)


def fan_after_two(ms):
    first = [task("p", ms=10 * MINUTE), task("q", ms=10 * MINUTE)]
    return [*first, *(task(f"t{number}", "p", "q", ms=ms) for number in range(6))]


def test_tasks_that_turn_out_long_are_split_before_they_begin():
    tasks = fan_after_two(SECOND)
    truth = Workers(task_ms=lambda task, dice: 100 * task.expected.upper_ms)
    run, rigid = (play(tasks, truth, limits=Limits(max_repartition_per_node=most)) for most in (4, 0))
    (receipt, *_) = receipts(run)
    assert receipt.action is Action.SPLIT and len(receipt.new_groups) > len(receipt.old_groups)
    assert is_closed(run) and run.now_ms < rigid.now_ms and receipt.expected_gain_ms > 10 * SECOND
    assert seen(rigid, events.Frozen) and not receipts(rigid)


def test_tasks_that_turn_out_tiny_are_merged_before_they_begin():
    def agent(job, dice):
        done = tuple(one.id for one in job.tasks)
        return Act(duration_ms=SECOND, done=done, result=ExecutionResult(usage=Usage(input_tokens=100_000)))

    run = play(fan_after_two(10 * MINUTE), agent)
    (receipt,) = receipts(run)
    assert (receipt.action, len(receipt.old_groups), len(receipt.new_groups)) == (Action.MERGE, 6, 1)
    assert is_closed(run) and run.state.children_started == 3


@pytest.mark.parametrize(("task_ms", "is_priced"), [(1, False), (MINUTE, True)])
def test_many_tasks_are_priced_again_only_where_that_costs_little(monkeypatch, task_ms, is_priced):
    def agent(job, dice):
        return Act(duration_ms=task_ms, done=tuple(one.id for one in job.tasks))

    priced = []
    monkeypatch.setattr(replanning, "_TASKS_ALWAYS_PRICED", 2)
    monkeypatch.setattr(replanning, "_WORK_MS_PER_FURTHER_TASK", 10 * SECOND)
    monkeypatch.setattr(replanning, "choose", lambda problem: priced.append(problem) or choose(problem))
    assert is_closed(play(fan_after_two(10 * MINUTE), agent)) and bool(priced) == is_priced


def test_a_critical_path_that_has_moved_is_reordered():
    """The plan's own figures turn out far too high, so the tasks that have none come to matter most."""
    planned = [task(f"p{number}", ms=60 * MINUTE, agent=f"p{number}") for number in range(10)]
    chain = [
        task(f"c{number}", *[f"c{number - 1}"] * (number > 0), ms=None, agent=f"c{number}")
        for number in range(6)
    ]
    truth = Workers(task_ms=lambda task, dice: 4 * MINUTE)
    run = play([*planned, *chain], truth, limits=Limits(max_fanout=2))
    rigid = play([*planned, *chain], truth, limits=Limits(max_fanout=2, max_repartition_per_node=0))
    assert receipts(run)[0].action is Action.REORDER and is_closed(run) and run.now_ms < rigid.now_ms


def test_a_late_holder_that_proposes_subtasks_gets_a_receipt():
    def agent(job, dice):
        if job.tasks[0].id != "late":
            return Act(duration_ms=MINUTE, done=tuple(one.id for one in job.tasks))
        parts = tuple(task(name, ms=10 * MINUTE) for name in "xyz")
        return Act(
            duration_ms=30 * MINUTE, edits=False, result=ExecutionResult(status="partial", subtasks=parts)
        )

    run = play([task("late", ms=5 * MINUTE)], agent, split=ALWAYS)
    assert [(one.action, one.trigger) for one in receipts(run)] == [(Action.SPLIT, Trigger.ESTIMATE_BREACH)]
    assert is_closed(run) and seen(run, events.Advised)


def with_ladder(prices, **policy):
    world = simulated_world(Policy(split=ALWAYS, **policy))
    terms = {
        name: AgentTerms(model=name, usd_per_million=price and (price,) * 3) for name, price in prices.items()
    }
    roles = dict.fromkeys(world.roles, next(iter(prices)))
    return replace(world, roles=roles, agents=terms, ladders=dict.fromkeys(roles, tuple(prices)))


def only_strong(hands):
    def agent(job, dice):
        hands.append(job.agent.agent_type)
        return Act(duration_ms=MINUTE, done=tuple(one.id for one in job.tasks if hands[-1] == "strong"))

    return agent


@pytest.mark.parametrize("tasks", [[task("a")], []], ids=["a worker", "the Primary"])
@pytest.mark.parametrize(
    ("prices", "expected"),
    [
        ({"cheap": None, "strong": None}, ["cheap", "strong"]),
        ({"cheap": 1.0, "fair": 5.0, "good": 25.0, "strong": 125.0}, ["cheap", "good", "strong"]),
        ({"cheap": 9.0, "strong": 3.0}, ["strong"]),
    ],
)
def test_a_task_starts_where_closure_is_cheapest_and_moves_up(tasks, prices, expected):
    hands = []
    assert is_closed(play(tasks, only_strong(hands), with_ladder(prices))) and hands == expected


def test_work_moves_up_the_ladder_when_the_world_may_name_no_more_agents():
    hands, world = [], with_ladder({"cheap": None, "strong": None}, limits=Limits(max_agents=1))
    run = play([task("a")], only_strong(hands), world)
    assert is_closed(run) and hands == ["cheap", "strong"] and run.state.children_started == 1


def test_mandatory_work_is_not_deferred_with_an_optional_task_of_its_agent():
    tasks = [
        task("fails", agent="one", mandatory=False),
        task("extra", "fails", agent="other", mandatory=False),
        task("must", agent="other"),
    ]

    def agent(job, dice):
        return Act(duration_ms=MINUTE, done=tuple(one.id for one in job.tasks if one.id != "fails"))

    run = play(tasks, agent, split=SplitMode.NEVER)
    assert is_closed(run) and run.state.certificate.deferred_nodes == ("fails", "extra")


def test_a_spent_budget_closes_the_mandatory_work_that_it_paid_for():
    tasks = [task("a"), *(task(name, "a", mandatory=False, resources=("db",)) for name in "xy")]
    run = play(
        tasks,
        taking(MINUTE),
        models=Models(report_every_ms=10 * MINUTE),
        split=ALWAYS,
        budget=Budget(tokens=9),
    )
    assert is_closed(run) and run.state.certificate.deferred_nodes == ("x", "y")
    assert seen(run, events.SteppedDown) and len(seen(run, events.Dispatched)) == 1


def test_under_shortage_the_subtasks_of_work_that_has_begun_go_on():
    workers = Workers(
        proposals={"extra": [task("x"), task("y", "x")]}, task_ms=lambda task, dice: 50 * MINUTE
    )
    tasks = [task("a"), task("extra", mandatory=False)]

    def agent(job, dice):
        act = workers(job, dice)
        return act if job.tasks[0].id != "y" else changed(act, duration_ms=SECOND)

    run = play(tasks, agent, split=ALWAYS, budget=Budget(deadline_ms=61 * MINUTE))
    assert seen(run, events.SteppedDown) and not seen(run, events.TasksDeferred)
    assert run.state.delegations["y"].stage is Stage.JOINED


def test_a_world_at_rest_has_no_authority_to_revoke():
    run = play([task("a")], lambda job, dice: Act(duration_ms=SECOND), split=ALWAYS)
    with pytest.raises(commands.RefusalError, match="no agent is at work"):
        run.submit(commands.Revoke("a"))


def test_under_shortage_optional_work_is_deferred_in_the_open():
    tasks = [
        task("a"),
        task("b", "a"),
        task("extra", "a", mandatory=False),
        task("more", "extra", mandatory=False),
    ]
    run = play(tasks, taking(MINUTE), split=ALWAYS, budget=Budget(tokens=150_000))
    assert "is left of the token" in seen(run, events.SteppedDown)[0].reason
    assert is_closed(run) and run.state.certificate.deferred_nodes == ("extra", "more")


def test_what_running_agents_will_spend_is_counted_before_another_starts():
    tasks = [task("first"), *(task(f"t{number}", "first") for number in range(6))]
    silent = Models(report_every_ms=10 * MINUTE)
    run = play(tasks, taking(MINUTE), models=silent, split=ALWAYS, budget=Budget(tokens=240_000))
    assert not is_closed(run) and run.state.spending.total.tokens == 240_000


def test_fan_out_pauses_while_checks_fall_behind():
    backlogs = []
    world = simulated_world(Policy(split=ALWAYS, limits=Limits(max_fanout=3)))
    models = Models(agent=taking(SECOND), check_ms=lambda check, dice: MINUTE, check_slots=1)
    tasks = [task(f"t{number}") for number in range(20)]
    run = simulate(
        tasks, world=world, models=models, invariant=lambda state, _: backlogs.append(state.schedule.backlog)
    )
    assert is_closed(run) and seen(run, events.HeldBack) and max(backlogs) < 6


def test_a_long_merge_queue_is_merged_in_batches_with_fewer_checks():
    def run(threshold):
        models = Models(
            check_ms=lambda check, dice: 10 * SECOND, check_slots=16, merge_ms=lambda dice: SECOND
        )
        limits = Limits(max_fanout=16, hierarchical_merge_threshold=threshold)
        return play(
            [task(f"t{number}") for number in range(16)],
            taking(MINUTE),
            models=models,
            split=ALWAYS,
            limits=limits,
        )

    batched, serial = run(5), run(100)
    assert is_closed(batched) and batched.now_ms < serial.now_ms
    assert "1" * 6 not in "".join(str(int(one.batched)) for one in seen(batched, events.MergeBuilt))
    assert len(batched.state.certificate.receipts) == 17


@pytest.mark.parametrize(
    ("stage", "runs"), [(None, 2), (CheckStage.COMMIT, 2), (CheckStage.MERGE, 4), (CheckStage.LOCAL, 5)]
)
def test_a_slow_check_runs_where_the_profile_places_it(stage, runs):
    world = simulated_world(Policy(split=ALWAYS))
    world = replace(world, checks=(replace(world.checks[0], stage=stage),))
    run = play(
        [task(name) for name in "abc"], taking(MINUTE), world, Models(check_ms=lambda check, dice: MINUTE)
    )
    assert (
        is_closed(run)
        and sum(one.receipt.check.command == "goal" for one in seen(run, events.Verified)) == runs
    )


def test_revoking_a_parent_revokes_its_descendants_and_nobody_else():
    workers = Workers(
        proposals={"a": [task("x"), task("y")], "x": []}, task_ms=lambda task, dice: 10 * MINUTE
    )
    run = Simulation(simulated_world(Policy(split=ALWAYS)), Models(agent=workers))
    run.submit(commands.Start((task("a"), task("b"))))
    run.after(5 * MINUTE, lambda: run.submit(commands.Revoke("Atlas", "Wrong way")))
    stages = {one.id: one.stage for one in run.run().delegations.values()}
    assert (stages["x"], stages["y"], stages["b"]) == (Stage.FAILED, Stage.FAILED, Stage.JOINED)
    assert "Wrong way" in run.state.reason and [one.delegation_id for one in run.state.merges] == ["b"]
    run.submit(commands.Resume(Budget()))
    assert run.run().lifecycles.world is WorldState.CLOSED


def test_a_quick_proposal_teaches_no_rate_of_spending():
    """Its few tokens in a moment, times a whole task's duration, would pass any budget."""

    def agent(job, dice):
        if job.tasks[0].id != "root":
            return Act(duration_ms=MINUTE, done=tuple(one.id for one in job.tasks))
        parts, usage = tuple(task(name, ms=None) for name in "abcd"), Usage(input_tokens=8_000)
        proposal = ExecutionResult(status=ResultStatus.PARTIAL, subtasks=parts, usage=usage)
        return Act(duration_ms=300, edits=False, result=proposal)

    assert play([], agent, budget=Budget(tokens=20_000_000)).state.decision == "SPLIT"
