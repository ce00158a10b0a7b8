"""Real runs on a real Temporal server, with workers that have homes and keys of their own."""

import base64
import json
import threading
from pathlib import Path

import pytest
from support.project import FIX, result, wait_until
from support.repos import commit_files, git, make_repo

from fcao.testing.model_server import Reply, ScriptedModel, in_turn

slow = pytest.mark.slow
KEY = "sk-dummy-4f9a1c7e2b8d6a3f5e0c9b7d"


def receipts_of(ran):
    envelope = json.loads(Path(ran.json["certificate"]).read_text())
    return json.loads(base64.b64decode(envelope["payload"]))["predicate"]["receipts"]


def test_a_worker_runs_the_agent_and_the_checks_and_gets_nothing_private(project, cluster, tmp_path):
    (tmp_path / "holdout").mkdir()
    (tmp_path / "holdout/hidden.sh").write_text("grep -qx right answer.txt # held-out text\n")
    (project.root / "private.local").write_text("private text\n")
    (project.root / "shared.local").write_text("right\n")
    outside = tmp_path / "outside"
    ran = project.run(
        f'echo "$HOME" > "$NOTES/home"; touch {outside}; cp shared.local answer.txt',
        cluster=cluster.settings(send=["shared.local"]),
        workspace={"copy": ["private.local", "shared.local"]},
        checks={"tests": "sh check.sh", "holdout": {"run": "sh hidden.sh", "hidden": "holdout"}},
    )
    assert project.delivered(ran, "answer.txt") == "right"
    assert project.note("home").strip() == str(cluster.folder / "one")
    assert not outside.exists()
    assert {one["check"]["name"]: one["worker"] for one in receipts_of(ran)} == {
        "tests": "one",
        "holdout": None,
    }
    assert "run by worker one" in project.fcao("verify", ran.json["certificate"]).out
    assert "Workers get no copy of private.local" in ran.err
    sent = cluster.all_objects()
    assert "sh check.sh" in sent and base64.b64encode(b"right\n").decode() in sent
    for private in ("held-out text", "hidden.sh", "private text", base64.b64encode(b"private text").decode()):
        assert private not in sent
    assert cluster.refs() == []


@slow
def test_a_check_that_names_the_drivers_checkout_never_passes_on_it(project, cluster):
    """The worker can see that folder, as on one machine or with shared homes."""
    (project.root / "kept.txt").write_text("kept\n")
    (project.root / "back.sh").write_text(f"grep -qx kept {project.root}/kept.txt\n")

    def run(script, check):
        checks = {"tests": "sh check.sh", "old": check}
        return project.run(script, cluster=cluster.settings(), checks=checks, topology={"max_attempts": 1})

    named, spoil = f"cd {project.root} && grep -qx kept kept.txt", f"{FIX}; echo spoilt > kept.txt"
    assert run(FIX, named).code == 0
    for check in (named, "sh back.sh"):
        ran = run(spoil, check)
        assert ran.code == 1 and check in ran.json["reason"], ran.err


@slow
@pytest.mark.parametrize(
    ("option", "commits"), [("--depth=1", 1), ("--depth=2", 2), ("--filter=blob:none", 1)]
)
def test_a_clone_that_lacks_history_runs_with_its_shallow_submodule(
    project, cluster, tmp_path, option, commits
):
    library = make_repo(tmp_path / "library", {"wanted.txt": "old\n"})
    commit_files(library, {"wanted.txt": "right\n"})
    local = ("-c", "protocol.file.allow=always")
    git(project.root, *local, "submodule", "add", library.as_uri(), "library")
    for text in "123":
        commit_files(project.root, {"past.txt": text})
    git(project.root, "tag", "-am", "First", "v1")
    git(project.root, "config", "uploadpack.allowFilter", "true")
    origin = project.root.rename(tmp_path / "origin")
    shallow = ("--recurse-submodules", "--shallow-submodules")
    git(tmp_path, *local, "clone", option, *shallow, origin.as_uri(), str(project.root))
    first = 'cp library/wanted.txt half; echo $(git describe; git rev-list --count HEAD) > "$NOTES/history"'
    script = f'if [ "$FCAO_ATTEMPT" = 1 ]; then {first}; else mv half answer.txt; fi'
    ran = project.run(script, cluster=cluster.settings())
    assert project.delivered(ran, "answer.txt") == "right"
    assert project.note("history") == f"v1 {commits}\n" and cluster.refs() == []


FAULTS = {
    "a false claim": ("echo done", {}, "sh check.sh"),
    "a result outside its scope": (
        f"{FIX}; echo x > other.txt",
        {"scope": ["answer.txt"]},
        "outside the task's",
    ),
    "a stall": ("sleep 600", {}, "stalled"),
    "a dropped connection": ("kill -9 $$", {}, "signal 9"),
    "a secret in the work": (f'{FIX}; echo "$AGENT_KEY" > key.txt', {}, "A secret value was written"),
}


@slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_ends_as_it_does_on_one_machine(project, rig, fault, monkeypatch):
    script, terms, cause = FAULTS[fault]
    rig.start_server()
    rig.start_worker("one", AGENT_KEY=KEY)
    profile = {
        "plan": [{"id": "mend", "goal": "Mend it", "check": "sh check.sh", **terms}],
        "agents": {"worker": project.agent(script) | {"env": ["AGENT_KEY"]}},
        "temporal": {"stall_after": "2s"},
        "topology": {"max_attempts": 2},
    }
    there = project.run(script, "--split", "always", cluster=rig.settings(), **profile)
    monkeypatch.setenv("AGENT_KEY", KEY)
    here = project.run(script, "--split", "always", **profile)
    for ran in (here, there):
        assert (ran.code, ran.json["state"], ran.task("mend")["attempts"]) == (1, "ESCALATED", 2), ran.err
        assert cause in ran.json["reason"]
    assert there.json["reason"] == here.json["reason"]
    assert KEY not in rig.all_objects()
    assert project.branches() == rig.refs() == []


