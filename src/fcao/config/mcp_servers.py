"""The MCP servers of a profile, and what of them each agent is granted."""

import re

from fcao.config.layers import Layers, Values
from fcao.config.reading.shapes import KeyPath
from fcao.config.reading.wording import did_you_mean, quoted

_NEEDS = {"api_key_env": "url", "env": "command", "writable": "command"}
_LONGEST_NAME = 32


def check_servers(layers: Layers) -> None:
    for name, server in layers.section("mcp_servers").items():
        # It starts the names of its tools, where `__` ends it.
        if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9-])*", name) or len(name) > _LONGEST_NAME:
            cause = f"must be a letter, then up to {_LONGEST_NAME - 1} letters, digits, - and single _"
            raise layers.error(("mcp_servers", name), cause)
        check_server(layers, server, ("mcp_servers", name))


def check_server(layers: Layers, server: Values, path: KeyPath) -> None:
    if ("command" in server) == ("url" in server):
        raise layers.error(path, "an MCP server needs a `command` or a `url`, and not both")
    for key, needed in _NEEDS.items():
        if key in server and needed not in server:
            raise layers.error((*path, key), f"only an MCP server with a `{needed}` has a use for this key")


def with_servers(layers: Layers, grants: Values, path: KeyPath) -> Values:
    """Each grant with the settings of the server that it names."""
    servers = layers.section("mcp_servers")
    for name, grant in grants.items():
        if name not in servers:
            remedy = did_you_mean(name, servers) or "; define it under `mcp_servers`"
            raise layers.error((*path, name), f"unknown MCP server {quoted(name)}{remedy}")
        if not grant.keys() & {"tools", "resources"}:
            raise layers.error((*path, name), "this grants nothing; give `tools` or `resources`")
    return {name: grant | {"server": servers[name]} for name, grant in grants.items()}
