"""Finished work survives an outage of the git remote, and the agent does not run again."""

import signal
import subprocess
import time

import pytest
from support.project import FIX, Ran, wait_until

pytestmark = pytest.mark.slow
# No checkpoint is taken, so the final answer is the only copy of the work.
SETTINGS = {"lost_after": "4s", "save_every": "1h"}
AGENT = (
    'echo started >> "$NOTES/starts"; until [ -f "$NOTES/go" ]; do sleep 0.1; done; '
    f'echo precious > work; {FIX}; echo done > "$NOTES/done"'
)


@pytest.fixture
def worker(rig):
    rig.start_server()
    return rig.start_worker("one")


def start_outage(rig):
    rig.git.rename(rig.git.with_suffix(".offline"))


def end_outage(rig):
    rig.git.with_suffix(".offline").rename(rig.git)


def start_run(project, rig):
    run = project.start(AGENT, cluster=rig.settings(**SETTINGS))
    project.note("starts")
    wait_until(lambda: "Finished fcao-check" in rig.log("one"))
    return run


def finish_agent(project):
    (project.notes / "go").touch()
    project.note("done")
    # The worker records the tree, and fails its first pushes.
    time.sleep(3)


def wait_for_exit(run):
    output, errors = run.communicate(timeout=120)
    return Ran(run.returncode, output, errors)


def assert_delivered_without_rerun(project, rig, result):
    assert project.delivered(result, "work") == "precious"
    assert (project.note("starts"), result.task("root")["attempts"]) == ("started\n", 1)
    assert rig.refs() == []


def test_run_waits_out_a_long_outage(project, rig, worker):
    run = start_run(project, rig)
    start_outage(rig)
    finish_agent(project)
    with pytest.raises(subprocess.TimeoutExpired):
        run.wait(40)
    end_outage(rig)

    result = wait_for_exit(run)

    assert_delivered_without_rerun(project, rig, result)
    assert "A transfer is retried until the deadline" in result.err


def test_resume_collects_work_after_a_stop_during_an_outage(project, rig, worker):
    run = start_run(project, rig)
    start_outage(rig)
    finish_agent(project)
    run.terminate()
    assert wait_for_exit(run).code == 130
    end_outage(rig)

    assert_delivered_without_rerun(project, rig, project.fcao("resume", "--json"))


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_restarted_worker_sends_its_unsent_work(project, rig, worker, signal_number):
    run = start_run(project, rig)
    start_outage(rig)
    finish_agent(project)
    worker.send_signal(signal_number)
    worker.wait(60)
    end_outage(rig)
    rig.start_worker("one")

    assert_delivered_without_rerun(project, rig, wait_for_exit(run))


def test_work_survives_a_stop_of_both_driver_and_worker(project, rig, worker):
    run = start_run(project, rig)
    start_outage(rig)
    finish_agent(project)
    run.terminate()
    wait_for_exit(run)
    worker.terminate()
    worker.wait(60)
    end_outage(rig)
    rig.start_worker("one")

    assert_delivered_without_rerun(project, rig, project.fcao("resume", "--json"))


def test_driver_keeps_the_refs_while_only_the_workers_pushes_fail(project, rig, worker):
    run = start_run(project, rig)
    hook = rig.git / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    # Deletions pass, so the driver could remove the job's refs.
    hook.write_text("#!/bin/sh\n! cut -d' ' -f2 | grep -q '[^0]'\n")
    hook.chmod(0o755)
    finish_agent(project)
    run.terminate()
    assert "`fcao resume` collects it" in wait_for_exit(run).err
    hook.unlink()

    assert_delivered_without_rerun(project, rig, project.fcao("resume", "--json"))


def test_run_reports_a_worker_that_cannot_fetch_its_job(project, rig, worker):
    worker.send_signal(signal.SIGSTOP)
    try:
        run = project.start(FIX, "--deadline", "2m", cluster=rig.settings())
        # The refs of the world, of the agent's job and of the check's job.
        wait_until(lambda: len(rig.refs()) >= 3)
        start_outage(rig)
    finally:
        worker.send_signal(signal.SIGCONT)

    notice = next(line for line in run.stderr if "A transfer is retried" in line)
    end_outage(rig)

    assert "worker one: `git fetch` failed" in notice
    assert project.delivered(wait_for_exit(run), "answer.txt") == "right"
