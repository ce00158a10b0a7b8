"""Plans and proposals: agents side by side, the merge queue, and who takes which role."""

import json

import pytest
from support.project import FIX, result
from support.repos import git

WRITE_OWN = 'for task in $FCAO_TASKS; do echo "$FCAO_ROLE" > $task; done'
MEET = 'touch "$NOTES/$FCAO_TASKS"; until test -f "$NOTES/a" -a -f "$NOTES/b"; do sleep 0.02; done'


def task(task_id, **fields):
    return {"id": task_id, "goal": f"Write {task_id}", "check": f"test -f {task_id}"} | fields


def test_independent_tasks_run_at_once_in_trees_of_their_own(project):
    script = f"if test $FCAO_TASKS = c; then cat a b; else {MEET}; test ! -e a -a ! -e b; fi && {WRITE_OWN}"
    ran = project.run(script, plan=[task("a"), task("b"), task("c", needs=["a", "b"])], checks=None)
    assert [project.delivered(ran, name) for name in "abc"] == ["worker"] * 3
    workers = [agent for agent in ran.json["agents"] if agent["role"] == "worker"]
    assert [(one["ephemeral_name"], one["task_name"], one["parent_agent_id"]) for one in workers] == [
        ("Atlas", "Write a", "primary"),
        ("Vega", "Write b", "primary"),
        ("Lyra", "Write c", "primary"),
    ]
    assert ran.json["decision"] == "SPLIT" and {one["state"] for one in ran.json["tasks"]} == {"CLOSED"}
    assert git(project.root, "rev-list", "--count", f"HEAD..{ran.json['branch']}") == "3"


def test_with_no_split_one_agent_gets_all_tasks_in_order(project):
    plan = [task("b", needs="a"), task("a")]
    ran = project.run(
        f'echo "$FCAO_TASKS" >> "$NOTES/runs"; {WRITE_OWN}', "--split", "never", plan=plan, checks=None
    )
    assert (project.delivered(ran, "b"), project.note("runs"), ran.json["decision"]) == (
        "primary",
        "a b\n",
        "NO_SPLIT",
    )


def test_a_conflict_goes_back_with_both_sides_in_the_tree(project):
    script = f"""
    if test $FCAO_ATTEMPT = 1; then {MEET}; echo $FCAO_TASKS > answer.txt
    else cat > "$NOTES/brief"; cp answer.txt "$NOTES/conflict"; printf 'a\\nb\\n' > answer.txt; fi"""
    plan = [task(name, check=f"grep -x {name} answer.txt") for name in "ab"]
    ran = project.run(script, plan=plan, checks=None)
    assert project.delivered(ran, "answer.txt") == "a\nb"
    assert sorted(ran.task(name)["attempts"] for name in "ab") == [1, 2]
    assert "<<<<<<<" in project.note("conflict") and "These files conflict" in project.note("brief")


def test_branches_that_are_red_only_together_reopen_one_task_on_the_merged_tree(project):
    script = f"if test $FCAO_ATTEMPT = 1; then {MEET}; touch $FCAO_TASKS; else cat a b && touch glue; fi"
    ran = project.run(script, plan=[task("a"), task("b")], checks="test ! -f a -o ! -f b -o -f glue")
    assert project.delivered(ran, "glue") == ""
    assert sorted(ran.task(name)["attempts"] for name in ("root", "a", "b")) == [0, 1, 2]


@pytest.mark.slow
def test_a_worker_stands_in_for_a_primary_or_integrator_that_is_none(project):
    agents = {"worker": project.agent(f"{WRITE_OWN}; test $FCAO_TASKS != root || {FIX}")}
    assert project.delivered(project.run("", agents=agents), "root") == "worker"
    assert (
        project.delivered(
            project.run("", "--split", "always", agents=agents, plan=[task("a"), task("b")]), "root"
        )
        == "integrator"
    )


def test_a_task_goes_to_the_agent_that_it_names(project):
    agents = {"default": project.agent(WRITE_OWN), "editor": project.agent("echo editor > b")}
    ran = project.run(
        "", "--split", "never", agents=agents, plan=[task("a"), task("b", agent="editor")], checks=None
    )
    assert (project.delivered(ran, "a"), project.delivered(ran, "b")) == ("worker", "editor")


def test_the_primary_proposes_subtasks_from_a_bare_goal(project):
    propose = result({"status": "partial", "subtasks": [task("a"), task("b")]})
    script = f"""
    if test $FCAO_ROLE = primary; then {FIX}; {propose}
    else cp "$FCAO_REQUEST" "$NOTES/$FCAO_TASKS"; cp answer.txt $FCAO_TASKS; fi"""
    ran = project.run(script)
    assert (project.delivered(ran, "a"), ran.json["decision"], ran.json["topology_version"]) == (
        "right",
        "SPLIT",
        2,
    )
    request = json.loads(project.note("b"))
    assert (request["tasks"][0]["id"], request["context_projection"]["goal"]) == ("b", "Mend the answer")


def test_a_change_outside_the_scope_is_sent_back(project):
    script = 'cat > "$NOTES/brief"; touch a; if test $FCAO_ATTEMPT = 1; then touch stray; else rm stray; fi'
    ran = project.run(script, plan=[task("a", scope="./a")], checks=None)
    assert (ran.code, ran.task("a")["attempts"]) == (0, 2)
    assert "outside the task's scope were changed: stray" in project.note("brief")


@pytest.mark.slow
def test_eight_agents_in_each_of_two_worlds_do_not_mix(project):
    plan = [task(f"t{number}") for number in range(8)]
    runs = []
    for name in ("one", "two"):
        script = f'echo . > "$NOTES/{name}"; echo {name} > $FCAO_TASKS'
        runs.append(project.start(script, plan=plan, checks=None, topology={"max_fanout": 8}))
        project.note(name)
    for name, process in zip(("one", "two"), runs, strict=True):
        out, err = process.communicate(timeout=120)
        assert process.returncode == 0, err
        files = [f"{json.loads(out)['branch']}:{one['id']}" for one in plan]
        assert git(project.root, "show", *files).split() == [name] * 8


def test_a_proposed_check_that_cannot_start_is_refused_so_that_it_can_be_mended(project):
    propose = result({"status": "partial", "subtasks": [task("a", check="pytset -q")]})
    ran = project.run(f'if test $FCAO_ATTEMPT = 1; then {propose}; else cat > "$NOTES/brief"; {FIX}; fi')
    assert ran.code == 0 and "pytset was not found" in project.note("brief")
