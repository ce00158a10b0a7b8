"""Quotes, through the real command: in a run, and from `fcao plan`."""

import json

import pytest
from support.project import FIX, result
from support.repos import git

import fcao
from fcao.config.load_plan import load_plan
from fcao.folders import worlds_dir

WRITE_OWN = "for task in $FCAO_TASKS; do touch $task; done"
MINUTES = {"lower_ms": 180_000, "upper_ms": 720_000}


def task(task_id, **fields):
    return {
        "id": task_id,
        "goal": f"Write {task_id}",
        "check": f"test -f {task_id}",
        "scope": task_id,
    } | fields


def plan(project, script, *options, **profile):
    return project.fcao("plan", *project.arguments(script, **profile)[1:], *options)


def workers(ran):
    assert ran.code == 0, ran.err
    return ran.json["decision"], sum(agent["role"] == "worker" for agent in ran.json["agents"])


def test_tiny_tasks_stay_with_one_agent(project):
    tasks = [task(name, expected={"lower_ms": 1_000, "upper_ms": 4_000}) for name in "abc"]
    assert workers(project.run(WRITE_OWN, plan=tasks, checks=None)) == ("NO_SPLIT", 0)


def test_independent_branches_split_and_the_quote_is_stored(project):
    tasks = [task(name, expected=MINUTES) for name in "abc"]
    assert workers(project.run(WRITE_OWN, plan=tasks, checks=None)) == ("SPLIT", 3)
    (line,) = [line for line in project.fcao("log", "--json").out.splitlines() if "CHOOSE_TOPOLOGY" in line]
    quote = json.loads(line)["data"]["quote"]
    assert [one["candidate"] for one in quote["candidates"]] == ["single", "split-2", "split-3"]
    assert quote["chosen"] == "split-3"


def test_highly_coupled_tasks_are_merged_into_one_group(project):
    coupled = [task(name, scope="answer.txt", check=f"grep -x {name} answer.txt") for name in "abc"]
    script = (
        "for task in $FCAO_TASKS; do if test $task = x; then touch x; else echo $task >> answer.txt; fi; done"
    )
    ran = project.run(script, plan=[*coupled, task("x")], checks=None)
    assert workers(ran) == ("SPLIT", 2)
    assert [ran.task(name)["attempts"] for name in "abcx"] == [1] * 4


def test_a_plan_that_cannot_meet_the_users_limit_starts_no_agent_until_it_is_raised(project):
    script, tasks = f'touch "$NOTES/ran"; {WRITE_OWN}', [task(name, expected=MINUTES) for name in "ab"]
    ran = project.run(script, "--deadline", "2m", plan=tasks, checks=None)
    assert (ran.code, ran.json["state"], (project.notes / "ran").exists()) == (1, "ESCALATED", False)
    assert "at least 3.0 min, and the deadline is 2.0 min" in ran.json["reason"]
    assert "--deadline" in project.fcao("status").out
    assert project.fcao("resume", "--deadline", "1h").code == 0


def test_a_token_limit_refuses_no_plan_of_an_agent_that_may_report_no_usage(project):
    tasks = [task(name, expected=MINUTES) for name in "ab"]
    assert workers(project.run(WRITE_OWN, "--max-tokens", "1000", plan=tasks, checks=None)) == ("SPLIT", 2)


def test_long_independent_tasks_split_whatever_the_default_token_limit(project):
    tasks = [task(name, expected={"lower_ms": 2_200_000, "upper_ms": 2_400_000}) for name in "ab"]
    quote = plan(project, WRITE_OWN, plan=tasks, checks=None, budget={"deadline": "9h"}).json
    assert [one["exceeds"] for one in quote["candidates"]] == [[], ["tokens"]]
    assert quote["decision"] == "SPLIT"


def test_on_default_estimates_a_tight_limit_is_only_a_notice(project):
    ran = project.run(WRITE_OWN, "--deadline", "80s", plan=[task("a"), task("b")], checks=None)
    assert workers(ran) == ("SPLIT", 2) and "No candidate fits" in ran.err


def test_a_plan_is_priced_with_no_provider_and_leaves_nothing(project):
    file = project.file("plan.json", {"tasks": [task("a"), task("b"), task("c", needs=["a", "b"])]})
    quote = project.fcao("plan", "--plan", file, "--json").json
    single, *_ = quote["candidates"]
    assert (quote["decision"], single["candidate"], single["groups"]) == (
        "SPLIT",
        "single",
        [["a", "b", "c"]],
    )
    assert 0 < single["expected"]["lower_ms"] < single["expected"]["upper_ms"]
    shown = project.fcao("plan", "--plan", file).out
    assert all(words in shown for words in ("split-2", "Pareto frontier", "(SPLIT): split-3 should save"))
    assert not (project.root / ".fcao").exists() and not project.branches()


@pytest.mark.parametrize("name", ["saved.yaml", "saved.json"])
def test_the_primary_only_proposes_and_the_saved_plan_runs_to_the_same_decision(project, name):
    awkward = task("no", goal="yes: 1.10\n# 中文", expected=MINUTES)
    propose = result({"status": "partial", "subtasks": [task("a", amends="check.sh"), awkward]})
    saved = project.folder / name
    script = f'cat > "$NOTES/brief"; {FIX}; {propose.replace("echo", "printf %s")}'
    quote = plan(project, script, "-o", str(saved), checks=None).json
    assert "do none of the work" in project.note("brief")
    assert not git(project.root, "status", "--porcelain", "--ignored") and not list(worlds_dir().iterdir())
    first, second = load_plan(saved, ()).plan.tasks
    assert (first.amends, second.id, second.goal) == ((), "no", awkward["goal"])
    ran = project.run(WRITE_OWN, "--plan", str(saved), checks=None)
    assert workers(ran) == (quote["decision"], 2) == ("SPLIT", 2)


def test_with_no_proposal_single_is_the_one_candidate(project):
    quote = plan(project, FIX).json
    assert (quote["decision"], [one["candidate"] for one in quote["candidates"]]) == ("NO_SPLIT", ["single"])


def test_a_primary_that_explores_too_long_is_stopped(project):
    ran = plan(project, "sleep 600", "--deadline", "1s")
    assert ran.json["decision"] == "NO_SPLIT" and "the planning budget is used up" in ran.err


def test_a_primary_that_fails_gives_no_quote_and_a_bad_output_path_spends_nothing(project):
    failed = plan(project, "exit 3")
    assert (failed.code, failed.out) == (1, "") and "could not propose subtasks" in failed.err
    refused = plan(project, 'touch "$NOTES/ran"', "-o", "missing/plan.yaml")
    assert (refused.code, (project.notes / "ran").exists()) == (2, False)


def test_from_python(project):
    async def primary(request):
        subtasks = tuple(fcao.TaskSpec(id=name, goal=name) for name in "ab")
        return fcao.ExecutionResult(status=fcao.ResultStatus.PARTIAL, subtasks=subtasks)

    planned = fcao.plan("Do it", path=project.root, agents={"default": primary}, check="sh check.sh")
    assert (planned.decision, [one.id for one in planned.plan.tasks]) == ("SPLIT", ["a", "b"])
