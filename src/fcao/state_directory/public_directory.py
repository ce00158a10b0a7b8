"""Maintains `.fcao/`, which holds only links into the state directory and copies of its files."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from fcao.files import write_atomically
from fcao.state_directory.layout import (
    LEDGER_FILE,
    PUBLIC_DIRECTORY_NAME,
    ROOT_FILE,
    STATE_DIRECTORY_NAME,
    get_checkout_root,
    get_public_path,
    get_usable_path,
    is_regular_file,
)

_LINKED_DIRECTORIES = ("blobs", "drivers", "people", "receipts", "telemetry")
_COPIED_DIRECTORIES = ("certificates", "reports")
"""Users archive these, and `cp -r` or `tar` of a link would copy no file."""


def record_checkout_root(state_dir: Path, root: Path) -> None:
    """Make `get_checkout_root(state_dir)` return `root`, also after the checkout was moved."""
    if state_dir.parent.parent == root:
        (state_dir / ROOT_FILE).unlink(missing_ok=True)
    elif get_checkout_root(state_dir) != root:
        write_atomically(state_dir / ROOT_FILE, os.fsencode(root))


def create_public_directory(public_directory: Path) -> None:
    public_directory.mkdir(exist_ok=True)
    if not _ignores_itself(public_directory):
        (public_directory / ".gitignore").write_text("*\n")


def is_up_to_date(state_dir: Path, public_directory: Path) -> bool:
    return (
        _ignores_itself(public_directory)
        and not _find_outdated_links(state_dir, public_directory)
        and not _find_outdated_copies(state_dir, public_directory)
    )


def restore_public_directory(state_dir: Path, public_directory: Path) -> None:
    """Create what `public_directory` lacks. Concurrent calls are safe, and no real file is replaced."""
    # `git stash pop` fails if one of its files exists.
    if not _ignores_itself(public_directory) and _is_stashed(state_dir, public_directory):
        return
    create_public_directory(public_directory)
    for name in _find_outdated_copies(state_dir, public_directory):
        _copy_missing_files(state_dir / name, public_directory / name)
    for name in _LINKED_DIRECTORIES:
        (state_dir / name).mkdir(exist_ok=True)
    for link, target in _find_outdated_links(state_dir, public_directory):
        draft = public_directory / f".{link.name}-{os.urandom(4).hex()}"
        draft.symlink_to(target)
        draft.replace(link)


def publish_file(state_dir: Path, path: Path) -> Path:
    """Copy `path`, a file in `state_dir`, to `.fcao/`. Return the path to show to the user."""
    public_directory = get_checkout_root(state_dir) / PUBLIC_DIRECTORY_NAME
    public_path = get_public_path(state_dir, path)
    parents = (parent for parent in public_path.parents if parent.is_relative_to(public_directory))
    if public_path == path or any(map(os.path.islink, parents)):
        return path
    # The checkout may be read-only, or `git clean` may be deleting `.fcao/` right now.
    with suppress(OSError):
        restore_public_directory(state_dir, public_directory)
    if get_usable_path(state_dir, path) == path:
        return path
    with suppress(FileNotFoundError):
        _copy_file(path, public_path)
    return public_path


def remove_links(directory: Path) -> None:
    """Remove the links into a state directory, which come with an archive or outlive a repository."""
    for entry in directory.iterdir():
        if entry.is_symlink() and entry.readlink().parts[-2:] == (STATE_DIRECTORY_NAME, entry.name):
            entry.unlink(missing_ok=True)


def _ignores_itself(public_directory: Path) -> bool:
    ignore_file = public_directory / ".gitignore"
    return os.path.lexists(ignore_file) and ignore_file.lstat().st_size > 0


def _is_stashed(state_dir: Path, public_directory: Path) -> bool:
    """Whether the newest stash entry holds `public_directory`. Linked worktrees share one stash."""
    link = f"refs/stash^3:{PUBLIC_DIRECTORY_NAME}/{LEDGER_FILE}"
    result = subprocess.run(
        ["git", f"--git-dir={state_dir.parent}", "cat-file", "blob", link],
        env={name: value for name, value in os.environ.items() if not name.startswith("GIT_")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    return os.fsdecode(result.stdout) == os.path.relpath(state_dir / LEDGER_FILE, public_directory)


def _find_outdated_copies(state_dir: Path, public_directory: Path) -> list[str]:
    """Return the copied directories that are missing, or older than the state, as after `git stash pop`."""
    outdated = []
    for name in _COPIED_DIRECTORIES:
        source, copy = state_dir / name, public_directory / name
        if source.is_dir() and not copy.is_symlink():
            version_file = _get_version_file(copy)
            is_complete = copy.exists() and is_regular_file(version_file)
            if not is_complete or version_file.read_bytes() != _get_version(source):
                outdated.append(name)
    return outdated


def _copy_missing_files(source: Path, copy: Path) -> None:
    version = _get_version(source)
    _get_version_file(copy).unlink(missing_ok=True)
    copy.mkdir(exist_ok=True)
    for file in source.rglob("[!.]*"):
        target = copy / file.relative_to(source)
        if file.is_file() and not os.path.lexists(target):
            _copy_file(file, target)
    write_atomically(_get_version_file(copy), version, durably=False)


def _copy_file(source: Path, target: Path) -> None:
    write_atomically(target, source.read_bytes())
    shutil.copymode(source, target)


def _get_version(directory: Path) -> bytes:
    """Return a value that changes when a file is added to `directory`."""
    return b"%d\n" % sum(not name.startswith(".") for name in os.listdir(directory))


def _get_version_file(copy: Path) -> Path:
    return copy.with_name(f".{copy.name}-version")


def _find_outdated_links(state_dir: Path, public_directory: Path) -> list[tuple[Path, str]]:
    """Return each link that is missing or wrong, with its target. Relative targets survive a move."""
    outdated = []
    # A patch is the result of a world that ran before `git init`.
    for name in (LEDGER_FILE, *_LINKED_DIRECTORIES, *(patch.name for patch in state_dir.glob("*.patch"))):
        link, target = public_directory / name, os.path.relpath(state_dir / name, public_directory)
        if os.readlink(link) != target if link.is_symlink() else not link.exists():
            outdated.append((link, target))
    return outdated
