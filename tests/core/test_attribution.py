"""Each task, later instruction and deferral needs evidence of its own. On the pure core."""

import pytest
from support.model_world import ALL_ROLES, ModelWorld

from fcao.core import commands, events
from fcao.core.execution import ExecutionResult
from fcao.core.identity import Role
from fcao.core.operators import Occasion
from fcao.core.plan import TaskSpec
from fcao.core.policy import Budget, SplitMode
from fcao.core.review import Verdict
from fcao.core.rounds import Request, Round
from fcao.core.verification import Amendment, LocalClosureCertificate, Obligation

WITH_TWIN = ALL_ROLES | {Role.TWIN: "judge"}
BOTH_MODES = pytest.mark.parametrize("split", [SplitMode.NEVER, SplitMode.ALWAYS])


def approve_all(probe, words):
    return Verdict.CONCUR


def write_task_ids(task_ids, attempt, words):
    words.update(task_ids)


def build_agent(*added, check=None, amendment=None):
    def run_agent(task_ids, attempt, words):
        words.update(added)
        obligations = (Obligation(text=check, check=check),) if check else ()
        amendments = (Amendment(test=amendment, reason="The goal changes it"),) if amendment else ()
        return ExecutionResult(lcc=LocalClosureCertificate(obligations=obligations, amendments=amendments))

    return run_agent


def resume_after(world, *user_commands, agent=None, hint=None):
    world.agent = agent or world.agent
    for command in (*user_commands, commands.Resume(Budget(), hint)):
        world.submit(command)
    state = world.run()
    assert world.replayed() == state
    return state


def get_witness_kinds(state):
    obligations = (obligation for obligation in state.certificate.obligations if obligation.set_by == "user")
    return {obligation.text: obligation.witnesses[0].kind for obligation in obligations}


def list_closure_probes(world):
    return [event.probe for event in world.events(events.Probed) if event.probe.occasion is Occasion.CLOSURE]


def create_closed_world(**settings):
    world = ModelWorld(build_agent("fix"), checks=["fix"], **settings)
    assert world.run().lifecycles.world == "CLOSED"
    return world


def build_plan(fix_check):
    return [TaskSpec(id="fix", goal="Fix it", check=fix_check), TaskSpec(id="name", goal="Choose a name")]


@BOTH_MODES
def test_task_without_a_check_is_listed_as_not_checked(split):
    state = ModelWorld(write_task_ids, build_plan(("fix",)), ["fix !bug"], split=split).run()

    assert get_witness_kinds(state) == {"Fix it": "fixed", "Choose a name": "claim"}
    assert any(line.startswith("No check shows that name is done") for line in state.certificate.not_checked)


@BOTH_MODES
def test_task_without_a_check_rests_on_a_review(split):
    plan = build_plan(("fix",))
    world = ModelWorld(write_task_ids, plan, ["fix !bug"], WITH_TWIN, reviewer=approve_all, split=split)

    assert get_witness_kinds(world.run()) == {"Fix it": "fixed", "Choose a name": "review"}


def test_witness_that_no_task_owns_is_listed_for_the_goal():
    state = ModelWorld(write_task_ids, build_plan(()), ["fix"], split=SplitMode.NEVER).run()

    assert get_witness_kinds(state) == {"Fix it": "claim", "Choose a name": "claim", "The goal": "fixed"}


@pytest.mark.parametrize(("name_check", "expected_count"), [("fix", 1), ("name", 0)])
def test_tasks_with_a_common_witness_are_listed_as_not_checked(name_check, expected_count):
    plan = [build_plan(("fix",))[0], TaskSpec(id="name", goal="Choose a name", check=(name_check,))]

    lines = ModelWorld(write_task_ids, plan, split=SplitMode.NEVER).run().certificate.not_checked

    assert sum(line.startswith("Every witness of fix, name is also") for line in lines) == expected_count


def test_reopened_task_without_new_evidence_waits_for_a_review():
    state = resume_after(create_closed_world(), commands.Reopen("root", "Handle NaN"), agent=build_agent("#"))

    assert state.lifecycles.world == "BLOCKED"
    assert 'the instruction "Handle NaN"' in state.reason


def test_reopened_task_closes_on_a_check_that_fails_on_the_reopened_tree():
    agent = build_agent("nan", check="nan")

    state = resume_after(create_closed_world(), commands.Reopen("root", "Handle NaN"), agent=agent)

    assert get_witness_kinds(state) == {"The goal": "fixed", "Handle NaN": "fixed"}
    assert [instruction.text for instruction in state.certificate.instructions] == ["Handle NaN"]


