"""A signed certificate shows any change to a closed world, even one that mends the chain behind it."""

import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest
from support.certificates import fcao_in, forge
from support.project import FIX

from fcao.ledger import checkpoints
from fcao.ledger.chain import DamagedLedgerError, fold, links
from fcao.ledger.records import GENESIS_HASH, chained_hash

pytestmark = pytest.mark.damages_ledger


class Closed:
    def __init__(self, project):
        world = project.run(FIX).json
        self.root, self.id, self.file = project.root, world["world_id"], Path(world["certificate"])
        self.copy = shutil.copy(self.file, project.folder)
        self.db = sqlite3.connect(self.root / ".fcao/ledger.db", isolation_level=None)
        self.db.execute("PRAGMA synchronous = OFF")

    def codes(self):
        return fcao_in(self.root, "replay").code, fcao_in(self.root, "verify", self.copy).code

    def chain_anew(self):
        previous = GENESIS_HASH
        for seq, body in self.db.execute("SELECT seq, body FROM event ORDER BY seq").fetchall():
            previous = chained_hash(previous, body)
            self.db.execute("UPDATE event SET hash = ? WHERE seq = ?", (previous, seq))
        self.db.execute("DELETE FROM checkpoint")
        state = None
        with suppress(DamagedLedgerError):
            for link in links(self.db, self.id):
                state = fold(state, link)
        if state:
            checkpoints.write(self.db, state, previous)


@pytest.fixture
def closed(project):
    world = Closed(project)
    with closing(world.db):
        yield world


@pytest.mark.parametrize(
    "damage",
    [
        """UPDATE event SET body = replace(body, '"occurred_at":"2', '"occurred_at":"3') WHERE seq = ?""",
        "DELETE FROM event WHERE seq = ?",
        "DELETE FROM event WHERE seq >= ?",
    ],
)
def test_every_event_is_attested(closed, damage):
    covers = (lambda: None, lambda: closed.db.execute("DELETE FROM checkpoint"), closed.chain_anew)
    with closing(sqlite3.connect(":memory:")) as intact:
        closed.db.backup(intact)
        numbers = [seq for (seq,) in intact.execute("SELECT seq FROM event")]
        for seq in numbers:
            for cover in covers:
                closed.db.execute(damage, (seq,))
                cover()
                assert closed.codes() == (1, 1), (seq, cover)
                intact.backup(closed.db)
    closed.chain_anew()
    assert len(numbers) > 15 and closed.codes() == (0, 0)


def test_a_world_that_is_gone_is_missed_beside_another_and_with_no_ledger(project, closed):
    assert project.run(FIX).code == 0
    for table in ("event", "checkpoint", "signer"):
        closed.db.execute(f"DELETE FROM {table} WHERE world_id = ?", (closed.id,))
    assert closed.codes() == (1, 1) and "no events" in fcao_in(closed.root, "replay", closed.id).err
    for path in closed.root.glob(".git/fcao/ledger.db*"):
        path.unlink()
    assert closed.codes() == (1, 0)


def test_a_certificate_or_a_blob_that_is_changed_or_gone_is_named(closed):
    shutil.copy(closed.file, closed.file.with_name("my-copy.json"))
    blobs = list(closed.root.glob(".fcao/blobs/*/*"))
    assert len(blobs) > 2
    for path in (closed.file, *blobs):
        data = path.read_bytes()
        for damage in (path.unlink, lambda path=path, data=data: path.write_bytes(data + b"x")):
            damage()
            ran = fcao_in(closed.root, "replay")
            assert ran.code == 1 and str(path) in ran.err
        path.write_bytes(data)
    assert closed.codes() == (0, 0)
    forge(closed.file, closed.file)
    assert "another key" in fcao_in(closed.root, "replay").err
    closed.db.execute("DELETE FROM signer")
    assert closed.codes() == (1, 1)


def test_replay_says_when_the_signer_is_not_the_user(closed, tmp_path, monkeypatch):
    assert "not yours" not in fcao_in(closed.root, "replay").out
    monkeypatch.setenv("HOME", str(tmp_path))
    ran = fcao_in(closed.root, "replay")
    assert ran.code == 0 and "not yours" in ran.out


def crash(project, owner, method):
    script = (
        "import os, signal; from fcao.cli.main import main; from fcao.ledger.store import Ledger;"
        "from fcao.workspace.private import GitWorkspace;"
        f"{owner}.{method} = lambda *_: os.kill(os.getpid(), signal.SIGKILL); main()"
    )
    command = [sys.executable, "-c", script, *project.arguments(FIX, world={"id": "w"})]
    done = subprocess.run(command, cwd=project.root, capture_output=True, timeout=120)
    assert done.returncode == -signal.SIGKILL
    return project.root / ".fcao/certificates/w.json"


@pytest.mark.parametrize(
    "point",
    [
        "Ledger.record_signer",
        pytest.param("GitWorkspace.deliver", marks=pytest.mark.slow),
        "Ledger.before_closing",
    ],
)
def test_a_crash_between_signing_and_the_commit_resumes_and_replays(project, point):
    path = crash(project, *point.split("."))
    assert path.exists() and fcao_in(project.root, "replay", "--json").json["state"] == "COMMIT_PENDING"
    assert project.fcao("resume").code == 0 and project.branches() == ["fcao/w"]
    events = fcao_in(project.root, "replay", "--json").json["events"]
    seal = fcao_in(project.root, "verify", path, "--json").json["certificate"]["seal"]
    assert seal["anchor"]["event"] == events


def test_resuming_does_not_sign_over_events_that_were_cut_off(project, closed):
    closed.db.execute("DELETE FROM event WHERE event_type = 'COMMIT'")
    closed.chain_anew()
    assert project.fcao("resume").code == 1 and closed.codes() == (1, 1)
