"""The tools that start a driver. Its programs, checks and limits come from the user's settings alone."""

from msgspec.structs import replace

from fcao.config.load_profile import load_profile
from fcao.config.overrides import Overrides
from fcao.config.profile import AdapterKind, AgentConfig, Profile
from fcao.core.identity import Role
from fcao.core.review import VERDICTS_OF
from fcao.errors import UsageError
from fcao.runtime import staffing
from fcao.runtime.detaching import Detached, detach
from fcao.runtime.options import ResumeOptions, RunOptions
from fcao.tools import catalog
from fcao.tools.reading import next_news
from fcao.tools.views import View, world_view
from fcao.tools.worlds import CONVERSATION, OpenWorld, world_in
from fcao.workspace.checkout import Checkout

GOAL_BY_MODEL = (
    "A conversation's model gave the goal through a tool; nobody compared it with the user's words."
)
UNCONFINED = (
    "A conversation and its sub-agents did the work, with the user's rights: FCAO did not confine them, "
    "or count what they spent."
)
_SECONDS_TO_OFFER = 45


def start_run(checkout: Checkout, tool: catalog.RunStart) -> View:
    detached = _open(checkout, tool, None, GOAL_BY_MODEL)
    with world_in(checkout, detached.world_id) as world:
        return world_view(world) | {"notices": detached.notices}


def open_world(checkout: Checkout, tool: catalog.WorldOpen) -> View:
    profile, notices = load_profile(checkout.root, None, Overrides()), []
    reviewers = {role: name for role, name in profile.roles.items() if role in VERDICTS_OF}
    try:
        detached = _open(checkout, tool, _led_by_conversation(profile, reviewers), GOAL_BY_MODEL, UNCONFINED)
    except UsageError as error:
        if not staffing.is_about_the_implied_agent(error):
            raise
        notices.append(staffing.only_rules_govern(error))
        detached = _open(checkout, tool, _led_by_conversation(profile, {}), GOAL_BY_MODEL, UNCONFINED)
    with world_in(checkout, detached.world_id) as world:
        return next_news(world, _SECONDS_TO_OFFER) | {"notices": notices + detached.notices}


def _led_by_conversation(profile: Profile, reviewers: dict[Role, str]) -> Profile:
    if CONVERSATION in reviewers.values():
        raise UsageError(f"the profile calls a reviewer {CONVERSATION!r}; give that agent another name")
    agents = profile.agents | {CONVERSATION: AgentConfig(adapter=AdapterKind.CONVERSATION)}
    return staffing.worked_by(replace(profile, agents=agents), CONVERSATION, reviewers)


def _open(checkout: Checkout, tool: catalog.Opening, profile: Profile | None, *caveats: str) -> Detached:
    plan = {"goal": tool.goal, "constraints": tool.constraints}
    return detach(
        RunOptions(path=checkout.root, plan=plan, profile=profile, split=tool.split, caveats=caveats)
    )


def resume(checkout: Checkout, tool: catalog.RunResume) -> View:
    with world_in(checkout, tool.world) as world:
        carry_on(checkout, world)
        return world_view(world)


def carry_on(checkout: Checkout, world: OpenWorld) -> None:
    # The driver of a world that has just come to rest is about to end.
    world.wait(_SECONDS_TO_OFFER, lambda: not world.state.at_rest)
    if not world.is_driven:
        detach(ResumeOptions(path=checkout.root, world=world.id, by_model=True))
        world.wait(0)
