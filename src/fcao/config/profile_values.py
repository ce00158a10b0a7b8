"""Values that only a profile has: commands, variables, addresses and ids."""

import re
import shlex
from collections.abc import Mapping
from urllib.parse import urlsplit

from fcao.config.reading.scalars import TEXT, as_typed, text
from fcao.config.reading.shapes import Schema, Shape, ShapeError
from fcao.config.reading.wording import quoted, without_secrets

NONE = "none"

_SHELL_OPERATORS = frozenset({"|", "||", "&&", ";", "&", "<", ">", ">>", "2>", "2>&1"})


def is_none(value: object) -> bool:
    """Whether a key that takes a list was given as the word `none`."""
    return isinstance(value, list) and [str(item).lower() for item in value] == [NONE]


class _Arguments(Shape):
    """A program and its arguments: a list, or one text that is split as a shell would split it."""

    def read(self, value: object) -> list[str] | None:
        if isinstance(value, list | tuple):
            arguments = [self._argument(index, item) for index, item in enumerate(value)]
        else:
            arguments = _split(TEXT.read(value) or "")
        if arguments and not arguments[0].strip():
            raise ShapeError("must start with the name of a program")
        return arguments or None

    def schema(self) -> Schema:
        return {"type": ["array", "string", "boolean", "null"], "items": TEXT.schema()}

    @staticmethod
    def _argument(index: int, value: object) -> str:
        if value is None:
            raise ShapeError("is empty; put an argument such as '', ~ or null in quotes", index)
        try:
            return as_typed(value)
        except ShapeError as error:
            raise ShapeError(error.cause, index) from None


class _Data(Shape):
    """Texts, in maps and lists to any depth. Empty ones are kept."""

    def read(self, value: object) -> object:
        if isinstance(value, Mapping):
            return {str(key): self.read_at(str(key), item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.read_at(index, item) for index, item in enumerate(value)]
        return "" if value is None else as_typed(value)

    def schema(self) -> Schema:
        return {}


def _split(command: str) -> list[str]:
    try:
        arguments = shlex.split(command)
    except ValueError as error:
        raise ShapeError(f"cannot be split into arguments: {str(error).lower()}") from None
    if operators := _SHELL_OPERATORS.intersection(arguments):
        raise ShapeError(f"holds {min(operators)}, but runs without a shell; write [sh, -c, 'COMMAND']")
    return arguments


def _variable_name(typed: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", typed) or without_secrets(typed) != typed:
        raise ShapeError(
            "must be the name of an environment variable, such as MY_KEY, and never its value "
            "(what is written here is not shown, in case it is a secret)"
        )
    return typed


def _web_address(typed: str) -> str:
    try:
        address = urlsplit(typed)
        is_sound = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise ShapeError("must be an http or https address, such as http://127.0.0.1:8080/v1")
    if address.username or address.password:
        raise ShapeError("must hold no login; put the key in a variable, and name that in api_key_env")
    return typed


def _world_id(typed: str) -> str:
    # It names a folder and ends a branch's name.
    is_safe = re.fullmatch(r"\w[\w.-]*", typed) and len(typed.encode()) <= 100
    if not is_safe or ".." in typed or typed.endswith((".", ".lock")):
        raise ShapeError(
            f"{quoted(typed)} cannot name a folder and a git branch; use up to 100 letters, digits, "
            "_ and -, with single dots between them, starting with a letter or digit"
        )
    return typed


ARGUMENTS = _Arguments()
DATA = _Data()
VARIABLE_NAME = text(_variable_name)
WEB_ADDRESS = text(_web_address)
WORLD_ID = text(_world_id)
