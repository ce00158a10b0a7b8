"""What a model is shown of a world: enough for its next step, and little else."""

from fcao.adapters.conversation.offers import Offer
from fcao.core.identity import Role
from fcao.core.lifecycle import WorldState
from fcao.core.outcome import Outcome
from fcao.core.state import State, Task
from fcao.core.topology import task_node
from fcao.runtime.asks import outcome_with_asks
from fcao.text import shortened
from fcao.tools.worlds import OpenWorld

View = dict[str, object]

_MOST_TASKS = 60
_LONGEST_TEXT = 400
AGENT_OF = {Role.WORKER: "fcao:fcao-worker", Role.INTEGRATOR: "fcao:fcao-integrator"}
_FOR_THE_USER = "Tell the user; these commands are theirs to run, in a terminal."
_OFFERS_WAIT = (
    "Do an offer that has a `brief` yourself. Start one sub-agent for each other offer that has none yet, "
    "with its `sub_agent` arguments; with no sub-agents, read it with fcao_task_get. "
    "Then call fcao_run_follow."
)


def world_view(world: OpenWorld) -> View:
    state, offers = world.public_state, world.offers()
    outcome = outcome_with_asks(world.ledger.state_dir, state)
    tasks = sorted(state.tasks.values(), key=lambda task: task_node(state, task).state == "CLOSED")
    view: View = {
        "world_id": world.id,
        "goal": shortened(outcome.goal, _LONGEST_TEXT),
        "state": outcome.state,
        "closure_state": outcome.closure_state,
        "running": world.is_driven,
        "reason": outcome.reason,
        "next_step": _next_step(world, bool(offers), outcome),
        "decision": outcome.decision,
        "topology_version": outcome.topology_version,
        "branch": outcome.branch,
        "patch": outcome.patch,
        "certificate": outcome.certificate,
        "not_checked": outcome.not_checked,
        "tasks": [_task_line(state, task) for task in tasks[:_MOST_TASKS]],
        "tasks_not_shown": max(0, len(tasks) - _MOST_TASKS) or None,
        "offers": [offer_view(offer, with_brief=offer.request.role is Role.PRIMARY) for offer in offers],
    }
    return {key: value for key, value in view.items() if value is not None}


def shown_view(world: OpenWorld) -> View:
    """The offers in it are no news to a later wait."""
    offers = {offer.id: offer for offer in world.offers()}
    view = world_view(world)
    for offer in offers.values():
        offer.mark_shown()
    return view


def _next_step(world: OpenWorld, has_offers: bool, outcome: Outcome) -> str | None:
    state, for_user = world.state, outcome.next_step
    if world.is_driven:
        return _OFFERS_WAIT if has_offers else "Call fcao_run_follow."
    is_users = state.awaits_approval or state.petitioners or state.revoked or outcome.asks
    if is_users or state.lifecycles.world in (WorldState.CLOSED, WorldState.ESCALATED):
        return for_user and f"{for_user} {_FOR_THE_USER}"
    if any(state.delegations[held].question for held in state.schedule.held_up):
        return "Ask the user the question, and pass on the answer with fcao_run_send."
    return "It is stopped. fcao_run_resume carries on."


def _task_line(state: State, task: Task) -> View:
    node, delegation = task_node(state, task), state.delegations[task.delegation_id]
    line: View = {"id": node.id, "state": node.state, "attempts": node.attempts}
    if delegation.feedback and node.state != "CLOSED":
        line["came_back"] = shortened(delegation.feedback.reason, _LONGEST_TEXT)
    return line | ({"question": delegation.question} if delegation.question else {})


def offer_view(offer: Offer, *, with_brief: bool) -> View:
    request = offer.request
    view: View = {
        "offer": offer.id,
        "tasks": [task.id for task in request.tasks],
        "attempt": request.attempt,
        "agent": request.agent_identity.ephemeral_name,
        "work_tree": request.workdir,
    }
    if with_brief:
        return view | {"brief": _brief(offer)}
    if holder := offer.holder:
        return view | {"handed_to": holder}
    call = {
        "subagent_type": AGENT_OF[request.role],
        "description": title_of(offer),
        "prompt": f"You hold the FCAO offer {offer.id}. Get its brief with fcao_task_get, and do it.",
    }
    return view | {"sub_agent": call}


def title_of(offer: Offer) -> str:
    return f"FCAO {offer.id}"


def _brief(offer: Offer) -> str:
    request = offer.request
    may_split = " Or propose subtasks with fcao_topology_propose." * request.authority.subdelegate
    return (
        f'# Where to work\n\nYour work tree, "the current folder" below, is {request.workdir}\n'
        "Give every tool a path under it, and `cd` there in every command. Nothing that you write elsewhere "
        f"is taken. When you are done or must ask, call fcao_lcc_submit for {offer.id}.{may_split}\n\n"
        f"{request.prompt}"
    )
