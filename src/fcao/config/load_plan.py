"""Reads a user's plan, or an agent's proposal of subtasks, into sound tasks."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from textwrap import shorten

import msgspec
from msgspec import Struct

from fcao.config.plan_keys import PLAN, TASKS
from fcao.config.reading.document import Document
from fcao.config.reading.files import open_source
from fcao.config.reading.shapes import KeyPath, is_empty
from fcao.config.reading.wording import did_you_mean, quoted
from fcao.core.plan import Plan, TaskSpec, UnsoundPlanError, in_dependency_order
from fcao.errors import UsageError

_LONGEST_CAUSE = 400
"""A cycle can run through thousands of tasks."""


class _TaskPlaces(Struct, frozen=True):
    document: Document
    prefix: KeyPath
    indexes: list[int] | None
    """Where each task stands in a list, whose empty entries are no tasks. None for one task alone."""

    @classmethod
    def of(cls, document: Document, prefix: KeyPath, given: object) -> "_TaskPlaces":
        if not isinstance(given, list | tuple):
            return cls(document, prefix, None)
        return cls(document, prefix, [index for index, task in enumerate(given) if not is_empty(task)])

    def path(self, task_index: int, key: str) -> KeyPath:
        if self.indexes is None:
            return (*self.prefix, key)
        return (*self.prefix, self.indexes[task_index], key)

    def error(self, task_index: int, key: str, cause: str) -> UsageError:
        return self.document.error(self.path(task_index, key), cause)


class LoadedPlan(Struct, frozen=True):
    plan: Plan
    _places: _TaskPlaces

    def place(self, task_index: int, key: str) -> str:
        """Such as "plan.yaml:12:5", or "plan.tasks[3].check" for a dict."""
        return self._places.document.place(self._places.path(task_index, key))


def load_plan(source: Path | Mapping[str, object], agents: Collection[str]) -> LoadedPlan:
    document = open_source(source, "plan")
    values = document.read(PLAN)
    if not values or not isinstance(document.data, Mapping):
        raise document.error((), "the plan is empty; give it a `goal`, `tasks` or both")
    plan = msgspec.convert(values, Plan)
    places = _TaskPlaces.of(document, ("tasks",), document.data.get("tasks"))
    _check(plan.tasks, places, agents)
    return LoadedPlan(plan, places)


def parse_subtasks(raw: object, agents: Collection[str] = ()) -> tuple[TaskSpec, ...]:
    document = Document("subtasks", raw)
    tasks = msgspec.convert(document.read(TASKS) or (), tuple[TaskSpec, ...])
    if not tasks:
        raise document.error((), "there are none; give each an `id` and a `goal`")
    _check(tasks, _TaskPlaces.of(document, (), raw), agents)
    return tasks


def _check(tasks: tuple[TaskSpec, ...], places: _TaskPlaces, agents: Collection[str]) -> None:
    ids = {task.id for task in tasks}
    try:
        in_dependency_order(tasks)
    except UnsoundPlanError as error:
        unknown = [
            needed for needed in tasks[error.index].needs if needed not in ids and error.key == "needs"
        ]
        suggestion = did_you_mean(unknown[0], ids - {tasks[error.index].id}) if unknown else ""
        raise places.error(error.index, error.key, shorten(str(error), _LONGEST_CAUSE) + suggestion) from None
    for index, task in enumerate(tasks):
        for key, cause in _faults(task, agents):
            raise places.error(index, key, cause)


def _faults(task: TaskSpec, agents: Collection[str]) -> Iterator[tuple[str, str]]:
    if task.expected and task.expected.lower_ms > task.expected.upper_ms:
        yield "expected", f"lower_ms ({task.expected.lower_ms}) is above upper_ms ({task.expected.upper_ms})"
    if task.agent and task.agent not in agents:
        listed = f"; the profile has {', '.join(agents)}" if agents else "; leave the key out"
        yield "agent", f"unknown agent {quoted(task.agent)}{did_you_mean(task.agent, agents) or listed}"
