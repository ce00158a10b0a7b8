"""What a page needs of a world's past, from one pass over its events. A live page reads only the new ones."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice

from fcao.core import events
from fcao.core.metrics.fold import Fold
from fcao.core.outcome import Metrics, metrics_of
from fcao.core.planner import Quote
from fcao.core.state import State
from fcao.ledger.chain import MISFITS, DamagedLedgerError, Link, misfit
from fcao.ledger.lineage import Lineage
from fcao.ledger.store import Ledger
from fcao.telling.narration import Narrator, subject_of

_RULINGS = (
    events.SentBack,
    events.TasksFailed,
    events.Approved,
    events.Rejected,
    events.Amended,
    events.AmendmentRefused,
    events.PersonAsked,
)
_HANDOVERS = (events.Delegated, events.Reassigned)
_BATCH = 500
"""To read and fold one event at a time takes a fifth longer."""


@dataclass(frozen=True)
class Entry:
    at_ms: int
    """By the world's active time."""
    event_type: str
    task_id: str
    text: str


@dataclass(frozen=True)
class Quoted:
    quote: Quote
    spent_before: Metrics
    """The quote is for what was still to do."""


class Chronicle:
    def __init__(self, ledger: Ledger, world_id: str) -> None:
        ledger.require_its_events(world_id)
        first = next(ledger.links(world_id), None)
        if first is None or not isinstance(opened := first.receipt.data, events.WorldOpened):
            raise DamagedLedgerError(world_id, "its first event does not open it")
        self.fold = Fold(opened, first.receipt.at_ms)
        self.lineage = Lineage()
        self.decisions: list[Entry] = []
        """The Twin's, its reviewers', and the user's in their place."""
        self.versions = [Entry(0, first.receipt.event_type, "", "The goal is one task")]
        """What led to each version of the topology."""
        self.holders: dict[str, dict[int, str]] = defaultdict(dict)
        """By task, its agent's name at each version that changed it or sent it back."""
        self.quoted: Quoted | None = None
        self._narrator = Narrator()
        self._narrator.tell(opened)
        self._hold(opened.contract.task_ids)
        self._pass(first)
        self.catch_up(ledger)

    @property
    def state(self) -> State:
        return self.fold.state

    def catch_up(self, ledger: Ledger) -> None:
        links = ledger.links(self.state.world.world_id, self.state.version, self._last_hash)
        while batch := list(islice(links, _BATCH)):
            for link in batch:
                self._take(link)

    def _take(self, link: Link) -> None:
        try:
            self.fold.take(link.receipt.data, link.receipt.at_ms)
        except MISFITS as error:
            raise misfit(link, error) from None
        self._note(link)
        self._pass(link)

    def _pass(self, link: Link) -> None:
        self.lineage.add(link.seq, link.receipt)
        self._last_hash = link.hash

    def _note(self, link: Link) -> None:
        state, event = self.state, link.receipt.data
        is_decision = event.actor in ("twin", "reviewer") or type(event) in _RULINGS
        is_version = state.topology_version > len(self.versions)
        if not (is_decision or is_version or type(event) in _HANDOVERS):
            return
        entry = Entry(state.active_ms, link.receipt.event_type, subject_of(event), self._narrator.tell(event))
        self.decisions += [entry] * is_decision
        self.versions += [entry] * (state.topology_version - len(self.versions))
        if isinstance(event, events.TopologyChosen):
            self._chosen(event)
        elif isinstance(event, (*_HANDOVERS, events.Reopened)):
            self._hold(state.delegations[event.delegation_id].contract.task_ids)

    def _chosen(self, event: events.TopologyChosen) -> None:
        if event.kept_under:
            self._hold(tuple(task.id for task in event.tasks))
        if event.quote and not self.quoted:
            self.quoted = Quoted(event.quote, metrics_of(self.state))

    def _hold(self, task_ids: tuple[str, ...]) -> None:
        state = self.state
        for task_id in task_ids:
            holder = state.holder(state.delegations[state.tasks[task_id].delegation_id])
            self.holders[task_id][state.topology_version] = holder.ephemeral_name
