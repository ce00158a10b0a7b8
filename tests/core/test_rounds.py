"""A closed world takes up its branch again, on the pure core."""

import random
from contextlib import suppress

import pytest
from support.model_world import ALL_ROLES, ModelWorld, words

from fcao.core import commands, events
from fcao.core.execution import ExecutionResult, ResultStatus
from fcao.core.identity import Role
from fcao.core.plan import TaskSpec
from fcao.core.policy import Budget, SplitMode
from fcao.core.review import Verdict
from fcao.core.rounds import Request, Round
from fcao.core.rules.obligations import is_witnessed
from fcao.core.verification import Amendment, LocalClosureCertificate, Obligation
from fcao.core.world import Ticket

WISH = Request(key="comment:1", text="Add b")


def closed(**settings):
    world = ModelWorld(lambda tasks, attempt, tree: tree.add("a"), checks=["a"], **settings)
    assert world.run().lifecycles.world == "CLOSED"
    return world


def play(world, agent, *requests, theirs=None):
    """`theirs` is the tree that a person pushed."""
    head, world.agent = world.state.head, agent
    start = head if theirs is None else world.commit(theirs, head)
    others = () if theirs is None else (start.commit,)
    world.submit(
        commands.OpenRound(Round(start=start, tip=start.commit, by_others=others, requests=requests))
    )
    return go_on(world)


def go_on(world):
    world.submit(commands.Resume(world.state.budget))
    state = world.run()
    assert world.replayed() == state
    return state


def adds_b_with_a_check(tasks, attempt, tree):
    tree.add("b")
    return ExecutionResult(lcc=LocalClosureCertificate(obligations=(Obligation(text="b", check="b"),)))


def test_a_request_is_an_obligation_with_its_own_witness_and_is_taken_up_once():
    world = closed()
    made = play(world, adds_b_with_a_check, WISH).certificate
    shown = {
        one.set_by: (one.text, one.witnesses[0].kind, one.witnesses[0].check) for one in made.obligations
    }
    assert (shown["user"], shown["forge"]) == (("The goal", "fixed", "a"), ("Add b", "fixed", "b"))
    assert (made.base, made.later_bases) == ("c0", ("c1",))
    assert any("No rule can tell" in line for line in made.not_checked)
    assert play(world, None, WISH).certificate == made


def test_no_change_does_not_discharge_a_request_and_only_the_user_can_dismiss_it():
    world = closed()
    state = play(world, lambda *_: None, WISH)
    assert state.lifecycles.world == "ESCALATED" and "No file was changed" in state.reason
    world.submit(commands.Dismiss())
    made = go_on(world).certificate
    assert [one.set_by for one in made.obligations] == ["user"]
    assert "The user dismissed: Add b." in made.not_checked and play(world, None, WISH).certificate == made
    with pytest.raises(commands.RefusalError, match="no open request"):
        world.submit(commands.Dismiss())


def test_an_unrelated_change_waits_for_a_person_whose_review_holds_in_later_rounds():
    world = closed()
    state = play(world, lambda tasks, attempt, tree: tree.add("other"), WISH)
    assert state.lifecycles.world == "BLOCKED" and "what the pull request asks for" in state.reason
    world.submit(commands.Approve())
    assert go_on(world).certificate.obligations[-1].witnesses[0].kind == "review"
    made = play(world, None, theirs={"a", "other", "theirs"}).certificate
    assert 'The review of "Add b" was of an earlier tree.' in made.not_checked


@pytest.mark.parametrize("by", ["an agent", "a person"])
def test_a_review_does_not_outlast_a_change_to_what_it_approved(by):
    world = closed()
    play(world, lambda tasks, attempt, tree: tree.add("prose"), Request(key="k", text="Write prose"))
    world.submit(commands.Approve())
    assert go_on(world).certificate

    def undoes(tasks, attempt, tree):
        tree.discard("prose")
        return adds_b_with_a_check(tasks, attempt, tree)

    state = play(world, undoes, WISH) if by == "an agent" else play(world, None, theirs={"a", "theirs"})
    assert state.lifecycles.world == "BLOCKED" and "waits for your review" in state.reason
    world.submit(commands.Approve())
    assert not any("earlier tree" in line for line in go_on(world).certificate.not_checked)


def test_a_reviewer_sees_the_whole_change_and_the_request_that_lost_its_witness():
    world = closed(roles=ALL_ROLES | {Role.TWIN: "default"}, reviewer=lambda *_: Verdict.CONCUR)
    play(world, lambda tasks, attempt, tree: tree.add("prose"), Request(key="k", text="Write prose"))
    play(world, adds_b_with_a_check, WISH, theirs={"a"})
    probe = world.events(events.Probed)[-1].probe
    assert probe.before == world.state.first_base and "'Write prose': NO WITNESS" in probe.evidence[0]


def asks(tasks, attempt, tree):
    tree.add("b")
    wanted = Amendment(test="test_a.py", reason="The text says so")
    return ExecutionResult(lcc=LocalClosureCertificate(amendments=(wanted,)))


@pytest.mark.parametrize("ticket", [None, Ticket("https://forge.invalid/issues/1", is_the_goal=True)])
def test_a_twin_grants_an_amendment_only_if_it_has_read_no_ticket(ticket):
    roles = ALL_ROLES | {Role.TWIN: "default"}
    world = ModelWorld(asks, checks=["b"], roles=roles, reviewer=lambda *_: Verdict.CONCUR, ticket=ticket)
    assert bool(world.run().judge.grants) == (ticket is None)


