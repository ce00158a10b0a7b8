"""What the user tells a run after it has started. Each instruction extends the goal."""

from enum import StrEnum

from msgspec import Struct

from fcao.core.artifact import Revision


class InstructionKind(StrEnum):
    """The command or option that gave an instruction."""

    HINT = "hint"
    SEND = "send"
    REJECT = "reject"
    REOPEN = "reopen"


class Instruction(Struct, frozen=True, kw_only=True):
    kind: InstructionKind
    text: str
    task_id: str | None = None
    """None for a hint, which is for every agent, and for a message to the Twin."""
    by_model: bool = False
    """A conversation's model gave it through a tool, so it does not have the user's authority."""
    base: Revision | None = None
    """The merged tree at the time of a `reopen`. The instruction's witness must fail on it."""

    @property
    def is_for_twin(self) -> bool:
        return self.kind is InstructionKind.SEND and self.task_id is None
