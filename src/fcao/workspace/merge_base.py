"""Finds how much of a branch the checkout has, by content.

Ancestry cannot tell: a reverted commit is still an ancestor, and a squashed or uncommitted one never was.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from fcao.core.artifact import Revision
from fcao.workspace.branch_change import BranchChange
from fcao.workspace.git import split_fields
from fcao.workspace.repository import Merged, Repository

_MAX_HISTORY_COMMITS = 200
_MAX_PATHSPECS = 500


@dataclass(frozen=True)
class BranchMerge:
    """The outcome of merging a branch into one tree."""

    base: Revision
    merged: Merged
    restored_paths: tuple[str, ...] = ()
    """Where the user had reverted the change, and `merged` applies it again."""
    reverted_paths: tuple[str, ...] = ()
    """Where the user reverted a part of the change, and `merged` keeps that."""
    edited_paths: tuple[str, ...] = ()
    """Where the user edited the changed lines after merging them, and `merged` keeps that."""


def merge_branch(
    repository: Repository, change: BranchChange, head: Revision | None, tree: str
) -> BranchMerge:
    """Apply the commits of `change` that `tree` lacks. If it lacks none, apply what was reverted since."""
    start, tip = change.start, change.tip
    base = find_merge_base(repository, change, head, tree)
    merged = repository.replay(base.tree, tip.tree, onto=tree)
    if base == start or not merged.clean:
        return BranchMerge(base, merged)
    complete = repository.replay(start.tree, tip.tree, onto=merged.tree)
    differences = repository.changes(merged.tree, complete.tree)
    edited = {
        *complete.conflicts,
        *(_list_renamed_paths(repository, tip.tree, merged.tree) if differences else ()),
    }
    missing = tuple(one.path for one in differences if one.path not in edited)
    if missing and merged.tree == tree:
        return BranchMerge(start, complete, restored_paths=missing)
    return BranchMerge(base, merged, reverted_paths=missing, edited_paths=complete.conflicts)


def find_merge_base(
    repository: Repository, change: BranchChange, head: Revision | None, tree: str
) -> Revision:
    """Return the commit of `change`, or its start, that the checkout matched most recently.

    A tree matches a commit if the two agree on every line that the branch changes. `tree` is tried first,
    then the history of `head`, so that the user's later edits to those lines count as edits on top of it.
    """
    if tree == change.start.tree or not change.commits:
        return change.start
    revisions = (change.start, *change.commits)
    paths = _list_changed_paths(repository, change.start, change.tip)
    ancestor = _find_newest_ancestor(repository, change, head)
    trees = [tree, *_list_history_trees(repository, head, change.start, ancestor, paths)]
    base, age = _find_match(repository, revisions, trees, paths) or (ancestor or change.start, len(trees))
    # Newer trees have edits to the lines of `base`, and may have later commits of the branch as well.
    while age and base not in (change.start, revisions[-1]):
        revisions = revisions[revisions.index(base) :]
        match = _find_match(
            repository, revisions, trees[:age], _list_changed_paths(repository, base, change.tip)
        )
        if match is None or match[0] == base:
            break
        base, age = match
    return base


def _find_match(
    repository: Repository, revisions: Sequence[Revision], trees: Sequence[str], paths: set[str]
) -> tuple[Revision, int] | None:
    """Return the newest of `revisions` that the first possible of `trees` matches, and that tree's index."""
    first = revisions[0]

    @cache
    def list_differences(tree: str) -> set[str]:
        return {one.path for one in repository.changes(first.tree, tree)} & paths

    for index, tree in enumerate(trees):
        if not list_differences(tree):
            # A file that was added and then renamed is not a reverted one; git reports a conflict for it.
            if _contains_change(repository, tree, revisions[-1].tree, first.tree):
                return first, index
            continue
        for revision in reversed(revisions):
            is_possible = list_differences(revision.tree) <= list_differences(tree)
            if is_possible and _is_match(repository, tree, revision, revisions, paths):
                return revision, index
    return None


def _is_match(
    repository: Repository, tree: str, revision: Revision, revisions: Sequence[Revision], paths: set[str]
) -> bool:
    """Return whether `tree` has the lines of `revision` wherever another of `revisions` differs from it."""
    if paths.isdisjoint(one.path for one in repository.changes(revision.tree, tree)):
        return True
    # The two ends rule out most trees, so they come first.
    others = (revisions[-1], *revisions[:-1])
    return all(_contains_change(repository, tree, other.tree, revision.tree) for other in others)


def _list_renamed_paths(repository: Repository, old_tree: str, new_tree: str) -> list[str]:
    """Return the paths of `old_tree` that have another name in `new_tree`."""
    options = ("-r", "-z", "--name-status", "--find-renames", "--diff-filter=R")
    return split_fields(repository.git.run("diff-tree", *options, old_tree, new_tree))[1::3]


def _contains_change(repository: Repository, tree: str, before: str, after: str) -> bool:
    return after in (before, tree) or repository.replay(before, after, onto=tree) == Merged(tree)


def _list_changed_paths(repository: Repository, start: Revision, tip: Revision) -> set[str]:
    """Include the paths that one commit changes and a later one changes back."""
    options = ("--first-parent", "--format=", "--name-only", "--no-renames", "-z")
    return set(split_fields(repository.git.run("log", *options, tip.commit, f"^{start.commit}")))


def _find_newest_ancestor(
    repository: Repository, change: BranchChange, head: Revision | None
) -> Revision | None:
    if head is None:
        return None
    excluded = (f"^{head.commit}", f"^{change.start.commit}")
    unmerged = set(repository.git.line("rev-list", change.tip.commit, *excluded).split())
    return next((one for one in reversed(change.commits) if one.commit not in unmerged), None)


def _list_history_trees(
    repository: Repository, head: Revision | None, start: Revision, ancestor: Revision | None, paths: set[str]
) -> list[str]:
    """Return the trees of the commits since `ancestor` or `start` that change `paths`, newest first."""
    if head is None:
        return []
    limits = ["--first-parent", f"^{start.commit}"]
    if ancestor:
        limits = ["--ancestry-path", "--full-history", "--topo-order", f"^{ancestor.commit}"]
    pathspecs = sorted(paths) if len(paths) <= _MAX_PATHSPECS else []
    git = repository.git.using(GIT_LITERAL_PATHSPECS="1")
    options = ("--format=%T", f"--max-count={_MAX_HISTORY_COMMITS}")
    return git.line("log", *options, *limits, head.commit, "--", *pathspecs).split()
