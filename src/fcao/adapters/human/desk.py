"""Where one person's question and answer wait. The driver and the command line are different processes."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from fcao.core.delegation import Feedback
from fcao.core.review import Probe
from fcao.files import write_atomically
from fcao.workspace.files import folder_name

_Kept = TypeVar("_Kept", bound=Struct)


class Question(Struct, frozen=True):
    text: str


class Answer(Struct, frozen=True):
    result: dict[str, object]
    """In the form of a command agent's result file."""
    message_number: int = 0
    """Of the message that tells the world of it. Once that is heard, the answer is used up."""


class Folder(Struct, frozen=True):
    """The person's latest copy of the files. Earlier ones are left as they are."""

    number: int
    path: str
    onto: str
    """The commit that it started from."""


@dataclass(frozen=True)
class Desk:
    path: Path

    @classmethod
    def for_work(cls, state_dir: Path, world_id: str, agent_id: str) -> "Desk":
        return cls(desks_folder(state_dir, world_id) / folder_name(agent_id))

    @classmethod
    def for_review(cls, state_dir: Path, world_id: str, probe: Probe, attempt: int) -> "Desk":
        """By the question and not by the reviewer, who is made anew when a review is cut short."""
        digest = folder_name(f"{probe.key}:{attempt}")[-8:]
        return cls(desks_folder(state_dir, world_id) / f"{probe.role}-{digest}")

    @property
    def brief(self) -> Path:
        return self.path / "brief.md"

    def read(self, kind: type[_Kept]) -> _Kept | None:
        try:
            return msgspec.json.decode(self._file(kind).read_bytes(), type=kind)
        except FileNotFoundError:
            return None

    def write(self, value: Question | Answer | Folder | Feedback) -> None:
        write_atomically(self._file(type(value)), msgspec.json.encode(value))

    def drop(self, kind: type[Struct]) -> None:
        self._file(kind).unlink(missing_ok=True)

    def _file(self, kind: type[Struct]) -> Path:
        return self.path / f"{kind.__name__.lower()}.json"


def desks_folder(state_dir: Path, world_id: str) -> Path:
    return state_dir / "people" / world_id
