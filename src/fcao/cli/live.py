"""The live view in a terminal: agents, tasks, time and cost, below the progress lines."""

from collections.abc import Mapping
from contextlib import suppress
from time import monotonic

from msgspec.structs import replace
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from fcao.cli.output import silence
from fcao.cli.progress import Progress, checks_at_work
from fcao.core.delegation import UNDER_WAY, Delegation, Stage
from fcao.core.outcome import metrics_of
from fcao.core.rules.wording import listed
from fcao.core.state import State
from fcao.ledger.journal import now_ms
from fcao.telling.figures import spending
from fcao.text import one_line, printable

_MOST_ROWS = 12
_SECONDS_BETWEEN_DRAWS = 0.2
_STAGES = {
    Stage.WAITING: ("waiting", "dim"),
    Stage.READY: ("ready", "dim"),
    Stage.RUNNING: ("working", "cyan"),
    Stage.AMENDING: ("asks to change old tests", "yellow"),
    Stage.VERIFYING: ("being checked", "yellow"),
    Stage.QUEUED: ("in the merge queue", "yellow"),
    Stage.MERGING: ("merging", "yellow"),
    Stage.MERGE_VERIFYING: ("checking the merge", "yellow"),
    Stage.SPLIT: ("split", "dim"),
    Stage.BLOCKED: ("waits for you", "magenta"),
    Stage.FAILED: ("failed", "red"),
    Stage.DEFERRED: ("deferred", "dim"),
    Stage.JOINED: ("done", "green"),
}


class LiveProgress(Progress):
    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True)
        # Drawn from the driver's own turns, since another thread would read the state as it changes.
        self._live = Live(console=self._console, auto_refresh=False, transient=True, redirect_stdout=False)
        self._activities: dict[str, str] = {}
        self._drawn_at = 0.0

    def __enter__(self) -> None:
        self._live.start()

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._live.stop()

    def show_life(self, state: State) -> None:
        if self._live.is_started and monotonic() - self._drawn_at >= _SECONDS_BETWEEN_DRAWS:
            self._drawn_at = monotonic()
            with suppress(OSError):
                self._live.update(board(state, self._activities), refresh=True)

    def activity(self, agent_id: str, text: str) -> None:
        self._activities[agent_id] = text

    def write(self, text: str) -> None:
        silence.since = monotonic()
        with suppress(OSError):
            self._console.print(Text(printable(text)), soft_wrap=True)


def board(state: State, activities: Mapping[str, str]) -> RenderableType:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for title in ("Agent", "Task", "State", "Attempt"):
        table.add_column(title, no_wrap=True)
    table.add_column("Now", no_wrap=True, max_width=44)
    everyone = list(state.delegations.values())
    shown = everyone if len(everyone) <= _MOST_ROWS else [one for one in everyone if one.stage in UNDER_WAY]
    for delegation in shown[:_MOST_ROWS]:
        table.add_row(*_row(state, delegation, activities))
    closed = sum(one.stage is Stage.JOINED for one in everyone)
    metrics = replace(metrics_of(state), makespan_ms=state.active_ms_at(now_ms()))
    checks = checks_at_work(state)
    checking = [Text(one_line(f"Checking {listed(checks)}"), "yellow", no_wrap=True)] if checks else []
    return Group("", table, *checking, Text(f"{closed} of {len(everyone)} done, {spending(metrics)}", "dim"))


def _row(state: State, delegation: Delegation, activities: Mapping[str, str]) -> list[Text]:
    agent = state.holder(delegation)
    doing = activities.get(agent.instance_id, "") if delegation.stage is Stage.RUNNING else ""
    return [
        Text(one_line(agent.ephemeral_name)),
        Text(one_line(" ".join(delegation.asked[:10]), 24)),
        Text(*_STAGES[delegation.stage]),
        Text(str(delegation.attempts or "")),
        Text(one_line(doing), "dim"),
    ]
