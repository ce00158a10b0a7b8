"""Records that a runner was launched, so that FCAO notices when its hook writes no report."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from json import dumps

from .launch import VARIABLES


def record_launch(runner: str) -> None:
    """Write a launch record if this process's program is `runner`, and no test started it."""
    arguments = getattr(sys, "orig_argv", sys.argv)
    if "FCAO_INSIDE_RUNNER" in os.environ or runner not in map(os.path.basename, arguments[:3]):
        return
    python_version = ".".join(map(str, sys.version_info[:3]))
    version = getattr(sys.modules.get("_pytest"), "__version__", "") if runner == "pytest" else python_version
    path = os.path.join(VARIABLES["FCAO_REPORTS"], f"{os.getpid()}.launch")
    with suppress(OSError), open(path, "w", encoding="utf-8") as file:
        file.write(dumps({"runner": runner, "version": version, "arguments": arguments[1:]}))
