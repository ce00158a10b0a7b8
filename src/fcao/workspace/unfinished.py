"""Takes back an `fcao merge` that was killed halfway, so that the next starts from the user's own files."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from fcao.errors import FcaoError
from fcao.files import remove, write_atomically
from fcao.state_directory.layout import PUBLIC_DIRECTORY_NAME
from fcao.workspace.files import is_folder
from fcao.workspace.user_repository import UserRepository

_FILE = "intent.json"


@dataclass(frozen=True)
class Intent:
    """Written in the stage before the first of the user's files is touched."""

    head: str | None
    index: list[str]
    """The index's tree before and after, if HEAD is to move."""
    leaving: list[str]
    coming: dict[str, list[int]]
    """With what tells each new file from one that the user has written since."""

    def save(self, stage: Path) -> None:
        write_atomically(stage / _FILE, json.dumps(asdict(self)).encode())


def signature(path: Path) -> list[int]:
    found = path.lstat()
    return [found.st_ino, found.st_size, found.st_mtime_ns]


def discard(stage: Path) -> None:
    (stage / _FILE).unlink(missing_ok=True)
    remove(stage)


def take_back_unfinished(state_dir: Path, user: UserRepository) -> None:
    """Safe to repeat, also if it is killed itself. Only for the holder of the lock on merging."""
    for stage in {*state_dir.glob("merge-*/"), *(user.root / PUBLIC_DIRECTORY_NAME).glob("merge-*/")}:
        if (stage / _FILE).exists():
            _take_back(stage, Intent(**json.loads((stage / _FILE).read_bytes())), user)
        discard(stage)


def _take_back(stage: Path, intent: Intent, user: UserRepository) -> None:
    head = user.head() if intent.index else None
    has_moved = bool(intent.index) and (head and head.commit) != intent.head
    placed = [path for path in intent.coming if not os.path.lexists(stage / "new" / path)]
    if has_moved and len(placed) == len(intent.coming):
        return
    for path in placed:
        if _is_as_placed(user.root / path, intent.coming[path]):
            (user.root / path).rename(stage / "new" / path)
    for number, path in enumerate(intent.leaving):
        if os.path.lexists(old := stage / f"old-{number}"):
            _put_back(old, user.root / path)
    if intent.index and not has_moved:
        # It keeps an entry that is the old one already.
        user.git.run("read-tree", "-m", "-i", *reversed(intent.index))
        user.git.attempt("update-index", "-q", "--refresh")


def _is_as_placed(path: Path, known: list[int]) -> bool:
    return os.path.lexists(path) and signature(path) == known


def _put_back(old: Path, place: Path) -> None:
    if is_folder(place):
        for folder, _, _ in os.walk(place, topdown=False):
            with suppress(OSError):
                os.rmdir(folder)
    if os.path.lexists(place):
        raise FcaoError(
            f"An earlier `fcao merge` was cut short, and {place} has been written since. What it held before "
            f"is in {old}. Remove the one that you do not want, then merge again."
        )
    place.parent.mkdir(parents=True, exist_ok=True)
    old.rename(place)
