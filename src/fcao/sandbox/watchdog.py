"""Ends a dead driver's processes that no keeper minds: git, its filters, and what outlived its keeper."""

import subprocess
import sys
from contextlib import suppress

from fcao.marking import VARIABLE
from fcao.sandbox.keeper import strays
from fcao.sandbox.nursery import IMPORT_FOLDERS, keeper_environment

# A shell does the waiting, so that a run which ends well never pays for a second Python.
_WAIT = 'read -r _ || exec "$@"'
_BOOT = "import sys; sys.path += sys.argv[3:]; from keeper.strays import main; main()"


class Watchdog:
    def __init__(self) -> None:
        self.mark = strays.new_mark()
        ending = (sys.executable, "-I", "-S", "-c", _BOOT, VARIABLE, self.mark, *IMPORT_FOLDERS)
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _WAIT, "fcao-watchdog", *ending],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=keeper_environment(),
            start_new_session=True,
        )

    def dismiss(self, *, all_ended: bool) -> None:
        if not all_ended:
            end_strays(self.mark)
        with suppress(OSError):
            self._process.communicate(b"\n")


def end_strays(mark: str) -> int:
    return strays.end_marked(VARIABLE, mark)
