"""Answers an ACP agent's requests for permission from its authority. Nobody is asked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from acp import schema

from fcao.adapters.changes import objection_to_changing, real_path
from fcao.adapters.local import Execution
from fcao.adapters.reviews import is_review

_CHANGING = ("edit", "delete", "move")
_READING = ("read", "search")
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "source", "destination")


@dataclass(frozen=True)
class Deed:
    """What is known of a tool call. Each message about one may hold only what is new."""

    kind: str = "other"
    paths: frozenset[str] = frozenset()

    def told(self, call: schema.ToolCallUpdate) -> "Deed":
        has_diff = any(isinstance(part, schema.FileEditToolCallContent) for part in call.content or ())
        return Deed("edit" if has_diff else call.kind or self.kind, self.paths | frozenset(_paths(call)))


def objection_to(deed: Deed, execution: Execution) -> str | None:
    """A command is allowed: the sandbox confines it, and what it changes is judged before it is merged."""
    if deed.kind not in (*_CHANGING, *_READING):
        return None
    objections = (_objection(deed.kind, given, execution) for given in sorted(deed.paths))
    return next(filter(None, objections), None)


def answer(options: Sequence[schema.PermissionOption], *, allow: bool) -> schema.RequestPermissionResponse:
    """Never "always": the agent would stop asking, and might store that in the user's settings."""
    wanted = "allow_once" if allow else "reject_once"
    if chosen := next((option for option in options if option.kind == wanted), None):
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        return schema.RequestPermissionResponse(outcome=outcome)
    return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))


def _objection(kind: str, given: str, execution: Execution) -> str | None:
    if "\0" in given:
        return f"{given!r} is no path"
    sandbox, path = execution.workplace.sandbox, real_path(execution, given)
    if kind in _READING:
        return None if sandbox.may_read(path) else f"{given} is hidden from agents"
    if not sandbox.may_write(path):
        return f"{given} is outside the work tree and the other writable paths"
    if is_review(execution.request) and path.is_relative_to(sandbox.cwd.resolve()):
        return "a reviewer changes no files"
    return objection_to_changing(execution, path)


def _paths(call: schema.ToolCallUpdate) -> Iterator[str]:
    yield from (location.path for location in call.locations or ())
    yield from (part.path for part in call.content or () if isinstance(part, schema.FileEditToolCallContent))
    arguments = call.raw_input if isinstance(call.raw_input, dict) else {}
    yield from (path for key in _PATH_KEYS if isinstance(path := arguments.get(key), str))
