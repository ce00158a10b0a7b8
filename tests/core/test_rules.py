"""The rules, one at a time, on the pure core."""

import msgspec
import pytest
from support.model_world import ModelWorld

from fcao.core import commands, events
from fcao.core.authority import Authority
from fcao.core.delegation import Stage
from fcao.core.execution import ExecutionResult, ResultStatus
from fcao.core.identity import Role
from fcao.core.lifecycle import WorldState
from fcao.core.plan import TaskSpec
from fcao.core.planner import Decision
from fcao.core.policy import Budget, Limits, RiskClass, SplitMode
from fcao.core.rules.twin import objection_to_closure
from fcao.core.topology import Edge, EdgeType, NodeType, edges, nodes
from fcao.core.usage import Usage

ALWAYS = SplitMode.ALWAYS
SLOW = 60_000


def task(task_id, *needs, **fields):
    return TaskSpec(id=task_id, goal=task_id, needs=needs, **{"check": (task_id,), **fields})


def honest(task_ids, attempt, words):
    words.update(task_ids)


def attempts(state):
    return {one.id: one.attempts for one in state.delegations.values() if one.attempts}


def proposal(*tasks):
    return ExecutionResult(status=ResultStatus.PARTIAL, subtasks=tasks)


def test_checking_and_merging_are_nodes_and_a_split_is_a_new_version():
    state = ModelWorld(honest, [task("a"), task("b", "a")], split=ALWAYS).run()
    assert (state.decision, state.topology_version) == (Decision.SPLIT, 2)
    assert {node.id: node.type for node in nodes(state)}.items() >= {
        ("a", NodeType.TASK),
        ("verify:a", NodeType.VERIFY),
        ("merge:a", NodeType.MERGE),
        ("commit:root", NodeType.COMMIT),
    }
    assert {Edge("b", EdgeType.REQUIRES, "a"), Edge("merge:a", EdgeType.JOINS, "verify:root")} <= set(
        edges(state)
    )


@pytest.mark.parametrize("check_ms", [1, SLOW], ids=["caught at the merge", "found by bisection"])
def test_of_branches_that_are_green_alone_and_red_together_only_the_culprit_goes_back(check_ms):
    def agent(task_ids, attempt, words):
        words.update(task_ids)
        if task_ids == ("c",):
            words.add("clash") if attempt == 1 else words.remove("clash")

    tasks = [task("a", check=("a !clash",)), *(task(name) for name in "bcdef")]
    world = ModelWorld(agent, tasks, split=ALWAYS, check_ms=check_ms)
    state = world.run()
    assert state.lifecycles.world is WorldState.CLOSED
    assert attempts(state) == dict.fromkeys("abdef", 1) | {"c": 2}
    assert len(world.events(events.Reopened)) == (check_ms == SLOW)


def test_a_breakage_is_a_debt_while_tasks_that_depend_on_it_are_to_come():
    state = ModelWorld(honest, [task("api"), task("callers", "api")], ["!api|callers"], split=ALWAYS).run()
    assert (state.lifecycles.world, attempts(state)) == (WorldState.CLOSED, {"api": 1, "callers": 1})


def test_a_final_failure_with_no_culprit_goes_to_an_integrator():
    state = ModelWorld(honest, [task("a"), task("b")], ["root"], split=ALWAYS).run()
    assert state.lifecycles.world is WorldState.CLOSED
    assert (state.holder(state.root).role, state.root.attempts) == (Role.INTEGRATOR, 1)


def test_a_slow_suite_runs_on_the_base_and_the_final_tree_only():
    world = ModelWorld(honest, [task(name) for name in "abcdefgh"], ["!bug"], split=ALWAYS, check_ms=SLOW)
    world.run()
    assert sum(event.receipt.check.command == "!bug" for event in world.events(events.Verified)) == 2


def test_a_passing_receipt_is_reused_for_the_same_tree():
    world = ModelWorld(honest, checks=["root"])
    world.run()
    receipts = [event.receipt for event in world.events(events.Verified)]
    assert [receipt.tree for receipt in receipts if not receipt.confirmation] == ["", "root"]


def test_conflicts_cost_no_attempts_however_often_a_sibling_wins_the_race():
    def agent(task_ids, attempt, words):
        words.update([*task_ids, f"round{attempt}*"])

    world = ModelWorld(agent, [task(name) for name in "abcdef"], split=ALWAYS)
    assert world.run().lifecycles.world is WorldState.CLOSED
    assert max(attempts(world.state).values()) > 3


def test_lineage_is_recursive_and_stops_at_the_depth_limit():
    def agent(task_ids, attempt, words):
        if len(task_ids) == 1:
            return proposal(task("x", check=()), task("y", check=()))
        return words.update([*task_ids, "root"])

    state = ModelWorld(agent, checks=["root"], split=ALWAYS).run()
    assert state.lifecycles.world is WorldState.CLOSED
    leaf = state.holder(state.delegations["x.x"])
    parent = state.agents[leaf.parent_agent_id]
    assert (parent, parent.parent_agent_id) == (state.holder(state.delegations["x"]), "primary")
    assert state.children_started == 6


def test_children_start_from_the_groundwork_of_their_parent():
    seen = []

    def agent(task_ids, attempt, words):
        seen.append("interface" in words)
        words.update(["interface", *task_ids])
        return proposal(task("a"), task("b")) if task_ids == ("root",) else None

    assert ModelWorld(agent, checks=["a b"]).run().lifecycles.world is WorldState.CLOSED
    assert seen == [False, True, True]


