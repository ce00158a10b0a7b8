"""A policy as Linux enforces it: a Landlock ruleset, over read-only mounts where those are allowed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from landlockpy import AccessFS, AccessNet, Ruleset, Scope

from fcao.sandbox.policy import Policy

_READ = AccessFS.READ_FILE | AccessFS.EXECUTE
_CHANGE_FILE = _READ | AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.IOCTL_DEV | AccessFS.RESOLVE_UNIX
_CHANGE_FOLDER = (
    _CHANGE_FILE | AccessFS.REMOVE_DIR | AccessFS.REMOVE_FILE | AccessFS.REFER | AccessFS.MAKE_DIR
    | AccessFS.MAKE_REG | AccessFS.MAKE_SOCK | AccessFS.MAKE_FIFO | AccessFS.MAKE_SYM
)  # fmt: skip
_DEV = Path("/dev")
"""Closed but for the devices below, since a disk's device shows every hidden file."""
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts")
_SHARED_MEMORY = _DEV / "shm"
_NAME_SERVICES = ("/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb", "/var/lib/sss/pipes")
"""The C library looks up hosts and users through sockets in these folders."""


def ruleset_for(policy: Policy) -> Ruleset:
    """Rights and scopes that this kernel does not know are left out."""
    ruleset = Ruleset(handled_net=AccessNet.NONE, scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET)
    # A right covers all that is below, so only this way can the folders above a hidden path be listed.
    ruleset.allow_path("/", AccessFS.READ_DIR)
    for path, access in _rules(policy):
        with suppress(FileNotFoundError, PermissionError):
            ruleset.allow_path(path, access)
    return ruleset


def mounts_for(policy: Policy) -> dict[str, list[bytes]]:
    granted = policy.writable | policy.readable
    leads_to_grant = {folder for path in granted for folder in path.parents}
    covered = {path for path in policy.hidden - leads_to_grant if os.path.isdir(path)}
    writable = {path for path in (*policy.writable, _SHARED_MEMORY) if os.path.exists(path)}
    own_memory = [bytes(policy.shared_memory)] if policy.shared_memory and _SHARED_MEMORY.is_dir() else []
    return {"writable": _outermost(writable), "covered": _outermost(covered), "shared_memory": own_memory}


def _outermost(paths: set[Path]) -> list[bytes]:
    return [bytes(path) for path in paths if paths.isdisjoint(path.parents)]


def _rules(policy: Policy) -> Iterator[tuple[str, AccessFS]]:
    closed = {str(path) for path in (*policy.hidden, _DEV)}
    holders = {path.parent for path in (*policy.hidden, _DEV) if path.name}
    above = {str(folder) for holder in holders for folder in (holder, *holder.parents)}
    for root in (Path("/"), *policy.readable):
        yield from ((path, _READ) for path in _around(str(root), closed, above))
    for root in (*policy.writable, _SHARED_MEMORY, *(_DEV / name for name in _DEVICES)):
        for path in _around(str(root), closed, above):
            yield path, _CHANGE_FOLDER if os.path.isdir(path) else _CHANGE_FILE
    yield from ((path, AccessFS.RESOLVE_UNIX) for path in _NAME_SERVICES)


def _around(path: str, closed: set[str], above: set[str]) -> Iterator[str]:
    """The fewest paths that cover `path` but nothing closed: Landlock has no rule that denies."""
    if path not in above:
        yield path
        return
    with suppress(OSError), os.scandir(path) as entries:
        for entry in entries:
            # A rule on a link would open its target, which has rules of its own.
            if entry.path not in closed and not entry.is_symlink():
                yield from _around(entry.path, closed, above)
