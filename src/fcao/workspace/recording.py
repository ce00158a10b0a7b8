"""Records an agent's tree as one commit, with no use of its git hooks, config or objects."""

import os
import stat
from collections.abc import Collection
from typing import TYPE_CHECKING

from fcao.core.artifact import Work
from fcao.workspace.added_paths import read_added_paths
from fcao.workspace.check_outputs import CheckOutputs
from fcao.workspace.excluded_files import ExcludedFiles
from fcao.workspace.files import allow, parents_of
from fcao.workspace.git import printable
from fcao.workspace.git_dirs import link_git_dir
from fcao.workspace.ignored_store import IgnoredStore
from fcao.workspace.lease import Lease
from fcao.workspace.manifest import list_agents_folder
from fcao.workspace.repository import ABSENT, Repository
from fcao.workspace.screening import gained_markers, gained_masks, without_new_secrets
from fcao.workspace.staging import Edits
from fcao.workspace.submodules import Submodules
from fcao.workspace.untracked import Untracked

if TYPE_CHECKING:
    from fcao.sandbox import Secrets


class Recording:
    def __init__(
        self,
        lease: Lease,
        repository: Repository,
        submodules: Submodules,
        copies: Collection[str],
        secrets: "Secrets | None",
        check_outputs: CheckOutputs,
    ) -> None:
        self._lease = lease
        self._folder = lease.slot.folder
        self._repository = repository
        self._submodules = submodules
        self._copies = copies
        self._secrets = secrets
        self._with_secrets: list[str] = []
        self._in_submodules: list[str] = []
        self._check_outputs = check_outputs
        self._ignored_store = IgnoredStore(repository)
        self._ignored: list[str] = []
        self._ignored_ref: str | None = None

    def commit(self, message: str) -> Work:
        lease, repository = self._lease, self._repository
        tree = self._reuse_saved() if self._has_vanished() else self._stage()
        revision = repository.keep("work", repository.commit(tree, lease.onto.commit, message))
        changes = repository.changes(lease.onto.tree, tree)
        self._ignored_store.set_for_work(revision.commit, self._ignored_ref)
        lease.note_saved(tree)
        masked = gained_masks(repository, lease.onto.tree, tree, self._secrets) if self._secrets else []
        return Work(
            revision=revision,
            onto=lease.onto,
            changed=printable(change.path for change in changes),
            added=printable(change.path for change in changes if change.old_mode == ABSENT),
            conflict_markers=printable(gained_markers(repository, lease.onto.tree, tree)),
            secrets=printable(self._with_secrets + masked),
            in_submodules=printable(self._in_submodules),
            ignored=printable(self._ignored),
            ignored_ref=self._ignored_ref,
        )

    def _reuse_saved(self) -> str:
        """Return the last recorded tree, and report the ignored files that were stored with it."""
        self._ignored_ref = self._ignored_store.get_for_agent(self._lease.slot.place.name)
        self._ignored = self._ignored_store.list_paths(self._ignored_ref) if self._ignored_ref else []
        return self._lease.saved

    def _has_vanished(self) -> bool:
        """Gone, or emptied down to its `.git`. That is an accident, not a wish to delete the project."""
        slot = self._lease.slot
        return not slot.exists or not list_agents_folder(str(slot.path))

    def _stage(self) -> str:
        slot = self._lease.slot
        if not os.path.lexists(slot.path / ".git"):
            link_git_dir(slot.path, slot.git_dir)
        touched = slot.manifest.touched()
        self._unlock(touched.edited)
        untracked = Untracked(self._folder, self._copies)
        new, excluded_roots = untracked.partition_paths(touched.new, list_agents_folder)
        if excluded_roots:
            new += self._record_excluded(
                ExcludedFiles(self._folder, untracked, self._lease.onto.tree, excluded_roots)
            )
        self._unlock(new)
        files, their_files = self._split(touched.edited + new)
        gone, their_gone = self._split(touched.gone)
        if their_files or their_gone:
            self._set_aside(self._screened(their_gone, their_files, self._with_secrets))
        return self._folder.stage(self._lease.given, self._screened(gone, files, self._with_secrets))

    def _record_excluded(self, excluded: ExcludedFiles) -> list[str]:
        """Store the authored files among `excluded`, and return those that the agent added explicitly."""
        lease = self._lease
        added_paths = read_added_paths(self._repository, lease.slot, lease.onto.commit)
        accepted, rejected = excluded.select_added(added_paths)
        ignored = excluded.select_authored(accepted, rejected, self._check_outputs.read_paths)
        self._unlock(ignored.files)
        # These files are not delivered, so a secret in one is redacted without rejecting the work.
        self._ignored_ref = self._ignored_store.create_commit(
            self._folder, self._screened([], ignored.files, [])
        )
        self._ignored = list(map(self._secrets.redact, ignored.names)) if self._secrets else ignored.names
        return accepted

    def _unlock(self, files: list[str]) -> None:
        for path in files:
            allow(self._folder.path / path, stat.S_IRUSR)

    def _split(self, paths: list[str]) -> tuple[list[str], list[str]]:
        """Those of the project itself, and those of its submodules."""
        theirs = {path for path in paths if not self._submodules.paths.isdisjoint((path, *parents_of(path)))}
        return [path for path in paths if path not in theirs], sorted(theirs)

    def _set_aside(self, edits: Edits) -> None:
        """The project's commit cannot hold changes to a submodule's files, so they get one of their own."""
        shown = self._submodules.fill(self._lease.given)
        tree = self._folder.stage(shown, edits)
        self._in_submodules = [change.path for change in self._repository.changes(shown, tree)]
        if self._in_submodules:
            parent = self._repository.commit(shown, None, "Submodules as the agent got them").commit
            self._repository.keep(
                "submodules", self._repository.commit(tree, parent, "Changes in submodules")
            )

    def _screened(self, gone: list[str], files: list[str], with_secrets: list[str]) -> Edits:
        """Return the edits with secrets redacted, and append the affected paths to `with_secrets`."""
        if self._secrets is None:
            return Edits(removed=gone, files=files)
        plain, redacted = [], []
        for path in files:
            if self._secrets.found_in(os.fsencode(path)):
                with_secrets.append(self._secrets.redact(path))
            elif entry := without_new_secrets(self._folder, path, self._lease.onto.tree, self._secrets):
                with_secrets.append(path)
                redacted.append(entry)
            else:
                plain.append(path)
        return Edits(removed=gone, entries=redacted, files=plain)
