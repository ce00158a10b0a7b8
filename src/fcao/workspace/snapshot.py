"""What the user sees in the checkout, as a tree of the private repository."""

import os
from collections.abc import Collection
from typing import TYPE_CHECKING

from msgspec import Struct, field

from fcao.core.artifact import Revision
from fcao.errors import FcaoError
from fcao.workspace.checkout import Checkout
from fcao.workspace.git import split_fields
from fcao.workspace.repository import Repository
from fcao.workspace.screening import with_new_secrets_masked
from fcao.workspace.staging import Edits, Entry, Folder
from fcao.workspace.untracked import Untracked
from fcao.workspace.user_repository import UserRepository

if TYPE_CHECKING:
    from fcao.sandbox import Secrets

_STATUS = ("--porcelain=v2", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=untracked")


class Status(Struct):
    staged: list[Entry] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    untracked: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Other repositories, whose uncommitted files a commit of this one cannot hold."""
    withheld: set[str] = field(default_factory=set)

    def withhold(self, paths: set[str]) -> None:
        self.withheld = paths
        self.staged = [entry for entry in self.staged if entry.path not in paths]
        self.edited = [path for path in self.edited if path not in paths]
        self.untracked = [path for path in self.untracked if path not in paths]

    @property
    def uncommitted(self) -> set[str]:
        return {*(entry.path for entry in self.staged), *self.deleted, *self.edited, *self.untracked}


class Snapshot(Struct, frozen=True):
    head: Revision | None
    tree: str
    status: Status


def take_snapshot(
    checkout: Checkout,
    user: UserRepository,
    repository: Repository,
    copies: Collection[str],
    secrets: "Secrets | None" = None,
) -> Snapshot:
    """With `secrets`, uncommitted work that holds one is left out, since the tree will be committed."""
    folder = Folder(repository, checkout.root)
    untracked = Untracked(folder, copies)
    if checkout.is_repository:
        head, status = user.head(), _read_status(user, repository, untracked)
    else:
        head, status = None, Status(untracked=untracked.files(_list_folder(str(checkout.root)), _list_folder))
    tree = head.tree if head else repository.empty_tree
    if secrets and secrets.masks:
        present = (path for path in status.uncommitted if os.path.isfile(checkout.root / path))
        status.withhold(
            {path for path in present if with_new_secrets_masked(folder, path, tree, secrets) is not None}
        )
    tree = folder.stage(tree, Edits(entries=status.staged))
    tree = folder.stage(tree, Edits(removed=status.deleted, files=status.edited + status.untracked))
    return Snapshot(head, tree, status)


def _read_status(user: UserRepository, repository: Repository, untracked: Untracked) -> Status:
    # To compare a file, Git LFS stores it. That must not be in the user's repository.
    git = user.git.configured({"lfs.storage": str(repository.git_dir / "lfs")})
    status = Status()
    for line in split_fields(git.run("status", *_STATUS)):
        if line.startswith("1 "):
            _read_change(line, status)
        elif line.startswith("u "):
            status.edited.append(line.split(" ", 10)[10])
        elif line.startswith("? ") and not untracked.is_litter(path := line[2:].removesuffix("/")):
            (status.left_out if line.endswith("/") else status.untracked).append(path)
    return status


def _read_change(line: str, status: Status) -> None:
    _, states, submodule, _, mode, _, _, object_id, path = line.split(" ", 8)
    if states[0] != ".":
        status.staged.append(Entry(mode, object_id, path))
    if states[1] != ".":
        (status.deleted if states[1] == "D" else status.edited).append(path)
    if submodule[2] == "M":
        status.left_out.append(path)


def _list_folder(path: str) -> list[str]:
    try:
        return os.listdir(path)
    except OSError as error:
        raise FcaoError(f"Cannot read {path}: {error.strerror}. Name it in .gitignore.") from error
