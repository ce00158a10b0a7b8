"""The files that a task names, given with its brief. Reading them would be most agents' first turn."""

import re
from collections.abc import Iterator
from contextlib import suppress

from fcao.adapters.local import Execution
from fcao.adapters.markup import fenced
from fcao.core.execution import ExecutionRequest
from fcao.sandbox import Sandbox

# Relative, and not hidden: a dotfile may hold what the user would not send unasked.
_PATH = re.compile(r"(?<![\w./~-])(?:\w[\w.-]*/)*\w[\w.-]*\.[A-Za-z]\w*")
_MOST_NAMES = 50
_HEADING = "# Files that your task names\n\nThey are whole, as they are now, so you need not read them first."


def named_files(execution: Execution, room: int) -> str:
    """As many whole ones as fit in `room` characters. They are read as the agent itself would."""
    sandbox, shown = execution.workplace.sandbox, []
    for name in list(dict.fromkeys(_names(execution.request)))[:_MOST_NAMES]:
        with suppress(OSError, UnicodeDecodeError), sandbox.open_file(name, "rb") as file:
            data = file.read(room + 1)
            if len(data) <= room and _may_be_shown(sandbox, name, data):
                text = data.decode().replace("\r\n", "\n").removesuffix("\n")
                shown.append(f"{name}:\n{fenced(text)}")
                room -= len(data)
    return "\n\n".join([_HEADING, *shown]) if shown else ""


def _may_be_shown(sandbox: Sandbox, name: str, data: bytes) -> bool:
    """A link, to a folder too, may lead anywhere. A file with a known secret may hold unknown ones."""
    is_linked = (sandbox.cwd / name).resolve() != sandbox.cwd.resolve() / name
    return not is_linked and b"\0" not in data and sandbox.secrets.redact_bytes(data) == data


def _names(request: ExecutionRequest) -> Iterator[str]:
    scopes = (pattern for task in request.tasks for pattern in task.scope)
    seen = request.context_projection
    # Whoever takes over work that failed begins where the failure points.
    for text in (*scopes, seen.feedback or "", *(task.goal for task in request.tasks), *seen.checks):
        yield from _PATH.findall(text)
