"""What a killed driver leaves is adopted, saved or stopped, and always with an event."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support.project import FIX, result, wait_until
from support.repos import commit_files, git

from fcao.sandbox.watchdog import Watchdog, end_strays
from fcao.testing.model_server import Reply, ScriptedModel

slow = pytest.mark.slow
COUNTED = f'echo ran >> "$NOTES/runs"; echo said-so; {FIX}; ' + result(
    {"usage": {"input_tokens": 100, "output_tokens": 10}}
)
HANGS = (
    f'if test -f half; then {FIX}; else echo 1 > half; setsid sleep 600 & echo $! > "$NOTES/pid"; wait; fi'
)


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def is_a_minder(process):
    """The check on the base ends meanwhile, and its keepers with it."""
    with suppress(psutil.NoSuchProcess):
        return process.name() == "fcao-keeper" or "fcao-watchdog" in process.cmdline()
    return False


@pytest.mark.parametrize(
    "point", ["before:record", pytest.param("after:record", marks=slow), "before:RESULT"]
)
def test_a_finished_result_is_adopted_and_not_worked_again(project, killed_at, logged, point):
    killed_at(point, *project.arguments(COUNTED))
    ran = project.fcao("resume", "--json")
    assert (project.delivered(ran, "answer.txt"), project.note("runs")) == ("right", "ran\n")
    assert ran.json["metrics"]["input_tokens"] == 100 and not logged("LOST_EXECUTION")
    assert [one["action"] for one in logged("ORPHAN_EXECUTION")] == ["adopted"]
    address = logged("RESULT")[0]["transcript_ref"]
    assert "said-so" in (project.root / ".fcao/blobs" / address[:2] / address[2:]).read_text()


@pytest.mark.parametrize("point", ["after:DISPATCH", pytest.param("after:PROBE", marks=slow)])
def test_an_execution_that_never_started_leaves_the_token_count_known(project, killed_at, point):
    twin = project.agent(result({"verdict": "CONCUR", "usage": {"input_tokens": 0, "output_tokens": 1}}))
    agents = {"worker": project.agent(COUNTED), "twin": twin}
    killed_at(point, *project.arguments("", agents=agents), "--risk", "R3")
    assert project.fcao("resume", "--json").json["metrics"]["input_tokens"] == 100


@slow
def test_a_finished_review_is_not_asked_for_again(project, killed_at):
    twin = project.agent(f'echo ran >> "$NOTES/reviews"; {result({"verdict": "CONCUR"})}')
    arguments = [*project.arguments("", agents={"worker": project.agent(FIX), "twin": twin}), "--risk", "R3"]
    assert project.fcao(*arguments).code == 0
    undisturbed = project.note("reviews")
    killed_at("before:REVIEW", *arguments)
    assert (project.fcao("resume").code, project.note("reviews")) == (0, undisturbed * 2)


def test_what_outlives_the_driver_and_all_its_keepers_is_stopped_on_resume(project, logged, home):
    driver = project.start(HANGS)
    daemon = psutil.Process(int(project.note("pid")))
    # A process shows no environment while it changes into another program.
    wait_until(lambda: daemon.name() == "sleep" and daemon.environ())
    temporary = Path(daemon.environ()["TMPDIR"])
    psutil.Process(driver.pid).suspend()
    minders = list(filter(is_a_minder, psutil.Process(driver.pid).children(recursive=True)))
    for act in (psutil.Process.suspend, psutil.Process.kill):
        for process in minders:
            with suppress(psutil.NoSuchProcess):
                act(process)
    driver.kill()
    driver.communicate()
    (tree,) = [path.parent for path in home.rglob("lease.json")]
    shutil.copytree(tree, tree.with_name("unknown"), symlinks=True)
    (tree.with_name("unknown") / "work/repo/stray").write_text("nobody's")
    assert not is_gone(daemon) and temporary.exists()
    ran = project.fcao("resume", "--json")
    assert is_gone(daemon) and project.delivered(ran, "half") == "1" and len(logged("LOST_EXECUTION")) == 1
    assert not temporary.exists()
    stopped, saved = logged("ORPHAN_EXECUTION")
    assert (stopped["action"], saved["action"]) == ("stopped", "saved")
    assert git(tree.parents[1] / "repository", "show", f"{saved['work']['commit']}:stray") == "nobody's"
    assert "stray" not in git(project.root, "ls-tree", ran.json["branch"]) and not list(
        tree.parent.glob("*/")
    )


def test_only_a_process_with_the_mark_is_ended():
    watchdog = Watchdog()
    marks = (watchdog.mark, f"0{watchdog.mark}")
    ours, other = (subprocess.Popen(["sleep", "600"], env=os.environ | {"FCAO_DRIVER": one}) for one in marks)
    try:
        assert (end_strays(watchdog.mark), ours.wait(60), other.poll()) == (1, -15, None)
    finally:
        other.kill()
        other.wait()
        watchdog.dismiss(all_ended=True)


def test_a_git_filter_does_not_outlive_a_killed_driver(project):
    commit_files(project.root, {".gitattributes": "*.txt filter=slow"})
    git(project.root, "config", "filter.slow.smudge", f"echo $$ > {project.notes}/pid; exec sleep 600")
    driver = project.start(FIX)
    project.note("pid")
    family = psutil.Process(driver.pid).children(recursive=True)
    driver.kill()
    driver.communicate()
    wait_until(lambda: all(map(is_gone, family)))


@slow
def test_a_copy_of_the_repository_cannot_drive_the_same_world(project):
    driver = project.start(HANGS)
    daemon = psutil.Process(int(project.note("pid")))
    ran = project.fcao("resume", cwd=shutil.copytree(project.root, project.folder / "copy", symlinks=True))
    assert ran.code == 2 and "running already" in ran.err and not is_gone(daemon)
    driver.terminate()
    driver.communicate()


@slow
def test_openharness_goes_on_with_its_conversation_after_a_kill_in_mid_turn(project, monkeypatch):
    monkeypatch.setenv("DUMMY_KEY", "dummy-key-for-loopback")
    hang = f"echo 1 > half; echo 1 > {project.notes}/busy; sleep 600"
    replies = [Reply.call("bash", command=one) for one in ("echo first-turn", hang, FIX)] + [Reply("Done")]
    with ScriptedModel(lambda conversation: replies[conversation.turns]) as model:
        agent = {"model": "m", "api_format": "openai", "base_url": model.base_url, "api_key_env": "DUMMY_KEY"}
        driver = project.start("", agents={"worker": agent | {"writable": [str(project.notes)]}})
        project.note("busy")
        driver.kill()
        driver.communicate()
        ran = project.fcao("resume", "--json")
    assert project.delivered(ran, "half") == "1"
    assert [request.conversation.turns for request in model.requests] == [0, 1, 2, 3]
    first, cut = model.requests[2].conversation.tool_results
    assert "first-turn" in first and "Interrupted" in cut
    spent = ran.json["metrics"]
    assert (spent["input_tokens"], spent["output_tokens"]) == (model.tokens.input, model.tokens.output)


@slow
@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark adopts orphans")
def test_a_share_of_the_kills():
    points = ("before:WORLD_OPEN", "after:MERGE", "before:branch", "before:COMMIT")
    command = [sys.executable, "-m", "benchmarks.kills", "--runs", "4", "--points", *points]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0 and "8 of 8 killed runs" in done.stdout, done.stdout + done.stderr


def test_the_time_after_a_kill_is_no_sleep_of_the_next_driver(project, killed_at, logged):
    killed_at("after:RESULT", *project.arguments(FIX))
    (lock,) = project.root.glob(".fcao/drivers/*.lock")
    os.utime(lock, (1, 1))
    assert project.fcao("resume").code == 0
    assert all(one["slept_ms"] < 3_600_000 for one in logged("SLEEP"))


def test_an_agent_cannot_write_a_result_for_resume_to_adopt(project):
    script = 'for note in ../../../../executions/*; do echo x > "$note"; echo "$? $note"; done'
    assert project.run(f'{script} > "$NOTES/tried"; {FIX}').code == 0
    code, note = project.note("tried").split()
    assert code != "0" and "*" not in note
