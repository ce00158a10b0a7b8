"""What a remote agent is sent: its brief, how to answer, and the project's own files."""

import hashlib
import os

import msgspec
from a2a.types import Message, Part, Role

from fcao.adapters.a2a import files
from fcao.adapters.a2a.files import File
from fcao.adapters.a2a.parts import BINARY, is_text, part_of
from fcao.adapters.a2a.peer import Peer
from fcao.adapters.a2a.terms import EXTENSION
from fcao.adapters.command.how_to import explained
from fcao.adapters.protocol import Workplace
from fcao.adapters.reviews import is_review
from fcao.config.profile import Caller
from fcao.core.execution import ExecutionRequest
from fcao.core.rules.wording import listed
from fcao.workspace.git import printable

_RETURNING = """- To delete files: {"deleted": ["path"]}

Your work tree is the files that come with this message. Return each file that you change or add, whole, \
as an artifact's part whose `filename` is its path. Or return one unified diff, as `changes.patch` or in a \
```diff block.
"""


def files_to_send(workplace: Workplace, peer: Peer) -> tuple[dict[str, File], list[str]]:
    """And the names of those that are kept back. It blocks, and raises `UsageError` past a limit."""
    sandbox, modes = workplace.sandbox, peer.card.default_input_modes
    takes_bytes = not modes or not {BINARY, "application/*", "*/*"}.isdisjoint(modes)

    def may_go(path: str, file: File) -> bool:
        if sandbox.secrets.found_in(os.fsencode(path) + b"\0" + file.content) or not files.may_travel(path):
            return False
        if file.is_link:
            return peer.is_fcao and files.stays_inside(path, file)
        return sandbox.may_read(sandbox.cwd / path) and (takes_bytes or is_text(file.content))

    found = files.read_all(sandbox.cwd, workplace.files())
    sent = {path: file for path, file in found.items() if may_go(path, file)}
    return sent, list(printable(found.keys() - sent.keys()))


def first_message(
    request: ExecutionRequest, workplace: Workplace, peer: Peer, sent: dict[str, File], kept_back: list[str]
) -> Message:
    text = request.prompt
    if not peer.is_fcao:
        text = explained(request, by_file=False).prompt + _RETURNING * (not is_review(request))
    if kept_back:
        text += f"\n# Files that were not sent\n\nLeave these alone: {listed(kept_back)}\n"
    message = message_of(request, workplace, text)
    message.parts.extend(part_of(path, file) for path, file in sent.items())
    return message


def message_of(request: ExecutionRequest, workplace: Workplace, text: str) -> Message:
    secrets = workplace.sandbox.secrets
    fields = msgspec.to_builtins(request)
    for name in ("prompt", "followup", "workdir"):
        del fields[name]
    fields["callers"] = msgspec.to_builtins(callers_of(request, workplace))
    return Message(
        role=Role.ROLE_USER,
        parts=[Part(text=secrets.redact(text))],
        metadata={EXTENSION: secrets.redact_json(fields)},
    )


def callers_of(request: ExecutionRequest, workplace: Workplace) -> tuple[Caller, ...]:
    return (*workplace.callers, Caller(request.agent_identity.world_id, request.agent_identity.instance_id))


def subject_of(request: ExecutionRequest) -> str:
    """The same after a restart, unless the agent is to be told something new, such as the user's hint.

    A worker's brief lists all that it is told. The rest of it mentions the time that is left.
    """
    lines = (line for line in request.prompt.splitlines() if is_review(request) or line.startswith("- "))
    told = [request.attempt, [task.id for task in request.tasks], *lines]
    return hashlib.sha256(ascii(told).encode()).hexdigest()
