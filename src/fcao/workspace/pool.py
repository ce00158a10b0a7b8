"""Hands out work trees, and reuses them: bringing one up to date is far cheaper than writing a new one."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fcao.files import remove
from fcao.workspace.files import folder_name, is_folder
from fcao.workspace.git_dirs import stop_search_at
from fcao.workspace.lease import LEASE_FILE
from fcao.workspace.repository import Repository
from fcao.workspace.slot import Slot

_REMOVALS_AT_ONCE = 8


class Pool:
    def __init__(self, repository: Repository, folder: Path, project: str) -> None:
        self._repository = repository
        self._folder = folder
        # Folders of a tree go on PATH, which a colon would split.
        self._project = project.replace(":", "_") or "project"
        self._lock = threading.Lock()
        self._idle: list[Slot] = []
        self._used = False

    def slot_named(self, name: str) -> Slot:
        """The place of that name, whatever it holds now."""
        return self.slot_at(self._folder / folder_name(name))

    def slot_at(self, place: Path) -> Slot:
        return Slot(self._repository, place, self._project)

    def leased(self) -> list[Slot]:
        return [self.slot_at(file.parent) for file in sorted(self._folder.glob(f"*/{LEASE_FILE}"))]

    def discard(self, slot: Slot) -> None:
        """The lease goes first: with it, a half removed tree would be recorded as the agent's work."""
        if is_folder(slot.place):
            (slot.place / LEASE_FILE).unlink(missing_ok=True)
        remove(slot.place)

    def take(self, name: str, tree: str) -> Slot:
        """An idle slot, at best one that shows the tree already, moved to the place of that name."""
        fresh = self.slot_named(name)
        with self._lock:
            if not self._used:
                stop_search_at(self._folder)
                self._used = True
            self._idle.sort(key=lambda slot: slot.shown == tree)
            slot = self._idle.pop() if self._idle else fresh
        self.discard(fresh)
        slot.move(fresh.place)
        return slot

    def give_back(self, slot: Slot) -> None:
        slot.move(self._folder / f"idle-{os.urandom(8).hex()}")
        with self._lock:
            self._idle.append(slot)

    def close(self) -> None:
        """Removes every tree that is not leased, also those of dead drivers.

        A process that took no tree, such as `fcao diff`, leaves those of a running driver alone.
        """
        with self._lock:
            self._idle.clear()
            places = list(self._folder.glob("*/")) if self._used else []
        free = [place for place in places if place.name != ".git" and not (place / LEASE_FILE).exists()]
        # Removing a large tree is mostly waiting for the disk.
        with ThreadPoolExecutor(_REMOVALS_AT_ONCE) as threads:
            list(threads.map(remove, free))
