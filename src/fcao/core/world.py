"""The boundary of one run: its goal, its files, its judge and its limits."""

from msgspec import Struct, field

from fcao.core.artifact import Base
from fcao.core.forecast.experience import Experience
from fcao.core.forecast.subjects import AgentTerms
from fcao.core.identity import Role
from fcao.core.plan import ROOT, TaskKind, TaskSpec
from fcao.core.policy import Policy
from fcao.core.verification import Check


class Ticket(Struct, frozen=True):
    """Its text is part of the goal."""

    url: str
    is_the_goal: bool
    """False where the user gave a goal as well, which may cover only a part of it."""


class World(Struct, frozen=True, kw_only=True):
    world_id: str
    goal: str
    ticket: Ticket | None = None
    constraints: tuple[str, ...] = ()
    policy: Policy = Policy()
    checks: tuple[Check, ...] = ()
    """They must pass on the final tree."""
    base: Base
    has_files: bool = True
    """False for `workspace.kind: none`, where nothing is merged or delivered."""
    roles: dict[Role, str]
    """The profile's agent for each role. A role that is absent runs on rules alone."""
    ladders: dict[str, tuple[str, ...]] = {}
    """The agents of each role or name that lists several, cheapest first."""
    setup_ref: str = ""
    """The address of what a later driver needs in order to carry on. The rules never read it."""
    caveats: tuple[str, ...] = ()
    """What the way in which it was opened leaves unchecked. The certificate repeats them."""
    agents: dict[str, AgentTerms] = {}
    history: Experience = field(default_factory=Experience)
    """What the ledger had learnt of these agents and tasks. It is pinned, so that a replay holds."""

    @property
    def root_task(self) -> TaskSpec:
        return TaskSpec(
            id=ROOT, goal=self.goal, kind=TaskKind.PRESERVE if self.policy.preserve else TaskKind.CHANGE
        )

    def terms_of(self, agent_type: str) -> AgentTerms:
        return self.agents.get(agent_type) or AgentTerms()
