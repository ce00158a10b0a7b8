"""The tools with which a conversation ends an offer, or asks to close. All that they carry is a claim."""

from collections.abc import Mapping

from fcao.adapters.conversation.offers import Offer, offer_named
from fcao.adapters.results import parse_result
from fcao.core import commands, events
from fcao.core.closure import TwinDecision
from fcao.core.identity import Role
from fcao.core.lifecycle import WorldState
from fcao.errors import UsageError
from fcao.runtime.scrubbing import scrub
from fcao.sandbox import Secrets
from fcao.tools import catalog
from fcao.tools.reading import next_news
from fcao.tools.views import View, shown_view
from fcao.tools.worlds import world_in
from fcao.workspace.checkout import Checkout

_SECONDS_TO_ANSWER = 45
_RECORDED = (
    "It is recorded as a claim, which FCAO now judges. The tree is no longer yours: change nothing more."
)


def submit(checkout: Checkout, tool: catalog.LccSubmit) -> View:
    offer = _end(checkout, tool.offer, tool.model_dump(exclude={"offer"}))
    return _acknowledged(offer)


def propose(checkout: Checkout, tool: catalog.TopologyPropose) -> View:
    subtasks = [task.model_dump(exclude_defaults=True) for task in tool.tasks]
    offer = _end(checkout, tool.offer, {"status": "partial", "summary": tool.summary, "subtasks": subtasks})
    # The new offers are for the conversation to hand out, and a sub-agent is about to end.
    if offer.request.role is not Role.PRIMARY:
        return _acknowledged(offer)
    with world_in(checkout, offer.world_id) as world:
        return next_news(world, _SECONDS_TO_ANSWER)


def _acknowledged(offer: Offer) -> View:
    then = "Call fcao_run_follow." if offer.request.role is Role.PRIMARY else "A sub-agent now finishes."
    return {"world_id": offer.world_id, "offer": offer.id, "next_step": f"{_RECORDED} {then}"}


def _end(checkout: Checkout, offer_id: str, said: Mapping[str, object]) -> Offer:
    result = scrub(Secrets.of_user(), parse_result(dict(said)))
    offer = offer_named(checkout.state_dir, offer_id)
    if offer is None:
        raise UsageError(f"there is no offer {offer_id!r}; fcao_world_get lists the open ones")
    with world_in(checkout, offer.world_id) as world:
        if offer not in world.offers() or not offer.end(result):
            raise UsageError(f"{offer.id} has ended; fcao_world_get shows what became of it")
    return offer


def check_closure(checkout: Checkout, tool: catalog.ClosureCheck) -> View:
    with world_in(checkout, tool.world) as world:
        # With no offer open, all that is left is FCAO's own to do, and worth waiting for.
        world.wait(tool.wait_seconds, world.settled_offers)
        happened = [] if world.state.certificate else world.submit(commands.CheckClosure())
        state, view = world.public_state, shown_view(world)
        if state.certificate:
            return {"verdict": TwinDecision.CONCUR, **view, "gcc": state.certificate}
        if early := [one for one in happened if isinstance(one, events.Challenged) and one.is_early]:
            return {"verdict": TwinDecision.CHALLENGE, "objection": early[-1].reason, **view}
        if state.closure_refused:
            return {"verdict": TwinDecision.CHALLENGE, "objection": state.reason, **view}
        needs_user = state.lifecycles.world in (WorldState.ESCALATED, WorldState.BLOCKED)
        return {"verdict": "ESCALATE" if needs_user else "PENDING", **view}
