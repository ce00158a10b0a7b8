"""What a caller may ask for: a goal, files, and a lower budget. Nothing else in its message counts."""

import json
from dataclasses import dataclass

import msgspec
from a2a.types import Message
from a2a.utils.errors import ContentTypeNotSupportedError, InvalidParamsError
from msgspec import Struct

from fcao.adapters.a2a.files import File
from fcao.adapters.a2a.parts import files_in, text_in
from fcao.adapters.a2a.terms import plain, terms_in
from fcao.config.profile import Caller
from fcao.core.plan import TaskKind
from fcao.core.policy import Budget
from fcao.errors import UsageError
from fcao.runtime.intake import LONGEST_GOAL

MOST_CALLERS = 3
NO_PROGRAMS = "belongs to an environment, and a caller cannot bring programs"
_LONGEST_NAME = 200
_ENVIRONMENTS = (".venv", "venv", "node_modules")
"""FCAO takes a project's programs from these."""


class _Task(Struct, frozen=True):
    kind: TaskKind = TaskKind.CHANGE


class Terms(Struct, frozen=True):
    callers: tuple[Caller, ...] = ()
    budget: Budget = Budget()
    tasks: tuple[_Task, ...] = ()
    output_contract: str = "lcc"

    @property
    def preserves(self) -> bool:
        return bool(self.tasks) and all(task.kind is TaskKind.PRESERVE for task in self.tasks)


@dataclass(frozen=True)
class Order:
    goal: str
    terms: Terms
    files: dict[str, File]

    @property
    def brings_project(self) -> bool:
        """Another world's task is about that world's files, even if it has none."""
        return bool(self.files or self.terms.callers)


def order_in(message: Message) -> Order:
    """Raises the protocol's error for a message that cannot be read."""
    if any(part.HasField("url") for part in message.parts):
        raise ContentTypeNotSupportedError("this agent fetches no address; send the file's bytes")
    if any(part.HasField("raw") and not part.filename for part in message.parts):
        raise ContentTypeNotSupportedError(
            "this agent takes bytes only as a project's file, with a `filename`"
        )
    try:
        terms = msgspec.convert(terms_in(message.metadata), Terms)
        files = files_in(message.parts)
    except (UsageError, msgspec.ValidationError, ValueError) as error:
        raise InvalidParamsError(str(error)) from None
    if name := next((path for path in files if path.partition("/")[0].casefold() in _ENVIRONMENTS), None):
        raise InvalidParamsError(f"{name} {NO_PROGRAMS}")
    names = (name for one in terms.callers for name in (one.world_id, one.agent_id))
    if not all(name.isprintable() and 0 < len(name) <= _LONGEST_NAME for name in names):
        raise InvalidParamsError(f"a caller's id must be one line of at most {_LONGEST_NAME} characters")
    return Order(words_in(message), terms, files)


def words_in(message: Message) -> str:
    """Data is read as text, like the rest."""
    data = (
        json.dumps(plain(part.data), ensure_ascii=False) for part in message.parts if part.HasField("data")
    )
    words = "\n".join((text_in(message.parts), *data)).strip()
    if not words:
        raise InvalidParamsError("the message has no text; say what is to be done")
    if len(words) > LONGEST_GOAL:
        raise InvalidParamsError(f"the text has {len(words):,} characters, and the limit is {LONGEST_GOAL:,}")
    return words


def objection_to(terms: Terms, own_worlds: set[str]) -> str | None:
    if terms.output_contract != "lcc":
        return (
            "This FCAO works goals, and gives no verdicts. Give the reviewing roles another agent, or `none`."
        )
    if any(one.world_id in own_worlds for one in terms.callers):
        return "The task came from this server in the first place, so the delegation is a loop."
    if len(terms.callers) > MOST_CALLERS:
        return f"The task was delegated {len(terms.callers)} times, and the limit is {MOST_CALLERS}."
    if any(limit is not None and limit <= 0 for limit in msgspec.structs.astuple(terms.budget)):
        return "Nothing is left of the caller's budget."
    return None


def narrowed(own: Budget, given: Budget) -> Budget:
    def least(name: str) -> object:
        return min(
            (one for one in (getattr(own, name), getattr(given, name)) if one is not None), default=None
        )

    return msgspec.convert({name: least(name) for name in Budget.__struct_fields__}, Budget)
