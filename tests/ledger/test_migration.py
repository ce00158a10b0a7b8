"""A format 1 ledger in `.fcao/` moves into the git directory whole."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.certificates import fcao_in
from support.repos import git, write_files

from fcao import fault_points, locks

FIXTURE = Path(__file__).with_name("format-1")
FILES = json.loads((FIXTURE / "files.json").read_text())
# The process dies with its connection open, so the events are only in the WAL file.
WRITE_LEDGER = """
import os, sqlite3, sys
connection = sqlite3.connect(".fcao/ledger.db", isolation_level=None)
connection.execute("PRAGMA journal_mode = WAL")
connection.executescript(open(sys.argv[1]).read())
os._exit(0)
"""
FIND_CHECKOUT = """
import errno, os, pathlib, sys
from fcao.workspace.checkout import Checkout
rename = os.rename
def rename_within_device(source, target):
    if (".git" in pathlib.Path(source).parts) != (".git" in pathlib.Path(target).parts):
        raise OSError(errno.EXDEV, "Invalid cross-device link")
    rename(source, target)
if sys.argv[1] == "other-device":
    os.rename = rename_within_device
print(Checkout.find(pathlib.Path.cwd()).state_dir)
"""


@pytest.fixture
def root(project):
    write_files(project.root / ".fcao", FILES | {".gitignore": "*\n"})
    subprocess.run([sys.executable, "-c", WRITE_LEDGER, FIXTURE / "ledger.sql"], cwd=project.root, check=True)
    assert (project.root / ".fcao/ledger.db-wal").stat().st_size > 0
    return project.root


def start_find(root, device, kill_at=""):
    command, environment = [sys.executable, "-c", FIND_CHECKOUT, device], {fault_points.VARIABLE: kill_at}
    return subprocess.Popen(
        command, cwd=root, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    )


def list_world_ids(root):
    return [world["world_id"] for world in fcao_in(root, "list", "--json").json]


def assert_migrated(root):
    assert list_world_ids(root) == ["closed", "stopped"]
    assert sorted(path.name for path in root.glob(".fcao*")) == [".fcao"]
    git(root, "clean", "-ffdx")
    assert list_world_ids(root) == ["closed", "stopped"]
    assert {name: (root / ".fcao" / name).read_text() for name in FILES} == FILES
    assert [fcao_in(root, "replay", world_id).code for world_id in ("closed", "stopped")] == [0, 0]


def test_ledger_with_a_wal_file_is_migrated(root):
    assert_migrated(root)


@pytest.mark.parametrize(
    ("device", "point"),
    [
        ("same-device", "before-rename"),
        ("same-device", "after-rename"),
        ("other-device", "after-rename"),
        ("other-device", "after-copy"),
        ("other-device", "before-cleanup"),
    ],
)
def test_killed_migration_is_completed_by_the_next_command(root, device, point):
    with start_find(root, device, f"migration:{point}") as process:
        assert process.wait() == -signal.SIGKILL

    assert_migrated(root)


@pytest.mark.parametrize("device", ["same-device", "other-device"])
def test_concurrent_commands_agree_on_the_state_directory(root, device):
    processes = [start_find(root, device) for _ in range(4)]

    assert [process.communicate()[0] for process in processes] == [f"{root}/.git/fcao\n"] * 4
    assert_migrated(root)


def hold_driver_lock(root):
    (root / ".fcao/drivers").mkdir(exist_ok=True)
    return locks.take(root / ".fcao/drivers/stopped.lock")


def open_ledger(root):
    connection = sqlite3.connect(root / ".fcao/ledger.db")
    connection.execute("SELECT count(*) FROM event").fetchall()
    return connection


@pytest.mark.parametrize("use_state", [hold_driver_lock, open_ledger])
def test_state_in_use_is_read_in_place_and_migrated_later(root, use_state):
    with closing(use_state(root)):
        assert list_world_ids(root) == ["closed", "stopped"]
        assert not (root / ".git/fcao").exists()

    assert_migrated(root)


def test_failed_copy_leaves_the_state_usable(root, monkeypatch):
    def fail_copy(source, target):
        raise OSError("No space left on device")

    (root / ".fcao").rename(root / ".fcao-migrating")
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copy2", fail_copy)
        patch.setattr("fcao.state_directory.migration._is_in_use", lambda _: True)
        assert list_world_ids(root) == ["closed", "stopped"]
        assert not list(root.glob(".git/fcao*"))

    assert_migrated(root)


def test_second_ledger_is_refused_and_kept(root, tmp_path):
    backup = shutil.copytree(root / ".fcao", tmp_path / "backup")
    assert_migrated(root)
    shutil.rmtree(root / ".fcao")
    backup.rename(root / ".fcao")

    ran = fcao_in(root, "list")

    assert ran.code == 2 and "holds a ledger of its own" in ran.err
    shutil.rmtree(root / ".git/fcao")
    assert_migrated(root)
