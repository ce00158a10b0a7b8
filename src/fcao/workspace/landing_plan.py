"""Works out how a result would come into the checkout as it is now."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from fcao.core.artifact import Base, Revision
from fcao.errors import FcaoError
from fcao.workspace.branch_change import BranchChange, read_branch_change
from fcao.workspace.files import is_folder, parents_of
from fcao.workspace.git import printable
from fcao.workspace.merge_base import BranchMerge, find_merge_base, merge_branch
from fcao.workspace.private import GitWorkspace
from fcao.workspace.repository import ABSENT, Change, Merged
from fcao.workspace.snapshot import Snapshot
from fcao.workspace.staging import Edits, Folder
from fcao.workspace.swap import in_the_way


class Method(Enum):
    NOTHING = auto()
    FAST_FORWARD = auto()
    COMMIT = auto()
    WORKING_FILES = auto()


@dataclass(frozen=True, kw_only=True)
class LandingPlan:
    method: Method
    target: str
    """The current branch; `HEAD` when that is detached; the folder where there is no repository."""
    head: Revision | None
    before: str
    after: str
    """The trees that the user sees now, and will see."""
    tip: Revision
    """The commit to merge: the tip of the world's branch, or the certified commit if there is no branch."""
    change: BranchChange = field(compare=False)
    merge: BranchMerge = field(compare=False)
    committed: str | None = None
    """The tree that HEAD will have, if it moves."""
    unchecked: Revision | None = field(default=None, compare=False)
    """What the user will see, when that is not the certified tree. Check it before `apply`."""

    @property
    def already_merged(self) -> bool:
        return self.method is Method.NOTHING

    @property
    def parent(self) -> str | None:
        return self.head.commit if self.head else None


