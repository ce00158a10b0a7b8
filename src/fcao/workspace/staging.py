"""Turns files on disk into a git tree."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct, field

from fcao.workspace.git import Git, join_fields
from fcao.workspace.git_dirs import TREE_SETTINGS
from fcao.workspace.repository import ABSENT, Repository


class Entry(Struct, frozen=True):
    mode: str
    object_id: str
    path: str


class Edits(Struct, frozen=True):
    """What to change in a tree, in this order."""

    removed: Sequence[str] = ()
    entries: Sequence[Entry] = ()
    """Objects that git already has."""
    files: Sequence[str] = ()
    """Paths to read from disk."""


class Folder(Struct, frozen=True):
    """A folder as the private repository sees it. Its own `.git` is never consulted."""

    repository: Repository
    path: Path
    settings: dict[str, str] = field(default_factory=dict)

    @classmethod
    def work_tree(cls, repository: Repository, path: Path) -> "Folder":
        return cls(repository, path, TREE_SETTINGS)

    @property
    def git(self) -> Git:
        return self._over(self.repository.git)

    def stage(self, tree: str, edits: Edits) -> str:
        """The tree with the edits made."""
        entries = [*(Entry(ABSENT, "0" * len(tree), path) for path in edits.removed), *edits.entries]
        if not entries and not edits.files:
            return tree
        with self.repository.index_of(tree) as git:
            put_entries(git, entries)
            if edits.files:
                options = ("--add", "--remove", "--replace", "-z", "--stdin")
                self._over(git).run("update-index", *options, stdin=join_fields(edits.files))
            return write_tree(git)

    def _over(self, git: Git) -> Git:
        return git.over(self.path).configured(self.settings)


def put_entries(git: Git, entries: Iterable[Entry]) -> None:
    if lines := join_fields(f"{entry.mode} {entry.object_id}\t{entry.path}" for entry in entries):
        git.run("update-index", "--replace", "-z", "--index-info", stdin=lines)


def write_tree(git: Git) -> str:
    # A partial clone lacks the files outside its sparse checkout.
    return git.line("write-tree", "--missing-ok")
