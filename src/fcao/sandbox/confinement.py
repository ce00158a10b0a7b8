"""Chooses the system's way to confine."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from fcao.errors import UsageError
from fcao.sandbox.policy import Policy
from fcao.sandbox.seatbelt import seatbelt_profile

_OLDEST_LANDLOCK = 2
"""The first version forbids moving a file between folders, which ordinary tools do."""


def require_confinement() -> None:
    if sys.platform == "darwin" or _landlock_version() >= _OLDEST_LANDLOCK:
        return
    raise UsageError(
        "This system cannot confine agents: that takes macOS, or Linux 5.19 or newer with Landlock "
        "on (a container must allow its system calls). To go on knowingly, letting agents and checks "
        "read and write all that you can, put `sandbox: {confine: false}` in a trusted profile."
    )


def gaps_here(*, guards_metadata: bool) -> list[str]:
    if sys.platform == "darwin":
        return ["Confinement on macOS has not been tested."]
    version = _landlock_version()
    gaps = {
        "Agents can change the modes and times of your files, and list hidden folders: this system allows "
        "no private mounts.": not guards_metadata,
        "Agents can empty your files: that is stopped from Linux 6.2.": version < 3 and not guards_metadata,
        "Agents can signal your other processes: that is stopped from Linux 6.12.": version < 6,
        "Agents can use Unix sockets, such as Docker's: that is stopped from Linux 7.1.": version < 9,
    }
    return [gap for gap, is_open in gaps.items() if is_open]


def _landlock_version() -> int:
    if sys.platform != "linux":
        return 0
    import landlockpy

    try:
        return landlockpy.abi_version()
    except OSError:
        return 0


@contextmanager
def keeper_rules(policy: Policy | None) -> Iterator[tuple[Mapping[str, object], tuple[int, ...]]]:
    """The named arguments of the keeper's `confine`, and the descriptors that come before them."""
    if policy is None:
        yield {}, ()
    elif sys.platform == "darwin":
        yield {"seatbelt": seatbelt_profile(policy).encode()}, ()
    else:
        from fcao.sandbox import landlock

        with landlock.ruleset_for(policy) as ruleset:
            yield landlock.mounts_for(policy), (ruleset.fileno(),)