def test_second_reopening_cannot_use_the_witness_of_the_first():
    world = create_closed_world()
    resume_after(world, commands.Reopen("root", "Handle NaN"), agent=build_agent("nan", check="nan"))

    state = resume_after(world, commands.Reopen("root", "Handle None"), agent=build_agent("#"))

    assert 'shows that the instruction "Handle None" is done' in state.reason


def test_approved_reopening_needs_no_second_approval():
    world = create_closed_world()
    resume_after(world, commands.Reopen("root", "Reword it"), agent=build_agent("#"))
    resume_after(world, commands.Approve())

    state = resume_after(world, commands.Reopen("root", "Handle NaN"), agent=build_agent("nan", check="nan"))

    assert get_witness_kinds(state) == {"The goal": "fixed", "Reword it": "review", "Handle NaN": "fixed"}


def test_reopening_by_a_conversation_needs_evidence_too():
    reopen = commands.ByModel(commands.Reopen("root", "Handle NaN"))

    assert resume_after(create_closed_world(), reopen, agent=build_agent("#")).lifecycles.world == "BLOCKED"


@pytest.mark.parametrize("recipient", ["root", "twin"])
def test_message_makes_the_twin_review_the_closure(recipient):
    world = ModelWorld(build_agent("fix"), checks=["fix"], roles=WITH_TWIN, reviewer=approve_all)
    world.submit(commands.Send(recipient, "Rename it"))

    certificate = world.run().certificate

    assert len(list_closure_probes(world)) == 1
    assert [instruction.text for instruction in certificate.instructions] == ["Rename it"]


def test_hint_reaches_an_agent_whose_work_is_being_checked():
    world = ModelWorld(build_agent("fix"), checks=["fix"])
    world.submit(world.result_of(next(key for key in world.state.due if not key.startswith("check:"))))
    world.submit(commands.Stop("test"))

    state = resume_after(world, hint="Rename it")

    assert (state.lifecycles.world, state.root.executions) == ("CLOSED", 2)
    assert [instruction.text for instruction in world.state.instructions] == ["Rename it"]


def test_hint_lets_a_refused_amendment_be_requested_again():
    world = ModelWorld(build_agent("work", amendment="tests/test_a.py"), checks=["fix"])
    world.run()
    assert resume_after(world, commands.Reject("No")).lifecycles.world == "ESCALATED"

    state = resume_after(world, hint="You may amend it")

    assert "asks to amend `tests/test_a.py`" in state.reason


@pytest.mark.parametrize("amends", [(), ("tests/test_a.py",)])
def test_amendment_does_not_last_into_a_later_round(amends):
    agent = build_agent("fix", amendment="tests/test_a.py")
    world = ModelWorld(agent, checks=["fix"], roles=WITH_TWIN, reviewer=approve_all, amends=amends)
    head = world.run().head
    later_round = Round(start=head, tip=head.commit, requests=(Request(key="comment:1", text="More"),))

    state = resume_after(
        world, commands.OpenRound(later_round), agent=build_agent("more", amendment="tests/test_a.py")
    )

    assert "asks to amend `tests/test_a.py`" in state.reason
    assert (state.root.contract.authority.amends, state.judge.amended_files) == ((), ())


def create_world_with_failing_optional_task(agent, **settings):
    optional = TaskSpec(id="half", goal="Half", check=("never",), mandatory=False)
    plan = [TaskSpec(id="fix", goal="Fix", check=("fix",)), optional]
    return ModelWorld(agent, plan, split=SplitMode.NEVER, **settings)


def test_tree_that_may_hold_deferred_work_waits_for_a_review():
    state = create_world_with_failing_optional_task(write_task_ids).run()

    assert state.lifecycles.world == "BLOCKED"
    assert "unfinished work on deferred task half" in state.reason


def test_agent_is_asked_to_revert_deferred_work_before_the_review():
    def run_agent(task_ids, attempt, words):
        words.update(task_ids)
        if world.state.root.feedback and "Revert every change" in world.state.root.feedback.reason:
            words.remove("half")

    world = create_world_with_failing_optional_task(run_agent, roles=WITH_TWIN, reviewer=approve_all)

    assert world.run().certificate.tree == "fix"
    assert any("Task half was deferred" in line for line in list_closure_probes(world)[0].evidence)
