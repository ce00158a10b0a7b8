"""Stopping, resuming, questions and gates."""

import json
import os
import pty
import signal
import subprocess

import psutil
import pytest
from support.project import FCAO, FIX, result, wait_until
from support.repos import commit_files, git

HANG_ONCE = f'if test -f half; then {FIX}; else echo 1 > half; sleep 600 & echo $! > "$NOTES/pid"; wait; fi'
ASK_ONCE = (
    f"if grep -q 'says: right'; then {FIX}; else {result({'status': 'blocked', 'question': 'Which?'})}; fi"
)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
@pytest.mark.parametrize("how", ["fcao stop", signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_world_keeps_its_work_and_resumes_in_the_same_attempt(project, how):
    driver = project.start(HANG_ONCE)
    child = int(project.note("pid"))
    if how == "fcao stop":
        assert project.fcao("resume").code == 2
        assert project.fcao("status", "--json").json["interrupted"] is False
        assert project.fcao("stop").code == 0
    else:
        driver.send_signal(how)
    out, _ = driver.communicate(timeout=60)
    if how != signal.SIGKILL:
        assert (driver.returncode, json.loads(out)["state"]) == (130, "RUNNING")
        assert is_gone(child) and "+1" in project.fcao("diff").out
    wait_until(lambda: is_gone(child))
    assert project.fcao("status", "--json").json["interrupted"] is True
    resumed = project.fcao("resume", "--json")
    assert (project.delivered(resumed, "half"), resumed.task("root")["attempts"]) == ("1", 1)
    assert (project.fcao("resume").code, len(project.branches())) == (0, 1)


@pytest.mark.slow
def test_the_deadline_stops_agents_and_a_later_one_lets_them_go_on(project):
    ran = project.run(HANG_ONCE, "--deadline", "3s")
    assert ran.code == 1 and "deadline" in ran.json["reason"] and "--deadline" in ran.json["next_step"]
    assert project.fcao("resume").code == 1
    assert project.delivered(project.fcao("resume", "--deadline", "5m", "--json"), "half") == "1"


def test_the_deadline_does_not_wait_for_a_slow_filter(project):
    commit_files(project.root, {".gitattributes": "*.txt filter=slow"})
    git(project.root, "config", "filter.slow.smudge", f"echo $$ > {project.notes}/pid; sleep 600")
    ran = project.run(FIX, "--deadline", "1s")
    assert ran.code == 1 and "deadline" in ran.json["reason"]
    wait_until(lambda: is_gone(int(project.note("pid"))))


def test_a_question_reaches_the_user_and_costs_no_attempt(project):
    ran = project.run(ASK_ONCE)
    assert (ran.code, ran.json["state"], ran.task("root")["state"]) == (3, "BLOCKED", "BLOCKED")
    assert "Which?" in ran.json["reason"] and project.fcao("resume").code == 3
    answered = project.fcao("resume", "--hint", "right", "--json")
    assert (answered.code, answered.task("root")["attempts"]) == (0, 1)


def test_a_world_that_ran_out_of_attempts_gets_more_with_the_hint(project):
    assert project.run(f"if grep -q 'try harder'; then {FIX}; fi").code == 1
    resumed = project.fcao("resume", "--hint", "try harder", "--json")
    assert (resumed.code, resumed.task("root")["attempts"]) == (0, 4)


@pytest.mark.slow
def test_high_risk_work_waits_for_a_person(project):
    ran = project.run(f"{FIX}; echo $FCAO_ATTEMPT >> log", "--risk", "r4")
    assert (ran.code, ran.json["state"], project.branches()) == (3, "COMMIT_PENDING", [])
    assert "fcao reopen" in project.fcao("resume", "--hint", "more").err
    assert project.fcao("resume").code == 3 and project.fcao("merge").code == 1
    assert "rejected the work: once more" in project.fcao("reject", "--reason", "once more").out
    assert project.fcao("approve").code == 2
    assert (project.fcao("resume").code, project.fcao("approve").code) == (3, 0)
    assert len(project.delivered(project.fcao("resume", "--json"), "log").split()) == 2


@pytest.mark.slow
def test_in_a_terminal_there_is_a_live_view_and_the_person_is_asked(project, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    arguments = [*FCAO, *project.arguments(f"sleep 0.5; {ASK_ONCE}"), "--risk", "R3"]
    with subprocess.Popen(
        arguments, cwd=project.root, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE
    ) as driver:
        os.close(theirs)
        os.write(ours, b"right\ny\n")
        screen = b""
        with pytest.raises((OSError, EOFError)):
            while chunk := os.read(ours, 65536):
                screen += chunk
            raise EOFError
        assert json.loads(driver.stdout.read())["state"] == "CLOSED"
    os.close(ours)
    assert all(
        word in screen.decode() for word in ("Polaris", "working", "0 of 1 done", "Which?", "Approve?")
    )
