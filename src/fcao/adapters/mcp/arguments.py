"""Chooses the tool that carries out a task, and maps the request onto its arguments. Raises `UsageError`."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from mcp import types

from fcao.core.execution import ExecutionRequest
from fcao.errors import UsageError

_PLACEHOLDER = re.compile(r"\{(prompt|goal|workdir|request|role|tasks|attempt)\}")

Schema = Mapping[str, Any]


def choose_tool(tools: Sequence[types.Tool], name: str | None) -> types.Tool:
    chosen = [tool for tool in tools if name in (None, tool.name)]
    if len(chosen) == 1:
        return chosen[0]
    wanted = f"has no tool {name!r}" if name else "needs a `tool`"
    raise UsageError(f"it {wanted}; its tools are: {', '.join(tool.name for tool in tools) or 'none'}")


def arguments_for(tool: types.Tool, given: Mapping[str, Any], request: ExecutionRequest) -> dict[str, Any]:
    schema = tool.inputSchema
    given = given or {_place_of_brief(tool): "{prompt}"}
    if missing := [name for name in schema.get("required", ()) if name not in given]:
        raise UsageError(f"its tool {tool.name!r} also needs {', '.join(missing)} under `arguments`")
    values = {
        "prompt": request.prompt,
        "goal": "\n\n".join(task.goal for task in request.tasks) or request.context_projection.goal,
        "workdir": request.workdir,
        "request": msgspec.json.encode(request).decode(),
        "role": request.role.value,
        "tasks": " ".join(task.id for task in request.tasks),
        "attempt": str(request.attempt),
    }
    arguments: dict[str, Any] = _filled(given, schema, schema, values)
    return arguments


def _place_of_brief(tool: types.Tool) -> str:
    schema = tool.inputSchema
    properties = schema.get("properties", {})
    texts = [name for name, one in properties.items() if "string" in _types(_forms(one, schema))]
    candidates = [name for name in texts if name in schema.get("required", ())] or texts
    if len(candidates) != 1:
        raise UsageError(
            f"give `arguments`, to say where its tool {tool.name!r} takes the brief, as in "
            f"{{NAME: '{{prompt}}'}}; it has: {', '.join(properties) or 'none'}"
        )
    return str(candidates[0])


def _filled(value: Any, schema: Any, top: Schema, values: Mapping[str, str]) -> Any:
    """A profile holds only text. It is read as JSON where the tool's schema asks for something else."""
    forms = _forms(schema, top)
    if isinstance(value, Mapping):
        known = {name: one for form in forms for name, one in form.get("properties", {}).items()}
        return {name: _filled(item, known.get(name), top, values) for name, item in value.items()}
    if isinstance(value, list | tuple):
        items = next((form["items"] for form in forms if "items" in form), None)
        return [_filled(item, items, top, values) for item in value]
    # In one pass, so that a placeholder within the brief stays text.
    text = _PLACEHOLDER.sub(lambda found: values[found[1]], value)
    if (kinds := _types(forms)) and "string" not in kinds:
        with suppress(ValueError):
            return json.loads(text)
    return text


def _forms(schema: Any, top: Schema) -> list[Schema]:
    """The schemas of which a value must fit one."""
    given = schema.get("anyOf") or schema.get("oneOf") or [schema] if isinstance(schema, dict) else []
    definitions = top.get("$defs", {})
    forms = (form for form in given if isinstance(form, dict))
    return [definitions.get(str(form.get("$ref")).removeprefix("#/$defs/"), form) for form in forms]


def _types(forms: Sequence[Schema]) -> list[str]:
    named = (form["type"] for form in forms if "type" in form)
    return [kind for one in named for kind in (one if isinstance(one, list) else [one])]
