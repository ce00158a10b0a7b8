"""Servers' tools and resources that the profile grants to an agent. Only FCAO talks to those servers."""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pydantic import AnyUrl, ValidationError

from fcao.adapters.local import Execution
from fcao.adapters.mcp.granted import GrantedTool, ServerError
from fcao.adapters.mcp.link import Link
from fcao.adapters.mcp.servers import Server, text_in, text_of_resource
from fcao.adapters.transcript import Transcript
from fcao.config.profile import McpGrant
from fcao.core.identity import Role
from fcao.sandbox import Secrets

_SECONDS_TO_START = 120
_LONGEST_NAME = 64
_NO_ARGUMENTS = {"type": "object", "properties": {}}
_A_URI = {"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]}


class Grants:
    """Raises `UsageError` for a server whose program or token is missing."""

    def __init__(self, grants: Mapping[str, McpGrant], root: Path, secrets: Secrets) -> None:
        self._grants = grants
        self._servers = {
            name: Server(f"mcp_servers.{name}", grant.server, root, secrets) for name, grant in grants.items()
        }

    @asynccontextmanager
    async def open(self, execution: Execution, transcript: Transcript) -> AsyncIterator[list[GrantedTool]]:
        """What this execution may use. Raises `ServerError` if a server cannot give it."""
        async with AsyncExitStack() as stack:
            tools: list[GrantedTool] = []
            for name, grant in self._grants.items():
                if execution.request.role not in grant.roles:
                    continue
                if (above := _grants_above(execution, name)) is None:
                    transcript.note("fcao", f"it does not get {name}, which its task's proposer lacks")
                    continue
                try:
                    async with asyncio.timeout(_SECONDS_TO_START):
                        link = await self._connect(self._servers[name], execution, transcript, stack)
                        tools += await _tools(name, grant, above, link)
                        tools += _resource_tools(name, grant, above, link)
                except (ServerError, TimeoutError) as error:
                    cause = str(error) or f"it gave no answer in {_SECONDS_TO_START} seconds"
                    raise ServerError(f"the MCP server {name!r} cannot be used: {cause}") from None
            yield tools

    async def _connect(
        self, server: Server, execution: Execution, transcript: Transcript, stack: AsyncExitStack
    ) -> Link:
        """Apart from the agent, which could otherwise read its keys, or put code where it starts."""
        agents = execution.workplace.sandbox
        writable = server.with_paths(server.config.writable, agents.cwd)
        own = await stack.enter_async_context(agents.beside(writable=writable, pass_env=server.config.env))
        return await stack.enter_async_context(server.link(own, agents.cwd, {}, transcript))


def _grants_above(execution: Execution, server: str) -> list[McpGrant] | None:
    """None if one of those who proposed its task, all of them workers, may not use that server."""
    above = [grants.get(server) for grants in execution.workplace.grants_above]
    held = [grant for grant in above if grant and Role.WORKER in grant.roles]
    return held if len(held) == len(above) else None


async def _tools(server: str, grant: McpGrant, above: Sequence[McpGrant], link: Link) -> list[GrantedTool]:
    offered = await link.tools() if grant.tools else []
    names = [tool.name for tool in offered]
    for pattern in grant.tools:
        if not pattern.startswith("!") and not any(fnmatchcase(name, pattern) for name in names):
            raise ServerError(f"the grant {pattern!r} matches none of its tools: {', '.join(names)}")
    return [
        GrantedTool(
            _name(server, one.name), one.description or "", one.inputSchema, partial(_call, link, one.name)
        )
        for one in offered
        if all(_is_granted(one.name, each.tools) for each in (grant, *above))
    ]


async def _call(link: Link, name: str, arguments: dict[str, Any]) -> str:
    result = await link.call(name, arguments)
    if result.isError:
        raise ServerError(text_in(result) or "The tool failed, and gave no reason.")
    return text_in(result) or "(no output)"


def _resource_tools(server: str, grant: McpGrant, above: Sequence[McpGrant], link: Link) -> list[GrantedTool]:
    grants = (grant, *above)
    if not all(each.resources for each in grants):
        return []
    if not link.abilities.resources:
        raise ServerError("resources are granted, and it has none")
    patterns = dict.fromkeys(", ".join(each.resources) for each in grants)
    allowed = f"You may read those that match: {'; and also: '.join(patterns)}"

    async def list_them(_: dict[str, Any]) -> str:
        about = {str(one.uri): one.description or one.name for one in await link.resources()}
        about |= {one.uriTemplate: one.description or one.name for one in await link.templates()}
        lines = (f"{uri}  {text}" for uri, text in about.items() if _may_read(uri, grants))
        return "\n".join(lines) or "(none)"

    async def read(arguments: dict[str, Any]) -> str:
        try:
            uri = AnyUrl(str(arguments.get("uri")))
        except ValidationError:
            raise ServerError("`uri` must be the URI of a resource.") from None
        if not _may_read(str(uri), grants):
            raise ServerError(f"Refused: {uri} is not granted. {allowed}")
        return "\n".join(map(text_of_resource, (await link.read(uri)).contents)) or "(empty)"

    return [
        GrantedTool(f"{server}-list_resources", f"List the resources of {server}.", _NO_ARGUMENTS, list_them),
        GrantedTool(f"{server}-read_resource", f"Read a resource of {server}. {allowed}", _A_URI, read),
    ]


def _may_read(uri: str, grants: Sequence[McpGrant]) -> bool:
    """A server may decode the address, so that is what is judged. `..` could climb out of a grant."""
    decoded = unquote(uri)
    if ".." in re.split(r"[/\\]", decoded):
        return False
    # It may also ignore a query, a fragment or a last slash, so these do not get around a `!`.
    bare = unquote(re.split(r"[?#]", uri)[0]).rstrip("/")
    lists = (list(map(unquote, grant.resources)) for grant in grants)
    return all(_is_granted(decoded, one) and _is_granted(bare, ["*", *one]) for one in lists)


def _is_granted(name: str, patterns: Sequence[str]) -> bool:
    matching = [pattern for pattern in patterns if fnmatchcase(name, pattern.removeprefix("!"))]
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)


def _name(server: str, tool: str) -> str:
    """Providers take few characters in a tool's name, and not many of them."""
    name = f"{server}__{tool}"
    if re.fullmatch(rf"[\w-]{{1,{_LONGEST_NAME}}}", name, re.ASCII):
        return name
    mark = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:6]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[: _LONGEST_NAME - 7]}_{mark}"
