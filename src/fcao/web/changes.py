"""A diff as a page shows it: every file counted, and as many lines as a browser takes with ease."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from fcao.core.artifact import Revision
from fcao.core.state import State
from fcao.errors import FcaoError
from fcao.runtime.secret_files import known_secrets
from fcao.runtime.setup import Setup
from fcao.sandbox import Secrets
from fcao.web import MOST
from fcao.workspace.checkout import Checkout
from fcao.workspace.git import Git, GitError
from fcao.workspace.patches import FilePatch, file_patches

MOST_LINES, MOST_LINES_OF_A_FILE, LONGEST_LINE = 8_000, 1_500, 1_000
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_NOTE = re.compile(rb"^(new file|deleted file|new mode)\D*(\d+)", re.MULTILINE)
_NOTES = {b"new file": "new", b"deleted file": "deleted"}
_MODES = {b"100755": "executable", b"120000": "link", b"160000": "submodule"}


@dataclass(frozen=True, slots=True)
class Line:
    kind: str
    """`add`, `del`, `same` or `hunk`."""
    number: int | None
    text: str


@dataclass(frozen=True)
class File:
    patch: FilePatch
    notes: list[str]
    lines: list[Line]
    lines_left_out: int


@dataclass
class Change:
    files: list[File] = field(default_factory=list)
    count: int = 0
    added: int = 0
    removed: int = 0
    trouble: str | None = None
    """Why it cannot be shown."""


class Changes:
    """Of one world. It remembers the last few, since a live page asks again and again."""

    def __init__(self, checkout: Checkout, setup: Setup) -> None:
        self._checkout, self._setup = checkout, setup
        self._known: dict[tuple[Revision, Revision], Change] = {}

    def between(self, state: State, old: Revision, new: Revision) -> Change:
        if old.tree == new.tree:
            return Change()
        if (old, new) not in self._known:
            try:
                found = _cut(self._patches(state, old, new), self._secrets)
            except FcaoError as error:
                return Change(trouble=str(error))
            self._known = dict([*self._known.items(), ((old, new), found)][-10:])
        return self._known[old, new]

    @cached_property
    def _secrets(self) -> Secrets:
        """Agents' work holds none, but the base's lines may."""
        return known_secrets(self._checkout, self._setup.profile)

    def _patches(self, state: State, old: Revision, new: Revision) -> list[FilePatch]:
        try:
            git = self._setup.git_workspace(self._checkout, state).repository.git
        except FcaoError as removed:
            # What was delivered is in the user's own repository.
            try:
                return list(file_patches(Git.of_user(self._checkout.root), old.tree, new.tree))
            except GitError:
                raise removed from None
        return list(file_patches(git, old.tree, new.tree))


def _cut(patches: list[FilePatch], secrets: Secrets) -> Change:
    added, removed = sum(one.added or 0 for one in patches), sum(one.removed or 0 for one in patches)
    change, room = Change([], len(patches), added, removed), MOST_LINES
    # The small ones first, so that no lock file takes the room of the source.
    for patch in sorted(patches[:MOST], key=lambda one: len(one.text)):
        head, mark, hunks = patch.text.partition(b"\n@@ ")
        text = secrets.redact_bytes(mark + hunks).decode(errors="backslashreplace").strip("\n")
        rows = text.split("\n") if text else []
        lines = list(_numbered(rows[: min(room, MOST_LINES_OF_A_FILE)]))
        room -= len(lines)
        change.files.append(File(patch, list(_notes(head)), lines, len(rows) - len(lines)))
    change.files.sort(key=lambda one: one.patch.path)
    return change


def _notes(head: bytes) -> Iterator[str]:
    for what, mode in _NOTE.findall(head):
        notes = (_NOTES.get(what), _MODES.get(mode))
        yield from filter(None, notes) if any(notes) else ["not executable"]


def _numbered(rows: list[str]) -> Iterator[Line]:
    old = new = 0
    for row in rows:
        text = row.removesuffix("\r")
        if (rest := len(text) - LONGEST_LINE) > 0:
            text = f"{text[:LONGEST_LINE]} [{rest:,} characters left out]"
        if hunk := _HUNK.match(row):
            old, new = int(hunk[1]), int(hunk[2])
        kind = {"+": "add", "-": "del", " ": "same"}.get(row[:1], "hunk")
        yield Line(kind, {"del": old, "hunk": None}.get(kind, new), text)
        old, new = old + (kind in ("del", "same")), new + (kind in ("add", "same"))
