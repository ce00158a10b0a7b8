"""YAML, through libyaml's events. No type is guessed from a scalar, so `off` and `1.10` stay as typed."""

import yaml

from fcao.config.reading.document import Position
from fcao.config.reading.tree import TextError, TreeBuilder, position_after
from fcao.config.reading.wording import quoted

_EMPTY = frozenset({"", "~", "null", "Null", "NULL"})
_PLAIN_TAGS = {None, *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map"))}
_USE_SPACES = "indent with spaces, not tabs"
_REMEDIES = {
    "mapping values are not allowed": "check the indentation, and put text that holds ': ' in quotes",
    "alphabetic or numeric character": "put text that starts with * or & in quotes",
    "cannot start any token": f"{_USE_SPACES}, and put text that starts with @, ` or % in quotes",
    "tab character": _USE_SPACES,
    "expected key": "check the indentation, and that quotes or brackets enclose the whole value",
    "expected ','": "close the bracket, and put text that holds { } or [ ] in quotes",
    "unexpected ':'": "put a space after the colon, or put the text in quotes",
    "unknown escape": "put text that holds a backslash in single quotes",
}


def parse_yaml(text: str) -> object:
    tree = TreeBuilder()
    try:
        for event in yaml.parse(text, Loader=yaml.CBaseLoader):
            _feed(tree, event)
    except yaml.MarkedYAMLError as error:
        raise TextError(_position(error.problem_mark), _syntax_cause(error)) from None
    except yaml.reader.ReaderError as error:
        before = text.encode()[: error.position].decode()
        raise TextError(position_after(before), f"not valid YAML: {error.reason}") from None
    filled = [index for index, document in enumerate(tree.documents) if document is not None]
    if len(filled) > 1:
        raise TextError(tree.documents.positions[filled[1]], "a second document starts here; remove the ---")
    return tree.documents[filled[0]] if filled else None


def _feed(tree: TreeBuilder, event: yaml.Event) -> None:
    position = _position(event.start_mark)
    # Unquoted, `! grep TODO` would lose its `!`, and so mean the opposite.
    if (tag := getattr(event, "tag", None)) not in _PLAIN_TAGS:
        raise TextError(
            position, f"YAML reads {quoted(str(tag))} as a tag; put text that starts with ! in quotes"
        )
    if isinstance(event, yaml.ScalarEvent):
        is_empty = event.value in _EMPTY and not event.style and tag is None
        tree.scalar(None if is_empty else event.value, position, event.anchor)
    elif isinstance(event, yaml.CollectionEndEvent):
        tree.close()
    elif isinstance(event, yaml.MappingStartEvent):
        tree.open_map(position, event.anchor)
    elif isinstance(event, yaml.SequenceStartEvent):
        tree.open_list(position, event.anchor)
    elif isinstance(event, yaml.AliasEvent):
        tree.alias(str(event.anchor), position)


def _position(mark: "yaml.Mark | yaml._yaml.Mark | None") -> Position:
    return (mark.line + 1, mark.column + 1) if mark else (1, 1)


def _syntax_cause(error: yaml.MarkedYAMLError) -> str:
    """Leaves out the file's own text, which may hold a secret."""
    context = f" {error.context} from line {_position(error.context_mark)[0]}" if error.context else ""
    remedy = "".join(f"; {remedy}" for sign, remedy in _REMEDIES.items() if sign in str(error.problem))
    return f"not valid YAML: {error.problem}{context}{remedy}"
