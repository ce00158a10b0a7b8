"""A world's workspace: a private git repository and work trees, outside the user's checkout."""

import os
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fcao.core.artifact import Base, Delivery, MergeOutcome, Revision, Work
from fcao.errors import FcaoError, UsageError
from fcao.files import remove, write_atomically
from fcao.workspace.added_paths import declare_added_paths
from fcao.workspace.base import named_base, refuse_wide_folder, seen_base
from fcao.workspace.check_outputs import CheckOutputs
from fcao.workspace.checkout import Checkout
from fcao.workspace.copies import Copies
from fcao.workspace.creation import create_repository, hold_objects
from fcao.workspace.delivery import make_branch, refuse_blocked_branch
from fcao.workspace.files import file_errors_explained
from fcao.workspace.git import printable, split_fields
from fcao.workspace.ignored_store import IgnoredStore
from fcao.workspace.lease import Lease
from fcao.workspace.pool import Pool
from fcao.workspace.protocol import WorkTree
from fcao.workspace.recording import Recording
from fcao.workspace.repository import Merged, Repository
from fcao.workspace.slot import Slot
from fcao.workspace.snapshot import Snapshot, take_snapshot
from fcao.workspace.submodules import Submodules
from fcao.workspace.user_repository import UserRepository

if TYPE_CHECKING:
    from fcao.sandbox import Secrets


