"""The profile's `notify` program, and a detached run that has lost its terminal."""

import json
import os
import pty
import shlex
import signal
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
from support.project import FCAO, FIX, result, wait_until

import fcao
from fcao.ledger.store import Ledger
from fcao.runtime import notifying


def notifier(project, then="true"):
    return ["sh", "-c", f"cat >> {project.folder / 'notices'}; {then}"]


def notices(project):
    path = project.folder / "notices"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def test_each_rest_gets_one_notice_from_whichever_front_door_drove_to_it(project):
    asks = result({"status": "blocked", "question": "Which?"})
    script = f'case "$(cat)" in *second*) {FIX};; *first*) ;; *) {asks};; esac'
    noisy = notifier(project, "echo noise; exit 9")
    ran = project.run(script, "--risk", "R4", notify=noisy, topology={"max_attempts": 1})
    assert ran.code == 3 and notices(project) == [ran.json] and "failed (exit 9): noise" in ran.err
    for hint in ("first", "second", None):
        fcao.resume(path=project.root, hint=hint)
    assert project.fcao("approve").code == 0
    assert [fcao.resume(path=project.root).state for _ in range(2)] == ["CLOSED"] * 2
    assert [one["state"] for one in notices(project)] == ["BLOCKED", "ESCALATED", "COMMIT_PENDING", "CLOSED"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["hangs", "missing"])
def test_a_program_that_hangs_or_is_missing_changes_nothing(project, monkeypatch, caplog, kind):
    monkeypatch.setattr(notifying, "PATIENCE_SECONDS", 0.2)
    program = (
        [sys.executable, "-c", "import time; time.sleep(600)"] if kind == "hangs" else ["no-such-program"]
    )
    profile = {
        "agents": {"worker": project.agent(FIX)},
        "checks": {"tests": "sh check.sh"},
        "notify": program,
    }
    with caplog.at_level("INFO", "fcao"):
        assert fcao.run("Mend it", profile=profile, path=project.root).state == "CLOSED"
    assert ("was ended after" if kind == "hangs" else "could not start") in caplog.text
    assert not any("time.sleep(600)" in str(one.cmdline()) for one in psutil.Process().children())


@pytest.mark.slow
def test_a_notice_that_a_kill_kept_back_is_sent_on_resuming_and_a_stop_sends_none(project, monkeypatch):
    script = f'test -e "$NOTES/began" || {{ echo yes > "$NOTES/began"; sleep 600; }}; {FIX}'
    running = project.start(script, notify=notifier(project))
    project.note("began")
    running.send_signal(signal.SIGTERM)
    running.communicate()
    monkeypatch.setenv("FCAO_KILL_AT", "after:COMMIT")
    assert (running.returncode, project.fcao("resume").code, notices(project)) == (130, -9, [])
    monkeypatch.delenv("FCAO_KILL_AT")
    assert [project.fcao("resume").code for _ in range(2)] == [0, 0] and len(notices(project)) == 1


@pytest.mark.slow
def test_a_detached_run_closes_after_its_terminal_is_gone_and_sends_one_notice(project):
    script = f'echo yes > "$NOTES/began"; until test -e "$NOTES/go"; do sleep 0.05; done; {FIX}'
    command = shlex.join([*FCAO, *project.arguments(script, notify=notifier(project)), "--detach"])
    ours, theirs = pty.openpty()
    # It leads a session that the terminal controls, so that closing it hangs up as a real one does.
    login = "import os, sys; os.login_tty(0); os.execvp('sh', ['sh', '-c', sys.argv[1]])"
    line = f"{command} && echo yes > {project.notes / 'returned'}; sleep 600"
    shell = subprocess.Popen([sys.executable, "-c", login, line], cwd=project.root, stdin=theirs)
    os.close(theirs)
    assert project.note("returned") == project.note("began")
    os.close(ours)
    assert shell.wait(60) == -signal.SIGHUP and not notices(project)
    (project.notes / "go").touch()
    watched = project.fcao("status", "--watch", "--json").json
    with closing(Ledger(project.root / ".fcao")) as ledger:
        wait_until(lambda: not ledger.is_driven(watched["world_id"]) and notices(project))
    assert project.fcao("resume").code == 0
    assert [(one["state"], one["branch"]) for one in notices(project)] == [("CLOSED", *project.branches())]
