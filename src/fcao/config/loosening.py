"""What in a repository's profile needs the user's trust.

Its checks and `workspace.setup` do not: they run confined, as the repository's own tests do.
A hidden check does, since it is handed the files of any folder.
"""

import json
from collections.abc import Iterator
from typing import Any

from fcao.config.layers import Layer, Layers
from fcao.config.overrides import with_limits
from fcao.config.profile import DEFAULT_BUDGET
from fcao.config.profile_values import NONE, is_none
from fcao.config.reading.wording import without_secrets
from fcao.core.policy import RiskClass, TwinMode

_LAXEST_FIRST: dict[tuple[str, str], list[str]] = {
    ("world", "commit_risk_class"): list(RiskClass),
    ("twin", "mode"): list(TwinMode),
}
_BUDGET_FIELDS = {"usd": "usd", "tokens": "tokens", "deadline": "deadline_ms"}


def loosenings(repository: Layer, own: Layers, options: Layer) -> list[str]:
    """One line for each key that goes beyond the user's `own` settings, and that no option overrides."""
    paths = [
        *_choices(repository),
        *_hidden_checks(repository, own),
        *_higher_limits(repository, own),
        *_weaker_guards(repository, own),
    ]
    return [_line(repository, path) for path in paths if options.get(*path) is None]


def _choices(repository: Layer) -> Iterator[tuple[str, ...]]:
    yield from ((key, name) for key in ("agents", "mcp_servers") for name in repository.get(key) or ())
    yield from (path for path in [("notify",), ("workspace", "copy")] if repository.get(*path))
    yield from (("cluster", key) for key in repository.get("cluster") or ())
    if is_none(repository.get("checks")):
        yield ("checks",)


def _hidden_checks(repository: Layer, own: Layers) -> Iterator[tuple[str, ...]]:
    """Also a command that takes the place of one of the user's, and so inherits its folder."""
    checks = repository.get("checks")
    for name, check in checks.items() if isinstance(checks, dict) else ():
        if isinstance(check, dict) and ("hidden" in check or own.get("checks", name, "hidden")):
            yield "checks", name


def _higher_limits(repository: Layer, own: Layers) -> Iterator[tuple[str, ...]]:
    budget = with_limits(DEFAULT_BUDGET, own.section("budget"))
    for key, field in _BUDGET_FIELDS.items():
        if (repository.get("budget", key) or 0) > getattr(budget, field):
            yield "budget", key


def _weaker_guards(repository: Layer, own: Layers) -> Iterator[tuple[str, ...]]:
    if repository.get("sandbox", "confine") is False and own.get("sandbox", "confine") is not False:
        yield "sandbox", "confine"
    for key in ("env", "writable", "readable"):
        if set(repository.get("sandbox", key) or ()) - set(own.get("sandbox", key) or ()):
            yield "sandbox", key
    # A project may choose its gate and its Twin, but not undercut what the user chose for every project.
    for path, order in _LAXEST_FIRST.items():
        theirs, mine = repository.get(*path), own.get(*path)
        if theirs and mine and order.index(theirs) < order.index(mine):
            yield path


def _line(repository: Layer, path: tuple[str, ...]) -> str:
    """Whole, so that nothing hides past a cut, and with no character that could redraw the terminal."""
    line = f"{'.'.join(path)}: {_spelled(path, repository.get(*path))}"
    printable = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
    return f"{repository.document.place(path)}: {without_secrets(printable)}"


def _spelled(path: tuple[str, ...], value: Any) -> str:
    if path == ("budget", "deadline"):
        return f"{value / 60_000:g} minutes"
    return NONE if is_none(value) else json.dumps(value, ensure_ascii=False)
