"""Libraries that only some users need come as extras of the distribution."""

from importlib.util import find_spec

from fcao.errors import UsageError


def require_extra(extra: str, module: str) -> None:
    """`module` is a top-level package that the extra brings, and nothing else does."""
    if find_spec(module) is None:
        raise UsageError(
            f"this needs FCAO's `{extra}` extra; in FCAO's clone, run `pipx install --force '.[{extra}]'`, "
            f"or `pip install '.[{extra}]'` in its environment"
        )
