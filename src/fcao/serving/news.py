"""A world's state in the protocol's terms: a task's status, and its artifacts."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from a2a.types import Artifact, Part, TaskState
from google.protobuf.json_format import ParseDict

from fcao.adapters.a2a.files import File, checked_path, require_room
from fcao.adapters.a2a.parts import part_of
from fcao.adapters.a2a.terms import CERTIFICATE_TYPE, USAGE_NAMES
from fcao.core.lifecycle import WorldState
from fcao.core.outcome import best_revision, metrics_of
from fcao.core.state import State
from fcao.runtime.setup import Setup
from fcao.tools.worlds import OpenWorld
from fcao.workspace.checkout import Checkout
from fcao.workspace.repository import ABSENT, Repository

_EXECUTABLE, _LINK = "100755", "120000"


@dataclass(frozen=True)
class News:
    state: TaskState
    text: str
    terms: dict[str, Any] = field(default_factory=dict)
    artifacts: list[Artifact] = field(default_factory=list)


def is_waiting(state: State) -> bool:
    return state.awaits_approval or state.lifecycles.world is WorldState.BLOCKED


def questions(state: State) -> dict[str, str]:
    """By task."""
    return {held: text for held in state.schedule.held_up if (text := state.delegations[held].question)}


def under_way(state: State) -> News:
    text = f"World {state.world.world_id} is {state.lifecycles.world}"
    return News(TaskState.TASK_STATE_WORKING, text, _terms(state))


def at_the_end(checkout: Checkout, world: OpenWorld, *, is_cancelled: bool) -> News:
    """Raises `FcaoError` for a result that cannot be sent. Work that did not close is returned too."""
    state, terms = world.public_state, _terms(world.state)
    if is_waiting(state) and not is_cancelled:
        return News(TaskState.TASK_STATE_INPUT_REQUIRED, _question(checkout, state), terms)
    changes = list(_changes(checkout, world))
    if state.lifecycles.world is WorldState.CLOSED:
        signed = Path(state.certificate_path or "").read_bytes()
        part = Part(raw=signed, filename="certificate.json", media_type=CERTIFICATE_TYPE)
        certificate = Artifact(artifact_id="certificate", name="certificate", parts=[part])
        branch = state.delivery.branch if state.delivery else None
        text = f"World {world.id} is closed. {state.root.summary or ''}".strip()
        return News(TaskState.TASK_STATE_COMPLETED, text, terms | {"branch": branch}, [*changes, certificate])
    if is_cancelled or state.stopped:
        return News(TaskState.TASK_STATE_CANCELED, f"World {world.id} was stopped.", terms, changes)
    return News(
        TaskState.TASK_STATE_FAILED, f"World {world.id} did not close: {state.reason}", terms, changes
    )


def _terms(state: State) -> dict[str, object]:
    metrics = metrics_of(state)
    usage = {key: getattr(metrics, name) for key, name in USAGE_NAMES.items()}
    return {"worldId": state.world.world_id, **usage}


def _question(checkout: Checkout, state: State) -> str:
    if asked := questions(state):
        return "\n".join(asked.values())
    return (
        f"{(state.reason or 'The work is at a gate').rstrip('.')}.\nOnly a person at the server can approve "
        f"that, with `fcao approve {state.world.world_id}` in {checkout.root}. Answer once they have."
    )


def _changes(checkout: Checkout, world: OpenWorld) -> list[Artifact]:
    state = world.state
    if not state.world.has_files:
        return []
    repository = Setup.of(world.ledger, state).git_workspace(checkout, state).repository
    result = state.head if state.certificate else best_revision(state)
    changes = repository.changes(state.world.base.revision.tree, result.tree)
    written = [one for one in changes if one.new_mode != ABSENT]
    require_room(len(written), _size_of(repository, [one.new_id for one in written]))
    parts = []
    if deleted := [checked_path(one.path) for one in changes if one.new_mode == ABSENT]:
        parts.append(ParseDict({"data": {"deleted": deleted}}, Part()))
    for one in written:
        content = repository.git.run("cat-file", "blob", one.new_id)
        file = File(content, one.new_mode == _EXECUTABLE, one.new_mode == _LINK)
        parts.append(part_of(checked_path(one.path), file))
    return [Artifact(artifact_id="changes", name="changes", parts=parts)] if parts else []


def _size_of(repository: Repository, blobs: list[str]) -> int:
    asked = "".join(f"{blob}\n" for blob in blobs).encode()
    return sum(map(int, repository.git.run("cat-file", "--batch-check=%(objectsize)", stdin=asked).split()))
