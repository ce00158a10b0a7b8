"""Finds what changed in a work tree since FCAO wrote it.

It goes by each file's inode and change time in nanoseconds, which no program can set. git compares whole
seconds, and passes over `.git` folders, pipes and permissions.
"""

import os
import stat
import time
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from fcao.files import remove
from fcao.workspace.files import allow, is_folder

_RULE_FILES = (".gitignore", ".gitattributes", ".gitmodules", ".lfsconfig")


class Listing(NamedTuple):
    stamp: int
    mode: int
    files: dict[str, int]
    folders: list[str]


class Touched(Struct):
    edited: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    """Files, and folders without their content."""


class Manifest:
    """Folders go by their path with a final slash, and the top by the empty string."""

    def __init__(self, root: Path, listings: dict[str, Listing]) -> None:
        self._root = f"{root}/"
        self.listings = listings

    def touched(self) -> Touched:
        touched = Touched()
        self._compare("", touched)
        return touched

    def list_new_paths(self) -> list[str]:
        """Return the new entries of the known directories. Unlike `touched`, it inspects no file."""
        paths: list[str] = []
        removed: tuple[str, ...] = ()
        for folder, listing in self.listings.items():
            path = self._root + folder
            if folder.startswith(removed):
                continue
            if not is_folder(path.removesuffix("/")):
                removed += (folder,)
            elif _stamp(os.lstat(path)) != listing.stamp:
                known = {*listing.files, *listing.folders}
                paths += [folder + name for name in os.listdir(path) if name not in known]
        return paths

    def scrub(self) -> set[str]:
        """Removes all that was added or changed, and returns the paths that the tree now lacks."""
        touched = self.touched()
        for path in touched.edited + touched.new:
            remove(self._root + path)
        return {*touched.edited, *touched.gone}

    def update(self) -> None:
        """Takes the tree as it is after git wrote to it.

        git replaces files rather than rewrite them, so only folders that changed need a new look.
        """
        known, self.listings = self.listings, {}
        pending = [""]
        while pending:
            folder = pending.pop()
            status = os.lstat(self._root + folder)
            listing = known.get(folder)
            if listing is None or listing.stamp != _stamp(status):
                listing = self._list(folder, status)
            self.listings[folder] = listing
            pending += [f"{folder}{name}/" for name in listing.folders]

    def _list(self, folder: str, status: os.stat_result) -> Listing:
        listing = Listing(_stamp(status), status.st_mode, {}, [])
        for entry in os.scandir(self._root + folder):
            if entry.is_dir(follow_symlinks=False):
                listing.folders.append(entry.name)
            else:
                listing.files[entry.name] = _stamp(entry.stat(follow_symlinks=False))
        return listing

    def _compare(self, folder: str, touched: Touched) -> None:
        listing, path = self.listings[folder], self._root + folder
        status = os.lstat(path)
        if _stamp(status) != listing.stamp:
            if status.st_mode != listing.mode:
                os.chmod(path, listing.mode)
            known = {*listing.files, *listing.folders}
            touched.new += [folder + name for name in list_agents_folder(path) if name not in known]
        for name in _differing(path, listing.files):
            self._sort_out(folder + name, touched)
        for name in listing.folders:
            if is_folder(path + name):
                self._compare(f"{folder}{name}/", touched)
            else:
                touched.gone += self._files_in(f"{folder}{name}/") or [folder + name]
                touched.new += [folder + name] if os.path.lexists(path + name) else []

    def _sort_out(self, path: str, touched: Touched) -> None:
        on_disk = self._root + path
        if os.path.islink(on_disk) or os.path.isfile(on_disk):
            touched.edited.append(path)
            return
        touched.gone.append(path)
        if os.path.lexists(on_disk):
            touched.new.append(path)

    def _files_in(self, folder: str) -> list[str]:
        listing = self.listings[folder]
        below = [path for name in listing.folders for path in self._files_in(f"{folder}{name}/")]
        return [folder + name for name in listing.files] + below


def list_agents_folder(path: str) -> list[str]:
    """Lists it, and makes it safe for git: unlocked, with no pipe where git would read its rules."""
    allow(path, stat.S_IRWXU)
    for name in _RULE_FILES:
        if Path(path, name).is_fifo():
            remove(Path(path, name))
    return os.listdir(path)


def await_clock_tick(probe: Path) -> None:
    """File times advance in steps. After this, any write shows as later than all that came before."""
    probe.touch()
    start = probe.stat().st_ctime_ns
    probe.touch()
    while probe.stat().st_ctime_ns == start:
        time.sleep(0.0005)
        probe.touch()


def _differing(path: str, files: dict[str, int]) -> list[str]:
    differing = []
    folder = os.open(path, os.O_RDONLY)
    try:
        for name, stamp in files.items():
            try:
                if _stamp(os.lstat(name, dir_fd=folder)) != stamp:
                    differing.append(name)
            except FileNotFoundError:
                differing.append(name)
    finally:
        os.close(folder)
    return differing


def _stamp(status: os.stat_result) -> int:
    return status.st_ino << 64 | status.st_ctime_ns
