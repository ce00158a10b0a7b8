"""The change between two trees, file by file, for people to read."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from fcao.workspace.git import Git, printable

_LARGEST_FILE = "4m"
"""git takes a larger one for binary, and so never reads it."""


@dataclass(frozen=True)
class FilePatch:
    path: str
    old_path: str | None
    """Where it was renamed from."""
    added: int | None
    """None for a binary or a very large file."""
    removed: int | None
    text: bytes
    """git's notes on the file, and then its hunks."""


def file_patches(git: Git, old_tree: str, new_tree: str) -> Iterator[FilePatch]:
    output = git.configured({"core.bigFileThreshold": _LARGEST_FILE}).run(
        "diff-tree", "-r", "-z", "--find-renames", "--numstat", "--patch", old_tree, new_tree
    )
    counts, _, patch = output.partition(b"\0\0")
    fields = iter(os.fsdecode(counts).split("\0"))
    parts = (part.partition(b"\n") for part in (b"\n" + patch).split(b"\ndiff --git ")[1:])
    # A file that becomes a link has two parts, under one heading.
    for _, own in groupby(parts, key=lambda part: part[0]):
        added, removed, path = next(fields).split("\t", 2)
        old_path, path = (None, path) if path else (_shown(next(fields)), next(fields))
        text = b"\n".join(body for _, _, body in own)
        yield FilePatch(_shown(path), old_path, _count(added), _count(removed), text)


def _shown(path: str) -> str:
    return printable([path])[0].replace("\n", "\\n")


def _count(field: str) -> int | None:
    return None if field == "-" else int(field)
