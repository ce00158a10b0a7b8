"""A check or an agent that runs out of disk space stops the run, costs no attempt, and yields no receipt."""

import json
import shlex
import subprocess

import pytest
from recovery.test_storage import OWN_MOUNTS, can_mount
from support.project import FCAO, FIX

pytestmark = pytest.mark.slow
# Runs in a mount namespace. `$SMALL_DIR` is a small tmpfs, which is enlarged before the resume.
SCRIPT = """
mkdir -p "$SMALL_DIR"; mount -t tmpfs -o {limit} small "$SMALL_DIR"
{run} > "$NOTES/run.json"
{fcao} log --json > "$NOTES/events.jsonl"
{enlarge}
{fcao} resume --json > "$NOTES/resume.json"
"""
ENLARGE = 'mount -o remount,size=2g,nr_inodes=200k "$SMALL_DIR"'
SMALL_TREES, SMALL_CACHE, SMALL_TMP = ".local/share/fcao/worlds", ".cache", "tmp"
WRITE_BYTES = "head -c 40M /dev/zero > {0}/big; status=$?; rm -f {0}/big; test $status = 0"
WRITE_INODES = (
    "mkdir {0}/many; (cd {0}/many; seq 3000 | xargs touch); status=$?; rm -r {0}/many; test $status = 0"
)
PRINTING_CHECK = "sh check.sh || { echo 'OSError: [Errno 28] No space left on device'; false; }"


@pytest.fixture
def run_and_resume(project, home, monkeypatch):
    """Return a function that gives the outcomes of the run and of the resume, and the run's events."""
    if not can_mount():
        pytest.skip("this system gives no mount namespace")
    (home / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(home / "tmp"))
    monkeypatch.setenv("NOTES", str(project.notes))

    def run_script(directory, agent, *, limit="size=24m", enlarge=ENLARGE, **profile):
        monkeypatch.setenv("SMALL_DIR", str(home / directory))
        run = shlex.join([*FCAO, *project.arguments(agent, topology={"max_attempts": 1}, **profile)])
        script = SCRIPT.format(run=run, fcao=shlex.join(FCAO), limit=limit, enlarge=enlarge)
        subprocess.run([*OWN_MOUNTS, "sh", "-c", script], cwd=project.root, timeout=300)
        events = [json.loads(line) for line in project.note("events.jsonl").splitlines()]
        return json.loads(project.note("run.json")), json.loads(project.note("resume.json")), events

    return run_script


def assert_stopped_then_closed(stopped, resumed, events):
    assert stopped["state"] == "ESCALATED"
    # git may meet the full disk first, while it records the agent's work.
    assert "o space left" in stopped["reason"] or "Out of diskspace" in stopped["reason"]
    assert "VERIFY_FAIL" not in [event["event_type"] for event in events]
    assert (resumed["state"], resumed["tasks"][0]["attempts"]) == ("CLOSED", 1)


@pytest.mark.parametrize(
    ("directory", "limit", "write"),
    [
        (SMALL_TMP, "size=24m", WRITE_BYTES.format("$TMPDIR")),
        (SMALL_TREES, "size=24m", WRITE_BYTES.format(".")),
        (SMALL_TMP, "size=2g,nr_inodes=1000", WRITE_INODES.format("$TMPDIR")),
        (SMALL_TMP, "size=24m", "head -c 40M /dev/zero > $TMPDIR/big 2>&-"),
    ],
    ids=["temporary-directory", "tree", "inodes", "no-message"],
)
def test_check_without_space_yields_no_receipt(run_and_resume, directory, limit, write):
    checks = {"tests": f"{write} && sh check.sh"}

    stopped, resumed, events = run_and_resume(directory, FIX, limit=limit, checks=checks)

    assert_stopped_then_closed(stopped, resumed, events)
    assert "VERIFY" not in [event["event_type"] for event in events]


def test_install_without_space_costs_no_attempt(run_and_resume):
    workspace = {"setup": "head -c 40M /dev/zero > package"}

    assert_stopped_then_closed(*run_and_resume(SMALL_CACHE, FIX, workspace=workspace))


@pytest.mark.parametrize("exit_status", [0, 1])
def test_agent_without_space_keeps_its_work_and_its_attempt(project, run_and_resume, exit_status):
    # Only the first execution writes `early.txt`.
    agent = (
        'test -f "$NOTES/started" || echo kept > early.txt; touch "$NOTES/started"; '
        f"{WRITE_BYTES.format('$TMPDIR')} || exit {exit_status}; {FIX}"
    )
    checks = {"tests": "sh check.sh && grep -q kept early.txt"}

    assert_stopped_then_closed(*run_and_resume(SMALL_TMP, agent, checks=checks))


def test_verify_rerun_without_space_names_the_cause(project, home, run_and_resume):
    checks = {"tests": f"{WRITE_BYTES.format('$TMPDIR')} && sh check.sh"}
    certificate_path = project.run(FIX, checks=checks).json["certificate"]
    verify = shlex.join([*FCAO, "verify", certificate_path, "--rerun"])
    script = f'mount -t tmpfs -o size=24m small "$TMPDIR" && {verify}'

    result = subprocess.run(
        [*OWN_MOUNTS, "sh", "-c", script], cwd=project.root, capture_output=True, text=True
    )

    assert result.returncode == 1
    assert f"again: the file system of {home / 'tmp'} had" in result.stderr


def test_check_that_fills_an_ample_disk_stops_only_the_first_run(run_and_resume):
    checks = {"tests": "sh check.sh && cat /dev/zero > $TMPDIR/endless"}

    stopped, resumed, _ = run_and_resume(SMALL_TMP, FIX, limit="size=1100m", enlarge="", checks=checks)

    assert "no space left for the check" in stopped["reason"]
    assert resumed["tasks"][0]["state"] == "FAILED"


def test_printed_message_on_a_small_disk_stops_only_the_first_run(run_and_resume):
    stopped, resumed, _ = run_and_resume(SMALL_TMP, FIX, enlarge="", checks={"tests": PRINTING_CHECK})

    assert stopped["reason"].startswith("Probably no space left")
    assert resumed["state"] == "CLOSED"


def test_printed_message_with_ample_space_is_an_ordinary_failure(run_and_resume):
    first, _, _ = run_and_resume(SMALL_TMP, FIX, limit="size=2g", checks={"tests": PRINTING_CHECK})

    assert first["state"] == "CLOSED"
