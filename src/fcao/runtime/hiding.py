"""Refuses a hidden check whose folder could not be kept from agents, and pins the others."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from fcao.config.profile import Profile
from fcao.core.artifact import Base
from fcao.core.verification import Check
from fcao.errors import UsageError
from fcao.folders import vault_dir
from fcao.runtime.checking.hidden import files_in, pin
from fcao.runtime.setup import Setup
from fcao.sandbox.policy import real
from fcao.sandbox.vault import seal
from fcao.workspace.checkout import Checkout
from fcao.workspace.empty import EmptyWorkspace
from fcao.workspace.private import GitWorkspace


def require_hideable(root: Path, profile: Profile) -> None:
    for check, folder in _hidden(profile.checks or ()):
        with _blaming(profile, check):
            for fault in _faults(folder, root, profile):
                raise OSError(fault)


def is_hidden(path: Path, profile: Profile) -> bool:
    return any(path.is_relative_to(folder) for _, folder in _hidden(profile.checks or ()))


def pin_hidden(
    checks: Sequence[Check],
    setup: Setup,
    checkout: Checkout,
    workspace: GitWorkspace | EmptyWorkspace,
    base: Base,
) -> tuple[Check, ...]:
    """The checks, each hidden one with the digest of its files in the place of their folder."""
    pinned = {}
    for check, folder in _hidden(checks):
        with _blaming(setup.profile, check):
            if isinstance(workspace, GitWorkspace) and _is_in_trees(folder, workspace, base):
                raise OSError(
                    f"{folder} is among the project's files, which agents get; "
                    "move it out of the project, or have git ignore it and not track it"
                )
            seal(setup.vault, (folder, real(checkout.state_dir), real(checkout.public_dir)))
            pinned[check] = replace(check, hidden=pin(setup, folder))
    return tuple(pinned.get(check, check) for check in checks)


def _hidden(checks: Sequence[Check]) -> Iterator[tuple[Check, Path]]:
    return ((check, Path(check.hidden)) for check in checks if check.hidden)


@contextmanager
def _blaming(profile: Profile, check: Check) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = profile.places.get(f"checks.{check.name}.hidden", "the profile")
        raise UsageError(f"{place}: the check {check.name!r} cannot be hidden: {error}") from None


def _faults(folder: Path, root: Path, profile: Profile) -> Iterator[str]:
    if not profile.sandbox.confine:
        yield "confinement is off (`sandbox.confine`), so agents can read everything"
    if not folder.is_dir():
        yield f"there is no folder {folder}"
    if any(real(path).is_relative_to(folder) for path in (root, vault_dir())):
        yield f"{folder} holds the project or FCAO's own files; name a folder with just the hidden ones"
    if not list(files_in(folder)):
        yield f"{folder} has no files"
    for copied in (real(root / name) for name in profile.workspace.copy):
        if copied.is_relative_to(folder) or folder.is_relative_to(copied):
            yield f"`workspace.copy` puts files of {folder} in every work tree"
    agents = (grant for agent in profile.agents.values() for grant in agent.writable)
    for grant in map(os.path.expanduser, (*profile.sandbox.readable, *profile.sandbox.writable, *agents)):
        if os.path.isabs(grant) and real(Path(grant)).is_relative_to(folder):
            yield f"{grant} is named as `readable` or `writable`"


def _is_in_trees(folder: Path, workspace: GitWorkspace, base: Base) -> bool:
    """Agents can also read the commit below the user's uncommitted work, and all of a submodule."""
    root = workspace.checkout.root
    if not folder.is_relative_to(root):
        return False
    git = workspace.repository.git
    paths = list(workspace.withheld)
    for commit in filter(None, {base.revision.commit, base.head}):
        paths += map(os.fsdecode, git.run("ls-tree", "-r", "-z", "--name-only", commit).split(b"\0")[:-1])
    inner = f"{folder.relative_to(root)}/"
    return any(path.startswith(inner) or inner.startswith(f"{path}/") for path in paths)
