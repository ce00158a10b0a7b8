"""What an agent is allowed to do, whatever it is able to do."""

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct


class Authority(Struct, frozen=True, kw_only=True):
    scopes: tuple[tuple[str, ...], ...] = ()
    """Its ancestors' scopes, then its own. A change must lie in each, so authority only narrows."""
    protected: tuple[str, ...] = ()
    amends: tuple[str, ...] = ()
    """The protected files that it may change all the same."""
    subdelegate: bool = False
    proposers: tuple[str, ...] = ()
    """The agents below the root whose subtasks led to it. It is granted no tool that one of them lacks."""

    def may_change(self, path: str, *, is_new: bool = False) -> bool:
        """`path` is relative to the top of the work tree. A new file harms no protected one."""
        path = posixpath.normpath(path)
        if path.startswith(("/", "../")) or path == "..":
            return False
        if self.protected and not is_new and matches(self.protected, path):
            return matches(self.amends, path)
        return all(matches(scope, path) for scope in self.scopes) or matches(self.amends, path)


def matches(patterns: tuple[str, ...], path: str) -> bool:
    return path in patterns or _matcher(patterns)(path)


@lru_cache(maxsize=256)
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    # Imported late: reading a world's state needs no matching, and should start quickly.
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec([])
    for pattern in patterns:
        # An agent may name a path that is no pattern, such as `app/[user-id]/a.js`. It then means itself.
        with suppress(ValueError, re.error):
            spec += GitIgnoreSpec.from_lines([_anchored(pattern)])
    return spec.match_file


def _anchored(pattern: str) -> str:
    """Patterns are git's, except that a plain name means that one path and not its namesakes below."""
    return pattern if pattern.startswith(("/", "!", "*")) else f"/{pattern}"
