"""No-op tasks as the steps of one DBOS workflow, on SQLite."""

import asyncio
import sqlite3

from dbos import DBOS

from benchmarks.overhead.timing import measure, require_durability


@DBOS.step()
def step() -> int:
    return 1


@DBOS.step()
async def async_step() -> int:
    return 1


@DBOS.workflow()
def chain(tasks: int) -> int:
    return sum(step() for _ in range(tasks))


@DBOS.workflow()
async def fan(tasks: int) -> int:
    return sum(await asyncio.gather(*(async_step() for _ in range(tasks))))


if __name__ == "__main__":
    connection = sqlite3.connect("dbos.db")
    # DBOS leaves SQLite on its rollback journal. A WAL is quicker, and as durable.
    connection.execute("PRAGMA journal_mode = WAL")
    # Its threads do only the database's work here, and several would fight over the write lock.
    settings = {"enable_otlp": False, "log_level": "ERROR", "max_executor_threads": 1}
    DBOS(config={"name": "overhead", "system_database_url": "sqlite:///dbos.db", **settings})
    DBOS.launch()
    measure({"chain": chain, "fan": lambda tasks: asyncio.run(fan(tasks))})
    require_durability(connection)
    DBOS.destroy()
