"""What the live page's buttons do."""

from enum import StrEnum

from msgspec import Struct

from fcao.core.commands import Approve, Command, RefusalError, Reject, Reopen, Send, Stop
from fcao.core.lifecycle import WorldState
from fcao.core.state import State
from fcao.errors import FcaoError, UsageError
from fcao.runtime.detaching import detach
from fcao.runtime.options import ResumeOptions
from fcao.runtime.setup import Setup
from fcao.runtime.steering import Details, submit
from fcao.tools.worlds import OpenWorld, storable, world_in
from fcao.web.asks import Kind, Waiting, waiting_in
from fcao.workspace.checkout import Checkout

_SECONDS_FOR_A_DRIVER_TO_END = 20
_STALE = "that is no longer what is asked, so your answer was not taken. Read what the page shows now"


class Action(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"
    ANSWER = "answer"
    REOPEN = "reopen"
    STOP = "stop"
    RESUME = "resume"


class Form(Struct, frozen=True, forbid_unknown_fields=True):
    text: str = ""
    task: str = ""


def act(checkout: Checkout, world_id: str, action: Action, ask_key: str, form: Form) -> str:
    """Returns what to tell the user."""
    text = storable(form.text.strip())
    if not text and action in (Action.ANSWER, Action.REOPEN):
        raise UsageError("the text is empty")
    with world_in(checkout, world_id) as world:
        if action is Action.STOP:
            if not world.is_driven:
                raise RefusalError("it is not running")
            submit(world.ledger, world.id, Stop("Stopped from the page"))
            return "Stopping, and saving the work."
        if action is Action.RESUME:
            _resume(checkout, world, text or None)
            return "Resumed."
        if action is Action.REOPEN:
            Setup.of(world.ledger, world.state).require_work(world.state)
            return _submit(checkout, world, Reopen(form.task, text))
        asked = _still_asked(world, world.state, ask_key)
        details = Details(say=text) if asked.desk and action is Action.APPROVE else None
        return _submit(checkout, world, _answer(asked, action, text), details, ask_key)


def _still_asked(world: OpenWorld, state: State, key: str) -> Waiting:
    if found := next((one for one in waiting_in(world.ledger.state_dir, state) if one.key == key), None):
        return found
    raise RefusalError(_STALE)


def _answer(asked: Waiting, action: Action, text: str) -> Command:
    if (asked.kind is Kind.QUESTION) != (action is Action.ANSWER):
        raise RefusalError(f"`{action}` is no answer to a {asked.kind}")
    if action is Action.ANSWER:
        return Send(asked.agent or "", text)
    return Approve(asked.task_id) if action is Action.APPROVE else Reject(text, asked.task_id)


def _submit(
    checkout: Checkout,
    world: OpenWorld,
    command: Command,
    details: Details | None = None,
    ask_key: str | None = None,
) -> str:
    was_at_rest = False

    def look_again(state: State) -> None:
        nonlocal was_at_rest
        was_at_rest = state.at_rest
        if ask_key is not None:
            _still_asked(world, state, ask_key)

    state = submit(world.ledger, world.id, command, details, look_again)
    if state.lifecycles.world is WorldState.ESCALATED:
        return "Recorded. Resume it when you want it to go on."
    if was_at_rest or not world.is_driven:
        try:
            _resume(checkout, world, None)
        except FcaoError as error:
            return f"Recorded, but it could not go on: {error}"
    return "Recorded, and it goes on."


def _resume(checkout: Checkout, world: OpenWorld, hint: str | None) -> None:
    # The driver of a world that has just come to rest is still ending.
    world.wait(_SECONDS_FOR_A_DRIVER_TO_END)
    detach(ResumeOptions(path=checkout.root, world=world.id, hint=hint))
