"""The Twin, amendments and a person's answers, through the real command. All agents are scripted."""

import json

import pytest
from support.project import FIX, result, wait_until
from support.repos import git

from fcao.testing.model_server import Reply, ScriptedModel, ToolCall

USAGE = {"input_tokens": 100, "output_tokens": 10}
OWN_FILE = 'echo "good $FCAO_ATTEMPT" > "$FCAO_TASKS.txt"'
TASKS = [
    {"id": "plain", "goal": "Write plain.txt", "check": "test -s plain.txt"},
    {"id": "risky", "goal": "Write risky.txt", "check": "test -s risky.txt", "risk": "R3"},
]


def verdict(word, **fields):
    return result({"verdict": word, "usage": USAGE, **fields})


def staff(project, worker, **reviewers):
    return {role: project.agent(script) for role, script in {"worker": worker, **reviewers}.items()}


def log(project):
    return [json.loads(line) for line in project.fcao("log", "--json").out.splitlines()]


def test_low_risk_work_that_passes_the_users_checks_costs_the_twin_nothing(project):
    agents = staff(project, FIX, twin=f'touch "$NOTES/woken"; {verdict("CONCUR")}')
    world = project.run("", agents=agents).json
    assert (world["state"], world["twin_state"], world["metrics"]["twin_tokens"]) == ("CLOSED", "IDLE", 0)
    assert not (project.notes / "woken").exists()


@pytest.mark.slow
def test_a_defect_in_a_high_risk_task_is_audited_and_reopened_alone(project):
    finding = {"task": "risky", "summary": "It is the first draft", "check": 'grep -q "good 2" risky.txt'}
    objects = f"echo meddled > plain.txt; {verdict('REOPEN', findings=[finding])}"
    twin = f'if grep -qs "good 1" risky.txt; then {objects}; else {verdict("CONCUR")}; fi'
    ran = project.run(
        "", "--split", "always", plan=TASKS, checks=None, agents=staff(project, OWN_FILE, twin=twin)
    )
    assert (project.delivered(ran, "risky.txt"), project.delivered(ran, "plain.txt")) == ("good 2", "good 1")
    assert [one["target"]["task_id"] for one in log(project) if one["event_type"] == "REOPEN"] == ["risky"]
    assert ran.json["obligations"][-1].items() >= {"set_by": "twin", "pinned": False}.items()
    assert ran.json["metrics"]["twin_tokens"] == 4 * 110
    assert project.fcao("verify", ran.json["certificate"]).code == 0


def test_a_closure_with_no_witness_for_a_mandatory_task_is_challenged(project):
    tasks = [TASKS[0], {"id": "notes", "goal": "Write notes.txt"}]
    primary = 'echo done > plain.txt; test "$FCAO_ATTEMPT" = 1 || echo done > notes.txt'
    objects = verdict(
        "CHALLENGE", findings=[{"task": "notes", "summary": "Missing", "check": "test -s notes.txt"}]
    )
    twin = f"if test -s notes.txt; then {verdict('CONCUR')}; else {objects}; fi"
    ran = project.run(
        "", "--split", "never", plan=tasks, checks=None, agents=staff(project, primary, twin=twin)
    )
    assert project.delivered(ran, "notes.txt") == "done"
    steps = [one["event_type"] for one in log(project)]
    steps = [one for one in steps if one in ("CLOSURE_CANDIDATE", "CHALLENGE", "REOPEN", "CLOSE")]
    assert steps == ["CLOSURE_CANDIDATE", "CHALLENGE", "REOPEN", "CLOSURE_CANDIDATE", "CLOSE"]


def test_a_claim_that_lacks_a_mandatory_task_is_challenged_by_the_rules_alone(project):
    script = 'echo done > plain.txt; test "$FCAO_ATTEMPT" = 1 || echo done > other.txt'
    tasks = [TASKS[0], {"id": "other", "goal": "Write other.txt", "check": "test -s other.txt"}]
    ran = project.run("", "--split", "never", plan=tasks, checks=None, agents=staff(project, script))
    (challenge,) = [one for one in log(project) if one["event_type"] == "CHALLENGE"]
    assert (ran.code, challenge["actor"]["role"]) == (0, "twin")
    assert challenge["decision"]["reason"] == "Mandatory tasks are not closed: other"


def test_a_dispute_reaches_the_arbiter(project):
    reviewers = {
        "twin": verdict("CHALLENGE", reason="I doubt it"),
        "auditor": verdict("pass", reason="It is sound"),
        "arbiter": f'cat > "$NOTES/brief"; {verdict("PRIMARY_SUPPORTED")}',
    }
    ran = project.run("", "--risk", "R3", agents=staff(project, FIX, **reviewers))
    assert project.delivered(ran, "answer.txt") == "right"
    heard = [one for one in log(project) if one["event_type"] in ("REVIEW", "ARBITRATE")]
    assert [one["actor"]["role"] for one in heard] == ["twin", "twin", "auditor", "arbiter"]
    assert heard[-1]["authority_ref"] == "authority://review/4"
    assert all(words in project.note("brief") for words in ("I doubt it", "It is sound", "+right"))
    assert "` passes on a clean copy." in project.note("brief")


