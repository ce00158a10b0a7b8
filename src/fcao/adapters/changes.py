"""Whether an agent's authority covers a change to a file, for adapters that are asked before it is made."""

import os
from pathlib import Path

from fcao.adapters.local import Execution
from fcao.core.authority import matches


def real_path(execution: Execution, given: str) -> Path:
    return Path(os.path.realpath(execution.workplace.sandbox.cwd / os.path.expanduser(given)))


def objection_to_changing(execution: Execution, path: Path) -> str | None:
    """`path` is real. Outside the work tree there is none, since the sandbox decides there."""
    tree, authority = execution.workplace.sandbox.cwd.resolve(), execution.request.authority
    if not path.is_relative_to(tree):
        return None
    name, is_new = path.relative_to(tree).as_posix(), not path.exists()
    if authority.may_change(name, is_new=is_new):
        return None
    if not is_new and matches(authority.protected, name):
        return f"{name} is protected"
    scope = next(scope for scope in reversed(authority.scopes) if not matches(scope, name))
    return f"{name} is outside your scope ({', '.join(scope)})"
