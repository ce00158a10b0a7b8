"""Tells the profile's `notify` program, once, that a world closed, escalated or waits for a person."""

import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from fcao import fault_points
from fcao.core import events
from fcao.core.lifecycle import WorldState
from fcao.core.state import State
from fcao.ledger.store import Ledger
from fcao.runtime.asks import outcome_with_asks
from fcao.runtime.observer import Observer
from fcao.runtime.setup import Setup

PATIENCE_SECONDS = 30.0
_LONGEST_COMPLAINT = 300
_EVENT_OF: dict[WorldState, type[events.Event]] = {
    WorldState.CLOSED: events.Committed,
    WorldState.ESCALATED: events.Escalated,
    WorldState.BLOCKED: events.Blocked,
    WorldState.COMMIT_PENDING: events.Closed,
}


@dataclass(frozen=True)
class Notice:
    command: tuple[str, ...]
    root: Path
    outcome: bytes
    mark: Path
    """Named after the event. Whoever makes this file sends the notice."""

    def send(self, observer: Observer) -> None:
        """Blocks. Whatever goes wrong is only told."""
        fault_points.reach("before:notice")
        try:
            self.mark.parent.mkdir(exist_ok=True)
            self.mark.touch(exist_ok=False)
            failure = self._run()
        except FileExistsError:
            return
        except (OSError, ValueError) as error:
            failure = f"could not start: {error}"
        if failure:
            observer.notice(f"The `notify` program {failure}")

    def _run(self) -> str | None:
        # Files and no pipes, so that neither a program that reads nothing nor its children can hold us up.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
            given.write(self.outcome)
            given.seek(0)
            process = subprocess.Popen(
                self.command,
                cwd=self.root,
                stdin=given,
                stdout=printed,
                stderr=printed,
                start_new_session=True,
            )
            try:
                code = process.wait(PATIENCE_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                return f"was ended after {PATIENCE_SECONDS:g} s"
            printed.seek(max(0, printed.seek(0, os.SEEK_END) - _LONGEST_COMPLAINT))
            said = printed.read(_LONGEST_COMPLAINT).decode(errors="replace").strip()
        return f"failed (exit {code}){': ' * bool(said)}{said}" if code else None


@dataclass(frozen=True)
class Trouble:
    """Why a closed world needs a person all the same."""

    name: str
    reason: str
    next_step: str


def due_notice(ledger: Ledger, state: State, trouble: Trouble | None = None) -> Notice | None:
    """None for a world that was only interrupted, and where the profile names no program."""
    world_id = state.world.world_id
    kind = _EVENT_OF.get(state.lifecycles.world)
    if kind is None or (kind is events.Closed and not state.awaits_approval):
        return None
    if not (command := Setup.of(ledger, state).profile.notify):
        return None
    number, _ = ledger.last_of(world_id, kind)
    name, outcome = f"{world_id}@{number}", outcome_with_asks(ledger.state_dir, state)
    if trouble:
        name += f"-{trouble.name}"
        outcome = replace(outcome, reason=trouble.reason, next_step=trouble.next_step)
    mark = ledger.state_dir / "notices" / name
    return Notice(command, ledger.checkout_root, msgspec.json.encode(outcome) + b"\n", mark)