def test_a_twin_that_has_read_a_comment_grants_no_amendment():
    world = closed(roles=ALL_ROLES | {Role.TWIN: "default"}, reviewer=lambda *_: Verdict.CONCUR)
    state = play(world, asks, WISH)
    assert state.lifecycles.world == "BLOCKED" and not state.judge.grants
    world.submit(commands.Approve())
    assert [one.granted_by for one in go_on(world).certificate.amendments] == ["user"]


def test_a_reviewing_model_is_asked_even_where_there_is_a_witness():
    world = closed(roles=ALL_ROLES | {Role.TWIN: "default"}, reviewer=lambda *_: Verdict.CONCUR)
    first, world.reviewer = world.state.head, lambda *_: Verdict.CHALLENGE
    assert play(world, adds_b_with_a_check, WISH).lifecycles.world == "ESCALATED"
    assert (
        next(one.probe for one in world.events(events.Probed) if "b" in one.probe.revision.tree).before
        == first
    )


def test_a_persons_commit_is_certified_with_no_agent_and_mended_at_no_cost_if_it_breaks_a_check():
    world = closed()
    assert words(play(world, None, theirs={"a", "theirs"}).certificate.tree) == {"a", "theirs"}
    state = play(world, lambda tasks, attempt, tree: tree.add("a"), theirs={"theirs"})
    assert words(state.certificate.tree) == {"a", "theirs"} and state.root.failures == 0


@pytest.mark.parametrize("is_failure, ending", [(True, "CLOSED"), (False, "BLOCKED")])
def test_an_old_check_that_passes_again_witnesses_a_failure_and_no_wish(is_failure, ending):
    request = Request(key="k", text="It", is_failure=is_failure)
    state = play(closed(), lambda tasks, attempt, tree: tree.add("a"), request, theirs={"theirs"})
    assert state.lifecycles.world == ending


@pytest.mark.parametrize("path, holder", [("y", "y"), ("elsewhere", "root"), (None, "root")])
def test_only_the_task_that_changed_the_file_is_reopened(path, holder):
    tasks = [TaskSpec(id=name, goal=name, check=(name,)) for name in "xy"]
    world = ModelWorld(lambda ids, attempt, tree: tree.update(ids), tasks, split=SplitMode.ALWAYS)
    world.run()
    before = len(world.events(events.Dispatched))
    assert play(world, adds_b_with_a_check, Request(key="k", text="Add b", path=path)).certificate
    assert [one.delegation_id for one in world.events(events.Dispatched)[before:]] == [holder]


def test_a_plans_own_check_can_witness_a_failure_where_the_world_has_none():
    world = ModelWorld(lambda ids, attempt, tree: tree.add("x"), [TaskSpec(id="x", goal="x", check=("x",))])
    world.run()
    made = play(
        world, world.agent, Request(key="k", text="It", is_failure=True), theirs={"theirs"}
    ).certificate
    assert made.obligations[-1].witnesses[0].check == "x"


def test_rounds_draw_on_the_worlds_budget():
    world = closed(budget=Budget(deadline_ms=10**9))
    world.submit(commands.OpenRound(Round(start=world.state.head, tip="c1", requests=(WISH,))))
    world.submit(commands.Resume(Budget(deadline_ms=1)))
    assert "deadline" in world.state.reason and len(world.events(events.Dispatched)) == 1
    with pytest.raises(commands.RefusalError, match="round"):
        world.submit(commands.OpenRound(Round(start=world.state.head, tip="c1")))


@pytest.mark.parametrize("seed", range(6))
def test_rounds_under_any_steering_close_only_with_a_witness_for_each_request(seed):
    dice = random.Random(seed)

    def agent(ids, attempt, tree):
        tree.update(dice.choice(["xy", "xy", "xyb", "", "z"]), [f"n{dice.randrange(9)}"][: dice.randrange(2)])
        asks = ExecutionResult(status=ResultStatus.BLOCKED, question="Which?")
        return dice.choice([None, None, asks, adds_b_with_a_check(ids, attempt, set(tree))])

    tasks = [TaskSpec(id=name, goal=name, check=(name,)) for name in "xy"]
    split = dice.choice([SplitMode.ALWAYS, SplitMode.NEVER])
    world = ModelWorld(lambda ids, attempt, tree: tree.update(ids), tasks, split=split)
    state, world.agent = world.run(), agent
    for number in range(25):
        if state.lifecycles.world == "CLOSED":
            of_forge = [one for one in state.certificate.obligations if one.set_by == "forge"]
            assert len(of_forge) == sum(len(one.requests) for one in state.rounds)
            assert all(map(is_witnessed, of_forge)) and {"x", "y"} <= words(state.certificate.tree)
            theirs = world.commit(words(state.head.tree) ^ {dice.choice("xbpq")}, state.head)
            paths = dice.sample(["x", "y", None], dice.randrange(3))
            asked = tuple(Request(key=f"{number}{path}", text=f"{number}{path}", path=path) for path in paths)
            wish = commands.OpenRound(Round(start=dice.choice([state.head, theirs]), tip="", requests=asked))
        else:
            wish = dice.choice([commands.Dismiss(), commands.Approve(), commands.Reject("No")])
        for command in (wish, commands.Resume(state.budget, dice.choice([None, "Go on"]))):
            with suppress(commands.RefusalError):
                world.submit(command)
        world.run(choose=dice.choice)
    assert state.rounds and world.replayed() == state
