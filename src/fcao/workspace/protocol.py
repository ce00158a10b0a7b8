"""What the runtime needs of a workspace. Every operation may be called from any thread."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from fcao.core.artifact import Delivery, MergeOutcome, Revision, Work


@dataclass(frozen=True)
class WorkTree:
    path: Path
    writable: tuple[Path, ...] = ()
    """Further paths that its processes must be able to write: its own git directory."""
    conflicts: tuple[str, ...] = ()
    """Paths that conflicted when earlier work was brought up to date."""
    files: Callable[[], Sequence[str]] = field(default=tuple, compare=False)
    """Lists the project's own files in a leased tree: no copy, and nothing ignored. It blocks."""


class Workspace(Protocol):
    blocks: bool
    """False where `lease`, `record` and `release` are done sooner than a thread could be woken."""

    def lease(self, name: str, onto: Revision, earlier: Revision | None) -> WorkTree:
        """An agent's tree. The same name gives the same path.

        HEAD is `onto`. `earlier` work is merged in as uncommitted changes, with markers where it conflicts.
        """

    def record(self, tree: WorkTree, message: str) -> Work:
        """All that is in a leased tree, as one commit whose only parent is `onto`."""

    def recover(self, name: str, onto: Revision, message: str) -> Work | None:
        """Records the tree that a dead driver had leased under this name on `onto`, if there is one."""

    def recover_others(self, known: Collection[str]) -> list[tuple[str, Work]]:
        """Records each tree that a dead driver had leased under none of these names, and names its folder."""

    def drop_leftovers(self) -> None:
        """Frees all that dead drivers had leased. Only for when the ledger has what was recovered."""

    def clean_copy(self, revision: Revision, place: Path | None = None) -> WorkTree:
        """Exactly the revision and the `copy` files, with nothing left from earlier users.

        One that is made in a given `place` is the caller's to remove, and is never reused.
        """

    def release(self, tree: WorkTree) -> None:
        """Gives a tree back. Its processes must have ended; what was not recorded is dropped."""

    def merge(self, head: Revision, work: Revision, message: str) -> MergeOutcome:
        """One commit whose only parent is `head`, so that history stays linear."""

    def deliver(self, revision: Revision) -> Delivery:
        """Hands the result to the user. Safe to repeat."""

    def close(self) -> None:
        """Removes the trees. Recorded work stays, and so does a tree that is still leased."""