def test_on_no_split_the_proposer_carries_on_within_the_same_attempt():
    def agent(task_ids, attempt, words):
        return proposal(task("a"), task("b", "a")) if task_ids == ("root",) else words.update(task_ids)

    state = ModelWorld(agent, checks=["a b"]).run()
    assert (state.decision, attempts(state), state.children_started) == (Decision.NO_SPLIT, {"root": 1}, 0)


def test_an_agent_cannot_give_its_subtasks_rights_that_it_lacks():
    def agent(task_ids, attempt, words):
        if task_ids == ("root",):
            return proposal(task("a", amends=("golden",)))
        return words.update(["a", "golden"])

    state = ModelWorld(agent, checks=["a"], split=ALWAYS, protect=("golden",)).run()
    assert "Protected files were changed: golden" in state.reason


def test_no_change_is_enough_only_where_an_earlier_merge_did_the_task():
    def agent(task_ids, attempt, words):
        words.update(["a", "b"] * (task_ids == ("a",)))

    done_by_a = ModelWorld(agent, [task("a"), task("b", "a")], split=ALWAYS).run()
    assert done_by_a.lifecycles.world is WorldState.CLOSED
    for checks in [(), ("!bug",)]:
        never_red = ModelWorld(agent, [task("a"), task("b", "a", check=checks)], split=ALWAYS).run()
        assert "No file was changed" in never_red.reason


def test_an_optional_task_that_fails_is_deferred_and_listed():
    tasks = [task("a"), task("b", check=("never",), mandatory=False)]
    state = ModelWorld(honest, tasks, split=ALWAYS).run()
    assert (state.lifecycles.world, state.certificate.deferred_nodes) == (WorldState.CLOSED, ("b",))


def test_the_risk_of_a_task_that_was_left_out_needs_no_approval():
    tasks = [task("a"), task("b", check=("never",), mandatory=False, risk=RiskClass.R4)]
    assert ModelWorld(honest, tasks, split=ALWAYS).run().lifecycles.world is WorldState.CLOSED


@pytest.mark.parametrize("mandatory", [True, False])
def test_a_task_does_not_close_by_handing_its_work_to_a_subtask_that_fails(mandatory):
    def agent(task_ids, attempt, words):
        if task_ids == ("b",):
            return proposal(task("s", check=("never",), mandatory=False))
        return words.update(task_ids)

    state = ModelWorld(agent, [task("a"), task("b", check=(), mandatory=mandatory)], split=ALWAYS).run()
    assert state.delegations["b"].stage is (Stage.SPLIT if mandatory else Stage.DEFERRED)
    assert state.lifecycles.world is (WorldState.ESCALATED if mandatory else WorldState.CLOSED)


def test_an_open_question_is_shown_beside_a_failure():
    def agent(task_ids, attempt, words):
        return ExecutionResult(status=ResultStatus.BLOCKED, question="Which?") if task_ids == ("b",) else None

    assert "Vega (b) asks: Which?" in ModelWorld(agent, [task("a"), task("b")], split=ALWAYS).run().reason


def test_a_failed_task_lets_independent_ones_finish_and_holds_up_its_dependents():
    state = ModelWorld(honest, [task("a", check=("never",)), task("b"), task("c", "a")], split=ALWAYS).run()
    assert state.reason.startswith("Task a is not done after 3 attempts")
    assert [state.delegations[name].stage for name in "abc"] == [Stage.FAILED, Stage.JOINED, Stage.WAITING]


def test_no_agent_starts_past_the_budget_but_paid_work_may_close():
    def agent(task_ids, attempt, words):
        words.update(task_ids)
        return ExecutionResult(usage=Usage(cost_usd=2.0))

    budget = Budget(usd=1)
    state = ModelWorld(agent, [task("a"), task("b", "a")], split=ALWAYS, budget=budget).run()
    assert (attempts(state), state.reason) == ({"a": 1}, "The budget of $1 is spent ($2)")
    assert ModelWorld(agent, checks=["root"], budget=budget).run().lifecycles.world is WorldState.CLOSED


def test_a_repeated_result_is_recorded_and_changes_nothing():
    world = ModelWorld(honest, checks=["root"], limits=Limits(max_attempts=1))
    result = world.result_of("run:root:1")
    world.submit(result)
    before = msgspec.json.encode(world.state.delegations)
    world.submit(result)
    assert world.events(events.ResultIgnored) and msgspec.json.encode(world.state.delegations) == before


def test_the_twin_challenges_a_closure_that_lacks_a_task():
    state = ModelWorld(honest, [task("a"), task("b")], split=ALWAYS).run()
    assert objection_to_closure(state) is None
    state.delegations["b"].stage = Stage.READY
    assert objection_to_closure(state) == "Mandatory tasks are not closed: b"


def test_a_refused_command_changes_nothing():
    world = ModelWorld(honest, checks=["root"])
    with pytest.raises(commands.RefusalError, match="waits at no gate"):
        world.submit(commands.Approve())
    assert world.replayed() == world.state


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("src/a.py", True),
        ("src/../secret", False),
        ("../src/a.py", False),
        ("README.md", True),
        ("docs/README.md", False),
        ("app/[id].ts", True),
        ("src/golden/a", False),
        ("src/golden/amended", True),
        ("lib/a.py", False),
    ],
)
def test_a_change_must_lie_in_every_scope_of_its_lineage(path, allowed):
    own = ("src", "README.md", "app/[id].ts")
    authority = Authority(
        scopes=((*own, "docs/x"), (*own, "lib")), protected=("src/golden/**",), amends=("src/golden/amended",)
    )
    assert authority.may_change(path) is allowed
