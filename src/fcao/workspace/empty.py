"""The workspace of `workspace.kind: none`: scratch folders, and no files to record."""

import os
import threading
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from fcao.core.artifact import Base, Delivery, MergeOutcome, Revision, Work
from fcao.errors import UsageError
from fcao.files import remove
from fcao.workspace.files import folder_name
from fcao.workspace.protocol import WorkTree


class EmptyWorkspace:
    blocks = False

    def __init__(self, home: Path) -> None:
        self._home = home
        self._scratch = home / "scratch"
        self._leased: dict[Path, Revision] = {}
        self._lock = threading.Lock()
        self._idle: dict[Path, None] = {}
        """Folders that came back empty. Renaming one is several times cheaper than making one."""
        self._new_mode = 0
        self._sweeper = ThreadPoolExecutor(1, "fcao-sweeper")

    def start(self, base_ref: str | None) -> Base:
        if base_ref is not None:
            raise UsageError("--base names a commit, but `workspace.kind` is none. Leave out one of them.")
        return Base(revision=_new_revision(), head=None)

    def lease(self, name: str, onto: Revision, earlier: Revision | None) -> WorkTree:
        tree = self._empty_folder(name)
        self._leased[tree.path] = onto
        return tree

    def record(self, tree: WorkTree, message: str) -> Work:
        return Work(revision=_new_revision(), onto=self._leased[tree.path])

    def recover(self, name: str, onto: Revision, message: str) -> Work | None:
        return None

    def recover_others(self, known: Collection[str]) -> list[tuple[str, Work]]:
        return []

    def drop_leftovers(self) -> None:
        remove(self._scratch)

    def clean_copy(self, revision: Revision, place: Path | None = None) -> WorkTree:
        if place:
            place.mkdir()
            return WorkTree(place)
        return self._empty_folder(f"check-{os.urandom(8).hex()}")

    def release(self, tree: WorkTree) -> None:
        self._leased.pop(tree.path, None)
        with self._lock:
            if tree.path.parent != self._scratch:
                remove(tree.path)
            elif self._is_as_new(tree.path):
                self._idle[tree.path] = None
            else:
                self._throw_away(tree.path)

    def merge(self, head: Revision, work: Revision, message: str) -> MergeOutcome:
        return MergeOutcome(revision=work)

    def deliver(self, revision: Revision) -> Delivery:
        return Delivery()

    def close(self) -> None:
        self._sweeper.shutdown()
        remove(self._scratch)

    def remove(self) -> None:
        remove(self._home)

    def _empty_folder(self, name: str) -> WorkTree:
        path = self._scratch / folder_name(name)
        with self._lock:
            if path in self._idle:
                del self._idle[path]
            elif self._idle:
                with suppress(OSError):
                    os.rename(self._idle.popitem()[0], path)
            # Something else may lie there, or a function that could not be stopped may have written since.
            if not self._is_as_new(path):
                self._throw_away(path)
                path.mkdir(parents=True)
                self._new_mode = path.stat().st_mode
        return WorkTree(path)

    def _is_as_new(self, path: Path) -> bool:
        try:
            return os.lstat(path).st_mode == self._new_mode and not os.listdir(path)
        except OSError:
            return False

    def _throw_away(self, path: Path) -> None:
        """Out of the way at once. Removing it may take long."""
        with suppress(FileNotFoundError):
            os.rename(path, aside := f"{path}.{os.urandom(4).hex()}")
            self._sweeper.submit(remove, aside)


def _new_revision() -> Revision:
    """Unique, since work without files changes things that a reused receipt would not see."""
    name = os.urandom(20).hex()
    return Revision(commit=name, tree=name)