@slow
def test_a_later_attempt_has_the_earlier_work_and_a_reviewer_sees_the_change(project, cluster):
    git(project.root, "tag", "-am", "First", "v1")
    first = "mkdir -p a/b; echo 1 > a/b/c; chmod +x a/b/c; ln -s a/b/c link; echo 2 > gone"
    second = f'git describe > "$NOTES/tag"; rm gone; {FIX}'
    script = f'if [ "$FCAO_ATTEMPT" = 1 ]; then {first}; else {second}; fi'
    verdict = result({"verdict": "CONCUR", "reason": "Fine."})
    twin = project.agent(f'echo "$HOME" $(git show HEAD:answer.txt) > "$NOTES/twin"; {verdict}')
    agents = {"primary": project.agent(script), "twin": twin}
    ran = project.run(script, "--risk", "R3", agents=agents, cluster=cluster.settings())
    assert ran.code == 0, ran.err
    modes = git(project.root, "ls-tree", "-r", "--format=%(path) %(objectmode)", ran.json["branch"])
    assert set(modes.splitlines()) > {"a/b/c 100755", "link 120000"} and "gone" not in modes
    assert project.note("tag") == "v1\n"
    assert project.note("twin").split() == [str(cluster.folder / "one"), "right"]


@slow
def test_a_model_is_called_with_the_workers_key_and_its_usage_comes_while_it_runs(project, rig):
    rig.start_server()
    rig.start_worker("one", MODEL_KEY=KEY)
    wait = Reply.call("bash", command="sleep 600")
    replies, asked = in_turn(wait, wait, Reply.call("bash", command=FIX), Reply("Done")), threading.Event()
    with ScriptedModel(lambda conversation: asked.set() or replies(conversation)) as model:
        agent = {"model": "scripted", "api_format": "openai", "base_url": model.base_url}
        profile = {"agents": {"primary": agent | {"api_key_env": "MODEL_KEY"}}, "cluster": rig.settings()}
        run = project.start("", **profile)
        assert asked.wait(600)
        wait_until(lambda: project.fcao("status", "--json").json["metrics"]["input_tokens"])
        run.terminate()
        spent = json.loads(run.communicate(timeout=120)[0])["metrics"]["input_tokens"]
        # Later replies come only to a conversation that went to the driver and back.
        stopped = project.fcao("resume", "--json", "--max-tokens", str(spent + 100))
        assert stopped.code == 1 and "tokens is spent" in stopped.json["reason"], stopped.err
        ended = project.fcao("resume", "--json", "--max-tokens", "1000000")
    assert project.delivered(ended, "answer.txt") == "right"
    assert KEY not in rig.all_objects()


@slow
def test_a_queue_with_no_worker_is_told_and_is_no_stall(project, rig, tmp_path):
    rig.start_server()
    run = project.start(FIX, cluster=rig.settings(), temporal={"stall_after": "1s"})
    assert any("No worker is free on the queue 'fcao' " in line for line in run.stderr)
    rig.start_worker("late")
    outcome = json.loads(run.communicate(timeout=120)[0])
    assert (outcome["state"], outcome["tasks"][0]["attempts"]) == ("CLOSED", 1)


@slow
def test_a_stop_ends_the_agent_on_its_worker_and_keeps_its_work(project, cluster):
    script = f'if [ -f half ]; then {FIX}; else touch half; echo $$ > "$NOTES/pid"; sleep 600; fi'
    run = project.start(script, cluster=cluster.settings())
    pid = project.note("pid").strip()
    run.terminate()
    run.communicate(timeout=120)
    assert run.returncode == 130 and cluster.refs() == []
    wait_until(lambda: not Path("/proc", pid).exists())
    ran = project.fcao("resume", "--json")
    assert project.delivered(ran, "answer.txt") == "right" and ran.task("root")["attempts"] == 1


@slow
def test_a_program_that_the_worker_lacks_costs_no_attempt(project, cluster):
    ran = project.run("", agents={"default": {"command": ["no-such-agent"]}}, cluster=cluster.settings())
    assert ran.code == 1 and "worker one: " in ran.json["reason"] and "not on PATH" in ran.json["reason"]
    assert "sent back" not in ran.err.lower() and ran.task("root")["attempts"] <= 1


@slow
def test_work_with_no_files(project, cluster):
    check = f"test -f {project.notes}/done"
    ran = project.run(
        'touch "$NOTES/done"', cluster=cluster.settings(), workspace={"kind": "none"}, checks={"done": check}
    )
    assert ran.code == 0, ran.err
    assert [one["worker"] for one in receipts_of(ran)] == ["one"] and cluster.refs() == []


@slow
def test_a_python_projects_tests_are_listed_on_the_worker_with_its_submodule(project, cluster, tmp_path):
    library = make_repo(tmp_path / "library", {"wanted.txt": "right\n"})
    git(project.root, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "library")
    test = "def test_it():\n    assert open('answer.txt').read() == open('library/wanted.txt').read()\n"
    (project.root / "test_answer.py").write_text(test)
    ran = project.run(FIX, cluster=cluster.settings(), checks={"tests": "python -m pytest -q"})
    assert ran.code == 0, ran.err
    assert [(one["worker"], one["inventory"]["passed"]) for one in receipts_of(ran)] == [("one", 1)]
