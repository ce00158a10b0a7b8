"""Builds a file's values from a parser's events, within limits."""

from msgspec import Struct

from fcao.config.reading.document import PlacedList, PlacedMap, Position
from fcao.config.reading.wording import quoted

MAX_BYTES = 16 * 2**20
MAX_VALUES = 1_000_000
MAX_NESTING = 32

_MERGE_KEY = "<<"


def position_after(text: str) -> Position:
    return text.count("\n") + 1, len(text) - text.rfind("\n")


class TextError(Exception):
    """A file cannot be read as values."""

    def __init__(self, position: Position, cause: str) -> None:
        super().__init__(cause)
        self.position = position


class _Unfinished(Struct):
    container: PlacedMap | PlacedList
    anchor: str | None
    values_before: int
    characters_before: int
    key: str | None = None
    """In a map: the key whose value comes next."""


class TreeBuilder:
    """Scalars stay text, as typed. An alias shares its anchor's value, and counts as a copy of it."""

    def __init__(self) -> None:
        self.documents = PlacedList()
        self.documents.positions = []
        self._open = [_Unfinished(self.documents, None, 0, 0)]
        self._anchors: dict[str, tuple[object, int, int]] = {}
        self._values = self._characters = 0

    def scalar(self, text: str | None, position: Position, anchor: str | None = None) -> None:
        characters = len(text) if text else 0
        if anchor:
            self._anchors[anchor] = text, 1, characters
        self._add(text, position, 1, characters)

    def alias(self, anchor: str, position: Position) -> None:
        if anchor not in self._anchors:
            cause = (
                f"no anchor {quoted(anchor)} ends before this alias; put text that starts with * in quotes"
            )
            raise TextError(position, cause)
        value, values, characters = self._anchors[anchor]
        self._add(value, position, values, characters)

    def open_map(self, position: Position, anchor: str | None = None) -> None:
        container = PlacedMap()
        container.positions = {}
        self._start(container, position, anchor)

    def open_list(self, position: Position, anchor: str | None = None) -> None:
        container = PlacedList()
        container.positions = []
        self._start(container, position, anchor)

    def close(self) -> None:
        done = self._open.pop()
        if isinstance(done.container, PlacedMap) and _MERGE_KEY in done.container:
            _merge(done.container)
        if done.anchor:
            size = self._values - done.values_before, self._characters - done.characters_before
            self._anchors[done.anchor] = done.container, *size

    def _start(self, container: PlacedMap | PlacedList, position: Position, anchor: str | None) -> None:
        if len(self._open) > MAX_NESTING:
            raise TextError(position, f"the nesting is deeper than the limit of {MAX_NESTING} levels")
        unfinished = _Unfinished(container, anchor, self._values, self._characters)
        self._add(container, position, 1, 0)
        self._open.append(unfinished)

    def _add(self, value: object, position: Position, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_VALUES or self._characters > MAX_BYTES:
            limits = f"{MAX_VALUES:,} values or {MAX_BYTES >> 20} MiB of text"
            raise TextError(position, f"the file is past the limit of {limits}, with each alias expanded")
        parent = self._open[-1]
        container = parent.container
        if isinstance(container, PlacedList):
            container.append(value)
            container.positions.append(position)
        elif parent.key is None:
            parent.key = _new_key(container, value, position)
        else:
            container[parent.key] = value
            parent.key = None


def _new_key(container: PlacedMap, key: object, position: Position) -> str:
    if not isinstance(key, str):
        raise TextError(position, "a key must be text; put text that holds { } or [ ] in quotes")
    if key in container:
        first_line = container.positions[key][0]
        raise TextError(position, f"the key {quoted(key)} is repeated; it is also on line {first_line}")
    container.positions[key] = position
    return key


def _merge(container: PlacedMap) -> None:
    """YAML's `<<`: the map's own keys win, then those of earlier sources."""
    sources = container.pop(_MERGE_KEY)
    for source in sources if isinstance(sources, list) else [sources]:
        if not isinstance(source, PlacedMap):
            raise TextError(container.positions[_MERGE_KEY], "<< merges maps, such as `<<: *defaults`")
        for key, value in source.items():
            container.setdefault(key, value)
            container.positions.setdefault(key, source.positions[key])
