"""Follows names in `agents` to the settings that they stand for."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from fcao.config.layers import Layers, Values, adapter_of
from fcao.config.mcp_servers import check_server, with_servers
from fcao.config.overrides import Overrides
from fcao.config.presets import PRESETS, expand
from fcao.config.profile import AdapterKind, AgentConfig
from fcao.config.profile_values import NONE
from fcao.config.reading.shapes import KeyPath
from fcao.config.reading.wording import did_you_mean, quoted
from fcao.core.identity import Role
from fcao.errors import UsageError

DEFAULT = "default"
IMPLIED = "the default agent"
"""The place of the agent that a profile with no `agents` gets."""

_ROLE_NAMES = frozenset(Role)
_BUILT_IN: dict[str, Values] = {
    AdapterKind.OPENHARNESS.value: {},
    AdapterKind.HUMAN.value: {"adapter": AdapterKind.HUMAN.value},
} | {name: {"preset": name} for name in PRESETS}
_PROCESS_KEYS = ("env", "writable")
_HOST_KEYS = (*_PROCESS_KEYS, "mcp")
_KEYS_OF: dict[str, tuple[str, ...]] = {
    AdapterKind.OPENHARNESS: ("model", "api_format", "base_url", "api_key_env", "max_turns", *_HOST_KEYS),
    AdapterKind.COMMAND: ("model", "command", "preset", *_PROCESS_KEYS),
    AdapterKind.ACP: ("model", "command", *_HOST_KEYS),
    AdapterKind.A2A: ("url", "api_key_env"),
    AdapterKind.MCP: ("command", "url", "api_key_env", "tool", "arguments", *_PROCESS_KEYS),
    AdapterKind.HUMAN: (),
}
_ONE_KEY_OF: dict[str, tuple[str, ...]] = {
    AdapterKind.COMMAND: ("command", "preset"),
    AdapterKind.ACP: ("command",),
    AdapterKind.A2A: ("url",),
    AdapterKind.MCP: ("command", "url"),
}


class Agent(Struct, frozen=True):
    name: str
    settings: Values
    place: str

    def config(self) -> AgentConfig:
        return expand(msgspec.convert(self.settings | {"adapter": adapter_of(self.settings)}, AgentConfig))


class AgentNames:
    """A name that stands for `none` resolves to None."""

    def __init__(self, layers: Layers, overrides: Overrides) -> None:
        self._layers = layers
        self.ladders: dict[str, list[Agent]] = {}
        """By each name that stands for several agents."""
        self._entries = layers.section("agents")
        self._resolved: dict[str, Agent | None] = {
            name: Agent(name, {"adapter": AdapterKind.FUNCTION}, f"agents[{name!r}]")
            for name in overrides.functions
        }
        if DEFAULT not in self._entries and DEFAULT not in self._resolved:
            is_implied = not (self._entries or self._resolved)
            self._resolved[DEFAULT] = Agent(DEFAULT, {}, IMPLIED) if is_implied else None
        if overrides.agent:
            self._replace_default(overrides.agent)

    def resolve_all(self) -> dict[str, Agent | None]:
        return {name: self._defined(name, ()) for name in [*self._entries, *self._resolved]}

    def _replace_default(self, name: str) -> None:
        given = dict(self._resolved)
        chosen = self._named(name, "--agent", ())
        if chosen is None:
            raise UsageError(f"--agent: {quoted(name)} stands for no agent; choose one of {self._choices()}")
        self._resolved = given | {DEFAULT: chosen}
        self.ladders = {DEFAULT: self.ladders[name]} if name in self.ladders else {}

    def _defined(self, name: str, trail: tuple[str, ...]) -> Agent | None:
        if name not in self._resolved:
            entry, path = self._entries[name], ("agents", name)
            rungs = entry if isinstance(entry, list) else [entry]
            paths = [(*path, index) for index in range(len(rungs))] if len(rungs) > 1 else [path]
            ladder = [self._rung(rung, at, (*trail, name)) for rung, at in zip(rungs, paths, strict=True)]
            self._resolved[name] = ladder[0]
            if ladder[0] and len(steps := self._steps(rungs, ladder)) > 1:
                self.ladders[name] = steps
        return self._resolved[name]

    def _steps(self, rungs: list[Values | str], agents: list[Agent | None]) -> list[Agent]:
        """A rung that names a ladder stands for all of it. Settings given in place get a number."""
        steps: dict[str, Agent] = {}
        for number, (rung, agent) in enumerate(zip(rungs, agents, strict=True), 1):
            if agent and isinstance(rung, str):
                steps |= {one.name: one for one in self.ladders.get(rung, [agent])}
            elif agent:
                name = agent.name if number == 1 else f"{agent.name}[{number}]"
                steps[name] = replace(agent, name=name)
        return list(steps.values())

    def _rung(self, rung: Values | str, path: KeyPath, trail: tuple[str, ...]) -> Agent | None:
        if isinstance(rung, str):
            return self._named(rung, self._layers.place(*path), trail)
        return Agent(trail[-1], self._checked(rung, path), self._layers.place(*path))

    def _named(self, name: str, place: str, trail: tuple[str, ...]) -> Agent | None:
        if name not in trail and (name in self._entries or name in self._resolved):
            return self._defined(name, trail)
        if name.lower() == NONE:
            return None
        if name.lower() in _BUILT_IN:
            return Agent(name.lower(), _BUILT_IN[name.lower()], place)
        if name in trail:
            raise UsageError(f"{place}: these agents name each other: {' -> '.join((*trail, name))}")
        if name in _ROLE_NAMES:
            return self._named(DEFAULT, place, (*trail, name))
        otherwise = f"; choose one of {self._choices()}, or define it, as in `NAME: {{command: [my-agent]}}`"
        raise UsageError(
            f"{place}: unknown agent {quoted(name)}{did_you_mean(name, self._known()) or otherwise}"
        )

    def _checked(self, settings: Values, path: KeyPath) -> Values:
        adapter = adapter_of(settings)
        for key in settings:
            if key not in ("adapter", "price", *_KEYS_OF[adapter]):
                cause = f"the {adapter} adapter has no use for this key; remove it, or change `adapter`"
                raise self._layers.error((*path, key), cause)
        if preset := settings.get("preset"):
            if preset.lower() not in PRESETS:
                cause = f"unknown preset {quoted(preset)}; choose one of {', '.join(PRESETS)}"
                raise self._layers.error((*path, "preset"), cause)
            return settings | {"preset": preset.lower()}
        if (needed := _ONE_KEY_OF.get(adapter)) and not settings.keys() & needed:
            keys = " or ".join(f"a `{key}`" for key in needed)
            raise self._layers.error(path, f"an agent on the {adapter} adapter needs {keys}")
        if adapter == AdapterKind.MCP:
            check_server(self._layers, settings, path)
        if grants := settings.get("mcp"):
            return settings | {"mcp": with_servers(self._layers, grants, (*path, "mcp"))}
        return settings

    def _known(self) -> list[str]:
        given = [name for name, agent in self._resolved.items() if agent]
        return list(dict.fromkeys([*self._entries, *given, *_BUILT_IN]))

    def _choices(self) -> str:
        return ", ".join(self._known())
