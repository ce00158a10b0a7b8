"""Opens the ledger's SQLite file, in the one format that this version knows."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fcao.errors import UsageError
from fcao.locks import exclusively

FORMAT_VERSION = 1
_BUSY_SECONDS = 60

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE event (
    world_id TEXT NOT NULL, seq INTEGER NOT NULL, event_type TEXT NOT NULL,
    body TEXT NOT NULL, hash TEXT NOT NULL, UNIQUE (world_id, seq)
);
CREATE TABLE checkpoint (
    world_id TEXT NOT NULL UNIQUE, seq INTEGER NOT NULL, event_hash TEXT NOT NULL,
    state_sha256 TEXT NOT NULL, fold_version INTEGER NOT NULL, snapshot_sha256 TEXT, state TEXT
);
CREATE TABLE signer (
    world_id TEXT NOT NULL, seq INTEGER NOT NULL, key_id TEXT NOT NULL, UNIQUE (world_id, seq)
);
CREATE TABLE history (id INTEGER PRIMARY KEY, experience TEXT NOT NULL);
CREATE TABLE history_source (world_id TEXT PRIMARY KEY, observations INTEGER NOT NULL);
CREATE TABLE world (
    world_id TEXT PRIMARY KEY, goal, state, closure_state, primary_state, twin_state, decision,
    topology_version, base, tree, branch, reason, makespan_ms, input_tokens, output_tokens, cost_usd
);
CREATE TABLE agent (
    world_id, instance_id, ephemeral_name, role, agent_type, task_name, parent_agent_id,
    PRIMARY KEY (world_id, instance_id)
);
CREATE TABLE task (
    world_id, task_id, type, name, state, attempts, agent_id, parent_id, PRIMARY KEY (world_id, task_id)
);
CREATE TABLE edge (world_id, source, type, target, PRIMARY KEY (world_id, source, type, target));
CREATE TABLE delegation (
    world_id, delegation_id, parent_agent_id, child_agent_id, stage, contract,
    PRIMARY KEY (world_id, delegation_id)
);
CREATE TABLE estimate (
    world_id, task_id, lower_ms, upper_ms, confidence, basis, assumptions, PRIMARY KEY (world_id, task_id)
);
CREATE TABLE artifact (
    world_id, seq, kind, creator, task_id, git_commit, tree, parents, receipts, status,
    PRIMARY KEY (world_id, seq)
);
CREATE TABLE lcc (world_id, seq, delegation_id, by_agent, lcc, PRIMARY KEY (world_id, seq));
CREATE TABLE verification (
    world_id, receipt_id, command, tree, status, exit_code, tests_seen, duration_ms, output_ref,
    PRIMARY KEY (world_id, receipt_id)
);
CREATE TABLE closure (world_id TEXT PRIMARY KEY, closure_id, tree, topology_version, certificate);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


def connect(path: Path) -> sqlite3.Connection:
    """Creates the ledger if it is not there."""
    # The set-up thread opens it and the loop's thread goes on with it, never both at once.
    try:
        connection = sqlite3.connect(
            path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
    except sqlite3.DatabaseError as error:
        raise UsageError(f"{path}: {explained(error)}") from None
    try:
        version = _format_of(connection) or _create(connection, path)
        connection.execute("PRAGMA synchronous = FULL")
    except sqlite3.DatabaseError as error:
        connection.close()
        raise UsageError(f"{path}: {explained(error)}") from None
    if version != FORMAT_VERSION:
        connection.close()
        raise UsageError(
            f"{path}: the ledger has format {version}, not {FORMAT_VERSION}; upgrade FCAO to read it"
        )
    return connection


def explained(error: sqlite3.Error) -> str:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        advice = "It was left as it is; put back a copy of it, or move it away to start anew"
        return f"the ledger cannot be read: {error}. {advice}"
    hint = " Is its disk full?" if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN) else ""
    return f"the ledger cannot be used: {error}.{hint} Mend that; `fcao resume` then carries on"


def _format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _create(connection: sqlite3.Connection, path: Path) -> int:
    # SQLite does not wait for its turn when it changes the journal mode, so two first runs need a lock.
    with exclusively(path.resolve().with_suffix(".lock")):
        if not _format_of(connection):
            connection.execute("PRAGMA journal_mode = WAL")
            connection.executescript(_SCHEMA)
    return _format_of(connection)


@contextmanager
def transaction(connection: sqlite3.Connection, *, write: bool) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    with connection:
        yield
