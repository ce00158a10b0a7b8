"""Places the boxes and arrows of a graph with no cycles, in layers from left to right."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from fcao.web.layers import columns_of, neighbours, rows_of

Arrow = tuple[int, int]
Point = tuple[int, int]
MOST_LAYERS_CROSSED = 3_000
"""By all arrows together. Each crossing takes as much room and time as a box."""
_TIP = 6


@dataclass(frozen=True)
class Size:
    width: int
    height: int
    gap_x: int
    gap_y: int


@dataclass(frozen=True)
class Drawing:
    """One connected part."""

    width: int
    height: int
    boxes: dict[int, Point]
    """Each one's top left corner."""
    arrows: dict[Arrow, str]
    """Each one's SVG path."""


class _Stop(NamedTuple):
    """A box, or the room that a long arrow takes in a column that it crosses."""

    column: int
    of: Arrow


# A live page draws the same graph again and again, and no box may move.
@lru_cache(maxsize=8)
def draw(count: int, arrows: tuple[Arrow, ...], size: Size) -> list[Drawing]:
    """Of the boxes from 0 to `count`. Where arrows are too many, the longest are left out."""
    kept = list(_affordable(arrows))
    column = columns_of(kept)
    drawings = [_drawing(part, column, size) for part in _parts(kept)]
    alone = set(range(count)).difference(column)
    drawings += [Drawing(size.width, size.height, {box: (0, 0)}, {}) for box in alone]
    return sorted(drawings, key=lambda one: (min(one.boxes) > 0, not one.arrows, min(one.boxes)))


def _affordable(arrows: Sequence[Arrow]) -> Iterator[Arrow]:
    column, left = columns_of(arrows), MOST_LAYERS_CROSSED
    for source, target in sorted(arrows, key=lambda arrow: column[arrow[1]] - column[arrow[0]]):
        if (left := left - column[target] + column[source]) >= 0:
            yield source, target


def _parts(arrows: Sequence[Arrow]) -> Iterator[list[Arrow]]:
    """The arrows of each connected part."""
    after, beside = neighbours(arrows), neighbours([*arrows, *((end, start) for start, end in arrows)])
    while beside:
        boxes, due = set(), [next(iter(beside))]
        while due:
            boxes.add(box := due.pop())
            due += beside.pop(box, ())
        yield sorted((box, target) for box in boxes for target in after[box])


def _drawing(arrows: list[Arrow], column: dict[int, int], size: Size) -> Drawing:
    boxes = {box: _Stop(column[box], (box, box)) for box in sorted(set().union(*arrows))}
    ways = {
        (source, target): [
            boxes[source],
            *(_Stop(crossed, (source, target)) for crossed in range(column[source] + 1, column[target])),
            boxes[target],
        ]
        for source, target in arrows
    }
    stops = sorted({stop for way in ways.values() for stop in way})
    columns = [list(stack) for _, stack in groupby(stops, key=lambda stop: stop.column)]
    row = rows_of(columns, [line for way in ways.values() for line in pairwise(way)])
    left, top = stops[0].column, min(row.values())
    across, down = size.width + size.gap_x, size.height + size.gap_y
    at = {stop: ((stop.column - left) * across, round((row[stop] - top) * down)) for stop in stops}
    width, height = (max(corner[axis] for corner in at.values()) for axis in (0, 1))
    return Drawing(
        width + size.width,
        height + size.height,
        {box: at[stop] for box, stop in boxes.items()},
        {arrow: _path([at[stop] for stop in way], size) for arrow, way in ways.items()},
    )


def _path(corners: list[Point], size: Size) -> str:
    """From the first box's right side, straight through each bend, to the last box's left side."""
    middle = size.height // 2
    curves: list[str] = []
    for (from_x, from_y), (x, y) in pairwise(corners):
        turn = x - size.gap_x // 2
        start = f"H{from_x + size.width}" if curves else f"M{from_x + size.width} {from_y + middle}"
        curves.append(f"{start}C{turn} {from_y + middle} {turn} {y + middle} {x - _TIP} {y + middle}")
    return "".join(curves)
