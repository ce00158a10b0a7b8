"""The user's real model, and what a benchmark on it may cost."""

from collections.abc import Iterable
from dataclasses import dataclass

from fcao.adapters.openharness.provider import NoProviderError, find_provider
from fcao.adapters.pricing import Pricing, Tokens, find_pricing
from fcao.bench.arms import Arm
from fcao.bench.relay import Upstream
from fcao.bench.turns import Turn
from fcao.bench.workload import Workload
from fcao.config.profile import AgentConfig
from fcao.errors import UsageError

# Assumptions for the estimate alone. A real model takes more turns than the scripted one, and thinks aloud.
_TURNS_PER_AGENT = 8
_TURNS_PER_MODULE = 4
_FIXED_PROMPT_TOKENS = 8_000
_OUTPUT_PER_SOLUTION_TOKEN = 2


@dataclass(frozen=True)
class RealModel:
    upstream: Upstream
    pricing: Pricing | None

    def cost(self, turns: Iterable[Turn]) -> float | None:
        total = 0.0
        for turn in turns:
            if self.pricing is None or turn.input is None or turn.output is None:
                return None
            total += self.pricing(Tokens(turn.input, turn.output, turn.cached))
        return total


def real_model(agent: AgentConfig) -> RealModel | None:
    """None if no provider is set up."""
    try:
        provider = find_provider(agent)
    except NoProviderError:
        return None
    if provider.login:
        raise UsageError(
            f"the benchmark needs an API key, and cannot use {provider.label}. Or give --scripted"
        )
    upstream = Upstream(provider.api_format, provider.base_url, provider.model, provider.key or "none")
    return RealModel(upstream, find_pricing(provider.model, agent.price, provider.base_url))


def expected_turns(workload: Workload, arm: Arm) -> list[Tokens]:
    """A rough guess, with no caching."""
    modules = workload.modules
    written = sum(len(blank.body) for one in modules for blank in one.blanks) // 4
    read = sum(len(workload.files[path]) for one in modules for path in (one.path, *one.tests)) // 4
    agents = 1 if arm is Arm.SINGLE else 1 + len(modules) + (arm is Arm.VERIFIER)
    turns = _TURNS_PER_AGENT * agents + _TURNS_PER_MODULE * len(modules)
    prompt = _FIXED_PROMPT_TOKENS + (read + written) // agents
    return [Tokens(prompt, _OUTPUT_PER_SOLUTION_TOKEN * written // turns + 100)] * turns
