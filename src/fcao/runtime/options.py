"""What a user asks for when they start or resume a world, through any front door."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fcao.adapters.function import AgentFunction
from fcao.config.overrides import Overrides
from fcao.config.profile import Profile
from fcao.core.world import Ticket

Source = Path | Mapping[str, object]


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    path: Path
    goal: str | None = None
    ticket: Ticket | None = None
    plan: Source | None = None
    profile: Source | Profile | None = None
    """A `Profile` is taken as it is, with nothing of the user's settings."""
    checks: Sequence[str] = ()
    split: str = "auto"
    base: str | None = None
    amends: Sequence[str] = ()
    preserve: bool = False
    overrides: Overrides = field(default_factory=Overrides)
    functions: Mapping[str, AgentFunction] = field(default_factory=dict)
    ask_trust: Callable[[str], bool] | None = None
    caveats: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ResumeOptions:
    path: Path
    world: str | None = None
    hint: str | None = None
    by_model: bool = False
    overrides: Overrides = field(default_factory=Overrides)
    functions: Mapping[str, AgentFunction] = field(default_factory=dict)
