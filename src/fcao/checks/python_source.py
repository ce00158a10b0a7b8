"""Parses a project's Python source in any thread, without emitting its warnings."""

import ast
import threading
import warnings

_FILE_NAME = "<fcao-parsed-source>"
# `warnings.catch_warnings` replaces the filters of all threads, so this filter matches only `_FILE_NAME`.
warnings.filterwarnings("ignore", module=_FILE_NAME)
# Some releases of Python 3.11 keep one recursion counter for all threads that parse.
_PARSER_LOCK = threading.Lock()


def parse_python(text: str) -> ast.Module | None:
    """Return the syntax tree of `text`, or None if it cannot be parsed."""
    try:
        with _PARSER_LOCK:
            return ast.parse(text.encode(errors="surrogateescape"), _FILE_NAME)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
