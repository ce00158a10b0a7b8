"""Real runs whose worker is a remote agent."""

import json

import pytest
from support.a2a_agent import ScriptedAgent
from support.project import FIX, result, wait_until
from support.repos import git

slow = pytest.mark.slow
SECRET = "sk-7f3a9c1e5b2d8f4a6c0e9b7d"


def staffed(remote, **more):
    return {"agents": {"worker": remote.config | more}}


def test_it_gets_only_the_projects_own_files_and_its_work_is_delivered(project, monkeypatch):
    root, hidden = project.root, project.folder / "hidden"
    hidden.mkdir()
    (hidden / "holdout.sh").write_text("true\n")
    (project.folder / "outside.txt").write_text("not the project's")
    (root / "link").symlink_to(project.folder / "outside.txt")
    (root / "settings.py").write_text(f"KEY = '{SECRET}'\n")
    (root / "old.txt").write_text("old\n")
    git(root, "add", ".")
    git(root, "commit", "-m", "More")
    for name in ("ignored.local", "copied.local", "copied.txt"):
        (root / name).write_text("mine\n")
    monkeypatch.setenv("SERVICE_KEY", SECRET)
    checks = {"tests": "sh check.sh", "holdout": {"run": "sh holdout.sh", "hidden": str(hidden)}}
    script = f"{FIX}; rm old.txt; mkdir bin; printf '\\0\\377' > bin/é; chmod +x bin/é"

    with ScriptedAgent(script) as remote:
        ran = project.run(
            "", checks=checks, workspace={"copy": ["copied.local", "copied.txt"]}, **staffed(remote)
        )

    assert project.delivered(ran, "answer.txt") == "right"
    changed = git(root, "-c", "core.quotePath=false", "diff", "--summary", "HEAD", ran.json["branch"])
    assert changed.split() == ["create", "mode", "100755", "bin/é", "delete", "mode", "100644", "old.txt"]
    (message,) = remote.messages
    assert {part.filename for part in message.parts} == {
        "",
        ".gitignore",
        "answer.txt",
        "check.sh",
        "old.txt",
    }
    for private in (SECRET, "holdout", str(project.folder), "/worlds/"):
        assert private.encode() not in message.SerializeToString()


@slow
@pytest.mark.parametrize(
    ("script", "code", "attempts"),
    [
        pytest.param("echo Fixed", 1, 3, id="a false claim"),
        pytest.param(f"{FIX}; echo x > other.txt", 1, 3, id="outside its scope"),
        pytest.param("sleep 600", 1, 3, id="a stall"),
        pytest.param(f"{FIX}; sleep 600", 0, 1, id="a stall after the work"),
        pytest.param("kill -9 $$", 1, 3, id="a crash"),
        pytest.param(f'[ "$FCAO_ATTEMPT" = 1 ] && kill -9 $$; {FIX}', 0, 2, id="one crash"),
    ],
)
def test_a_fault_ends_as_with_a_command_agent(project, script, code, attempts):
    plan = [{"id": "fix", "goal": "Fix", "scope": ["answer.txt"], "check": "sh check.sh"}]
    plan += [
        {
            "id": "other",
            "goal": "Other",
            "scope": ["other.txt"],
            "needs": ["fix"],
            "check": "test -s other.txt",
        }
    ]
    script = f'[ "$FCAO_TASKS" = other ] && echo y > other.txt && exit; {script}'
    with ScriptedAgent(script) as remote:
        for agent in (project.agent(script), remote.config):
            ran = project.run(
                "", "--split", "always", plan=plan, agents={"worker": agent}, temporal={"stall_after": "2s"}
            )
            assert (ran.code, ran.task("fix")["attempts"]) == (code, attempts), ran.err


@slow
def test_a_cut_stream_costs_nothing(project):
    with ScriptedAgent(f'touch "$CUT"; sleep 0.5; touch "$CUT"; sleep 0.5; {FIX}') as remote:
        ran = project.run("", **staffed(remote))
    assert (ran.code, ran.task("root")["attempts"], len(remote.task_ids)) == (0, 1, 1), ran.err


@slow
@pytest.mark.parametrize("streaming", [True, False])
def test_a_question_is_answered_in_the_same_task(project, streaming):
    asks = result({"status": "blocked", "question": "Which word?", "usage": {"input_tokens": 5}})
    works = result({"usage": {"input_tokens": 7}})
    script = f'case "$1" in *"says: right"*) {FIX}; {works};; *) {asks};; esac'
    with ScriptedAgent(script, streaming=streaming) as remote:
        asked = project.run("", **staffed(remote))
        assert asked.code == 3 and "Which word?" in asked.json["reason"]
        ran = project.fcao("resume", "--hint", "right", "--json")
    assert project.delivered(ran, "answer.txt") == "right"
    assert (len(remote.messages), len(remote.task_ids), ran.json["metrics"]["input_tokens"]) == (2, 1, 12)


@slow
@pytest.mark.parametrize("knows_the_id", [True, False])
def test_after_a_kill_it_reattaches_to_the_same_task(project, home, knows_the_id):
    gate = project.notes / "go"
    with ScriptedAgent(f'echo Begun; until [ -e "{gate}" ]; do sleep 0.05; done; {FIX}') as remote:
        driver = project.start("", **staffed(remote))
        wait_until(lambda: any(json.loads(path.read_text())["task_id"] for path in home.rglob("task.json")))
        driver.kill()
        driver.communicate()
        if not knows_the_id:
            (path,) = home.rglob("task.json")
            path.write_text(json.dumps(json.loads(path.read_text()) | {"task_id": ""}))
        gate.touch()
        ran = project.fcao("resume", "--json")
    assert project.delivered(ran, "answer.txt") == "right"
    assert (len(remote.messages), remote.cancelled) == (1, [])


@slow
def test_a_hint_after_a_kill_is_not_lost_on_the_old_task(project, home):
    with ScriptedAgent(f'case "$1" in *"Say right"*) {FIX};; *) sleep 600;; esac') as remote:
        driver = project.start("", **staffed(remote))
        wait_until(lambda: remote.messages)
        driver.kill()
        driver.communicate()
        ran = project.fcao("resume", "--hint", "Say right", "--json")
    assert ran.code == 0 and remote.cancelled == remote.task_ids[:1]


@slow
def test_a_stop_cancels_the_remote_task(project):
    with ScriptedAgent("echo Begun; sleep 600") as remote:
        driver = project.start("", **staffed(remote))
        wait_until(lambda: remote.messages)
        driver.terminate()
        driver.communicate()
        assert remote.cancelled == remote.task_ids


@slow
def test_a_wrong_token_stops_at_once_and_says_how_to_mend_it(project, monkeypatch):
    with ScriptedAgent(FIX, token=SECRET) as remote:
        monkeypatch.setenv("REMOTE_TOKEN", "not-the-token-1234")
        ran = project.run("", **staffed(remote, api_key_env="REMOTE_TOKEN"))
        assert ran.code == 1 and "answered 401; set REMOTE_TOKEN" in ran.json["reason"]
        monkeypatch.setenv("REMOTE_TOKEN", SECRET)
        ran = project.fcao("resume", "--json")
    assert (ran.code, ran.task("root")["attempts"]) == (0, 1)


@slow
def test_a_project_past_the_limit_is_refused_before_anything_is_sent(project):
    with (project.root / "large.bin").open("wb") as file:
        file.truncate(33 << 20)
    with ScriptedAgent(FIX) as remote:
        ran = project.run("", **staffed(remote))
    assert (ran.code, remote.messages) == (1, []) and "the limit is 32 MiB" in ran.json["reason"]
