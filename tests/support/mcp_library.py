"""An MCP server with tools and resources to grant, on the official library."""

import os
import sys
from pathlib import Path

from mcp.server.fastmcp import FastMCP
from mcp.server.fastmcp.resources import TextResource

COMMAND = [sys.executable, __file__]


def library(calls):
    server = FastMCP("library", log_level="CRITICAL")

    @server.tool()
    def search(words: str, limit: int = 1, exact: bool | None = None, shelves: list[int] = ()) -> str:
        """Finds books."""
        calls.append(("search", words, limit, exact, list(shelves)))
        return f"Found {words}"

    @server.tool()
    def search_archive(words: str) -> str:
        raise RuntimeError("The archive is closed")

    @server.tool(name="search.staff")
    def search_staff() -> str:
        return f"key={os.environ.get('LIBRARY_KEY')} folder={os.getcwd()}"

    @server.tool()
    def stamp(path: str) -> str:
        Path(path).write_text(str(os.getpid()))
        return "Stamped"

    @server.tool()
    def burn() -> str:
        calls.append(("burn",))
        return "Burnt"

    for uri in ("books://open/dune", "books://open/diary", "books://closed/ledger"):
        server.add_resource(TextResource(uri=uri, name=uri.rpartition("/")[2], text=f"The text of {uri}"))
    return server


if __name__ == "__main__":
    library([]).run()
