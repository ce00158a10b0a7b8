"""Gives each role its agent."""

from collections.abc import Iterator
from difflib import get_close_matches
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from fcao.config.agent_names import DEFAULT, Agent, AgentNames
from fcao.config.layers import Layers
from fcao.config.overrides import Overrides
from fcao.config.profile import AgentConfig
from fcao.config.reading.wording import quoted
from fcao.core.identity import Role
from fcao.core.review import VERDICTS_OF


class Casting(Struct, frozen=True):
    agents: dict[str, AgentConfig]
    roles: dict[Role, str]
    ladders: dict[str, tuple[str, ...]]
    places: dict[str, str]
    notes: list[str]


def cast_agents(layers: Layers, overrides: Overrides) -> Casting:
    names = AgentNames(layers, overrides)
    by_name = names.resolve_all()
    if overrides.model:
        by_name = _with_model(by_name, overrides.model)
    roles = {role: agent for role in Role if (agent := by_name.get(role, by_name[DEFAULT]))}
    ladders = _ladders(names.ladders, by_name)
    # A function is looked up by its own name, so a task cannot reach it by another.
    named = {
        name: agent
        for name, agent in by_name.items()
        if agent and (name == agent.name or agent.name not in overrides.functions)
    }
    named = {rung.name: rung for rungs in ladders.values() for rung in rungs} | named
    named |= {agent.name: agent for agent in roles.values()}
    return Casting(
        agents={name: agent.config() for name, agent in named.items()},
        roles={role: agent.name for role, agent in roles.items()},
        ladders={name: tuple(rung.name for rung in rungs) for name, rungs in ladders.items()},
        places={f"agents.{name}": agent.place for name, agent in named.items()},
        notes=list(
            _notes_on_misspelt_roles(
                layers, {one.name for one in (*roles.values(), *chain(*ladders.values()))}
            )
        ),
    )


def _ladders(given: dict[str, list[Agent]], by_name: dict[str, Agent | None]) -> dict[str, list[Agent]]:
    """A reviewer is not tried and found wanting, so it is the first agent of its list."""
    of_default = {role.value: given[DEFAULT] for role in Role if role not in by_name and DEFAULT in given}
    return {name: rungs for name, rungs in (given | of_default).items() if name not in VERDICTS_OF}


def _notes_on_misspelt_roles(layers: Layers, in_roles: set[str]) -> Iterator[str]:
    """Any name is valid, so `wroker` cannot be refused. A name such as `worker2` is surely meant."""
    given = layers.section("agents")
    unfilled = [str(role) for role in (DEFAULT, *Role) if role not in given]
    for name in given:
        if name.isalpha() and name not in in_roles and name not in (DEFAULT, *Role):
            for role in get_close_matches(name.lower(), unfilled, n=1, cutoff=0.8):
                yield (
                    f"{layers.place('agents', name)}: {quoted(name)} is not a role, "
                    f"so only tasks that name it get it; did you mean {quoted(role)}?"
                )


def _with_model(by_name: dict[str, Agent | None], model: str) -> dict[str, Agent | None]:
    in_roles = {agent.name for name in (DEFAULT, *Role) if (agent := by_name.get(name))}
    changed = dict(by_name)
    for name, agent in by_name.items():
        if agent and agent.name in in_roles and "model" not in agent.settings:
            changed[name] = replace(agent, settings=agent.settings | {"model": model})
        elif agent and DEFAULT in (name, agent.name):
            # An agent that `default` only points to keeps its own model, for whoever else names it.
            changed[name] = Agent(DEFAULT, agent.settings | {"model": model}, agent.place)
    return changed
