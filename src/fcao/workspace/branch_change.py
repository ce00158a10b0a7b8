"""Reads the change that a world's branch holds now, which the user may have extended or rewritten."""

from collections.abc import Sequence
from dataclasses import dataclass

from fcao.core.artifact import Base, Revision
from fcao.workspace.repository import Repository


@dataclass(frozen=True)
class BranchChange:
    start: Revision
    """The branch without its own commits: the base, plus what it took over from the user's history."""
    tip: Revision
    commits: tuple[Revision, ...]
    """The branch's own first-parent commits, oldest first. Each tree includes all of `start`."""


@dataclass(frozen=True)
class _Commit:
    id: str
    tree: str
    parents: tuple[str, ...]
    author_time: str
    subject: str


def read_branch_change(
    repository: Repository, base: Base, tip: Revision, head: Revision | None, world_commits: Sequence[str]
) -> BranchChange:
    """Split the history of `tip` into the branch's own commits and those that are no part of its change.

    `world_commits` are the commits that the world made, and `head` is the user's HEAD.
    """
    base_commit = base.revision.commit
    history = _read_first_parents(repository, tip.commit, base_commit)
    excluded = [base_commit] if repository.is_ancestor(base_commit, of=tip.commit) else []
    if base.uncommitted and not excluded:
        index = _find_first_copy(repository, history, [base_commit])
        excluded = [] if index is None else [history[index].id]
    first_index = _find_first_copy(repository, history, world_commits)
    if first_index is None:
        upstreams = [tip.commit]
    else:
        merged_parents = (parent for commit in history[first_index:] for parent in commit.parents[1:])
        upstreams = [*history[first_index].parents[:1], *merged_parents]
    if head and set(upstreams) - {base_commit}:
        excluded += repository.git.line("merge-base", "--all", head.commit, *upstreams, ok=(0, 1)).split()
    start = _merge_commits(repository, excluded or [base_commit])
    if start.commit != base_commit:
        history = _read_first_parents(repository, tip.commit, start.commit)
    has_merges = any(len(commit.parents) > 1 for commit in history)
    commits = tuple(
        Revision(commit.id, repository.merge(start.commit, commit.id).tree if has_merges else commit.tree)
        for commit in history
    )
    return BranchChange(start, tip, commits)


def _read_first_parents(repository: Repository, tip: str, excluded: str) -> list[_Commit]:
    return _read_commits(repository, "--first-parent", "--reverse", tip, "--not", excluded)


def _read_commits(repository: Repository, *arguments: str, stdin: bytes = b"") -> list[_Commit]:
    output = repository.git.line("log", "--format=%H%x00%T%x00%P%x00%at%x00%s", *arguments, stdin=stdin)
    rows = (line.split("\0") for line in output.split("\n") if line)
    return [_Commit(row[0], row[1], tuple(row[2].split()), row[3], row[4]) for row in rows]


def _find_first_copy(repository: Repository, history: list[_Commit], commit_ids: Sequence[str]) -> int | None:
    """Return the index in `history` of the first commit that is one of `commit_ids`, or a rewrite of one."""
    if not (history and commit_ids):
        return None
    if history[0].id in commit_ids:
        return 0
    options = ("--no-walk", "--ignore-missing", "--stdin")
    originals = _read_commits(repository, *options, stdin="".join(f"{one}\n" for one in commit_ids).encode())
    for index, commit in enumerate(history):
        if any(_is_copy(repository, commit, original) for original in originals):
            return index
    return None


def _is_copy(repository: Repository, commit: _Commit, original: _Commit) -> bool:
    """Rebasing and amending keep the author time. Its resolution is one second, so it is not enough alone."""
    if commit.author_time != original.author_time:
        return False
    return commit.subject == original.subject or bool(
        _list_changed_paths(repository, commit) & _list_changed_paths(repository, original)
    )


def _list_changed_paths(repository: Repository, commit: _Commit) -> set[str]:
    parent = commit.parents[0] if commit.parents else repository.empty_tree
    return {change.path for change in repository.changes(parent, commit.tree)}


def _merge_commits(repository: Repository, commit_ids: list[str]) -> Revision:
    """Return a revision that contains all of `commit_ids`, like git's virtual merge base."""
    if len(commit_ids) > 1:
        commit_ids = repository.git.line("merge-base", "--independent", *commit_ids).split()
    merged = repository.revision(commit_ids[0])
    for other in commit_ids[1:]:
        tree = repository.merge(merged.commit, other).tree
        commit = repository.git.line(
            "commit-tree", "-m", "Merge base", "-p", merged.commit, "-p", other, tree
        )
        merged = Revision(commit, tree)
    return merged