class Planner:
    def __init__(
        self, workspace: GitWorkspace, base: Base, result: Revision, world_commits: Sequence[str]
    ) -> None:
        self._workspace = workspace
        self._repository = workspace.repository
        self._root = workspace.checkout.root
        self._base = base
        self._result = result
        self._world_commits = world_commits

    def plan(self) -> LandingPlan:
        target = self._target()
        seen = self._workspace.snapshot()
        change = self.read_change(seen.head)
        merge = merge_branch(self._repository, change, seen.head, seen.tree)
        if not merge.merged.clean:
            raise self._conflict(change, merge, seen, target)
        if self._is_change_discarded(change, seen.head, seen.tree) and merge.merged.tree == seen.tree:
            branch = self._workspace.branch
            raise FcaoError(
                f"The branch {branch} was moved to {change.tip.commit[:12]}, which has no change to merge, "
                f"and {target} does not have the certified result. Nothing was changed. "
                f"Run `git branch -D {branch}` and merge again to take the certified result."
            )
        method, committed = self._choose_method(change, merge, seen)
        return LandingPlan(
            method=method,
            target=target,
            head=seen.head,
            before=seen.tree,
            after=merge.merged.tree,
            tip=change.tip,
            change=change,
            merge=merge,
            committed=committed,
        )

    def read_change(self, head: Revision | None) -> BranchChange:
        """Return the change on the world's branch, or the certified change if there is no such branch."""
        workspace = self._workspace
        commit = workspace.checkout.is_repository and workspace.user.commit(f"refs/heads/{workspace.branch}")
        tip = self._repository.revision(commit) if commit else self._result
        return read_branch_change(self._repository, self._base, tip, head, self._world_commits)

    def is_merged(self, head: Revision) -> bool:
        """Return whether a merge into a clean checkout of `head` would have nothing to do."""
        change = self.read_change(head)
        return self._has_change(change, head, head.tree) and not self._is_change_discarded(
            change, head, head.tree
        )

    def _has_change(self, change: BranchChange, head: Revision | None, tree: str) -> bool:
        return merge_branch(self._repository, change, head, tree).merged == Merged(tree)

    def _is_change_discarded(self, change: BranchChange, head: Revision | None, tree: str) -> bool:
        """Return whether the branch was emptied, as by a reset, and `tree` lacks the certified change."""
        if change.tip == self._result or change.tip.tree != change.start.tree:
            return False
        certified = read_branch_change(self._repository, self._base, self._result, head, self._world_commits)
        return not self._has_change(certified, head, tree)

    def _target(self) -> str:
        if not self._workspace.checkout.is_repository:
            return str(self._root)
        if operation := self._workspace.user.operation_in_progress():
            raise FcaoError(f"A {operation} is in progress in {self._root}. Finish or abort it first.")
        return self._workspace.user.branch() or "HEAD"

    def _choose_method(
        self, change: BranchChange, merge: BranchMerge, seen: Snapshot
    ) -> tuple[Method, str | None]:
        """Return the method, and HEAD's next tree if HEAD is to move."""
        if merge.merged.tree == seen.tree:
            return Method.NOTHING, None
        changes = self._repository.changes(seen.tree, merge.merged.tree)
        if blockers := in_the_way(self._root, changes) or self._hidden_edits(seen, changes):
            raise _in_the_way(blockers)
        committed = self._committable(change, merge.base, seen, changes)
        if committed is None:
            return Method.WORKING_FILES, None
        can_fast_forward = committed == change.tip.tree and self._is_on_branch(seen.head, change)
        return Method.FAST_FORWARD if can_fast_forward else Method.COMMIT, committed

    def _committable(
        self, change: BranchChange, base: Revision, seen: Snapshot, changes: list[Change]
    ) -> str | None:
        """HEAD's next tree, if a commit can hold the whole change and none of the user's own work."""
        if not self._workspace.checkout.is_repository or _overlap(changes, seen.status.uncommitted):
            return None
        head = seen.head.tree if seen.head else self._repository.empty_tree
        # An earlier merge into the working files may still be uncommitted.
        may_differ = base != change.start and head != seen.tree
        if may_differ and find_merge_base(self._repository, change, seen.head, head) != base:
            return None
        merged = self._repository.replay(base.tree, change.tip.tree, onto=head)
        return (
            merged.tree if merged.clean and self._repository.changes(head, merged.tree) == changes else None
        )

    def _is_on_branch(self, head: Revision | None, change: BranchChange) -> bool:
        """From before `change.start`, a fast-forward would bring more than the change."""
        if head is None:
            return False
        is_ancestor = self._repository.is_ancestor
        return is_ancestor(change.start.commit, of=head.commit) and is_ancestor(
            head.commit, of=change.tip.commit
        )

    def _hidden_edits(self, seen: Snapshot, changes: list[Change]) -> list[str]:
        """Edits that `git status` was told to pass over, as with assume-unchanged."""
        paths = [c.path for c in changes if c.old_mode != ABSENT and os.path.lexists(self._root / c.path)]
        if folders := [path for path in paths if is_folder(self._root / path)]:
            return folders
        on_disk = Folder(self._repository, self._root).stage(seen.tree, Edits(files=paths))
        return [change.path for change in self._repository.changes(seen.tree, on_disk)]

    def _conflict(self, change: BranchChange, merge: BranchMerge, seen: Snapshot, target: str) -> FcaoError:
        merged, new = merge.merged, self._repository.changes(merge.base.tree, change.tip.tree)
        added = [one for one in new if one.old_mode == ABSENT]
        clashing = {path.partition("~")[0] for path in merged.conflicts} | set(merged.conflicts)
        if blockers := [p for p in seen.status.untracked if _overlap(added, {p}) and _within(p, clashing)]:
            return _in_the_way(blockers)
        return FcaoError(
            f"The result conflicts with what has changed in {target} since the run began: "
            f"{_names(merged.conflicts) or 'a renamed folder'}. Nothing was changed. "
            "Set those changes aside and merge again, or apply `fcao diff` by hand."
        )


def _overlap(changes: list[Change], paths: set[str]) -> bool:
    changed = {change.path for change in changes}
    return any(_within(path, paths) for path in changed) or any(_within(path, changed) for path in paths)


def _within(path: str, places: set[str]) -> bool:
    return not places.isdisjoint((path, *parents_of(path)))


def _in_the_way(paths: list[str]) -> FcaoError:
    return FcaoError(
        f"The result would overwrite files that git has no copy of: {_names(paths)}. "
        "Nothing was changed. Move them away, then merge again."
    )


def _names(paths: Iterable[str]) -> str:
    return ", ".join(printable(paths))
