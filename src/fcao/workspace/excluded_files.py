"""Classifies the new paths that ignore rules exclude: added explicitly, tool output, or authored."""

import os
import stat
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct, field

from fcao.workspace.files import is_folder, parents_of
from fcao.workspace.litter import BUILD_MARKER_FILES, COMPILED_FILE_SIGNATURES
from fcao.workspace.manifest import list_agents_folder
from fcao.workspace.staging import Folder
from fcao.workspace.untracked import Untracked

MAX_STORED_FILES = 1_000
MAX_STORED_BYTES = 20 * 2**20
_MAX_NAMES_PER_DIRECTORY = 20
_MAX_NAMES = 200
_MAX_MARKER_BYTES = 1_000


class IgnoredFiles(Struct):
    names: list[str] = field(default_factory=list)
    """The paths to report. A directory with many files is one name, with a final slash."""
    files: list[str] = field(default_factory=list)
    """The files to store."""


class ExcludedFiles:
    def __init__(self, folder: Folder, untracked: Untracked, onto_tree: str, roots: Collection[str]) -> None:
        """`roots` are the outermost excluded files and directories."""
        self._folder = folder
        self._untracked = untracked
        self._onto_tree = onto_tree
        self._roots = set(roots)
        self._list_directory = cache(self._read_directory)
        self._is_tracked = cache(self._query_tracked)
        self._is_output_directory = cache(self._has_output_marker)

    def select_added(self, added_paths: Iterable[str]) -> tuple[list[str], list[str]]:
        """Return the excluded files among `added_paths`: those to commit, and those only to report."""
        accepted: list[str] = []
        rejected: list[str] = []
        for path in sorted(added_paths):
            if self._roots.isdisjoint((*parents_of(path), path)) or not self._exists(path):
                continue
            if self._untracked.is_never_recorded(path):
                continue
            on_disk = self._folder.path / path
            if is_folder(on_disk):
                # git adds a nested repository as one entry.
                accepted += self._untracked.list_files_below(path, limit=None) or []
            elif on_disk.is_symlink() or on_disk.is_file():
                (accepted if self._may_commit(path) else rejected).append(path)
        return accepted, rejected

    def select_authored(
        self, accepted: Collection[str], rejected: Iterable[str], read_check_outputs: Callable[[], set[str]]
    ) -> IgnoredFiles:
        """Return the files that are neither `accepted` nor known to be tool output."""
        get_outputs, committed = cache(read_check_outputs), set(accepted)
        groups: dict[str, list[str] | None] = {}
        for root in sorted(self._roots):
            files = self._untracked.list_files_below(root)
            if files is None:
                if not self._is_tool_output(f"{root}/", get_outputs):
                    groups[root] = None
            else:
                remaining = (path for path in files if path not in committed)
                groups[root] = [path for path in remaining if not self._is_tool_output(path, get_outputs)]
        for path in rejected:
            root = next(one for one in (*parents_of(path), path) if one in self._roots)
            if (files := groups.get(root)) is not None:
                files.append(path)
        return self._apply_limits(groups)

    def _apply_limits(self, groups: dict[str, list[str] | None]) -> IgnoredFiles:
        """Small groups come first, so that a build directory cannot displace a source file."""
        result, remaining_bytes = IgnoredFiles(), MAX_STORED_BYTES
        result.names += [f"{root}/" for root, files in groups.items() if files is None]
        sized_groups = [
            (sorted((os.lstat(self._folder.path / path).st_size, path) for path in files), root)
            for root, files in groups.items()
            if files
        ]
        for sized_files, root in sorted(sized_groups, key=lambda group: (len(group[0]), group[0][-1])):
            is_large = len(sized_files) > _MAX_NAMES_PER_DIRECTORY
            result.names += [f"{root}/"] if is_large else [path for _, path in sized_files]
            if len(result.files) + len(sized_files) > MAX_STORED_FILES:
                continue
            for size, path in sized_files:
                if size <= remaining_bytes:
                    result.files.append(path)
                    remaining_bytes -= size
        del result.names[_MAX_NAMES:]
        return result

    def _may_commit(self, path: str) -> bool:
        """A new directory of installed packages beside existing code would replace the checks' programs."""
        directory = self._untracked.find_litter_root(path)
        if directory is None or self._is_tracked(directory):
            return True
        return not self._untracked.has_marker(directory) and not self._is_tracked(os.path.dirname(directory))

    def _is_tool_output(self, path: str, get_outputs: Callable[[], set[str]]) -> bool:
        is_marked = any(map(self._is_output_directory, parents_of(path)))
        return is_marked or self._is_compiled(path) or path in get_outputs()

    def _has_output_marker(self, directory: str) -> bool:
        has_build_marker = not self._list_directory(directory).isdisjoint(BUILD_MARKER_FILES)
        return (has_build_marker and not self._is_tracked(directory)) or self._read_ignore_marker(directory)

    def _is_compiled(self, path: str) -> bool:
        """A symbolic link counts by its target in the tree, as with `libx.so` and `libx.so.1`."""
        file = Path(os.path.realpath(self._folder.path / path))
        with suppress(OSError):
            if file.is_relative_to(os.path.realpath(self._folder.path)) and file.is_file():
                with file.open("rb") as reader:
                    return reader.read(8).startswith(COMPILED_FILE_SIGNATURES)
        return False

    def _read_ignore_marker(self, directory: str) -> bool:
        """Tools mark their output directory with an untracked `.gitignore` whose only rule is `*`."""
        file = self._folder.path / directory / ".gitignore"
        try:
            status = file.lstat()
            if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_MARKER_BYTES:
                return False
            rules = [line for line in file.read_bytes().splitlines() if line and not line.startswith(b"#")]
        except OSError:
            return False
        return rules == [b"*"] and not self._is_tracked(directory)

    def _exists(self, path: str) -> bool:
        """Whether each component of `path` is an entry of a real directory: no `..`, no linked parent."""
        return all(
            os.path.basename(entry) in self._list_directory(os.path.dirname(entry))
            for entry in (*parents_of(path), path)
        )

    def _read_directory(self, directory: str) -> set[str]:
        on_disk = self._folder.path / directory
        return set(list_agents_folder(str(on_disk))) if is_folder(on_disk) else set()

    def _query_tracked(self, directory: str) -> bool:
        git = self._folder.repository.git
        return git.attempt("cat-file", "-e", f"{self._onto_tree}:{directory}").returncode == 0
