"""What the next execution needs in order to find a remote task again, after a question or a crash."""

import hashlib
import uuid
from pathlib import Path

import msgspec
from a2a.types import Artifact, TaskStatus

from fcao.core.usage import Usage
from fcao.files import write_atomically


def new_id() -> str:
    return str(uuid.uuid4())


class Bookmark(msgspec.Struct, kw_only=True):
    """Stored before the message goes, so that a task whose id never arrived is found by its context."""

    subject: str
    context_id: str = msgspec.field(default_factory=new_id)
    task_id: str = ""
    asked: str = ""
    """The digest of the status whose question was passed on."""
    consumed: list[str] = []
    """The digests of the artifacts that came with earlier questions."""
    counted: Usage = Usage()
    """The task's total, as far as executions have reported it."""

    @classmethod
    def load(cls, path: Path) -> "Bookmark | None":
        return msgspec.json.decode(path.read_bytes(), type=cls) if path.exists() else None

    def store(self, path: Path) -> None:
        write_atomically(path, msgspec.json.encode(self))


def digest(item: Artifact | TaskStatus) -> str:
    return hashlib.sha256(item.SerializeToString(deterministic=True)).hexdigest()
