"""What one sandbox may read and write. The kernel's rules and the driver's file tools both follow it."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from fcao.folders import keys_dir
from fcao.sandbox.credentials import credential_paths, linked_files


@dataclass(frozen=True)
class Policy:
    """All paths are real. The nearest entry above a path decides, and with none it is only readable."""

    writable: frozenset[Path]
    readable: frozenset[Path]
    hidden: frozenset[Path]
    shared_memory: Path | None = None
    """A writable folder that takes the place of `/dev/shm`, where the system allows private mounts."""

    def may_read(self, path: Path) -> bool:
        key = _key(path)
        return not key.startswith(self._hidden_keys) or (
            _depth(path, self.hidden) <= _depth(path, self.writable | self.readable)
        )

    def may_write(self, path: Path) -> bool:
        return _depth(path, self.hidden) < _depth(path, self.writable)

    @cached_property
    def _hidden_keys(self) -> tuple[str, ...]:
        """A search asks about every file of a tree, and nearly all lie under nothing hidden."""
        return tuple(map(_key, self.hidden))


def draw_up(writable: Sequence[Path], readable: Sequence[Path], hidden: Sequence[Path]) -> Policy:
    """A grant that names a credential path opens it. FCAO's keys and `hidden` paths stay shut."""
    sealed = _real((keys_dir(), *hidden))
    may_write = _real(path for path in writable if not _is_planted_link(path, writable)) - sealed
    may_read = _real(readable) - sealed
    credentials = _real(credential_paths()) - may_write - may_read
    targets = _real(link for folder in credentials for link in linked_files(folder)) - may_write - may_read
    return Policy(
        writable=may_write,
        readable=may_read,
        hidden=frozenset(path for path in sealed | credentials | targets if _needs_hiding(path, may_write)),
    )


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def make_if_missing(grant: Path | str, path: Path) -> None:
    """Rules attach to what exists. A name that a user gave an extension, like `calls.log`, is a file."""
    path = real(path)
    if os.path.exists(path) or path.parent == Path("/dev"):
        return
    # What the user cannot make, no agent of theirs could write.
    with suppress(OSError):
        if isinstance(grant, str) and re.search(r"[^/.]\.[A-Za-z]{2,5}$", grant):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
        else:
            path.mkdir(0o700, parents=True, exist_ok=True)


def _real(paths: Iterable[Path]) -> frozenset[Path]:
    """Most share a few folders, which are followed only once."""
    real_folder = cache(real)
    placed = (real_folder(path.parent) / path.name for path in paths)
    return frozenset(real(path) if path.name == ".." or os.path.islink(path) else path for path in placed)


def _is_planted_link(path: Path, writable: Sequence[Path]) -> bool:
    """An earlier agent could have made a grant that lies inside another grant lead anywhere."""
    return any(other in path.parents and not real(path).is_relative_to(real(other)) for other in writable)


def _needs_hiding(path: Path, writable: frozenset[Path]) -> bool:
    if os.path.exists(path):
        # People switch a settings file off by linking it to /dev/null.
        return os.path.isfile(path) or os.path.isdir(path)
    # To guard a name in a writable folder would forbid every new entry there.
    return not _depth(path, writable)


def _depth(path: Path, entries: Iterable[Path]) -> int:
    """The length of the longest entry that is `path` or lies above it, or 0."""
    key = _key(path)
    return max((len(entry) for entry in map(_key, entries) if key.startswith(entry)), default=0)


def _key(path: Path) -> str:
    text = f"{str(path).rstrip('/')}/"
    return text.casefold() if sys.platform == "darwin" else text
