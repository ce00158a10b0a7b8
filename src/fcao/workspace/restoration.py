"""Rebuilds a private repository from what a world delivered, after `fcao clean` removed the original."""

from pathlib import Path

from fcao.core.artifact import Base, Revision
from fcao.errors import FcaoError
from fcao.workspace.creation import create_repository
from fcao.workspace.private import GitWorkspace
from fcao.workspace.repository import Repository
from fcao.workspace.submodules import Submodules


def restore_from_branch(workspace: GitWorkspace, base: Base, result: Revision) -> None:
    """Create the repository of `workspace` over the user's objects, which include `base` and `result`."""
    repository = workspace.repository
    create_repository(repository, workspace.checkout, workspace.user)
    repository.keep_only("base", base.revision.commit)
    Submodules(repository).borrow(workspace.checkout.root, result.tree)


def restore_from_patch(workspace: GitWorkspace, patch_path: Path) -> tuple[Base, Revision]:
    """Create the repository of `workspace`, and return the user's files without and with the patch."""
    repository, patch = workspace.repository, patch_path.read_bytes()
    create_repository(repository, workspace.checkout, workspace.user)
    current = workspace.snapshot().tree
    # Reverse first: a patch that only adds lines may apply a second time.
    if unpatched := _apply_patch(repository, current, patch, "--reverse"):
        before, after = unpatched, current
    elif patched := _apply_patch(repository, current, patch):
        before, after = current, patched
    else:
        raise FcaoError(
            f"{patch_path} does not apply to the files in {workspace.checkout.root}, and `fcao clean` "
            "removed the base that a three-way merge needs. Apply the patch by hand."
        )
    base = repository.commit(before, None, "Base")
    repository.keep_only("base", base.commit)
    return Base(revision=base, head=None), repository.commit(after, base.commit, "Result")


def _apply_patch(repository: Repository, tree: str, patch: bytes, *options: str) -> str | None:
    """Return `tree` with `patch` applied, or None if it does not apply."""
    with repository.index_of(tree) as git:
        process = git.attempt(
            "apply", "--cached", "--allow-empty", "--whitespace=nowarn", *options, stdin=patch
        )
        return None if process.returncode else git.line("write-tree")
