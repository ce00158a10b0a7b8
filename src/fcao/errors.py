"""Errors that are the user's to mend, as apart from bugs in FCAO."""

import re

# The messages of libc, Node, Rust, SQLite and git.
_STORAGE_ERROR = re.compile(
    r"[Nn]o space left on device|[Dd]is[kc] quota exceeded|\bENOSPC\b|\bEDQUOT\b"
    r"|\bStorageFull\b|database or disk is full|Out of diskspace"
)


class FcaoError(Exception):
    """An operation could not be done. The message names the cause; the command exits 1."""


class UsageError(FcaoError):
    """Bad usage, file or set-up. The message names the file, the place and the cause; the command exits 2."""


def find_storage_error(text: str) -> str | None:
    """Return the first phrase in `text` that reports a full file system or quota, or None."""
    match = _STORAGE_ERROR.search(text)
    return match[0] if match else None
