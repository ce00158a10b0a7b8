"""Reads the user's repository. Nothing here writes to it."""

from functools import cached_property
from pathlib import Path

from msgspec import Struct

from fcao.core.artifact import Revision
from fcao.workspace.git import Git, split_fields

_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Layout(Struct, frozen=True):
    object_format: str
    git_dir: Path
    common_dir: Path
    """What linked worktrees share: objects, refs and settings."""


class UserRepository:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.git = Git.of_user(root)

    @cached_property
    def layout(self) -> Layout:
        questions = ("--show-object-format", "--path-format=absolute", "--git-dir", "--git-common-dir")
        object_format, git_dir, common_dir = self.git.line("rev-parse", *questions).split("\n")
        return Layout(object_format, Path(git_dir), Path(common_dir))

    @property
    def objects(self) -> Path:
        return self.layout.common_dir / "objects"

    def settings(self) -> dict[str, str]:
        """Every setting in force. Outside a repository, these are the user's global ones."""
        entries = (entry.partition("\n") for entry in split_fields(self.git.run("config", "--list", "-z")))
        return {key: value if has_value else "true" for key, has_value, value in entries}

    def commit(self, name: str) -> str | None:
        verify = ("rev-parse", "--quiet", "--verify", "--end-of-options")
        # In two steps, since a suffix would become part of a name such as `:/text`.
        found = self.git.line(*verify, name, ok=(0, 1, 128))
        if not found.isalnum():
            return None
        return self.git.line(*verify, f"{found}^{{commit}}", ok=(0, 1)) or None

    def head(self) -> Revision | None:
        """None before the first commit."""
        done = self.git.attempt("rev-parse", "HEAD", "HEAD^{tree}", "--")
        return None if done.returncode else Revision(*done.stdout.decode().split()[:2])

    def branch(self) -> str | None:
        """None on a detached HEAD."""
        return self.git.line("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).removeprefix("refs/heads/") or None

    def operation_in_progress(self) -> str | None:
        return next(
            (name for mark, name in _OPERATIONS.items() if (self.layout.git_dir / mark).exists()), None
        )
