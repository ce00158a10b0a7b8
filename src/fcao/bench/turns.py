"""One request to the model and its reply, as the relay saw them. All figures of all arms come from these."""

import json
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import PurePosixPath

from msgspec import Struct

from fcao.bench.model.steps import is_test_run
from fcao.testing import anthropic_wire, openai_wire
from fcao.testing.wire import Json, WireFormat

_EDITING = ("edit_file", "write_file")


class Turn(Struct, frozen=True, kw_only=True):
    agent: str
    """The same for all turns of one conversation."""
    is_first: bool
    is_twin: bool
    """Or one of its auditors or arbiters."""
    start_s: float
    end_s: float
    input: int | None
    """All of the prompt, the cached part too."""
    cached: int
    output: int | None
    fixed_share: float
    """Of the prompt: the system prompt and the tools' schemas."""
    calls: tuple[str, ...]
    edited: tuple[str, ...]
    test_runs: int

    @property
    def seconds(self) -> float:
        return self.end_s - self.start_s

    @property
    def tokens(self) -> int:
        return (self.input or 0) + (self.output or 0)


def read_turn(path: str, request: Json, response: bytes, start_s: float, end_s: float) -> Turn:
    wire: WireFormat = anthropic_wire if path.endswith("/messages") else openai_wire
    conversation, events = wire.read(request), list(_events(response))
    calls, usage = _calls(events), _usage(events)
    fixed = len(conversation.system) + len(json.dumps(request.get("tools", "")))
    whole = len(json.dumps([request.get(key) for key in ("system", "tools", "messages")]))
    return Turn(
        agent=sha256(conversation.first_user_text.encode()).hexdigest()[:8],
        is_first=not conversation.turns,
        is_twin=bool(conversation.verdicts),
        start_s=round(start_s, 3),
        end_s=round(end_s, 3),
        input=_input(usage),
        cached=usage.get("cache_read_input_tokens")
        or usage.get("prompt_tokens_details", {}).get("cached_tokens")
        or 0,
        output=usage.get("completion_tokens", usage.get("output_tokens")),
        fixed_share=round(fixed / whole, 4),
        calls=tuple(name for name, _ in calls),
        edited=tuple(
            {PurePosixPath(str(given.get("path"))).name for name, given in calls if name in _EDITING}
        ),
        test_runs=sum(name == "bash" and is_test_run(str(given.get("command"))) for name, given in calls),
    )


def _events(response: bytes) -> Iterator[Json]:
    """Those of a stream, or else the whole reply as one."""
    lines = [line[5:] for line in response.splitlines() if line.startswith(b"data:")]
    return filter(None, map(_object, lines or [response]))


def _object(text: str | bytes) -> Json:
    with suppress(ValueError):
        if isinstance(found := json.loads(text), dict):
            return found
    return {}


def _usage(events: list[Json]) -> Json:
    told = (event.get("message", event).get("usage") or {} for event in events)
    return {key: value for usage in told for key, value in usage.items() if value is not None}


def _input(usage: Json) -> int | None:
    # Anthropic counts three parts of the prompt apart, and OpenAI gives their sum.
    parts = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    counts = [usage[part] for part in parts if part in usage]
    total: int | None = usage.get("prompt_tokens", sum(counts) if counts else None)
    return total


def _calls(events: list[Json]) -> list[tuple[str, Json]]:
    names: dict[int, str] = {}
    arguments: dict[int, str] = {}
    for index, name, piece in (piece for event in events for piece in _pieces(event)):
        names[index] = name or names.get(index, "")
        arguments[index] = arguments.get(index, "") + (piece or "")
    return [(name, _object(arguments[index])) for index, name in names.items() if name]


def _pieces(event: Json) -> Iterator[tuple[int, str | None, str | None]]:
    if "index" in event:
        yield (
            event["index"],
            event.get("content_block", {}).get("name"),
            event.get("delta", {}).get("partial_json"),
        )
    for choice in event.get("choices") or ():
        for call in (choice.get("delta") or {}).get("tool_calls") or ():
            function = call.get("function") or {}
            yield call.get("index", 0), function.get("name"), function.get("arguments")