class GitWorkspace:
    """A `Workspace`. `home` is the world's own folder; one that exists is carried on with."""

    blocks = True

    def __init__(
        self,
        checkout: Checkout,
        world_id: str,
        home: Path,
        *,
        copy: Sequence[str] = (),
        secrets: "Secrets | None" = None,
    ) -> None:
        self.checkout = checkout
        self.branch = f"fcao/{world_id}"
        self.user = UserRepository(checkout.root)
        self._home = home.absolute()
        self.repository = Repository(self._home / "repository")
        self.left_out: tuple[str, ...] = ()
        """After `start`: nested repositories, and submodules with edits, whose files the base lacks."""
        self.withheld: tuple[str, ...] = ()
        """After `start`: uncommitted files that hold a secret. They count as `copy`, not as base."""
        self._patch = checkout.state_dir / f"{world_id}.patch"
        self._secrets = secrets
        self._copies = Copies(checkout.root, copy)
        self._submodules = Submodules(self.repository)
        self._pool = Pool(self.repository, self._home / "trees", checkout.root.name)
        self.ignored_store = IgnoredStore(self.repository)
        self._check_outputs = CheckOutputs(self._home / "check-outputs")
        self._check_names: dict[Path, str] = {}
        self._in_use: dict[Path, Slot] = {}
        self._leases: dict[Path, Lease] = {}
        self._recovered: dict[Path, Lease] = {}

    def start(self, base_ref: str | None) -> Base:
        """Makes the private repository, and takes the base."""
        if "\n" in str(self.checkout.root):
            raise UsageError(f"{str(self.checkout.root)!r}: the path holds a line break. Rename the folder.")
        if base_ref is None:
            refuse_wide_folder(self.checkout.root, self._home.resolve())
        self._copies.validate()
        is_new = not self._home.exists()
        try:
            self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
            return self._take_base(base_ref)
        except (FcaoError, OSError) as error:
            if is_new and self._home.exists():
                remove(self._home)
            raise UsageError(str(error)) from error

    @file_errors_explained()
    def lease(self, name: str, onto: Revision, earlier: Revision | None) -> WorkTree:
        self._vacate(name)
        merged = self.repository.merge(onto.commit, earlier.commit) if earlier else Merged(onto.tree)
        slot = self._show(name, merged.tree, onto)
        # Work becomes the merged tree without a call of `merge` if nothing else was merged meanwhile.
        self.ignored_store.mark_merged(onto.commit)
        self.ignored_store.begin_attempt(slot.place.name, earlier.commit if earlier else None, slot.folder)
        self._leases[slot.path] = lease = Lease(slot, onto, given=merged.tree)
        lease.begin()
        files = partial(self._files_in, slot.shown or merged.tree)
        return WorkTree(slot.path, (slot.git_dir,), printable(merged.conflicts), files)

    def _files_in(self, tree: str) -> list[str]:
        return split_fields(self.repository.git.run("ls-tree", "-r", "-z", "--name-only", tree))

    @file_errors_explained()
    def record(self, tree: WorkTree, message: str) -> Work:
        return self._record(self._leases[tree.path], message)

    @file_errors_explained()
    def import_ignored_ref(self, earlier: Revision, ignored_ref: str | None) -> None:
        """Make leases of `earlier`, which was recorded on another machine, restore `ignored_ref`."""
        store = self.ignored_store
        if store.has_commit(earlier.commit):
            store.set_for_work(
                earlier.commit, ignored_ref if ignored_ref and store.has_commit(ignored_ref) else None
            )

    @file_errors_explained()
    def import_ignored_files(self, tree: WorkTree, work: Work) -> None:
        """Complete a leased `tree` that mirrors `work`, which was recorded on another machine."""
        lease, store = self._leases[tree.path], self.ignored_store
        added = {change.path for change in self.repository.changes(lease.given, work.revision.tree)}
        declare_added_paths(tree.path, added)
        if outdated_ref := store.get_for_agent(lease.slot.place.name):
            store.remove_files(outdated_ref, lease.slot.folder, keep=added)
        if work.ignored_ref and store.has_commit(work.ignored_ref):
            store.restore_files(work.ignored_ref, lease.slot.folder)

    def find_abandoned_tree(self, name: str) -> tuple[WorkTree, Revision] | None:
        """Return the tree that an earlier driver left leased under `name`, and the lease's `onto`."""
        lease = Lease.load(self._pool.slot_named(name))
        return (WorkTree(lease.slot.path, (lease.slot.git_dir,)), lease.onto) if lease else None

    @file_errors_explained()
    def recover(self, name: str, onto: Revision, message: str) -> Work | None:
        lease = Lease.load(self._pool.slot_named(name))
        if lease is None or lease.onto != onto:
            return None
        work = self._record(lease, message)
        # The lease stays on disk for now, in case this driver dies before it has stored the answer.
        self._recovered[lease.slot.path] = lease
        return work

    @file_errors_explained()
    def recover_others(self, known: Collection[str]) -> list[tuple[str, Work]]:
        places = {self._pool.slot_named(name).place for name in known}
        leases = (Lease.load(slot) for slot in self._pool.leased() if slot.place not in places)
        return [
            (lease.slot.place.name, self._record(lease, "Work that was left in a tree"))
            for lease in leases
            if lease
        ]

    @file_errors_explained()
    def drop_leftovers(self) -> None:
        self._recovered.clear()
        for slot in self._pool.leased():
            self._pool.discard(slot)

    @file_errors_explained()
    def clean_copy(self, revision: Revision, place: Path | None = None) -> WorkTree:
        if place:
            slot = self._pool.slot_at(place)
            self._fill(slot, self._submodules.fill(revision.tree), revision)
        else:
            name = f"check-{os.urandom(4).hex()}"
            self._check_outputs.begin_check(name)
            try:
                slot = self._show(name, revision.tree, revision)
            except BaseException:
                self._check_outputs.end_check(name)
                raise
            self._check_names[slot.path] = name
        return WorkTree(slot.path, (slot.git_dir,))

    @file_errors_explained()
    def lend(self, place: Path, onto: Revision, earlier: Revision | None) -> Path:
        """A tree like a leased one, in a place that no driver reuses or removes."""
        merged = self.repository.merge(onto.commit, earlier.commit) if earlier else Merged(onto.tree)
        slot = self._pool.slot_at(place)
        self._fill(slot, self._submodules.fill(merged.tree), onto)
        if earlier and (ignored_ref := self.ignored_store.get_for_work(earlier.commit)):
            self.ignored_store.restore_files(ignored_ref, slot.folder)
        Lease(slot, onto, given=merged.tree).begin()
        return slot.path

    @file_errors_explained()
    def record_lent(self, place: Path, message: str) -> Work | None:
        lease = Lease.load(self._pool.slot_at(place))
        return self._commit_tree(lease, message) if lease else None

    def release(self, tree: WorkTree) -> None:
        if lease := self._leases.pop(tree.path, None):
            lease.end()
        if slot := self._in_use.pop(tree.path, None):
            if name := self._check_names.pop(tree.path, None):
                self._check_outputs.record_paths(slot, self._copies.paths)
                self._check_outputs.end_check(name)
            self._pool.give_back(slot)

    def merge(self, head: Revision, work: Revision, message: str) -> MergeOutcome:
        merged = self.repository.merge(head.commit, work.commit)
        if not merged.clean:
            return MergeOutcome(revision=None, conflicts=printable(merged.conflicts))
        for parent in (head, work):
            self.ignored_store.mark_merged(parent.commit)
        revision = self.repository.commit(merged.tree, head.commit, self._redacted(message))
        return MergeOutcome(revision=self.repository.keep("merged", revision))

    @file_errors_explained()
    def deliver(self, revision: Revision) -> Delivery:
        if self.checkout.is_repository:
            make_branch(self.repository, self.user, self.branch, revision.commit)
            return Delivery(branch=self.branch)
        self.checkout.make_state_dir()
        write_atomically(self._patch, self._patch_to(revision))
        return Delivery(patch=str(self._patch))

    def is_delivered(self, result: Revision) -> bool:
        """Whether the user has the result without `home`: on a ref of theirs, as the patch, or merged."""
        if not self.checkout.is_repository:
            return self._patch.exists() and self._patch.read_bytes() == self._patch_to(result)
        if self.user.git.attempt("for-each-ref", "--count=1", f"--contains={result.commit}").stdout:
            return True
        return self.repository.git_dir.exists() and self.is_landed(result)

    def is_landed(self, result: Revision) -> bool:
        """Whether HEAD has the result, or the commit that `fcao merge` made of it, in its history."""
        head = self.user.head()
        commits = (result.commit, *self.repository.kept(f"landed/{result.commit}"))
        return head is not None and any(self.repository.is_ancestor(c, of=head.commit) for c in commits)

    def diff(self, base: Revision, result: Revision, *, stat: bool = False) -> bytes:
        form = "--stat" if stat else "--binary"
        return self.repository.git.run("diff-tree", "-r", "--find-renames", form, base.tree, result.tree)

    def changed_files(self, base: Revision, result: Revision) -> list[str]:
        return list(printable(change.path for change in self.repository.changes(base.tree, result.tree)))

    def get_ignored_change(self, result: Revision) -> tuple[Revision, Revision]:
        """Return two revisions whose difference is the stored ignored files that `result` lacks."""
        tree = self.ignored_store.build_undelivered_tree(result.tree)
        return Revision(result.commit, self.repository.empty_tree), Revision(result.commit, tree)

    def snapshot(self) -> Snapshot:
        """What the user sees now."""
        return take_snapshot(self.checkout, self.user, self.repository, self._copies.paths)

    def close(self) -> None:
        while self._recovered:
            self._pool.discard(self._recovered.popitem()[1].slot)
        self._pool.close()

    @file_errors_explained()
    def remove(self) -> None:
        """Removes `home`, with all recorded work. What was delivered stays."""
        remove(self._home)

    def _take_base(self, base_ref: str | None) -> Base:
        create_repository(self.repository, self.checkout, self.user)
        if base_ref is None:
            seen = take_snapshot(self.checkout, self.user, self.repository, self._copies.paths, self._secrets)
            self.withheld = tuple(sorted(seen.status.withheld))
            self._copies.paths |= seen.status.withheld
            base = seen_base(seen, self.user, self.repository)
            self.left_out = printable(seen.status.left_out)
        else:
            base = named_base(base_ref, self.checkout, self.user, self.repository)
        if self.checkout.is_repository:
            refuse_blocked_branch(self.user, self.branch)
            hold_objects(self.repository, self.user, base.head)
        self.repository.keep_only("base", base.revision.commit)
        self.repository.keep_only("head", base.head or base.revision.commit)
        self._submodules.borrow(self.checkout.root, base.revision.tree)
        return base

    def _vacate(self, name: str) -> None:
        """Frees the place of that name. What a dead driver left there is recorded first."""
        slot = self._pool.slot_named(name)
        if slot.path in self._in_use:
            self.release(WorkTree(slot.path))
        elif self._recovered.pop(slot.path, None) is None and (lease := Lease.load(slot)):
            self._record(lease, f"Work that was left in the tree of {name}")

    def _show(self, name: str, tree: str, head: Revision) -> Slot:
        filled = self._submodules.fill(tree)
        slot = self._pool.take(name, filled)
        self._fill(slot, filled, head)
        self._in_use[slot.path] = slot
        return slot

    def _fill(self, slot: Slot, tree: str, head: Revision) -> None:
        slot.show(tree, head)
        self._copies.copy_into(slot.path)

    def _record(self, lease: Lease, message: str) -> Work:
        work = self._commit_tree(lease, message)
        self.ignored_store.set_for_agent(lease.slot.place.name, work.ignored_ref)
        return work

    def _commit_tree(self, lease: Lease, message: str) -> Work:
        recording = Recording(
            lease, self.repository, self._submodules, self._copies.paths, self._secrets, self._check_outputs
        )
        return recording.commit(self._redacted(message))

    def _patch_to(self, result: Revision) -> bytes:
        (base,) = self.repository.kept("base")
        return self.repository.git.run("diff-tree", "-r", "--binary", base, result.tree)

    def _redacted(self, message: str) -> str:
        return self._secrets.redact(message) if self._secrets else message
