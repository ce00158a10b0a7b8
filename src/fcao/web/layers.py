"""Gives each point of a graph with no cycles a column and a row, so that its lines seldom cross."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from statistics import fmean
from typing import TypeVar

_Point = TypeVar("_Point", bound=Hashable)
_SWEEPS = 2


def neighbours(lines: Iterable[tuple[_Point, _Point]]) -> defaultdict[_Point, list[_Point]]:
    """By the point at which they start, where lines end."""
    found = defaultdict(list)
    for start, end in lines:
        found[start].append(end)
    return found


def columns_of(lines: Sequence[tuple[int, int]]) -> dict[int, int]:
    """Each point stands after all that lead to it. One that nothing leads to stands as late as it can."""
    before, after = neighbours((end, start) for start, end in lines), neighbours(lines)
    column: dict[int, int] = {}
    for point in TopologicalSorter(before).static_order():
        column[point] = max((column[one] + 1 for one in before.get(point, ())), default=0)
    return column | {one: min(column[end] for end in after[one]) - 1 for one in after if one not in before}


def rows_of(
    columns: Sequence[Sequence[_Point]], lines: Sequence[tuple[_Point, _Point]]
) -> dict[_Point, float]:
    """Each line joins one column to the next. Points of one column are at least 1 apart."""
    before, after = neighbours((end, start) for start, end in lines), neighbours(lines)
    row = {point: float(number) for column in columns for number, point in enumerate(column)}
    forth, back = [(one, before) for one in columns[1:]], [(one, after) for one in columns[-2::-1]]
    for column, beside in (forth + back) * _SWEEPS + forth:
        row |= _spread({point: fmean([row[one] for one in beside[point] or [point]]) for point in column})
    return row


def _spread(wanted: Mapping[_Point, float]) -> dict[_Point, float]:
    """Points that would overlap form a stack, whose middle is where they want to be on average."""
    points = sorted(wanted, key=wanted.__getitem__)
    stacks: list[tuple[float, int]] = []
    for number, point in enumerate(points):
        shift, count = wanted[point] - number, 1
        while stacks and stacks[-1][0] > shift:
            other_shift, others = stacks.pop()
            shift, count = (shift * count + other_shift * others) / (count + others), count + others
        stacks.append((shift, count))
    shifts = [shift for shift, count in stacks for _ in range(count)]
    return {point: shifts[number] + number for number, point in enumerate(points)}
