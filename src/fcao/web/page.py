"""All that one world's page shows. The templates only arrange it."""

from functools import cached_property
from pathlib import Path

from fcao.core.outcome import best_revision, latest_change
from fcao.core.plan import ROOT
from fcao.core.topology import NodeState
from fcao.ledger.store import Ledger
from fcao.runtime.merge_status import is_result_merged
from fcao.runtime.setup import Setup
from fcao.telling.telemetry_lines import quality_rows, spent_rows
from fcao.web import evidence
from fcao.web.asks import Kind, Waiting
from fcao.web.axis import Axis
from fcao.web.changes import Change, Changes
from fcao.web.chronicle import Chronicle
from fcao.web.comparison import Comparison, compare
from fcao.web.graph import graph_of
from fcao.web.standing import Standing
from fcao.web.timeline import lanes_of, most_telling
from fcao.workspace.checkout import Checkout

_LANES_IN_SIGHT = 16
_TROUBLED_FIRST = (
    NodeState.FAILED,
    NodeState.BLOCKED,
    NodeState.REOPENED,
    NodeState.RUNNING,
    NodeState.VERIFYING,
)


class Source:
    """What pages of one world are made from. Each page brings it up to date."""

    def __init__(self, checkout: Checkout, ledger: Ledger, world_id: str) -> None:
        self.checkout = checkout
        self.chronicle = Chronicle(ledger, world_id)
        self.setup = Setup.of(ledger, self.chronicle.state)
        self.changes = Changes(checkout, self.setup)


class Page:
    def __init__(self, source: Source, ledger: Ledger, now_ms: int) -> None:
        self._source, self.chronicle = source, source.chronicle
        self.chronicle.catch_up(ledger)
        self.state = state = self.chronicle.state
        self.standing = Standing(ledger, state, now_ms)
        self.outcome = self.standing.outcome
        self.active_ms = self.standing.active_ms
        self.has_work = source.setup.has_work(state)
        self.is_merged = is_result_merged(source.checkout, ledger, state)
        self.certified = evidence.certified(state.certificate) if state.certificate else None
        self.checks = [] if state.certificate else evidence.checks_so_far(state)
        self.failure = evidence.failure(ledger, state)
        self.telemetry = self.chronicle.fold.figures(self.active_ms)
        self.figures = [*spent_rows(self.telemetry), *quality_rows(self.telemetry)]
        self.lanes = lanes_of(self.chronicle.fold, self.telemetry.critical_path)
        self.lanes_in_sight, self.other_lanes = most_telling(self.lanes, _LANES_IN_SIGHT)
        self.known_usd = sum(lane.cost.usd or 0 for lane in self.lanes)
        self.axis = Axis(self.active_ms)
        self.graph = graph_of(self.outcome.tasks)
        rank = {one: number - len(_TROUBLED_FIRST) for number, one in enumerate(_TROUBLED_FIRST)}
        self.tasks = sorted(
            self.standing.tasks, key=lambda node: (rank.get(node.state, 0), node.attempts < 2)
        )

    @cached_property
    def change(self) -> Change:
        return self._source.changes.between(self.state, self.state.first_base, best_revision(self.state))

    def change_behind(self, ask: Waiting) -> Change | None:
        """The work that a petition or a review is about, where that is not the page's own diff."""
        if (
            ask.kind not in (Kind.PETITION, Kind.REVIEW)
            or ask.task_id in (None, ROOT)
            or not self.state.world.has_files
        ):
            return None
        return self._source.changes.between(self.state, *latest_change(self.state, ask.task_id or ROOT))

    def place(self, absolute: str) -> str:
        """From the top of the repository, so that a report tells nothing of the machine."""
        path, root = Path(absolute), self._source.checkout.root
        return str(path.relative_to(root)) if path.is_relative_to(root) else path.name

    @cached_property
    def comparison(self) -> Comparison | None:
        quoted = self.chronicle.quoted
        return compare(quoted, self.outcome.metrics, self.active_ms) if quoted else None
