"""The files as a remote task knows them. What it returns is a change to these, and not to the work tree."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from fcao.adapters.a2a import files
from fcao.adapters.a2a.files import Changes, File
from fcao.adapters.fields import shown
from fcao.errors import UsageError
from fcao.files import remove
from fcao.workspace.added_paths import declare_added_paths
from fcao.workspace.git import Git

_MOST_CONFLICTS = 127
"""`git merge-file` exits with their count, and with more on an error."""


class Mirror:
    """Every operation blocks."""

    def __init__(self, folder: Path, tree: Path, scratch: Path) -> None:
        self._folder = folder
        self._tree = tree
        self._scratch = scratch

    def reset(self, sent: Changes) -> None:
        self.drop()
        self._folder.mkdir(parents=True)
        files.write_all(self._folder, sent)

    def drop(self) -> None:
        remove(self._folder)

    def apply(self, returned: Changes) -> None:
        """Safe to repeat. Raises `UsageError`."""
        new: dict[str, File | None] = {}
        merged: dict[str, File | None] = {}
        for path, file in self._with_folders_spelt_out(returned).items():
            known = files.read(self._folder, path)
            if file and file.executable is None:
                file = replace(file, executable=bool(known and known.executable))
            if file != known:
                new[path], merged[path] = file, self._merged(path, known, file)
        files.write_all(self._tree, merged)
        declare_added_paths(self._tree, (path for path, file in merged.items() if file))
        files.write_all(self._folder, new)

    def _with_folders_spelt_out(self, returned: Changes) -> Changes:
        gone = tuple(f"{path}/" for path, file in returned.items() if file is None)
        below = [path for path in files.paths_in(self._folder) if path.startswith(gone)] if gone else []
        return {**dict.fromkeys(below), **returned}

    def _merged(self, path: str, known: File | None, theirs: File | None) -> File | None:
        """The work tree may have been brought up to date since the files were sent."""
        ours = files.read(self._tree, path)
        if ours is None or ours in (known, theirs):
            return theirs
        if known is None:
            raise UsageError(f"{shown(path)} would replace a file that it was not sent")
        if theirs is None:
            raise UsageError(f"{shown(path)} was changed here since it was sent, so it is not deleted")
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            for name, file in {"merged": ours, "sent": known, "returned": theirs}.items():
                Path(folder, name).write_bytes(file.content)
            done = Git.private(Path(folder)).attempt("merge-file", "--stdout", "merged", "sent", "returned")
        if not 0 <= done.returncode <= _MOST_CONFLICTS or ours.is_link or theirs.is_link:
            raise UsageError(f"{shown(path)} was changed here since it was sent, and cannot be merged")
        return replace(theirs, content=done.stdout)

    def apply_patch(self, patch: bytes) -> None:
        """It is tried on a copy, so that its outcome passes the same guards as a file."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            copy = shutil.copytree(self._folder, Path(folder, "files"), symlinks=True)
            git = files.new_repository(Path(folder, "git"), copy)
            done = git.attempt("apply", "--whitespace=nowarn", stdin=patch.removesuffix(b"\n") + b"\n")
            if done.returncode:
                raise UsageError(f"its patch does not apply: {done.stderr.decode(errors='replace').strip()}")
            patched = files.read_all(copy, files.paths_in(copy))
        self.apply({**dict.fromkeys(files.paths_in(self._folder)), **patched})

    def git_tree(self) -> str:
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            return files.tree_of(files.new_repository(Path(folder), self._folder))
