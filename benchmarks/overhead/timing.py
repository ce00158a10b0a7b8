"""How every side is timed. Each runs as a process of its own, so this uses only the standard library."""

import json
import os
import sqlite3
import sys
import time
from collections.abc import Callable

AT_ONCE = 4
_WARM_UP_TASKS = 3
_FULL = 2

Work = Callable[[int], int]
"""Builds and runs that many tasks, and says how many calls did them."""


def require_durability(connection: sqlite3.Connection) -> None:
    found = [connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("journal_mode", "synchronous")]
    if found != ["wal", _FULL]:
        raise RuntimeError(f"SQLite does not sync each commit to a WAL: {found}")


def measure(ways: dict[str, Work]) -> None:
    """The arguments name a way and a number of tasks. Imports and a small first run are not timed."""
    work, tasks = ways[sys.argv[1]], int(sys.argv[2])
    work(_WARM_UP_TASKS)
    os.sync()
    wall, cpu = time.perf_counter(), time.process_time()
    calls = work(tasks)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(json.dumps({"wall_ms": wall * 1000 / tasks, "cpu_ms": cpu * 1000 / tasks, "calls": calls}))
