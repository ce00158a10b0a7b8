"""The task graph. It is laid out once, as it is now, so that no box moves from one version to the next."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice

from fcao.core.topology import Node, NodeType
from fcao.web import MOST
from fcao.web.layout import Arrow, Drawing, Size, draw

_ROOMY, _COMPACT = Size(168, 50, 56, 14), Size(104, 26, 32, 8)
_MOST_ROOMY = 40
_WIDEST_FAN = 12
"""More arrows than this from one parent would only hide the rest."""


@dataclass(frozen=True)
class Graph:
    tasks: list[Node]
    """By the number of their boxes."""
    drawings: list[Drawing]
    size: Size
    splits: set[Arrow]
    """The arrows from a task to its subtasks. The others lead to a task from one that it needs."""
    arrows_left_out: int

    @property
    def is_compact(self) -> bool:
        return self.size is _COMPACT


def graph_of(nodes: list[Node]) -> Graph:
    tasks = list(islice((node for node in nodes if node.type is NodeType.TASK), MOST))
    box = {task.id: number for number, task in enumerate(tasks)}
    needs = {(box[needed], box[task.id]) for task in tasks for needed in task.dependencies if needed in box}
    firsts = [
        (box[task.parent_id], box[task.id]) for task in tasks if task.parent_id and not task.dependencies
    ]
    fans = Counter(parent for parent, _ in firsts)
    splits = {arrow for arrow in firsts if fans[arrow[0]] <= _WIDEST_FAN}
    size = _ROOMY if len(tasks) <= _MOST_ROOMY else _COMPACT
    drawings = draw(len(tasks), tuple(sorted(needs | splits)), size)
    drawn = sum(len(one.arrows) for one in drawings)
    return Graph(tasks, drawings, size, splits, len(needs | splits) - drawn)
