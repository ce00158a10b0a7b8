"""Versions of the project's files, as the core knows them: by their git names."""

from msgspec import Struct


class Revision(Struct, frozen=True):
    commit: str
    tree: str


class Base(Struct, frozen=True, kw_only=True):
    """What the user saw when the world opened."""

    revision: Revision
    head: str | None
    """The user's commit that it is, or stands on. None where there is none yet."""
    uncommitted: int = 0
    """How many uncommitted files it holds on top of `head`."""


class Work(Struct, frozen=True, kw_only=True):
    """What one execution left in its tree, recorded as a single commit."""

    revision: Revision
    onto: Revision
    """The merged tree that it started from: the commit's only parent."""
    changed: tuple[str, ...] = ()
    """Paths that differ from `onto`."""
    added: tuple[str, ...] = ()
    """Those of them that `onto` lacks."""
    conflict_markers: tuple[str, ...] = ()
    """Changed paths that gained conflict markers."""
    secrets: tuple[str, ...] = ()
    """Changed paths that gained a known secret value, or its mask. The commit holds only the mask."""
    in_submodules: tuple[str, ...] = ()
    """Paths that were changed inside submodules. The commit cannot hold them, so the work must go back."""
    ignored: tuple[str, ...] = ()
    """New files that an ignore rule excludes from the commit and that are not tool output."""
    ignored_ref: str | None = None
    """The commit in the private repository that stores the `ignored` files. None if no file is stored."""


class MergeOutcome(Struct, frozen=True, kw_only=True):
    revision: Revision | None
    """A single commit on top of the merged tree, or None on a conflict."""
    conflicts: tuple[str, ...] = ()


class Delivery(Struct, frozen=True, kw_only=True):
    """Where the result went: a branch, a patch where there is no repository, or neither without files."""

    branch: str | None = None
    patch: str | None = None
