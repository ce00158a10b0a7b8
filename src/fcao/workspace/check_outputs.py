"""Records the files that checks create in clean copies. A file that a check creates is tool output."""

import hashlib
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from fcao.files import write_atomically
from fcao.workspace.git import join_fields, split_fields
from fcao.workspace.slot import Slot
from fcao.workspace.untracked import Untracked

_WAIT_TIMEOUT_SECONDS = 10


class CheckOutputs:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._condition = threading.Condition()
        self._running_checks: set[str] = set()

    def begin_check(self, slot_name: str) -> None:
        with self._condition:
            self._running_checks.add(slot_name)

    def end_check(self, slot_name: str) -> None:
        with self._condition:
            self._running_checks.discard(slot_name)
            self._condition.notify_all()

    def record_paths(self, slot: Slot, copies: Collection[str]) -> None:
        """Store the new paths in `slot`. A directory with too many files is stored as `PATH/`."""
        # After a failure here, more files are reported as ignored; none is lost.
        with suppress(OSError, RecursionError):
            untracked, paths = Untracked(slot.folder, copies), []
            for path in slot.manifest.list_new_paths() if slot.exists else ():
                files = untracked.list_files_below(path)
                paths += [f"{path}/"] if files is None else files
            if data := join_fields(sorted(paths)):
                write_atomically(self._directory / hashlib.sha256(data).hexdigest(), data, durably=False)

    def read_paths(self) -> set[str]:
        """Return all recorded paths. An agent can finish before the first check, so wait briefly for it."""
        with self._condition:
            awaited = set() if self._directory.exists() else set(self._running_checks)
            self._condition.wait_for(lambda: awaited.isdisjoint(self._running_checks), _WAIT_TIMEOUT_SECONDS)
        return {path for file in self._directory.glob("[!.]*") for path in split_fields(file.read_bytes())}
