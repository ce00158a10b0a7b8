"""A worker, the driver or the server dies in the middle of the work, and nothing is lost or done twice."""

import signal
import subprocess
from pathlib import Path

import pytest
from support.project import FCAO, FIX, Ran, wait_until

pytestmark = pytest.mark.slow
PIPES = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
QUICK = {"lost_after": "6s", "save_every": "0.3s"}
# It writes half of its work, and then waits for the word. One that finds the half says so, and finishes.
AGENT = (
    'echo "$HOME" >> "$NOTES/starts"; if [ -f half ]; then echo found > half; else echo "first"-half > half; '
    f'echo $$ > "$NOTES/pid"; until [ -f "$NOTES/go" ]; do sleep 0.1; done; fi; {FIX}'
)


def start(project, cluster, **settings):
    run = project.start(AGENT, cluster=cluster.settings(**QUICK | settings))
    wait_until(lambda: "first-half" in cluster.all_objects())
    return run


def closed(project, cluster, run):
    """The half as it was delivered, and the workers that started the agent."""
    out, err = run.communicate(timeout=120) if not isinstance(run, Ran) else (run.out, run.err)
    ran = Ran(0, out, err)
    assert (ran.json["state"], ran.task("root")["attempts"]) == ("CLOSED", 1), err
    assert project.delivered(ran, "answer.txt") == "right" and cluster.refs() == []
    return project.delivered(ran, "half"), [Path(home).name for home in project.note("starts").split()]


def until_the_agent_has_ended(project):
    process = Path("/proc", project.note("pid").strip())
    wait_until(lambda: not process.exists())


def kill(process):
    process.kill()
    process.communicate()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_workers_saved_work_goes_on_elsewhere_and_its_processes_end(project, rig, how):
    rig.start_server()
    first = rig.start_worker("one")
    run = start(project, rig)
    rig.start_worker("two")
    first.send_signal(how)
    until_the_agent_has_ended(project)
    assert closed(project, rig, run) == ("found", ["one", "two"])
    assert first.wait(60) == (0 if how is signal.SIGTERM else -how)


def test_a_worker_that_comes_back_from_the_dead_stops_its_agent(project, rig):
    rig.start_server()
    first = rig.start_worker("one")
    run = start(project, rig)
    rig.start_worker("two")
    first.send_signal(signal.SIGSTOP)
    try:
        wait_until(lambda: "Finished fcao-agent" in rig.log("two"))
    finally:
        first.send_signal(signal.SIGCONT)
    until_the_agent_has_ended(project)
    out, err = run.communicate(timeout=120)
    assert project.delivered(Ran(run.returncode, out, err), "half") == "found"
    wait_until(lambda: "Gave up fcao-agent" in rig.log("one"))
    assert rig.refs() == []


def test_a_resume_takes_up_a_running_agent(project, cluster, events):
    kill(start(project, cluster))
    resume = subprocess.Popen([*FCAO, "resume", "--json"], cwd=project.root, text=True, **PIPES)
    wait_until(lambda: events("RESUME"))
    (project.notes / "go").touch()
    assert closed(project, cluster, resume) == ("first-half", ["one"])
    assert not events("LOST_EXECUTION")


def test_a_resume_does_not_repeat_an_agent_that_finished_meanwhile(project, cluster):
    kill(start(project, cluster))
    (project.notes / "go").touch()
    wait_until(lambda: "Finished fcao-agent" in cluster.log("one"))
    assert closed(project, cluster, project.fcao("resume", "--json")) == ("first-half", ["one"])


def test_a_resume_with_no_time_left_stops_the_agent_and_keeps_its_work(project, cluster):
    kill(start(project, cluster))
    assert project.fcao("resume", "--json", "--deadline", "0.001s").code == 1
    until_the_agent_has_ended(project)
    ran = project.fcao("resume", "--json", "--deadline", "1h")
    assert closed(project, cluster, ran) == ("found", ["one", "one"])


def test_clean_ends_what_a_dead_driver_left(project, cluster):
    kill(start(project, cluster))
    assert project.fcao("clean", project.fcao("status", "--json").json["world_id"]).code == 0
    until_the_agent_has_ended(project)
    wait_until(lambda: "fcao-agent" in cluster.log("one").partition("Took fcao-agent")[2])
    assert cluster.refs() == []


def test_a_stop_while_the_server_is_away_keeps_the_saved_work_and_reaches_the_worker(project, rig):
    server = rig.start_server()
    rig.start_worker("one")
    script = 'echo "first"-half > half; echo $$ > "$NOTES/pid"; while sleep 0.2; do date +%N > clock; done'
    run = project.start(script, cluster=rig.settings(**QUICK))
    wait_until(lambda: "first-half" in rig.all_objects())
    kill(server)
    run.terminate()
    run.communicate(timeout=120)
    assert run.returncode == 130 and "+first-half" in project.fcao("diff").out
    until_the_agent_has_ended(project)


def test_a_restarted_server_carries_on_and_the_agent_is_not_disturbed(project, rig):
    server = rig.start_server(durable=True)
    rig.start_worker("one")
    run = start(project, rig, lost_after="60s")
    kill(server)
    rig.start_server(durable=True)
    (project.notes / "go").touch()
    assert closed(project, rig, run) == ("first-half", ["one"])


@pytest.mark.parametrize("durable", [True, False])
def test_work_that_finishes_while_the_server_is_long_away_is_not_repeated(project, rig, durable):
    server = rig.start_server(durable=durable)
    rig.start_worker("one")
    run = start(project, rig)
    kill(server)
    (project.notes / "go").touch()
    assert any("does not answer" in line for line in run.stderr)
    wait_until(lambda: "Finished fcao-agent" in rig.log("one"))
    rig.start_server(durable=durable)
    assert closed(project, rig, run) == ("first-half", ["one"])


def test_stashed_work_goes_to_the_next_worker(project, rig):
    rig.start_server()
    first_worker = rig.start_worker("one")
    script = f'test -f "$NOTES/stashed" && exit; {FIX}; git stash -q; echo yes > "$NOTES/stashed"; sleep 600'
    run = project.start(script, cluster=rig.settings())
    project.note("stashed")
    first_worker.terminate()
    rig.start_worker("two")

    output, errors = run.communicate(timeout=120)

    assert project.delivered(Ran(run.returncode, output, errors), "answer.txt") == "right"
