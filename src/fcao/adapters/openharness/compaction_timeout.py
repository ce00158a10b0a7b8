"""Raises OpenHarness's timeout for compaction while FCAO's agents run.

After 25 seconds OpenHarness discards a summary request, whose usage is then lost, and sends another. Its only
setting is a module constant, which a host program that uses OpenHarness shares.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from openharness.services import compact

COMPACTION_TIMEOUT_SECONDS = 600

_lock = threading.Lock()
_saved_timeouts: list[int] = []
"""One entry per running agent. The first is the host program's value."""


@contextmanager
def extend_compaction_timeout() -> Iterator[None]:
    """Set the timeout to `COMPACTION_TIMEOUT_SECONDS`, and restore it when the last agent ends."""
    with _lock:
        _saved_timeouts.append(compact.COMPACT_TIMEOUT_SECONDS)
        compact.COMPACT_TIMEOUT_SECONDS = COMPACTION_TIMEOUT_SECONDS
    try:
        yield
    finally:
        with _lock:
            compact.COMPACT_TIMEOUT_SECONDS = _saved_timeouts.pop()
