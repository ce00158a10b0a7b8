"""Which earlier events each event follows from. Tasks that run side by side do not depend on one another."""

from collections import defaultdict

from msgspec.structs import replace

from fcao.core import events
from fcao.core.delegation import DelegationContract
from fcao.core.effects import check_key
from fcao.core.plan import ROOT


class Causes:
    """Keeps a few numbers for each task and for each effect that is under way, and none for each event."""

    def __init__(self) -> None:
        self._latest: dict[str, int] = {}
        """By delegation. What is about the whole world counts as the root's."""
        self._arrived: defaultdict[str, set[int]] = defaultdict(set)
        """The receipts, studies and reviews that each delegation has got since then."""
        self._began: dict[str, int] = {}
        self._waiting: defaultdict[str, set[str]] = defaultdict(set)
        self._contracts: dict[str, DelegationContract] = {}
        self._ended_children: defaultdict[str, set[int]] = defaultdict(set)
        self._held_up: dict[str, int] = {}
        self._merged = self._resumed = 0

    def of(self, seq: int, event: events.Event) -> list[int]:
        """Give it every event, in order."""
        if key := _answered(event):
            for waiter in self._waiting.pop(key, ()):
                self._arrived[waiter].add(seq)
            return [self._began.pop(key, seq - 1)]
        own: str = getattr(event, "delegation_id", None) or ROOT
        for key in _asked(event):
            self._began.setdefault(key, seq)
        # The run on the base starts beside the dispatch before it, and nobody waits for it yet.
        if isinstance(event, events.VerifyRequested) and event.delegation_id is None:
            return [seq - 1]
        for key in _asked(event):
            self._waiting[key].add(own)
        latest = self._latest.get(own, 0)
        found = {latest, *self._arrived.pop(own, ()), *self._from_others(own, event)}
        if 0 < latest < self._resumed:
            found.add(self._resumed)
        self._note(seq, own, event)
        return sorted(found - {0}) or [seq - 1][: seq - 1]

    def _from_others(self, own: str, event: events.Event) -> set[int]:
        match event:
            case events.Delegated(contract=contract):
                return {self._latest.get(contract.parent_id or ROOT, 0)}
            case events.Dispatched():
                inputs = self._contracts[own].inputs if own in self._contracts else ()
                return {self._merged, *(self._latest.get(one, 0) for one in inputs)}
            case events.ResultReceived(request_id=request_id):
                return {self._began.pop(request_id, 0)}
            case events.MergeStarted():
                return {self._merged}
            case events.ChildrenJoined():
                return self._ended_children.pop(own, set())
            case events.Blocked() | events.Escalated():
                return set(self._held_up.values())
            case events.Reopened() if own != ROOT:
                return {self._latest[ROOT], *self._arrived.get(ROOT, ())}
        return set()

    def _note(self, seq: int, own: str, event: events.Event) -> None:
        self._latest[own] = seq
        self._held_up.pop(own, None)
        match event:
            case events.Delegated(contract=contract):
                self._contracts[own] = contract
            case events.Dispatched(request_id=request_id):
                self._began[request_id] = seq
            case events.Merged():
                self._merged = seq
            case events.Resumed():
                self._resumed = seq
            case events.QuestionAsked() | events.PersonAsked() | events.TasksFailed():
                self._held_up[own] = seq
            case events.Reopened() if own in self._contracts:
                self._contracts[own] = replace(self._contracts[own], parent_id=ROOT)
            case events.TasksCompleted() | events.TasksDeferred() if own in self._contracts:
                self._ended_children[self._contracts[own].parent_id or ROOT].add(seq)


def _asked(event: events.Event) -> list[str]:
    match event:
        case events.VerifyRequested(revision=revision, checks=checks):
            return [check_key(revision.tree, check) for check in checks]
        case events.StudyRequested(study=study):
            return [study.key]
        case events.Probed(request_id=request_id):
            return [request_id]
    return []


def _answered(event: events.Event) -> str | None:
    match event:
        case events.Verified(receipt=receipt):
            return check_key(receipt.tree, receipt.check)
        case events.Studied(key=key) | events.Reviewed(request_id=key):
            return key
    return None
