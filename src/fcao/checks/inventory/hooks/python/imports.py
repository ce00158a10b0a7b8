"""Attaches a hook when its runner is imported. Until then nothing else is loaded."""

from __future__ import annotations

import os
import sys

from . import launch, scripts  # noqa: F401 - it must be read before the program changes anything

TYPE_CHECKING = False  # Importing `typing` would slow every Python down.
if TYPE_CHECKING:
    from typing import Any

_HOOKS = {"_pytest.config": "pytest_run", "unittest": "unittest_run", "tox": "tox_run"}


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        hook = _HOOKS.pop(name, None)
        if hook is None:
            return None
        try:
            finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            _HOOKS[name] = hook
        if spec and spec.origin and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec.loader, hook)
        return spec


class _Loader:
    def __init__(self, loader: Any, hook: str) -> None:
        self._loader = loader
        self._hook = hook

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        # What the hooks import must not come from the tree either.
        search_path, library = sys.path, os.path.dirname(os.__file__)
        sys.path = [*(folder for folder in search_path if str(folder).startswith(library)), *search_path]
        try:
            self._attach(module)
        finally:
            sys.path = search_path

    def _attach(self, module: Any) -> None:
        from .launches import record_launch
        from .report import in_tree

        # A module of the tree that bears the name of a runner, or of a part of one, is not that runner.
        parts = (module, sys.modules.get("pluggy"), sys.modules.get("pytest"))
        if not any(in_tree(getattr(part, "__file__", None) or "") for part in parts):
            record_launch(self._hook.partition("_")[0])
            __import__(f"{__package__}.{self._hook}", fromlist=["attach"]).attach(module)


sys.meta_path.insert(0, _Finder())
if scripts.is_a_check_script():
    scripts.guard_imports()
