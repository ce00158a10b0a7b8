"""Profiles laid over one another, key by key."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from fcao.config.profile import AdapterKind
from fcao.config.profile_keys import PROFILE
from fcao.config.reading.document import Document, FileDocument
from fcao.config.reading.shapes import KeyPath
from fcao.errors import UsageError

Values = dict[str, Any]


class Layer(Struct, frozen=True):
    document: Document
    values: Values

    @classmethod
    def of(cls, document: Document) -> "Layer":
        return cls(document, document.read(PROFILE) or {})

    def get(self, *path: str) -> Any:
        return _value_at(self.values, path)


class Layers:
    def __init__(self, *lowest_first: Layer) -> None:
        self._layers = lowest_first
        self._values: Values = {}
        for layer in lowest_first:
            self._values = _laid_over(self._values, layer.values)

    def get(self, *path: str) -> Any:
        """The value in force, or None where no layer sets it."""
        return _value_at(self._values, path)

    def section(self, name: str) -> Values:
        return dict(self._values.get(name, {}))

    def place(self, *path: str | int) -> str:
        return self._origin(path).place(path)

    def folder(self, *path: str) -> Path | None:
        """Of the file that sets the key, if a file does."""
        origin = self._origin(path)
        return origin.folder if isinstance(origin, FileDocument) else None

    def places(self) -> dict[str, str]:
        return {".".join(path): self.place(*path) for path in _key_paths(self._values)}

    def error(self, path: KeyPath, cause: str) -> UsageError:
        return self._origin(path).error(path, cause)

    def _origin(self, path: KeyPath) -> Document:
        """The highest layer that sets the key, or else the nearest key above it."""
        for layer in reversed(self._layers):
            if _value_at(layer.values, path) is not None:
                return layer.document
        return self._origin(path[:-1])


def adapter_of(agent: Values) -> str:
    runs_a_program = "command" in agent or "preset" in agent
    return str(agent.get("adapter", AdapterKind.COMMAND if runs_a_program else AdapterKind.OPENHARNESS))


def _laid_over(lower: Any, upper: Any, path: KeyPath = ()) -> Any:
    if path == ("protect",) and lower:
        # Both hold. The lower layer is the user's own, and comes last so that no `!` above undoes it.
        return [pattern for pattern in upper if pattern not in lower] + lower
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    # Half of one grant with half of another could give more than either.
    if path[:-1] == ("mcp_servers",) or (path[:1] == ("agents",) and path[2:] in (("mcp",), ("arguments",))):
        return upper
    if path[:-1] == ("agents",):
        lower = _inherited(lower, upper)
    return lower | {key: _laid_over(lower.get(key), value, (*path, key)) for key, value in upper.items()}


def _inherited(lower: Values, upper: Values) -> Values:
    """One program's settings do not pass to another program, nor one provider's key to another address."""
    changed = {key for key, value in upper.items() if value != lower.get(key)}
    if changed & {"command", "preset"} or upper.get("adapter") not in (None, adapter_of(lower)):
        return {}
    has_moved = changed & {"base_url", "url"}
    return {key: value for key, value in lower.items() if key != "api_key_env" or not has_moved}


def _value_at(values: Any, path: KeyPath) -> Any:
    for step in path:
        if isinstance(values, list) and isinstance(step, int):
            values = values[step] if step < len(values) else None
        else:
            values = values.get(step) if isinstance(values, dict) else None
    return values


def _key_paths(values: Mapping[str, Any]) -> Iterator[tuple[str, ...]]:
    for key, value in values.items():
        yield (key,)
        if isinstance(value, dict):
            yield from ((key, *path) for path in _key_paths(value))
