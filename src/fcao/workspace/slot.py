"""One reusable work tree, with the driver's own index and the agent's git directory beside it."""

import os
import shutil
from pathlib import Path

from fcao.core.artifact import Revision
from fcao.files import remove
from fcao.workspace.files import is_folder
from fcao.workspace.git import join_fields
from fcao.workspace.git_dirs import SPARSE_PATTERNS, link_git_dir, make_tree_git_dir
from fcao.workspace.manifest import Listing, Manifest, await_clock_tick
from fcao.workspace.repository import ABSENT, Repository
from fcao.workspace.staging import Entry, Folder, put_entries
from fcao.workspace.untracked import Untracked

DECLARED_PATHS_FILE = "added-paths"
_FAR_FUTURE = 2**31 - 1


class Slot:
    def __init__(self, repository: Repository, place: Path, project: str) -> None:
        self._repository = repository
        self._project = project
        self.place = place
        self.shown: str | None = None
        """The tree that the listings describe."""
        self.listings: dict[str, Listing] = {}

    @property
    def path(self) -> Path:
        """It has the name of the checkout, which some projects rely on."""
        return self.place / "work" / self._project

    @staticmethod
    def get_slot_directory(work_tree: Path) -> Path:
        """Return the `place` of the slot whose `path` is `work_tree`."""
        return work_tree.parent.parent

    @property
    def git_dir(self) -> Path:
        return self.place / "git"

    @property
    def folder(self) -> Folder:
        return Folder.work_tree(self._repository, self.path)

    @property
    def manifest(self) -> Manifest:
        return Manifest(self.path, self.listings)

    @property
    def exists(self) -> bool:
        return is_folder(self.path.parent) and is_folder(self.path)

    def move(self, place: Path) -> None:
        if is_folder(self.place):
            self.place.rename(place)
        self.place = place

    def show(self, tree: str, head: Revision) -> None:
        """Makes the folder hold exactly the tree, and a new repository whose HEAD is `head`."""
        shown, self.shown = self.shown, None
        if shown is None or not self.exists or not self._move_on(shown, tree):
            self._empty()
            self._write(tree, "--reset")
        manifest = self.manifest
        manifest.update()
        self.shown, self.listings = tree, manifest.listings
        self._make_repository(tree, head)
        await_clock_tick(self.place / "clock")

    @property
    def _index(self) -> Path:
        return self.place / "index"

    def _move_on(self, shown: str, tree: str) -> bool:
        """Writes only what differs. False where that is not enough."""
        changed = {change.path for change in self._repository.changes(shown, tree)}
        # New attributes change the bytes of files that git sees no reason to write again.
        if any(os.path.basename(path) == ".gitattributes" for path in changed):
            return False
        if self.manifest.scrub() - changed:
            self._write(tree, "--reset")
        elif changed:
            # Twice as fast as a reset, which looks at every file.
            self._write(tree, "-m", shown)
        return True

    def _empty(self) -> None:
        remove(self.place)
        self.path.mkdir(parents=True)
        self.listings = {}

    def _write(self, tree: str, *how: str) -> None:
        git = self.folder.git.using(GIT_INDEX_FILE=self._index).configured({"checkout.workers": "0"})
        git.run("read-tree", "-u", *how, tree)
        if paths := self._wanted_despite_sparseness(tree):
            options = ("--force", "--index", "--ignore-skip-worktree-bits", "-z", "--stdin")
            git.run("checkout-index", *options, stdin=join_fields(paths))
        # git reads every file as young as its index again, in case it changed. The manifest knows better.
        os.utime(self._index, (_FAR_FUTURE, _FAR_FUTURE))

    def _wanted_despite_sparseness(self, tree: str) -> list[str]:
        """A tree is as sparse as the checkout, but no file that was worked on may escape the checks."""
        repository = self._repository
        if not (repository.git_dir / SPARSE_PATTERNS).exists():
            return []
        changes = [change for head in repository.kept("head") for change in repository.changes(head, tree)]
        return [change.path for change in changes if change.new_mode != ABSENT]

    def _make_repository(self, tree: str, head: Revision) -> None:
        make_tree_git_dir(self.git_dir, self._repository.git_dir, head.commit)
        index = shutil.copyfile(self._index, self.git_dir / "index")
        if tree != head.tree:
            self.folder.git.using(GIT_INDEX_FILE=index).run("read-tree", "--reset", head.tree)
            self._stage_ignored_additions(tree, head)
        (self.place / DECLARED_PATHS_FILE).unlink(missing_ok=True)
        link_git_dir(self.path, self.git_dir)

    def _stage_ignored_additions(self, tree: str, head: Revision) -> None:
        """Stage the ignored files of earlier work again, or else the agent's git would not show them."""
        added = [change for change in self._repository.changes(head.tree, tree) if change.old_mode == ABSENT]
        visible = set(Untracked(self.folder, ()).remove_ignored([change.path for change in added]))
        entries = (Entry(one.new_mode, one.new_id, one.path) for one in added if one.path not in visible)
        put_entries(self.folder.git.using(GIT_INDEX_FILE=self.git_dir / "index"), entries)
