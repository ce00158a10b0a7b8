"""The files of `workspace.copy`: ignored files of the checkout that every work tree gets."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from fcao.errors import UsageError
from fcao.workspace.checkout import STATE_DIR
from fcao.workspace.files import is_folder, parents_of


class Copies:
    def __init__(self, root: Path, entries: Sequence[str]) -> None:
        self._root = root
        self.paths = frozenset(map(os.path.normpath, entries))

    def validate(self) -> None:
        for path in sorted(self.paths):
            if not self._is_inside(path):
                raise UsageError(
                    f"workspace.copy: {path} is not one of the project's files in {self._root}. "
                    "If it is a link to a file elsewhere, put a copy in its place."
                )
            if not (self._root / path).exists():
                raise UsageError(f"workspace.copy: {path} does not exist in {self._root}.")

    def copy_into(self, tree: Path) -> None:
        """What the revision holds comes first, and no copy goes through one of its links."""
        for path in self.files():
            parents = [tree / parent for parent in parents_of(path)]
            if not os.path.lexists(tree / path) and all(
                is_folder(p) or not os.path.lexists(p) for p in parents
            ):
                (tree / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(self._root / path, tree / path)

    def digest(self) -> str:
        """Changes when one of the files does."""
        stamps = ((path, (self._root / path).stat()) for path in sorted(self.files()))
        contents = [
            (path, _content(self._root / path, stamp.st_ctime_ns), stamp.st_mode) for path, stamp in stamps
        ]
        return hashlib.sha256(ascii(contents).encode()).hexdigest()

    def files(self) -> Iterator[str]:
        for entry in filter(self._is_inside, self.paths):
            for file in (self._root / entry, *(self._root / entry).rglob("*")):
                path = str(file.relative_to(self._root))
                if file.is_file() and self._is_inside(path):
                    yield path

    def _is_inside(self, path: str) -> bool:
        real = Path(os.path.realpath(self._root / path))
        if os.path.isabs(path) or self._root not in real.parents:
            return False
        return {"..", ".git", STATE_DIR}.isdisjoint((*Path(path).parts, *real.relative_to(self._root).parts))


@lru_cache(maxsize=4096)
def _content(path: Path, changed_at: int) -> str:
    """`changed_at` is only for the cache: generated files can be large, and every check asks."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
