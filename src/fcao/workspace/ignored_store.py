"""Stores the ignored files of recorded work in the private repository, and restores them to work trees."""

import os
from collections.abc import Collection

from fcao.files import write_atomically
from fcao.workspace.files import is_folder, parents_of
from fcao.workspace.git import join_fields, split_fields
from fcao.workspace.repository import Repository
from fcao.workspace.staging import Edits, Entry, Folder
from fcao.workspace.untracked import Untracked

_BY_WORK = "ignored/work"
_BY_AGENT = "ignored/agent"
_MERGED = "ignored/merged"
_RESTORED_MTIME = 946_684_800
"""The year 2000, so that no build tool takes a restored file to be newer than its sources."""
_COMMIT_DATE = f"@{_RESTORED_MTIME} +0000"
"""Constant, so that the same files give the same commit."""


class IgnoredStore:
    """Each stored commit has no parent, and holds only ignored files."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository

    def create_commit(self, folder: Folder, edits: Edits) -> str | None:
        if not (edits.files or edits.entries):
            return None
        tree = folder.stage(self._repository.empty_tree, edits)
        git = self._repository.git.using(GIT_AUTHOR_DATE=_COMMIT_DATE, GIT_COMMITTER_DATE=_COMMIT_DATE)
        return git.line("commit-tree", "-m", "Files that ignore rules exclude", tree)

    def set_for_work(self, work_commit: str, commit: str | None) -> None:
        self._write_ref(f"{_BY_WORK}/{work_commit}", commit)

    def set_for_agent(self, slot_name: str, commit: str | None) -> None:
        self._write_ref(f"{_BY_AGENT}/{slot_name}", commit)

    def get_for_work(self, work_commit: str) -> str | None:
        return self._read_ref(f"{_BY_WORK}/{work_commit}")

    def get_for_agent(self, slot_name: str) -> str | None:
        return self._read_ref(f"{_BY_AGENT}/{slot_name}")

    def mark_merged(self, work_commit: str) -> None:
        if commit := self.get_for_work(work_commit):
            self._write_ref(f"{_MERGED}/{commit}", commit)

    def begin_attempt(self, slot_name: str, earlier_commit: str | None, folder: Folder) -> None:
        """Restore the ignored files of `earlier_commit`, or else those of the agent's merged work."""
        previous = self.get_for_agent(slot_name)
        if earlier_commit:
            commit = self.get_for_work(earlier_commit)
        else:
            commit = previous and self._read_ref(f"{_MERGED}/{previous}")
        if commit:
            self.restore_files(commit, folder)
        elif previous:
            # This attempt does not get them, and the user must still be able to retrieve them.
            self.set_for_agent(f"{slot_name}-{previous}", previous)
        self.set_for_agent(slot_name, commit)

    def list_paths(self, commit: str) -> list[str]:
        return split_fields(self._repository.git.run("ls-tree", "-r", "-z", "--name-only", commit))

    def restore_files(self, commit: str, folder: Folder) -> None:
        """Write the files of `commit` into `folder`. No existing path is replaced, and no link followed."""
        untracked = Untracked(folder, ())
        paths = [
            path
            for path in self.list_paths(commit)
            if not os.path.lexists(folder.path / path)
            and all(
                is_folder(folder.path / p) or not os.path.lexists(folder.path / p) for p in parents_of(path)
            )
            and not untracked.is_litter(path)
        ]
        with self._repository.index_of(commit) as git:
            git = git.over(folder.path).configured(folder.settings)
            git.run("checkout-index", "-z", "--stdin", stdin=join_fields(paths))
        for path in paths:
            os.utime(folder.path / path, (_RESTORED_MTIME, _RESTORED_MTIME), follow_symlinks=False)

    def remove_files(self, commit: str, folder: Folder, keep: Collection[str]) -> None:
        """Remove the files that `restore_files` wrote, except for the paths in `keep`."""
        for path in self.list_paths(commit):
            file = folder.path / path
            is_inside = all(is_folder(folder.path / parent) for parent in parents_of(path))
            if (
                is_inside
                and path not in keep
                and os.path.lexists(file)
                and file.lstat().st_mtime == _RESTORED_MTIME
            ):
                file.unlink()

    def has_commit(self, commit: str) -> bool:
        """`commit` may be any text from a worker."""
        git = self._repository.git
        return commit.isalnum() and git.attempt("cat-file", "-e", f"{commit}^{{commit}}").returncode == 0

    def build_undelivered_tree(self, result_tree: str) -> str:
        """Return one tree with every agent's latest ignored files, without the paths in `result_tree`."""
        repository = self._repository
        # In this order, an agent's latest files replace those of its discarded attempts.
        options = ("--sort=-refname", "--format=%(objectname)", f"refs/{_BY_AGENT}")
        entries = [
            Entry(change.new_mode, change.new_id, change.path)
            for commit in repository.git.line("for-each-ref", *options).split()
            for change in repository.changes(repository.empty_tree, commit)
        ]
        delivered = set(self.list_paths(result_tree)) if entries else set()
        edits = Edits(entries=[entry for entry in entries if entry.path not in delivered])
        return Folder(repository, repository.git_dir).stage(repository.empty_tree, edits)

    def _write_ref(self, name: str, commit: str | None) -> None:
        path = self._repository.git_dir / "refs" / name
        if commit is None:
            path.unlink(missing_ok=True)
        elif commit != self._read_ref(name):
            write_atomically(path, f"{commit}\n".encode())

    def _read_ref(self, name: str) -> str | None:
        path = self._repository.git_dir / "refs" / name
        return path.read_text().strip() if path.exists() else None
