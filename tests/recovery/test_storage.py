"""Full disks and damaged ledgers give a clear message, destroy nothing, and can be mended."""

import shlex
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from support.certificates import fcao_in
from support.project import FCAO, FIX
from support.repos import git

OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]
# Run in a mount namespace of its own: the place becomes a small tmpfs, which fills up while the agent works.
SCENE = """
mkdir -p "$PLACE"; cp -a "$PLACE" "$NOTES/was"; mount -t tmpfs -o size=8m full "$PLACE"
cp -a "$NOTES/was/." "$PLACE"
{run} > "$NOTES/out" 2>&1 & driver=$!
until test -f "$NOTES/working" || ! kill -0 $driver; do sleep 0.05; done
cat /dev/zero > "$PLACE/filler"; touch "$NOTES/go"
wait $driver; echo $? > "$NOTES/code"
cat /dev/zero >> "$PLACE/filler"
{fcao} resume >> "$NOTES/out" 2>&1; echo $? >> "$NOTES/code"
rm "$PLACE/filler"
{fcao} resume && {fcao} replay && git fsck && git show fcao/w:work > "$NOTES/delivered"
"""
AGENT = f"""test -f work || {{ echo ran >> "$NOTES/runs"; echo precious > work; {FIX}; }}
touch "$NOTES/working"; echo said-so; until test -f "$NOTES/go"; do sleep 0.05; done"""


def can_mount():
    try:
        return not subprocess.run([*OWN_MOUNTS, "true"], capture_output=True).returncode
    except FileNotFoundError:
        return False


@pytest.mark.slow
@pytest.mark.parametrize("place", ["repo/.git/fcao", "repo/.git/fcao/blobs", "repo/.git", "home"])
def test_a_full_disk_loses_no_work(project, home, monkeypatch, place):
    if not can_mount():
        pytest.skip("this system gives no mount namespace")
    monkeypatch.setenv("PLACE", str(home if place == "home" else project.folder / place))
    monkeypatch.setenv("NOTES", str(project.notes))
    run = shlex.join([*FCAO, *project.arguments(AGENT, world={"id": "w"})])
    scene = SCENE.format(run=run, fcao=shlex.join(FCAO))
    command = [*OWN_MOUNTS, "sh", "-c", scene]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True, timeout=300)
    said = project.note("out")
    assert done.returncode == 0, said + done.stdout + done.stderr
    assert project.note("code").split()[0] == "1" and "0" not in project.note("code").split()
    # In the words of the system, SQLite or git, whichever meets it first.
    causes = ("No space left", "disk is full", "Out of diskspace")
    assert "Traceback" not in said and any(cause in said for cause in causes)
    assert (project.note("delivered"), project.note("runs")) == ("precious\n", "ran\n")


@pytest.mark.slow
@pytest.mark.damages_ledger
def test_damage_is_named_and_left_alone_and_a_copy_mends_it(project, killed_at):
    killed_at("after:LCC", *project.arguments(FIX))
    path = project.root / ".fcao/ledger.db"

    def changed_by(statement):
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.execute(statement)
        return path.read_bytes()

    intact = changed_by("PRAGMA wal_checkpoint(TRUNCATE)")
    for damage, words in [
        (lambda: b"garbage" * 20 + intact[140:], "ledger.db: the ledger cannot be read"),
        (lambda: intact[: len(intact) // 2], "ledger.db: the ledger cannot be read"),
        (lambda: intact[:4096] + bytes(8192) + intact[12288:], "ledger.db: the ledger cannot be read"),
        (lambda: changed_by("UPDATE event SET body = '{}' WHERE seq = 3"), "event 3 does not match"),
        (lambda: changed_by("PRAGMA user_version = 2"), "upgrade FCAO"),
    ]:
        path.write_bytes(damaged := damage())
        ran = project.fcao("resume")
        assert ran.code in (1, 2) and words in ran.err, ran.err
        assert path.read_bytes() == damaged
        path.write_bytes(intact)
    assert project.delivered(project.fcao("resume", "--json"), "answer.txt") == "right"


@pytest.mark.damages_ledger
def test_resume_rebuilds_a_damaged_snapshot_and_refuses_to_go_on_past_lost_events(project):
    branch = project.run(FIX).json["branch"]
    with closing(sqlite3.connect(project.root / ".fcao/ledger.db", isolation_level=None)) as connection:
        connection.execute("UPDATE checkpoint SET state = x'ff00fe'")
        assert "`fcao resume` rebuilds it" in fcao_in(project.root, "replay").err
        assert (project.fcao("resume").code, fcao_in(project.root, "replay").code) == (0, 0)
        connection.execute("DELETE FROM event WHERE seq > 5")
    assert "is gone" in fcao_in(project.root, "status").err and git(project.root, "rev-parse", branch)


def test_git_syncs_what_the_ledger_will_name(project, monkeypatch):
    trace, spy = project.notes / "trace", project.folder / "bin/git"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$*" >> {trace}\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", str(spy.parent), prepend=":")
    assert project.run(FIX).code == 0
    calls = [line.split() for line in trace.read_text().splitlines()]
    for writer in ("update-index", "write-tree", "commit-tree", "unpack-objects", "update-ref"):
        assert {"core.fsync=objects,reference" in call for call in calls if writer in call} == {True}, writer
