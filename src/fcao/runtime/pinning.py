"""Pins in a world what its estimates start from: its agents' models and prices, and the ledger's history."""

from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from fcao.config.profile import AdapterKind, AgentConfig, Profile
from fcao.core.forecast.experience import Experience
from fcao.core.forecast.model import Subject
from fcao.core.forecast.subjects import CLASSES, AgentTerms, class_of, fingerprint, identity_of
from fcao.core.plan import TaskSpec
from fcao.core.world import World
from fcao.errors import UsageError

_TOKENS_PRICED = 10_000
"""Few enough for the first tier of a price."""


def with_history(world: World, profile: Profile, tasks: Sequence[TaskSpec], history: Experience) -> World:
    in_use = {*world.roles.values(), *(task.agent for task in tasks), *chain(*world.ladders.values())}
    agents = {name: _terms(config, name in in_use) for name, config in profile.agents.items()}
    names = [terms.key(name) for name, terms in agents.items()]
    names += (fingerprint(check.command) for check in world.checks)
    return replace(
        world, agents=agents, history=history.about(_subjects(agents, (world.root_task, *tasks)), names)
    )


def _subjects(agents: dict[str, AgentTerms], tasks: Sequence[TaskSpec]) -> Iterator[Subject]:
    known = [(class_of(task), identity_of(task)) for task in tasks]
    for name, terms in agents.items():
        yield from (terms.subject(name, task_class) for task_class in CLASSES)
        yield from (terms.subject(name, *task) for task in known)


def _terms(config: AgentConfig, in_use: bool) -> AgentTerms:
    terms = AgentTerms(program=config.preset or config.adapter.value, model=config.model or "")
    if config.adapter is AdapterKind.OPENHARNESS and in_use:
        return _as_the_carrier_finds(terms, config)
    if price := config.price:
        cached = price.input if price.cached_input is None else price.cached_input
        return replace(terms, usd_per_million=(float(price.input), float(cached), float(price.output)))
    return terms


def _as_the_carrier_finds(terms: AgentTerms, config: AgentConfig) -> AgentTerms:
    from fcao.adapters.openharness.provider import find_provider
    from fcao.adapters.pricing import Tokens, find_pricing

    try:
        provider = find_provider(config)
    except UsageError:
        # A plan can be priced with no key. A run has been refused before it gets here.
        return _terms(config, in_use=False)
    terms, some = replace(terms, model=provider.model), _TOKENS_PRICED
    if (pricing := find_pricing(provider.model, config.price, provider.base_url)) is None:
        return terms
    kinds = (Tokens(some, 0), Tokens(some, 0, cache_read=some), Tokens(0, some))
    fresh, cached, output = (round(pricing(tokens) * 1e6 / some, 6) for tokens in kinds)
    return replace(terms, usd_per_million=(fresh, cached, output))
