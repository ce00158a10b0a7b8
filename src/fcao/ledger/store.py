"""A repository's ledger, with the worlds in it."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, TypeVar

from fcao import locks
from fcao.core.commands import Command
from fcao.core.events import Event, WorldOpened
from fcao.core.forecast.experience import Experience
from fcao.core.state import State
from fcao.errors import UsageError
from fcao.ledger import checkpoints, history, journal
from fcao.ledger.blobs import Blobs
from fcao.ledger.chain import DamagedLedgerError, Link, links
from fcao.ledger.database import connect
from fcao.ledger.journal import Journal
from fcao.ledger.records import GENESIS_HASH, decode_receipt
from fcao.ledger.replay import replay
from fcao.state_directory.layout import LEDGER_FILE as LEDGER_FILE
from fcao.state_directory.layout import get_checkout_root

LEAST_SLEEP_MS = 2_000
"""A driver that gives no sign for so long is taken to sleep."""
_NO_WORLD = "no world has been run here yet; start one with `fcao run`"
_Event = TypeVar("_Event", bound=Event)


class Ledger:
    def __init__(self, state_dir: Path) -> None:
        self.state_dir = state_dir
        self.checkout_root = get_checkout_root(state_dir)
        self.blobs = Blobs(state_dir / "blobs")
        self._connection = connect(state_dir / LEDGER_FILE)
        self._closing = ExitStack()
        self._closing.callback(self._connection.close)

    @classmethod
    def existing(cls, state_dir: Path) -> "Ledger":
        if not (state_dir / LEDGER_FILE).exists():
            raise UsageError(f"{get_checkout_root(state_dir)}: {_NO_WORLD}")
        return cls(state_dir)

    def close(self) -> None:
        self._closing.close()

    def before_closing(self, last_step: Callable[[], None]) -> None:
        """For what must follow all the events that this process appends."""
        self._closing.callback(last_step)

    def world_ids(self) -> list[str]:
        """Oldest first."""
        # Hops from world to world along the index, so that no event but the first of each is read.
        rows = self._connection.execute(
            """
            WITH RECURSIVE known(id) AS (
                SELECT min(world_id) FROM event
                UNION ALL SELECT (SELECT min(world_id) FROM event WHERE world_id > id) FROM known
                WHERE id IS NOT NULL
                )
            SELECT id, (SELECT rowid FROM event WHERE world_id = id ORDER BY seq LIMIT 1) AS position
            FROM known WHERE id IS NOT NULL
            UNION ALL SELECT world_id, 0 FROM checkpoint
            WHERE NOT EXISTS (SELECT 1 FROM event WHERE event.world_id = checkpoint.world_id)
            ORDER BY position
            """
        )
        return [world_id for world_id, _ in rows]

    def find(self, prefix: str | None) -> str:
        """The world with this id or unique prefix, or else the latest."""
        known = self.world_ids()
        if not known:
            raise UsageError(f"{self.checkout_root}: {_NO_WORLD}")
        if prefix is None or prefix in known:
            return prefix or known[-1]
        found = [world_id for world_id in known if world_id.startswith(prefix)]
        if not found:
            raise UsageError(f"no world's id starts with {prefix!r}; `fcao list` shows them")
        if len(found) > 1:
            raise UsageError(f"{prefix!r} could mean {', '.join(found)}; give more of the id")
        return found[0]

    def begin(self, opened: WorldOpened, start: Command) -> tuple[Journal, list[Event]]:
        return Journal.begin(self._connection, opened, start)

    def journal(self, world_id: str) -> Journal:
        loaded = Journal.load(self._connection, world_id)
        loaded.asleep_since = lambda: self._asleep_since(world_id)
        return loaded

    def experience(self) -> Experience:
        return history.read(self._connection)

    def links(self, world_id: str, after: int = 0, previous: str = GENESIS_HASH) -> Iterator[Link]:
        return links(self._connection, world_id, after, previous)

    def require_its_events(self, world_id: str) -> None:
        """For a reader that folds them itself, and would not notice that the last ones are gone."""
        if checkpoint := checkpoints.read(self._connection, world_id):
            journal.require_events_of(checkpoint, self._connection, world_id)

    def replay(self, world_id: str) -> State:
        return replay(self._connection, world_id)

    def last_event(self, world_id: str) -> tuple[int, str]:
        """Its number and its hash."""
        query = "SELECT seq, hash FROM event WHERE world_id = ? ORDER BY seq DESC LIMIT 1"
        return self._connection.execute(query, (world_id,)).fetchone() or (0, GENESIS_HASH)

    def last_of(self, world_id: str, kind: type[_Event]) -> tuple[int, _Event]:
        tag = kind.__struct_config__.tag
        query = "SELECT seq, body FROM event WHERE world_id = ? AND event_type = ? ORDER BY seq DESC LIMIT 1"
        row = self._connection.execute(query, (world_id, tag)).fetchone()
        if row is None or not isinstance(event := decode_receipt(row[1]).data, kind):
            raise DamagedLedgerError(world_id, f"its {tag} event is gone")
        return row[0], event

    def event_hash(self, world_id: str, seq: int) -> str | None:
        query = "SELECT hash FROM event WHERE world_id = ? AND seq = ?"
        row = self._connection.execute(query, (world_id, seq)).fetchone()
        return row[0] if row else None

    def signers(self, world_id: str) -> dict[int, str]:
        """The id of the key that signed each closure, by the number of its event, oldest first."""
        query = "SELECT seq, key_id FROM signer WHERE world_id = ? ORDER BY seq"
        return dict(self._connection.execute(query, (world_id,)))

    def record_signer(self, world_id: str, seq: int, key_id: str) -> None:
        if self.signers(world_id).get(seq) != key_id:
            self._connection.execute("REPLACE INTO signer VALUES (?, ?, ?)", (world_id, seq, key_id))

    def claim(self, world_id: str) -> IO[bytes] | None:
        """The right to drive the world, until it is closed or its process dies. None if another has it."""
        self._lock_path(world_id).parent.mkdir(exist_ok=True)
        if claim := locks.take(self._lock_path(world_id)):
            # The last sign was that of an earlier driver.
            self._stamp(world_id, 0)
        return claim

    def show_awake(self, world_id: str) -> None:
        """The driver's sign of life, which is the time of its lock file."""
        self._stamp(world_id, journal.now_ms())

    def is_driven(self, world_id: str) -> bool:
        return locks.is_held(self._lock_path(world_id))

    def opening(self) -> list[str]:
        """The ids of the worlds that have a driver, and no event yet."""
        claimed = {path.stem for path in self.state_dir.glob("drivers/*.lock")}
        return sorted(filter(self.is_driven, claimed - set(self.world_ids())))

    def _stamp(self, world_id: str, at_ms: int) -> None:
        with suppress(OSError):
            os.utime(self._lock_path(world_id), ns=(at_ms * 1_000_000,) * 2)

    def _asleep_since(self, world_id: str) -> int | None:
        if not self.is_driven(world_id):
            return None
        seen_ms = self._lock_path(world_id).stat().st_mtime_ns // 1_000_000
        return seen_ms if 0 < seen_ms <= journal.now_ms() - LEAST_SLEEP_MS else None

    def _lock_path(self, world_id: str) -> Path:
        return self.state_dir / "drivers" / f"{world_id}.lock"
