"""Gives the user's repository a result: its objects, and one branch."""

import re
import shutil
from pathlib import Path

from fcao import fault_points
from fcao.errors import FcaoError, UsageError
from fcao.workspace.git import DURABLE_SETTINGS
from fcao.workspace.repository import Repository
from fcao.workspace.user_repository import UserRepository

SUPERSEDED = "superseded"
"""Commits that the branch may leave for any other, since the remote's branch has taken their place."""
_LFS_POINTER = re.compile(rb"^oid sha256:([0-9a-f]{64})$", re.MULTILINE)


def refuse_blocked_branch(user: UserRepository, branch: str) -> None:
    """git cannot have both `fcao` and `fcao/x`. Better to hear that before the work than after."""
    prefix = branch.partition("/")[0]
    if user.commit(f"refs/heads/{prefix}"):
        raise UsageError(
            f"The branch {prefix} in {user.root} leaves no room for the result's branch, {branch}. "
            f"Rename it with `git branch -m {prefix} NAME`."
        )


def make_branch(repository: Repository, user: UserRepository, branch: str, commit: str) -> None:
    """A world that closes again moves its branch forward, if the branch is as the world left it."""
    ref = f"refs/heads/{branch}"
    existing = user.commit(ref)
    if existing is not None:
        is_superseded = existing != commit and existing in repository.kept(SUPERSEDED)
        if not is_superseded and repository.is_ancestor(commit, of=existing):
            return
        _require_movable(repository, user, branch, existing, commit)
    send_objects(repository, user, commit)
    repository.keep("delivered", repository.revision(commit))
    fault_points.reach("before:branch")
    # The old value makes git refuse if the branch has appeared or moved meanwhile.
    user.git.configured(DURABLE_SETTINGS).run(
        "update-ref", "-m", "fcao: deliver", ref, commit, existing or ""
    )
    fault_points.reach("after:branch")


def _require_movable(
    repository: Repository, user: UserRepository, branch: str, existing: str, commit: str
) -> None:
    is_onward = existing in repository.kept("delivered") and repository.is_ancestor(existing, of=commit)
    if not is_onward and existing not in repository.kept(SUPERSEDED):
        raise FcaoError(
            f"The branch {branch} already exists in {user.root}, with other work. "
            f"Rename it with `git branch -m {branch} NAME`, then run `fcao resume`. "
            "The result will not include that work: merge NAME yourself."
        )
    if place := _place_of_use(user, f"refs/heads/{branch}"):
        raise FcaoError(
            f"The branch {branch} is in use in {place}, so it cannot move to the new result. "
            "Switch to another branch there, then run `fcao resume`."
        )


def _place_of_use(user: UserRepository, ref: str) -> str | None:
    if place := user.git.line("for-each-ref", "--format=%(worktreepath)", ref):
        return place
    # A rebase detaches HEAD, and writes the branch when it ends.
    for git_dir in (user.layout.common_dir, *user.layout.common_dir.glob("worktrees/*")):
        if any(name.read_bytes().strip() == ref.encode() for name in git_dir.glob("rebase-*/head-name")):
            return f"a rebase ({git_dir})"
    return None


def send_objects(repository: Repository, user: UserRepository, commit: str) -> None:
    """Copies what the commit needs and the user's refs do not reach: no failed attempt comes along."""
    # Quoted, since a colon would end the path.
    ours = str(repository.git_dir / "objects").replace("\\", "\\\\").replace('"', '\\"')
    both = user.git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=f'"{ours}"')
    options = ("--objects", "--no-object-names", "--missing=allow-any")
    needed = both.run("rev-list", *options, commit, "--not", "--all")
    _send_lfs_objects(repository, user, needed)
    pack = repository.git.run("pack-objects", "--stdout", stdin=needed)
    user.git.configured(DURABLE_SETTINGS).run("unpack-objects", "-q", stdin=pack)


def _send_lfs_objects(repository: Repository, user: UserRepository, needed: bytes) -> None:
    ours = repository.git_dir / "lfs" / "objects"
    if not ours.is_dir():
        return
    theirs = user.layout.common_dir / user.settings().get("lfs.storage", "lfs") / "objects"
    for name in map(
        bytes.decode, _LFS_POINTER.findall(repository.git.run("cat-file", "--batch", stdin=needed))
    ):
        place = Path(name[:2], name[2:4], name)
        if (ours / place).exists() and not (theirs / place).exists():
            (theirs / place).parent.mkdir(parents=True, exist_ok=True)
            Path(shutil.copyfile(ours / place, theirs / f"{place}.part")).replace(theirs / place)
