"""What a user gave, as plain values that remember where they stood."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from fcao.config.reading.shapes import KeyPath, Shape, ShapeError
from fcao.config.reading.wording import lookalike_near, quoted
from fcao.errors import UsageError

Position = tuple[int, int]
"""A line and a column, each counted from 1."""


class PlacedMap(dict[str, object]):
    __slots__ = ("positions",)
    positions: dict[str, Position]


class PlacedList(list[object]):
    __slots__ = ("positions",)
    positions: list[Position]


class Document(Struct, frozen=True):
    """Values from Python or from an agent. Their places are key paths."""

    name: str
    data: object

    def read(self, shape: Shape) -> Any:
        try:
            return shape.read(self.data)
        except ShapeError as error:
            raise self.error(error.path, error.cause) from None

    def place(self, path: KeyPath) -> str:
        return self.name + _spelled(path)

    def error(self, path: KeyPath, cause: str) -> UsageError:
        return UsageError(f"{self.place(path)}: {cause}")


class FileDocument(Document, frozen=True):
    """Values from a file. Their places are lines and columns."""

    text: str
    folder: Path
    """What its relative paths start from."""

    def place(self, path: KeyPath) -> str:
        return place_in_file(self.name, self._position(path))

    def error(self, path: KeyPath, cause: str) -> UsageError:
        key = f"{_spelled(path).removeprefix('.')}: " if path else ""
        return super().error(path, key + cause + lookalike_near(self.text, self._position(path)[0]))

    def _position(self, path: KeyPath) -> Position:
        """Where the path's last key is written, or else the nearest key above it."""
        value: Any = self.data
        position = 1, 1
        for step in path:
            is_key = isinstance(value, PlacedMap) and step in value
            if is_key or (isinstance(value, PlacedList) and isinstance(step, int)):
                position, value = value.positions[step], value[step]
        return position


class OptionsDocument(Document, frozen=True):
    """Values from the command line. Their places are the options' names."""

    options: Mapping[KeyPath, str]

    def place(self, path: KeyPath) -> str:
        return self.options.get(path, self.name)


def place_in_file(name: str, position: Position) -> str:
    return f"{name}:{position[0]}:{position[1]}"


def _spelled(path: KeyPath) -> str:
    """`.tasks[2].needs`, with keys that are not plain words in quotes."""
    return "".join(map(_spelled_step, path))


def _spelled_step(step: str | int) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    return f".{step}" if quoted(step) == f"'{step}'" else f"[{quoted(step)}]"
