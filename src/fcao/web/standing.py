"""One world at a glance, for the top of its page and for the list of worlds."""

from collections import Counter

from fcao.core.lifecycle import WorldState
from fcao.core.state import State
from fcao.core.topology import Node, NodeState, NodeType
from fcao.demo import SCRIPTED
from fcao.ledger.store import Ledger
from fcao.telling.standing import as_it_stands, headline
from fcao.web.asks import Kind, waiting_in

_LOOKS = {
    NodeState.CLOSED: ("done", "Done"),
    NodeState.FAILED: ("failed", "Given up"),
    NodeState.BLOCKED: ("waiting", "Waiting for you"),
    NodeState.RUNNING: ("working", "At work"),
    NodeState.VERIFYING: ("working", "In check"),
    NodeState.REOPENED: ("working", "Sent back"),
    NodeState.PENDING: ("idle", "Not begun"),
    NodeState.DEFERRED: ("idle", "Left out"),
    NodeState.SUPERSEDED: ("idle", "Replaced"),
}


class Standing:
    def __init__(self, ledger: Ledger, state: State, now_ms: int) -> None:
        self.outcome = as_it_stands(ledger, state)
        self.opened_at_ms = state.opened_at_ms
        self.asks = list(waiting_in(ledger.state_dir, state))
        self.is_running = not state.at_rest and ledger.is_driven(self.outcome.world_id)
        self.active_ms = state.active_ms_at(now_ms) if self.is_running else state.active_ms
        self.is_scripted = any(terms.model == SCRIPTED for terms in state.world.agents.values())
        self.tasks = [node for node in self.outcome.tasks if node.type is NodeType.TASK]
        # With subtasks, the root is only their sum.
        self.counts = Counter(self.look_of(node)[1] for node in self.tasks[1:] or self.tasks)

    def look_of(self, task: Node) -> tuple[str, str]:
        """Its tone and its words. Nothing is at work in a world that no driver runs."""
        look = _LOOKS[task.state]
        return ("idle", "Stopped") if look[0] == "working" and not self.is_running else look

    @property
    def words(self) -> str:
        if self.tone == "waiting" and self.asks[0].kind in (Kind.GATE, Kind.PETITION):
            return "Waiting for your approval"
        if self.outcome.state is WorldState.BLOCKED and not self.asks:
            return "Ready to go on"
        return headline(self.outcome).removesuffix(f" ({self.outcome.state})")

    @property
    def tone(self) -> str:
        if self.outcome.state is WorldState.CLOSED:
            return "done"
        if self.outcome.state is WorldState.ESCALATED:
            return "failed"
        if self.is_running:
            return "working"
        return "waiting" if self.asks and not self.outcome.interrupted else "idle"
