"""Paths of the state directory, which is inside the git directory, and of the public directory `.fcao/`.

Every command imports this module, so it starts no process.
"""

import os
from pathlib import Path

PUBLIC_DIRECTORY_NAME = ".fcao"
STATE_DIRECTORY_NAME = "fcao"
LEDGER_FILE = "ledger.db"
ROOT_FILE = "checkout-root"
"""Holds the path of the checkout, for a state directory that is not `ROOT/.git/fcao`."""


def find_git_directory(root: Path) -> Path | None:
    """Return the real path of the git directory of `root`. A linked worktree or submodule has its own."""
    git_directory = root / ".git"
    if git_directory.is_file():
        target = os.fsdecode(git_directory.read_bytes()).removeprefix("gitdir:").strip()
        git_directory = root / target
    return Path(os.path.realpath(git_directory)) if os.path.exists(git_directory / "HEAD") else None


def get_checkout_root(state_dir: Path) -> Path:
    """Return the root of the checkout that `state_dir` belongs to."""
    if state_dir.name != STATE_DIRECTORY_NAME:
        return state_dir.parent
    try:
        return Path(os.fsdecode((state_dir / ROOT_FILE).read_bytes()))
    except FileNotFoundError:
        return state_dir.parent.parent


def get_public_path(state_dir: Path, path: Path) -> Path:
    """Return the documented path in `.fcao/` of `path`, or `path` itself if it is outside `state_dir`."""
    if not path.is_relative_to(state_dir):
        return path
    return get_checkout_root(state_dir) / PUBLIC_DIRECTORY_NAME / path.relative_to(state_dir)


def get_usable_path(state_dir: Path, path: Path) -> Path:
    """Return the public path of `path`, or `path` itself while `.fcao/` lacks the entry that leads to it."""
    public_path = get_public_path(state_dir, path)
    if public_path == path:
        return path
    entry = get_public_path(state_dir, state_dir / path.relative_to(state_dir).parts[0])
    return public_path if os.path.exists(entry) else path


def locate_state_directory(root: Path) -> Path:
    """Return `GIT_DIR/fcao`, or `.fcao` if there is no writable git directory or it is not migrated yet."""
    git_directory, public_directory = find_git_directory(root), root / PUBLIC_DIRECTORY_NAME
    if git_directory is None:
        return public_directory
    state_dir = git_directory / STATE_DIRECTORY_NAME
    if not state_dir.is_dir() and (has_own_files(public_directory) or not os.access(git_directory, os.W_OK)):
        return public_directory
    return state_dir


def list_state_directories(root: Path) -> list[Path]:
    """Return the existing state directories of all worktrees of the repository at `root`."""
    common_directory = find_git_directory(root)
    if common_directory is None:
        return []
    if (pointer := common_directory / "commondir").is_file():
        common_directory = (common_directory / os.fsdecode(pointer.read_bytes()).strip()).resolve()
    patterns = (STATE_DIRECTORY_NAME, f"worktrees/*/{STATE_DIRECTORY_NAME}")
    return [path for pattern in patterns for path in common_directory.glob(pattern)]


def has_own_files(public_directory: Path) -> bool:
    """Whether `public_directory` holds anything but its `.gitignore` and symbolic links."""
    try:
        with os.scandir(public_directory) as entries:
            return any(entry.name != ".gitignore" and not entry.is_symlink() for entry in entries)
    except OSError:
        return False


def is_regular_file(path: Path) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)
