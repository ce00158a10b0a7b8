"""A driver's hold on a world's own folder, and on the processes that it starts."""

import os
import re
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from fcao import locks
from fcao.errors import UsageError
from fcao.files import remove
from fcao.marking import temporary_prefix
from fcao.sandbox.nursery import NURSERY
from fcao.sandbox.watchdog import Watchdog, end_strays

_MARK = re.compile(r"[0-9a-f]{32}@-?\d+")


class Custody:
    def __init__(self) -> None:
        self._watchdog = Watchdog()
        self.mark = self._watchdog.mark
        self._leaving = ExitStack()
        self._leaving.enter_context(NURSERY.held())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._watchdog.dismiss(all_ended=error is None)
        self._leaving.close()

    def take_over(self, home: Path) -> int:
        """Ends the processes that earlier drivers left, and says how many there were."""
        folder = home / "drivers"
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
        # A copy of the repository has a ledger and a lock of its own, but shares this folder.
        lock = locks.take(folder / "lock")
        if lock is None:
            raise UsageError(
                f"this world is running already, from a copy of the repository: {home} is in use"
            )
        self._leaving.enter_context(lock)
        ended = 0
        for mark in filter(_MARK.fullmatch, os.listdir(folder)):
            ended += end_strays(mark)
            _remove_temporary_folders(mark)
            (folder / mark).unlink()
        (folder / self.mark).touch()
        self._leaving.callback((folder / self.mark).unlink, missing_ok=True)
        return ended


def _remove_temporary_folders(mark: str) -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{temporary_prefix(mark)}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid():
                remove(folder)
