"""A run corrects itself: hidden defects, late agents, queues, ladders, revocation. Agents are scripted."""

import json

import pytest
from support.project import FIX, result, wait_until
from support.repos import commit_files

import fcao

QUICK = {"lower_ms": 50, "upper_ms": 300}
ANSWER = {"id": "answer", "goal": "Mend it", "check": "sh check.sh", "expected": QUICK}


def log(project, *types):
    lines = map(json.loads, project.fcao("log", "--json").out.splitlines())
    return [one for one in lines if one["event_type"] in types]


def own_file_tasks(count, check="test -f {}"):
    return [
        {"id": f"t{number}", "goal": "Write it", "check": check.format(f"t{number}")}
        for number in range(count)
    ]


@pytest.mark.slow
def test_a_defect_that_only_the_merged_tree_shows_reopens_its_task_alone(project):
    commit_files(project.root, {"check.sh": "sleep 1.1; ! { test -f t0 && test -f clash; }"})
    script = "touch $FCAO_TASKS; if [ $FCAO_TASKS = t1 ]; then sleep 0.5; rm clash || touch clash; fi"
    ran = project.run(script, "--split", "always", plan=own_file_tasks(2))
    assert (ran.code, ran.task("t0")["attempts"], ran.task("t1")["attempts"]) == (0, 1, 2)
    assert [(one["actor"]["role"], one["target"]["task_id"]) for one in log(project, "REOPEN")] == [
        ("twin", "t1")
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    "sign",
    ["echo at work", "date +%N > scratch.local", "python -c 'sum(range(3_000_000))'"],
    ids=["output", "files", "processor"],
)
def test_a_slow_agent_that_works_is_left_to_finish(project, sign):
    script = f"end=$(($(date +%s) + 3)); while [ $(date +%s) -lt $end ]; do {sign}; sleep 0.4; done; {FIX}"
    ran = project.run(script, "--split", "always", plan=[ANSWER], temporal={"stall_after": "1s"})
    assert (ran.code, ran.task("answer")["attempts"], log(project, "REPARTITION")) == (0, 1, [])
    assert log(project, "ESTIMATE_BREACH") and ran.task("answer")["envelope"]["upper_ms"] > 1_000


@pytest.mark.slow
def test_a_late_agent_that_stalls_is_replaced_from_its_saved_work(project):
    script = f"if test -f half; then {FIX}; else echo saved > half; sleep 600; fi"
    ran = project.run(script, "--split", "always", plan=[ANSWER], temporal={"stall_after": "1s"})
    assert project.delivered(ran, "half") == "saved"
    first, *_, last = log(project, "ESTIMATE_BREACH", "REPARTITION")
    assert (first["event_type"], last["decision"]["action"]) == ("ESTIMATE_BREACH", "REASSIGN")
    assert last["data"]["receipt"]["new_version"] == ran.json["topology_version"] == 3
    assert [agent["ephemeral_name"] for agent in ran.json["agents"][2:]] == ["Atlas", "Vega"]
    assert project.fcao("metrics", "--json").code == 0


@pytest.mark.slow
def test_a_regrouped_world_closes_and_is_accounted_for(project):
    minutes = {"expected": {"lower_ms": 480_000, "upper_ms": 750_000}}
    tasks = [one | minutes | {"scope": one["id"]} for one in own_file_tasks(5)]
    tasks[2:] = [one | {"needs": ["t0", "t1"]} for one in tasks[2:]]
    usage = result({"usage": {"input_tokens": 200_000, "output_tokens": 0}})
    ran = project.run(f"touch $FCAO_TASKS; {usage}", plan=tasks, checks=None)
    (regrouped,) = log(project, "REPARTITION")
    assert (ran.code, regrouped["data"]["receipt"]["new_groups"]) == (0, [["t2", "t3", "t4"]])
    metrics = project.fcao("metrics", "--json").json
    assert (metrics["counts"]["executions"], metrics["counts"]["repartitions"]) == (3, 1)
    assert sum(step["duration_ms"] for step in metrics["critical_path"]) == metrics["time"]["makespan_ms"]
    story = project.fcao("why", "t4").out
    assert "is given t4\n" in story and "is given t2\n" not in story and "MERGE, to topology 3" in story


@pytest.mark.slow
def test_workers_that_outrun_their_checks_are_held_back(project):
    tasks = own_file_tasks(6, "test -f {} && sleep 0.5")
    ran = project.run(
        "touch $FCAO_TASKS", "--split", "always", plan=tasks, checks="none", topology={"max_fanout": 2}
    )
    assert ran.code == 0 and log(project, "BACK_PRESSURE")
    steps = [
        1 if one["event_type"] == "DISPATCH" else -1 for one in log(project, "DISPATCH", "TASK_COMPLETE")
    ]
    assert max(sum(steps[:count]) for count in range(len(steps))) <= 3


def test_work_moves_up_the_ladder_with_its_evidence(project):
    cheap, strong = project.agent("echo tried > notes"), project.agent(f'cat > "$NOTES/brief"; {FIX}')
    ran = project.run("", agents={"worker": [cheap, "strong"], "strong": strong})
    assert project.delivered(ran, "notes") == "tried" and "`sh check.sh` failed" in project.note("brief")
    assert [agent["agent_type"] for agent in ran.json["agents"][2:]] == ["worker", "strong"]
    assert "is not a role" not in ran.err


def test_a_check_that_is_placed_locally_judges_each_tasks_own_work(project):
    checks = {"tidy": {"run": "! test -f mess", "kind": "lint"}}
    script = "touch $FCAO_TASKS; rm mess || touch mess"
    ran = project.run(
        script, "--split", "always", plan=own_file_tasks(1), checks=checks, verification={"local_for": "lint"}
    )
    (sent_back,) = log(project, "VERIFY_FAIL")
    assert ran.code == 0 and sent_back["decision"]["reason"].startswith("On a clean copy of the work")


def test_a_revoked_agent_is_stopped_and_its_work_kept(project):
    driver = project.start(
        f'test -f half && {FIX} && exit; echo saved > half; echo up > "$NOTES/up"; sleep 600'
    )
    project.note("up")
    assert project.fcao("revoke", "Polaris", "--reason", "Wrong way").code == 0
    wait_until(lambda: driver.poll() is not None)
    assert driver.returncode == 1 and "Wrong way" in json.loads(driver.communicate()[0])["reason"]
    assert project.delivered(project.fcao("resume", "--json"), "half") == "saved"


def test_a_childs_budget_lies_within_its_parents(project):
    budgets = {}

    def agent(request):
        budgets[request.task.id] = request.budget
        usage = {"input_tokens": 1_000, "output_tokens": 0}
        if request.task.id in ("root", "a"):
            parts = "a" if request.task.id == "root" else "b"
            return {"status": "partial", "subtasks": [{"id": parts, "goal": "Part"}], "usage": usage}
        return {"usage": usage}

    profile = {"workspace": {"kind": "none"}, "checks": "none", "twin": {"mode": "off"}}
    outcome = fcao.run(
        "Goal",
        agents={"default": agent},
        profile=profile,
        split="always",
        max_tokens=9_000,
        path=project.root,
    )
    assert outcome.state == "CLOSED" and [one.tokens for one in budgets.values()] == [9_000, 8_000, 7_000]
    assert [one.parent_agent_id for one in outcome.agents[2:]] == ["primary", outcome.agents[2].instance_id]
