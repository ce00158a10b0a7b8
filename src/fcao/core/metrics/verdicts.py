"""What checks cost, and how often claims and closures proved false."""

from msgspec import Struct, field

from fcao.core import events
from fcao.core.state import State
from fcao.core.verification import Receipt


class Checks(Struct):
    run: int = 0
    ms: int = 0
    recomputed_ms: int = 0
    reused_ms: int = 0
    _seen: set[tuple[str, str]] = field(default_factory=set)
    _passed: set[str] = field(default_factory=set)

    def take(self, state: State, receipt: Receipt) -> None:
        command = receipt.check.command
        if receipt.reused:
            self.reused_ms += receipt.duration_ms
        else:
            is_on_base = receipt.tree == state.base.tree
            is_repeat = (receipt.tree, command) in self._seen or (command in self._passed and not is_on_base)
            self.run += 1
            self.ms += receipt.duration_ms
            self.recomputed_ms += receipt.duration_ms * is_repeat
        self._seen.add((receipt.tree, command))
        if receipt.passed and receipt.tree != state.base.tree:
            self._passed.add(command)


class Verdicts(Struct):
    claims_refuted: int = 0
    closures_reopened: int = 0
    caught_by_twin: int = 0
    caught_work_ms: int = 0
    claims: int = 0
    _standing: set[str] = field(default_factory=set)
    _is_closed: bool = False
    _challenged_at_ms: int | None = None

    def after(self, state: State, event: events.Event) -> None:
        match event:
            case events.Claimed() | events.AmendmentAsked(claims=True):
                self.claims += event.delegation_id not in self._standing
                self._standing.add(event.delegation_id)
            case events.Dispatched():
                self._standing.discard(event.delegation_id)
            case events.SentBack(costs_attempt=True):
                self._refute(event.delegation_id)
            case events.Challenged():
                self._challenged_at_ms = state.updated_at_ms
            case events.Closed():
                self._is_closed = True
            case events.Reopened():
                self._reopened(state, event)

    def _refute(self, delegation_id: str) -> None:
        self.claims_refuted += delegation_id in self._standing
        self._standing.discard(delegation_id)

    def _reopened(self, state: State, event: events.Reopened) -> None:
        self._refute(event.delegation_id)
        self.closures_reopened += self._is_closed
        self._is_closed = False
        if self._challenged_at_ms == state.updated_at_ms and not event.by_user:
            self.caught_by_twin += 1
            self.caught_work_ms += state.delegations[event.delegation_id].worked_ms
