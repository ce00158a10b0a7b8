"""Everything of a user's checkout that a run must leave alone, for comparing before and after."""

import os
import stat
from pathlib import Path


def checkout_state(root, *, branch=None):
    """Maps each file to its mode and bytes: working files, index, refs, stash, hooks and settings.

    It reads files and runs no git, which could refresh the index. Left out are the state directory,
    `.fcao/`, the stores of objects, and the one new `branch` with its reflog.
    """
    root = Path(root)
    state = _files(root, skip={".fcao", ".git"})
    if git_dir := _common_git_dir(root):
        skip = {"objects", "lfs/objects", "fcao"}
        skip |= {f"worktrees/{worktree.name}/fcao" for worktree in git_dir.glob("worktrees/*")}
        if branch:
            skip |= {f"refs/heads/{branch}", f"logs/refs/heads/{branch}"}
        state |= {f".git/{path}": content for path, content in _files(git_dir, skip).items()}
    return state


def working_files(root):
    """Maps each file to whether it is a link, executable or plain, and to its bytes."""
    return {
        path: ("link" if stat.S_ISLNK(mode) else "executable" if mode & 0o100 else "plain", content)
        for path, (mode, content) in _files(Path(root), skip={".fcao", ".git"}).items()
    }


def _common_git_dir(root):
    git_dir = root / ".git"
    if git_dir.is_file():
        git_dir = root / git_dir.read_text().removeprefix("gitdir:").strip()
    if (git_dir / "commondir").exists():
        git_dir = git_dir / (git_dir / "commondir").read_text().strip()
    return git_dir if git_dir.exists() else None


def _files(folder, skip, prefix=""):
    found = {}
    for entry in os.scandir(folder):
        path = prefix + entry.name
        mode = entry.stat(follow_symlinks=False).st_mode
        if path in skip:
            continue
        if stat.S_ISDIR(mode):
            found |= _files(entry.path, skip, f"{path}/")
        elif stat.S_ISLNK(mode):
            found[path] = (mode, os.fsencode(os.readlink(entry.path)))
        else:
            found[path] = (mode, Path(entry.path).read_bytes() if stat.S_ISREG(mode) else b"")
    return found