@pytest.mark.slow
def test_the_twin_keeps_one_conversation_of_its_own_on_its_own_model(project, monkeypatch):
    monkeypatch.setenv("DUMMY_KEY", "dummy-key-for-loopback")
    concur = Reply(calls=[ToolCall("fcao_verdict_submit", {"verdict": "CONCUR", "reason": "Fine"})])
    with ScriptedModel(lambda conversation: concur) as model:
        twin = {
            "model": "other",
            "api_format": "openai",
            "base_url": model.base_url,
            "api_key_env": "DUMMY_KEY",
        }
        agents = staff(project, f"{OWN_FILE}; echo $((6*7))-private-thought; seq 2000") | {"twin": twin}
        ran = project.run("", "--split", "always", plan=TASKS, checks=None, agents=agents)
    assert ran.code == 0, ran.err
    assert [request.conversation.turns for request in model.requests] == [0, 1, 2]
    assert "42-private-thought" not in json.dumps(model.requests[-1].body)


def test_a_refused_amendment_leaves_the_base_test_to_judge(project):
    asks = result({"amendments": [{"test": "check.sh", "reason": "It is too hard"}]})
    waiting = project.run("", agents=staff(project, f"echo true > check.sh; {asks}"))
    assert waiting.code == 3 and "It is too hard" in waiting.json["reason"]
    assert project.fcao("reject", "--reason", "Mend the answer").code == 0
    ran = project.fcao("resume", "--json")
    assert (ran.code, ran.json["amendments"], project.branches()) == (1, [], [])
    assert "base's own tests" in ran.json["reason"]


def test_work_with_no_witness_that_the_user_rejects_must_change(project):
    script = "echo first > notes.md; if grep -q Shorter; then echo second > notes.md; fi"
    assert project.run("", checks="true", agents=staff(project, script)).code == 3
    assert project.fcao("reject", "--json", "--reason", "Shorter").json["state"] == "ESCALATED"
    assert project.fcao("resume").code == 3
    assert project.fcao("approve").code == 0
    assert project.delivered(project.fcao("resume", "--json"), "notes.md") == "second"


@pytest.mark.slow
def test_a_closed_world_is_reopened_and_closes_again_on_the_same_branch(project):
    tasks = [task | {"risk": "R1"} for task in TASKS]
    first = project.run("", "--split", "always", plan=tasks, checks=None, agents=staff(project, OWN_FILE))
    assert "has no task 'nope'" in project.fcao("reopen", "nope", "--reason", "x").err
    reopened = project.fcao("reopen", "risky", "--reason", "Once more", "--json").json
    assert (reopened["state"], reopened["branch"], reopened["certificate"]) == ("REOPENED", None, None)
    assert (project.fcao("resume").code, project.fcao("approve").code) == (3, 0)
    second = project.fcao("resume", "--json")
    assert (project.delivered(second, "risky.txt"), second.task("plain")["attempts"]) == ("good 2", 1)
    assert git(project.root, "rev-parse", f"{second.json['branch']}~^{{tree}}") == first.json["tree"]
    assert [project.fcao("verify", ran.json["certificate"]).code for ran in (first, second)] == [0, 0]
    assert (project.fcao("replay").code, project.fcao("clean").code) == (0, 0)
    assert "only a new run" in project.fcao("reopen", "risky", "--reason", "Again").err


def test_work_is_not_accepted_before_its_agent_has_read_the_users_message(project):
    waits = 'echo yes > "$NOTES/started"; until test -f "$NOTES/go"; do sleep 0.02; done'
    driver = project.start(f"{FIX}; if grep -q 'Add a note'; then echo 注 > note; else {waits}; fi")
    project.note("started")
    assert "these do: Polaris" in project.fcao("send", "Nobody", "Hello").err
    assert project.fcao("send", "polaris", "Add a note").code == 0
    (project.notes / "go").touch()
    wait_until(lambda: driver.poll() is not None)
    world = json.loads(driver.communicate()[0])
    assert (git(project.root, "show", f"{world['branch']}:note"), world["tasks"][0]["attempts"]) == ("注", 1)
    assert "fcao reopen" in project.fcao("send", "polaris", "More").err


def test_an_amendment_that_nobody_hears_excuses_no_protected_file(project):
    parts = [{"id": name, "goal": name, "check": f"test -f {name}"} for name in "ab"]
    asks = result(
        {"status": "partial", "subtasks": parts, "amendments": [{"test": ".gitignore", "reason": "x"}]}
    )
    script = f"touch $FCAO_TASKS; test $FCAO_TASKS != root || {{ echo x >> .gitignore; {FIX}; {asks}; }}"
    ran = project.run("", "--split", "always", agents=staff(project, script), protect=".gitignore")
    assert ran.code == 1 and "Protected files were changed: .gitignore" in ran.json["reason"]


def test_an_amendment_may_name_a_path_that_is_no_pattern(project):
    asks = result({"amendments": [{"test": "app/[user-id]/a.test.js", "reason": "x"}]})
    assert project.run("", agents=staff(project, f"{FIX}; {asks}")).code == 3
    assert (project.fcao("approve").code, project.fcao("resume").code) == (0, 0)
