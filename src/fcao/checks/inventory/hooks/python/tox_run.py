"""Passes the hooks' variables on to the commands that tox starts, which get a filtered environment."""

from __future__ import annotations

import os
import subprocess

from .launch import VARIABLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STARTUP_DIRECTORY = os.path.join(os.path.dirname(__file__), "startup")


def attach(tox: Any) -> None:
    popen_class: Any = subprocess.Popen
    original_init = popen_class.__init__

    def init_with_hooks(process: Any, *args: Any, **kwargs: Any) -> None:
        # A tox that a test starts is part of that test.
        if kwargs.get("env") is not None and "FCAO_INSIDE_RUNNER" not in os.environ:
            kwargs["env"] = _add_hook_variables(dict(kwargs["env"]))
        original_init(process, *args, **kwargs)

    popen_class.__init__ = init_with_hooks


def _add_hook_variables(env: dict[str, str]) -> dict[str, str]:
    search_path = env.get("PYTHONPATH", "")
    if _STARTUP_DIRECTORY not in search_path.split(os.pathsep):
        search_path = os.pathsep.join(filter(None, (_STARTUP_DIRECTORY, search_path)))
    return {**env, "PYTHONPATH": search_path, "FCAO_REPORTS": VARIABLES["FCAO_REPORTS"]}
