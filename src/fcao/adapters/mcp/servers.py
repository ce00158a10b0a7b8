"""A server as the profile gives it. What can be wrong with that is found before any work starts."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from mcp import types

from fcao.adapters.command.program import locate
from fcao.adapters.fields import text_of
from fcao.adapters.mcp.http_wire import HttpWire
from fcao.adapters.mcp.link import Link
from fcao.adapters.mcp.wires import ProcessWire
from fcao.adapters.transcript import Transcript
from fcao.config.profile import McpServer
from fcao.errors import UsageError
from fcao.sandbox import Sandbox, Secrets


class Server:
    """`key` is its entry in the profile. Raises `UsageError`."""

    def __init__(self, key: str, config: McpServer, root: Path, secrets: Secrets) -> None:
        self.config = config
        self._root = root
        self._program = locate(key, config.command, root) if config.command else ""
        self._token = _token(key, config.api_key_env, secrets) if config.api_key_env else None

    def link(self, sandbox: Sandbox, tree: Path, env: Mapping[str, str], transcript: Transcript) -> Link:
        """A program runs in `sandbox`."""
        if self.config.url:
            return Link(HttpWire(self.config.url, self._token), transcript)
        argv = [self._program, *self.with_paths(self.config.command[1:], tree)]
        return Link(ProcessWire(sandbox, argv, env, transcript), transcript)

    def with_paths(self, texts: Sequence[str], tree: Path) -> list[str]:
        return [
            text.replace("{workdir}", str(tree)).replace("{repository}", str(self._root)) for text in texts
        ]


def _token(key: str, variable: str, secrets: Secrets) -> str:
    token = os.environ.get(variable, "").strip()
    if not token:
        raise UsageError(f"{key}.api_key_env: the variable {variable} is not set")
    if not (token.isascii() and token.isprintable()):
        raise UsageError(f"{key}.api_key_env: {variable} holds a character that no token has")
    secrets.add(token, variable)
    return token


def text_in(result: types.CallToolResult) -> str:
    text = "\n".join(map(_text_of_block, result.content))
    return text or text_of(result.structuredContent or None)


def text_of_resource(contents: types.TextResourceContents | types.BlobResourceContents) -> str:
    if isinstance(contents, types.TextResourceContents):
        return contents.text
    return f"[{contents.uri}: {contents.mimeType or 'binary'} data, which is not shown]"


def _text_of_block(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource():
            return text_of_resource(block.resource)
        case types.ResourceLink():
            return f"[the resource {block.uri}]"
    return f"[{block.mimeType} data, which is not shown]"
