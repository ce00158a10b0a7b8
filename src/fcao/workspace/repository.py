"""The world's private repository: commits, merges and differences, with no work tree."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec import Struct

from fcao.core.artifact import Revision
from fcao.files import write_atomically
from fcao.workspace.git import Git, split_fields

ABSENT = "000000"
SUBMODULE = "160000"
_DIFFERENCES_KEPT = 8


class Change(Struct, frozen=True):
    path: str
    old_mode: str
    new_mode: str
    old_id: str
    new_id: str


class Merged(Struct, frozen=True):
    tree: str
    """It holds conflict markers where there are conflicts."""
    clean: bool = True
    conflicts: tuple[str, ...] = ()


class Repository:
    def __init__(self, git_dir: Path) -> None:
        self.git_dir = git_dir
        self.git = Git.private(git_dir)
        # Recording, bringing a tree up to date and judging all ask for the same difference.
        self._difference = lru_cache(_DIFFERENCES_KEPT)(self._read_difference)

    @cached_property
    def empty_tree(self) -> str:
        return self.git.line("mktree")

    def revision(self, commit: str) -> Revision:
        return Revision(commit, self.git.line("rev-parse", "--verify", f"{commit}^{{tree}}"))

    def commit(self, tree: str, parent: str | None, message: str) -> Revision:
        parents = ("-p", parent) if parent else ()
        text = message.replace("\0", "").strip().encode(errors="replace") + b"\n"
        return Revision(self.git.line("commit-tree", *parents, tree, stdin=text), tree)

    def keep(self, kind: str, revision: Revision) -> Revision:
        """Gives it a ref. Each has its own name, so no two writers ever wait for a lock."""
        write_atomically(self.git_dir / "refs" / kind / revision.commit, f"{revision.commit}\n".encode())
        return revision

    def keep_only(self, kind: str, commit: str) -> None:
        write_atomically(self.git_dir / "refs" / kind / "only", f"{commit}\n".encode())

    def kept(self, kind: str) -> list[str]:
        return self.git.line("for-each-ref", "--format=%(objectname)", f"refs/{kind}").split()

    def is_ancestor(self, commit: str, of: str) -> bool:
        return self.git.attempt("merge-base", "--is-ancestor", commit, of).returncode == 0

    def changes(self, old: str, new: str, *options: str) -> list[Change]:
        """`old` and `new` are ids, and never names, whose meaning could change."""
        return [] if old == new else list(self._difference(old, new, *options))

    def _read_difference(self, old: str, new: str, *options: str) -> list[Change]:
        fields = split_fields(self.git.run("diff-tree", "-r", "-z", *options, old, new))
        return [
            Change(path, *raw[1:].split()[:4]) for raw, path in zip(fields[::2], fields[1::2], strict=True)
        ]

    def merge(self, ours: str, theirs: str) -> Merged:
        done = self.git.attempt(
            "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs
        )
        # A bad name exits 1 like a conflict, but prints no tree.
        if done.returncode not in (0, 1) or not done.stdout:
            raise self.git.failure("merge-tree", done.stderr)
        tree, *conflicts = split_fields(done.stdout)
        return Merged(tree, clean=done.returncode == 0, conflicts=tuple(conflicts))

    def replay(self, before: str, after: str, onto: str) -> Merged:
        """Applies the change between two trees to a third, whatever their histories."""
        if onto == before:
            return Merged(after)
        # `merge-tree --merge-base` needs a newer git, so a made-up history names the base.
        base = self.commit(before, None, "Base").commit
        return self.merge(self.commit(onto, base, "Ours").commit, self.commit(after, base, "Theirs").commit)

    @contextmanager
    def index_of(self, tree: str) -> Iterator[Git]:
        """git, with an index of its own that holds the tree and knows nothing of any file's state."""
        index = self.git_dir / f"index-{os.urandom(8).hex()}"
        git = self.git.using(GIT_INDEX_FILE=index)
        try:
            git.run("read-tree", tree)
            yield git
        finally:
            index.unlink(missing_ok=True)
