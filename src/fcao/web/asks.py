"""What waits for a person."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from fcao.core.forecast.subjects import fingerprint
from fcao.core.outcome import Ask
from fcao.core.review import VERDICTS_OF
from fcao.core.state import State
from fcao.runtime.asks import open_asks


class Kind(StrEnum):
    GATE = "gate"
    PETITION = "petition"
    QUESTION = "question"
    TASK = "task"
    """This and a review are for a person who is one of the world's agents."""
    REVIEW = "review"


@dataclass(frozen=True)
class Waiting:
    kind: Kind
    key: str
    """It changes with what is asked, and with the work that it is about. An answer must name it."""
    text: str
    task_id: str | None = None
    agent: str | None = None
    desk: Ask | None = None


def waiting_in(state_dir: Path, state: State) -> Iterator[Waiting]:
    if state.awaits_approval:
        yield Waiting(Kind.GATE, fingerprint(state.head.commit, str(state.proposed_at)), state.reason or "")
    of_people = set()
    for ask, desk in open_asks(state_dir, state):
        of_people.add(ask.task_id)
        key = fingerprint(desk.path.name, str(state.delegations[ask.task_id].executions), ask.text)
        yield Waiting(
            Kind.REVIEW if ask.role in VERDICTS_OF else Kind.TASK, key, ask.text, ask.task_id, desk=ask
        )
    for one in map(state.delegations.__getitem__, state.schedule.held_up):
        name, turn = state.holder(one).ephemeral_name, f"{one.id}:{one.executions}"
        if petition := one.petition:
            key = fingerprint(turn, petition.key, petition.tree, petition.text)
            yield Waiting(Kind.PETITION, key, petition.text, one.id, name)
        elif one.question is not None and one.id not in of_people:
            yield Waiting(Kind.QUESTION, fingerprint(turn, one.question), one.question, one.id, name)
