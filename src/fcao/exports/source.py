"""What an export reads: one world, as far as it had come when the export began."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from fcao.config.profile import AdapterKind
from fcao.core import events
from fcao.core.identity import AgentIdentity
from fcao.core.plan import ROOT
from fcao.core.state import State
from fcao.core.verification import Check, Receipt
from fcao.ledger.records import EventReceipt
from fcao.ledger.store import Ledger
from fcao.sandbox import Secrets
from fcao.telling.narration import Narrator
from fcao.text import shortened

_LONGEST_TEXT = 4_000


@dataclass(frozen=True, slots=True)
class Step:
    seq: int
    hash: str
    record: EventReceipt
    text: str
    """What happened, in words."""
    agent: AgentIdentity | None
    """The reviewer that the event is about, or else whoever held its task at the time."""

    @property
    def event(self) -> events.Event:
        return self.record.data


@dataclass(frozen=True)
class Source:
    ledger: Ledger
    state: State
    secrets: Secrets
    """The ledger holds none that was known at the time. These are the ones known now."""

    @property
    def world_id(self) -> str:
        return self.state.world.world_id

    def steps(self) -> Iterator[Step]:
        narrator, holders = Narrator(), dict[str, AgentIdentity]()
        for link in islice(self.ledger.links(self.world_id), self.state.version):
            event = link.receipt.data
            if isinstance(event, events.WorldOpened):
                holders[ROOT] = event.primary
            elif isinstance(event, events.Delegated | events.Reassigned):
                holders[event.delegation_id] = event.agent
            agent = self._reviewer(event) or holders.get(link.receipt.target.task_id or "")
            text = self.words(_of_hidden_check(event) or narrator.tell(event))
            yield Step(link.seq, link.hash, link.receipt, text, agent)

    def words(self, text: str) -> str:
        return shortened(self.secrets.redact(text), _LONGEST_TEXT)

    def command(self, check: Check) -> str | None:
        return None if check.hidden else self.words(check.command)

    def facts_of(self, receipt: Receipt) -> dict[str, str | int | bool]:
        facts: dict[str, str | int | bool | None] = {
            "receipt_id": receipt.receipt_id,
            "check": receipt.check.name,
            "command": self.command(receipt.check),
            "hidden": receipt.check.hidden is not None,
            "tree": receipt.tree,
            "status": receipt.status.value,
            "exit_code": receipt.exit_code,
            "tests_seen": receipt.tests_seen,
            "duration_ms": receipt.duration_ms,
            "reused": receipt.reused,
            "worker": receipt.worker,
        }
        return {name: value for name, value in facts.items() if value is not None}

    def is_a_person(self, agent: AgentIdentity) -> bool:
        return self.state.world.terms_of(agent.agent_type or "").program == AdapterKind.HUMAN

    def _reviewer(self, event: events.Event) -> AgentIdentity | None:
        if isinstance(event, events.Probed):
            return event.fresh or self.state.agents[self.state.twin_id]
        return self.state.agents[event.agent_id] if isinstance(event, events.Reviewed) else None


def _of_hidden_check(event: events.Event) -> str | None:
    """Its command and its tests' names are as hidden as its files."""
    if isinstance(event, events.Verified) and event.receipt.check.hidden:
        return f"The hidden check {event.receipt.check.name!r} ended as {event.receipt.status}"
    if isinstance(event, events.VerifyRequested) and any(check.hidden for check in event.checks):
        return f"To run on tree {event.revision.tree[:8]}: {', '.join(check.name for check in event.checks)}"
    return None
