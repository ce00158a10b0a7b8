"""Reads the paths that an agent added explicitly, which no ignore rule excludes from its work."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable
from pathlib import Path

from fcao.workspace.files import is_folder
from fcao.workspace.git import Git, join_fields, split_fields
from fcao.workspace.git_dirs import make_tree_git_dir
from fcao.workspace.lease import LEASE_FILE
from fcao.workspace.repository import Repository
from fcao.workspace.slot import DECLARED_PATHS_FILE, Slot

_MAX_INDEX_BYTES = 512 * 2**20


def declare_added_paths(work_tree: Path, paths: Iterable[str]) -> None:
    """Record `paths` as added in the leased `work_tree`, for an agent that returns files without git."""
    slot_directory = Slot.get_slot_directory(work_tree)
    # A world without files has no lease, and no ignore rules.
    if (slot_directory / LEASE_FILE).exists():
        with (slot_directory / DECLARED_PATHS_FILE).open("ab") as file:
            file.write(join_fields(paths))


def read_added_paths(repository: Repository, slot: Slot, head_commit: str) -> set[str]:
    """Return the declared paths and those in the agent's index. They are untrusted and may be malformed."""
    declared_file = slot.place / DECLARED_PATHS_FILE
    paths = set(split_fields(declared_file.read_bytes())) if declared_file.exists() else set()
    # The agent may have replaced the `.git` file with a repository of its own.
    for git_dir in filter(is_folder, (slot.git_dir, slot.path / ".git")):
        paths.update(_list_index(repository, git_dir, head_commit))
    return paths


def _list_index(repository: Repository, agent_git_dir: Path, head_commit: str) -> list[str]:
    """List a copy of the index in a new git directory, so that git reads no agent's config or hooks."""
    with tempfile.TemporaryDirectory(dir=repository.git_dir, prefix="agent-index-") as directory:
        git_dir = Path(directory, "git")
        make_tree_git_dir(git_dir, repository.git_dir, head_commit)
        for source in (agent_git_dir / "index", *agent_git_dir.glob("sharedindex.*")):
            _copy_regular_file(source, git_dir / source.name)
        # A corrupt index lists nothing, and the files are then reported as ignored.
        return split_fields(Git.private(git_dir).attempt("ls-files", "--sparse", "-z").stdout)


def _copy_regular_file(source: Path, target: Path) -> None:
    """Copy `source` unless it is missing, unreadable, oversized, a symbolic link or a special file."""
    try:
        descriptor = os.open(source, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return
    try:
        status = os.fstat(descriptor)
        if stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_INDEX_BYTES:
            with open(descriptor, "rb", closefd=False) as reader, target.open("wb") as writer:
                shutil.copyfileobj(reader, writer)
    finally:
        os.close(descriptor)
