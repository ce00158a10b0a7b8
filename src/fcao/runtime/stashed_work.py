"""Restores work that an agent had in `git stash` when it was interrupted."""

from fcao.core.execution import ResultStatus
from fcao.sandbox import Sandboxes
from fcao.workspace.protocol import WorkTree

INTERRUPTED_STATUSES = (
    ResultStatus.STOPPED,
    ResultStatus.STALLED,
    ResultStatus.UNAVAILABLE,
    ResultStatus.FAILED,
)
_TIMEOUT_SECONDS = 60
# If tracked files have changed since the stash, the agent has set that work aside and moved on.
_RESTORE_SCRIPT = (
    'rm -f "$(git rev-parse --git-path index.lock)"; '
    'git diff --quiet "stash@{0}^" -- && git stash apply --quiet'
)


def has_stash(tree: WorkTree) -> bool:
    return any((git_dir / "refs/stash").exists() for git_dir in tree.writable)


async def restore_stash(tree: WorkTree, sandboxes: Sandboxes) -> None:
    """Apply the newest stash of `tree`, if any. git runs confined, since it reads the agent's config."""
    if has_stash(tree):
        async with sandboxes.open(tree.path, writable=tree.writable) as sandbox:
            await sandbox.run(["/bin/sh", "-c", _RESTORE_SCRIPT], timeout=_TIMEOUT_SECONDS)
