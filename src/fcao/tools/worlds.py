"""One world as a tool holds it: read, wait for, and ask things of, from outside its driver."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from fcao.adapters.conversation.offers import Offer, offers_in
from fcao.certificate.withholding import redact_state
from fcao.config.profile import AdapterKind
from fcao.core.commands import ByModel, Command, Stop
from fcao.core.effects import Execute
from fcao.core.events import Event
from fcao.core.state import State
from fcao.ledger.store import Ledger
from fcao.runtime.scrubbing import scrub
from fcao.sandbox import Secrets
from fcao.workspace.checkout import Checkout

CONVERSATION = AdapterKind.CONVERSATION.value
"""The name of the agent, too."""
_POLL_SECONDS = 0.05


class OpenWorld:
    def __init__(self, ledger: Ledger, world_id: str) -> None:
        self.ledger = ledger
        self.id = world_id
        self._journal = ledger.journal(world_id)

    @property
    def state(self) -> State:
        return self._journal.state

    @property
    def public_state(self) -> State:
        """The state from which a response to a model is built."""
        return redact_state(self.state)

    @property
    def is_driven(self) -> bool:
        return self.ledger.is_driven(self.id)

    def offers(self) -> list[Offer]:
        """Those that can be answered now."""
        if self.state.at_rest or not self.is_driven:
            return []
        waiting = (one for one in offers_in(self.ledger.state_dir, self.id) if not one.has_ended)
        return [one for one in waiting if one.request.request_id in self.state.due]

    def settled_offers(self) -> list[Offer]:
        """None while one is still being made, or an answer is on its way to the ledger."""
        state, offers = self.state, self.offers()
        holders = (
            state.holder(state.delegations[effect.delegation_id])
            for effect in state.due.values()
            if isinstance(effect, Execute)
        )
        return offers if len(offers) == sum(one.agent_type == CONVERSATION for one in holders) else []

    def wait(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        """Also ends when the driver has. The state is then the latest."""
        give_up_at = time.monotonic() + seconds
        while True:
            is_driven = self.is_driven
            self._journal.catch_up()
            if not is_driven or until() or time.monotonic() >= give_up_at:
                return
            time.sleep(_POLL_SECONDS)

    def submit(self, command: Command) -> list[Event]:
        """Returns the events that are new here."""
        if not self.is_driven and not self.state.certificate:
            self._journal.submit([ByModel(Stop("No driver is running it", driver_is_gone=True))])
        return self._journal.submit([command])


@contextmanager
def world_in(checkout: Checkout, prefix: str | None) -> Iterator[OpenWorld]:
    if checkout.state_dir.exists():
        # It refuses a folder that came with a clone, which could redirect what is written here.
        checkout.make_state_dir()
    with closing(Ledger.existing(checkout.state_dir)) as ledger:
        yield OpenWorld(ledger, ledger.find(prefix or None))


def storable(text: str) -> str:
    return scrub(Secrets.of_user(), text)
