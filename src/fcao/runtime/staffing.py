"""Makes the adapters that a world will use, and refuses agents that cannot do their part."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from fcao.adapters.function import AgentFunction
from fcao.adapters.protocol import Adapter
from fcao.adapters.registry import make_adapter
from fcao.config.agent_names import IMPLIED
from fcao.config.cluster import can_travel
from fcao.config.profile import Profile
from fcao.core.identity import Role
from fcao.core.plan import TaskSpec, in_dependency_order
from fcao.core.planner.graph import Graph
from fcao.core.planner.grouping import fewest
from fcao.core.policy import Policy, SplitMode, TwinMode
from fcao.core.review import VERDICTS_OF
from fcao.errors import UsageError
from fcao.runtime.observer import Observer
from fcao.sandbox import Secrets


def roles_in_use(profile: Profile) -> dict[Role, str]:
    may_review = profile.twin_mode is not TwinMode.OFF
    return {role: name for role, name in profile.roles.items() if may_review or role not in VERDICTS_OF}


def require_hands(profile: Profile, policy: Policy, tasks: Sequence[TaskSpec]) -> None:
    """Refuses work that no agent could take, or that needs more agents than the world may start."""
    where, roles = place_of(profile, "agents"), profile.roles
    if not tasks or not all(task.agent for task in tasks):
        if Role.PRIMARY not in roles and Role.WORKER not in roles:
            raise UsageError(
                f"{where}no agent would do the work: give `default`, `primary` or `worker` an agent"
            )
        if policy.split is SplitMode.ALWAYS and Role.WORKER not in roles:
            raise UsageError(f"{where}--split always needs an agent for `worker` or `default`")
    if not tasks:
        return
    most = policy.limits.max_agents
    needed = len(tasks if policy.split is SplitMode.ALWAYS else fewest(Graph(in_dependency_order(tasks))))
    if needed > most:
        raise UsageError(
            f"{place_of(profile, 'topology.max_agents')}the plan needs {needed} agents, and "
            f"topology.max_agents is {most}; raise it, or let FCAO group the tasks (--split auto)"
        )


def agents_in_use(profile: Profile, tasks: Iterable[TaskSpec]) -> list[str]:
    names = [*roles_in_use(profile).values(), *(task.agent for task in tasks)]
    names += (rung for name in (*profile.roles, *names) for rung in profile.ladders.get(name or "", ()))
    return list(filter(None, dict.fromkeys(names)))


def hire(
    profile: Profile,
    tasks: Iterable[TaskSpec],
    root: Path,
    secrets: Secrets,
    functions: Mapping[str, AgentFunction],
) -> dict[str, Adapter]:
    """Leaves out those that a cluster's workers run, with their own programs and keys."""
    adapters: dict[str, Adapter] = {}
    for name in agents_in_use(profile, tasks):
        if profile.cluster and can_travel(profile.agents[name]):
            continue
        try:
            adapters[name] = make_adapter(name, profile.agents[name], root, secrets, functions)
        except UsageError as error:
            raise UsageError(f"{place_of(profile, f'agents.{name}')}{error}") from None
        if lacking := [one for one in profile.required_interface if not hasattr(adapters[name], one)]:
            where = place_of(profile, "adapters.required_interface")
            raise UsageError(f"{where}the adapter of agent {name!r} has no {', '.join(lacking)}")
    return adapters


def is_about_the_implied_agent(error: UsageError) -> bool:
    """Someone who named no agent, and has no provider for OpenHarness, has asked for no reviewing model."""
    return str(error).startswith(f"{IMPLIED}: ")


def worked_by(profile: Profile, agent: str, reviewers: dict[Role, str]) -> Profile:
    """That agent does all the work and none of the judging."""
    working = {role: agent for role in Role if role not in VERDICTS_OF}
    return replace(profile, roles=working | reviewers, ladders={})


def only_rules_govern(error: UsageError) -> str:
    return f"No model reviews the work, so the Twin's rules alone govern it ({error})."


def require_prices(
    profile: Profile, adapters: Mapping[str, Adapter], is_users: bool, observer: Observer
) -> None:
    """A money budget holds only over agents whose cost is known."""
    unpriced = _names(name for name, one in adapters.items() if not one.capabilities().reports_cost)
    if unpriced and is_users:
        raise UsageError(
            f"{place_of(profile, 'budget.usd')}a money budget cannot be held, since the cost of agent "
            f"{unpriced} is not known; give the agent a `price` (for a function, set its "
            "`reports_usage` to True), or drop the money budget"
        )
    if uncounted := _names(name for name, one in adapters.items() if not one.capabilities().reports_tokens):
        observer.notice(
            f"Agent {uncounted} may report no usage. Then money and token budgets give way to the deadline."
        )
    if unpriced and unpriced != uncounted and profile.budget.usd is not None:
        observer.notice(
            f"The cost of agent {unpriced} is not known, so the other limits stand in for the money budget."
        )


def _names(agents: Iterable[str]) -> str:
    return ", ".join(map(repr, agents))


def place_of(profile: Profile, key: str) -> str:
    """The start of a message about that key: its file and line, if a file set it."""
    return f"{profile.places[key]}: " if key in profile.places else ""
