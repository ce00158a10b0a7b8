"""The little Markdown that briefs are made of."""

import re
from collections.abc import Iterable


def sections(*titled: tuple[str, str | None]) -> str:
    return "\n\n".join(f"# {title}\n\n{text}" for title, text in titled if text) + "\n"


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def fenced(text: str) -> str:
    """A fence longer than any in the text, so that output cannot pass for part of the brief."""
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}\n{text}\n{fence}"
