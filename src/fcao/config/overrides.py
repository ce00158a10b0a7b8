"""The options of `run`, read by the same rules as the keys that they override."""

from collections.abc import Collection

import msgspec
from msgspec import Struct

from fcao.config.layers import Layer, Values
from fcao.config.reading.document import OptionsDocument
from fcao.config.reading.shapes import KeyPath
from fcao.core.policy import Budget

_KEY_OF_OPTION = {
    "twin": ("twin", "mode"),
    "risk": ("world", "commit_risk_class"),
    "deadline": ("budget", "deadline"),
    "budget": ("budget", "usd"),
    "max_tokens": ("budget", "tokens"),
}


class Overrides(Struct, frozen=True):
    agent: str | None = None
    model: str | None = None
    twin: str | None = None
    risk: str | None = None
    deadline: str | None = None
    budget: float | str | None = None
    max_tokens: int | str | None = None
    functions: Collection[str] = ()
    """The keys of `fcao.run(agents=...)`: roles, `default` or other names."""

    def layer(self) -> Layer:
        data: dict[str, Values] = {}
        options: dict[KeyPath, str] = {}
        for option, (section, key) in _KEY_OF_OPTION.items():
            data.setdefault(section, {})[key] = getattr(self, option)
            options[section, key] = f"--{option.replace('_', '-')}"
        return Layer.of(OptionsDocument("the options", data, options))


def override_budget(budget: Budget, overrides: Overrides) -> Budget:
    return with_limits(budget, overrides.layer().get("budget") or {})


def with_limits(budget: Budget, section: Values) -> Budget:
    limits = {"deadline_ms" if key == "deadline" else key: value for key, value in section.items()}
    return msgspec.structs.replace(budget, **limits)
