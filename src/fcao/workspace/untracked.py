"""Which untracked files are work, as apart from ignored files and the litter of tools."""

import fnmatch
import os
import re
from collections.abc import Callable, Collection, Iterable

from fcao.workspace.files import is_folder, parents_of
from fcao.workspace.git import join_fields, split_fields
from fcao.workspace.litter import CACHE_NAMES, MARKER_FILES, PACKAGE_DIRECTORY_NAMES
from fcao.workspace.manifest import list_agents_folder
from fcao.workspace.staging import Folder

_CACHE = re.compile("|".join(map(fnmatch.translate, CACHE_NAMES)))
_PACKAGE_DIRECTORY = re.compile("|".join(map(fnmatch.translate, PACKAGE_DIRECTORY_NAMES)))
MAX_LISTED_ENTRIES = 10_000


class Untracked:
    def __init__(self, folder: Folder, copies: Collection[str]) -> None:
        self._folder = folder
        self._copies = copies
        self._verdicts: dict[str, bool] = {}

    def is_litter(self, path: str) -> bool:
        return self.find_litter_root(path) is not None

    def find_litter_root(self, path: str) -> str | None:
        """Return the outermost litter among `path` and its parents."""
        return next(filter(self._is_litter_itself, (*parents_of(path), path)), None)

    def is_never_recorded(self, path: str) -> bool:
        """Whether `path` is, or is inside, a cache or an entry of `workspace.copy`."""
        return any(map(self._is_cache_or_copy, (*parents_of(path), path)))

    def has_marker(self, path: str) -> bool:
        on_disk = f"{self._folder.path}/{path}"
        return is_folder(on_disk) and any(os.path.exists(f"{on_disk}/{name}") for name in MARKER_FILES)

    def files(self, paths: Iterable[str], list_folder: Callable[[str], list[str]] = os.listdir) -> list[str]:
        return self.partition_paths(paths, list_folder)[0]

    def partition_paths(
        self, paths: Iterable[str], list_folder: Callable[[str], list[str]]
    ) -> tuple[list[str], list[str]]:
        """Return the files at and below `paths` that count as work, and the outermost excluded paths.

        It descends one level at a time, so it never enters an ignored directory. A nested repository is a
        plain directory. Paths that are never recorded are in neither list.
        """
        found: list[str] = []
        excluded: list[str] = []
        level = list(paths)
        while level := [path for path in level if not self.is_never_recorded(path)]:
            included = self.remove_ignored([path for path in level if not self.is_litter(path)])
            excluded += set(level).difference(included)
            level = []
            for path in included:
                on_disk = f"{self._folder.path}/{path}"
                if is_folder(on_disk):
                    level += [f"{path}/{name}" for name in list_folder(on_disk)]
                elif os.path.islink(on_disk) or os.path.isfile(on_disk):
                    found.append(path)
        return found, excluded

    def list_files_below(self, root: str, limit: int | None = MAX_LISTED_ENTRIES) -> list[str] | None:
        """Return the files at and below `root` that are not litter, or None after `limit` entries."""
        files: list[str] = []
        pending, entry_count = [] if self.is_litter(root) else [root], 0
        while pending:
            path = pending.pop()
            on_disk = f"{self._folder.path}/{path}"
            if is_folder(on_disk):
                children = [f"{path}/{name}" for name in list_agents_folder(on_disk)]
                entry_count += len(children)
                if limit is not None and entry_count > limit:
                    return None
                pending += [child for child in children if not self._is_litter_itself(child)]
            elif os.path.islink(on_disk) or os.path.isfile(on_disk):
                files.append(path)
        return files

    def _is_cache_or_copy(self, path: str) -> bool:
        return path in self._copies or _CACHE.match(os.path.basename(path)) is not None

    def _is_litter_itself(self, path: str) -> bool:
        if path not in self._verdicts:
            self._verdicts[path] = (
                self._is_cache_or_copy(path)
                or _PACKAGE_DIRECTORY.match(os.path.basename(path)) is not None
                or self.has_marker(path)
            )
        return self._verdicts[path]

    def remove_ignored(self, paths: list[str]) -> list[str]:
        """Return the `paths` that no ignore rule matches."""
        if not paths:
            return []
        # After `./`, a leading colon is part of the name.
        asked = join_fields(f"./{path}" for path in paths)
        answer = self._folder.git.run("check-ignore", "--no-index", "-z", "--stdin", stdin=asked, ok=(0, 1))
        ignored = set(split_fields(answer))
        return [path for path in paths if f"./{path}" not in ignored]
