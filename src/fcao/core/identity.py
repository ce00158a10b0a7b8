"""Who acts in a world: the Primary, the Twin and named ephemeral agents."""

from enum import StrEnum

from msgspec import Struct

USER = "user"
AGENT = "agent"
CONVERSATION = "conversation"
FORGE = "forge"
"""With the roles of reviewers, these say who wrote, set or granted something."""
AGENT_OR_OTHERS = "agent_or_others"
"""An agent wrote the witness, and then others' commits changed tests that it may rest on."""


class Role(StrEnum):
    PRIMARY = "primary"
    WORKER = "worker"
    TWIN = "twin"
    AUDITOR = "auditor"
    ARBITER = "arbiter"
    INTEGRATOR = "integrator"


class AgentIdentity(Struct, frozen=True, kw_only=True):
    """One agent of one world. Its type, its name and its task's name are three things."""

    instance_id: str
    ephemeral_name: str
    """A handle for people. It never replaces the id."""
    role: Role
    agent_type: str | None
    """The name of the profile's agent that does its work, or None when it runs on rules alone."""
    task_name: str
    parent_agent_id: str | None
    """None for the Primary and the Twin, who are peers."""
    world_id: str
    lifetime: str = "until_join"


_NAMES = (
    "Atlas", "Vega", "Lyra", "Orion", "Rigel", "Mira", "Altair", "Carina",
    "Deneb", "Electra", "Sirius", "Capella", "Antares", "Spica", "Castor", "Pollux",
)  # fmt: skip


def ephemeral_name(number: int) -> str:
    """The name of a world's child, counting from 0: Atlas, Vega, ..., Atlas-2."""
    lap, index = divmod(number, len(_NAMES))
    return f"{_NAMES[index]}-{lap + 1}" if lap else _NAMES[index]
