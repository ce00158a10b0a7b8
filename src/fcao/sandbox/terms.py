"""What sets the sandboxes of one run of a check apart from an agent's."""

import asyncio
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from fcao.config.profile import SandboxConfig
from fcao.sandbox.ports import PortWatch


class Terms(Struct, frozen=True):
    ports: PortWatch | None = None
    room: Path | None = None
    """For a hidden check: where in the vault its temporary files and shared memory go."""
    time_up: asyncio.Event = field(default_factory=asyncio.Event)
    """Once it is set, its commands end as if they had reached their time limit."""


def without_shared_files(config: SandboxConfig) -> SandboxConfig:
    """Of what all may write to, only sockets and devices stay writable, since they keep no trace."""
    shared = [grant for grant in config.writable if os.path.isabs(os.path.expanduser(grant))]
    in_tree = [grant for grant in config.writable if grant not in shared and ".." not in Path(grant).parts]
    channels = [str(path) for grant in shared for path in _channels(Path(grant).expanduser())]
    return replace(config, writable=(*in_tree, *channels), readable=(*config.readable, *shared))


def _channels(grant: Path) -> Iterator[Path]:
    for path in (grant, *grant.glob("*")):
        with suppress(OSError):
            mode = (path.stat() if path == grant else path.lstat()).st_mode
            if stat.S_ISSOCK(mode) or stat.S_ISCHR(mode):
                yield path
