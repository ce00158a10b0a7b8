"""Moves state that is stored in `.fcao/` into the git directory. A kill at any step loses nothing."""

import errno
import fcntl
import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from fcao import fault_points, locks
from fcao.files import remove
from fcao.state_directory.layout import LEDGER_FILE, has_own_files
from fcao.state_directory.public_directory import remove_links


def get_copy_source(public_directory: Path) -> Path:
    """Return the name that `public_directory` has during a copy to another file system."""
    return public_directory.with_name(f"{public_directory.name}-migrating")


def needs_migration(public_directory: Path, state_dir: Path) -> bool:
    has_unmigrated_files = not state_dir.exists() and has_own_files(public_directory)
    return has_unmigrated_files or _is_real_directory(get_copy_source(public_directory))


def migrate_state(public_directory: Path, state_dir: Path) -> None:
    """Move `public_directory` to `state_dir`, unless it is in use or cannot be moved.

    The directory moves as a whole, so the ledger is never separated from its WAL file or its blobs.
    """
    descriptor = os.open(state_dir.parent, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        source = get_copy_source(public_directory)
        if not state_dir.exists() and has_own_files(public_directory) and not os.path.lexists(source):
            # After a failure, such as in a read-only checkout, the state is used where it is.
            with suppress(OSError):
                _rename_state(public_directory, state_dir, source)
        if _is_real_directory(source):
            _copy_state(source, state_dir, public_directory)
    finally:
        os.close(descriptor)


def _rename_state(public_directory: Path, state_dir: Path, copy_source: Path) -> None:
    remove_links(public_directory)
    if _is_in_use(public_directory):
        return
    fault_points.reach("migration:before-rename")
    try:
        public_directory.rename(state_dir)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        public_directory.rename(copy_source)
    fault_points.reach("migration:after-rename")


def _copy_state(source: Path, state_dir: Path, public_directory: Path) -> None:
    """Finish a move between file systems. If the copy fails, `source` becomes `public_directory` again."""
    if not state_dir.exists():
        draft = state_dir.with_name(f"{state_dir.name}-incomplete")
        try:
            remove(draft)
            shutil.copytree(source, draft, symlinks=True, copy_function=_copy_durably)
            fault_points.reach("migration:after-copy")
            draft.rename(state_dir)
        except OSError:
            source.rename(public_directory)
            with suppress(OSError):
                remove(draft)
            return
        _sync_path(state_dir.parent)
        fault_points.reach("migration:before-cleanup")
    remove(source)


def _is_in_use(directory: Path) -> bool:
    """Whether a process holds one of its locks, or has its ledger open."""
    if any(map(locks.is_held, (*directory.glob("*.lock"), *directory.glob("drivers/*.lock")))):
        return True
    if not (directory / LEDGER_FILE).exists():
        return False
    try:
        # In WAL mode, every open connection holds a shared lock on the file.
        with closing(sqlite3.connect(directory / LEDGER_FILE, timeout=0, isolation_level=None)) as connection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error:
        # A damaged ledger also stays where it is, and the command that opens it reports the damage.
        return True
    return False


def _copy_durably(source: str, target: str) -> None:
    shutil.copy2(source, target)
    _sync_path(target)


def _sync_path(path: Path | str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _is_real_directory(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
