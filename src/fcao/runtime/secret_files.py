"""Which values count as secrets in one checkout."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from fcao.config.profile import AgentConfig, McpServer, Profile
from fcao.sandbox import Secrets
from fcao.workspace.checkout import Checkout
from fcao.workspace.git import Git
from fcao.workspace.screening import lines_holding

_MADE_UP = (".example", ".sample", ".template", ".dist")
_FOLDERS_DOWN = 2
_MOST_COPIES_READ = 1_000


def known_secrets(checkout: Checkout, profile: Profile) -> Secrets:
    holders: list[AgentConfig | McpServer] = [*profile.agents.values()]
    holders += (grant.server for agent in profile.agents.values() for grant in agent.mcp.values())
    names = [name for holder in holders for name in (*holder.env, holder.api_key_env) if name]
    if profile.cluster and profile.cluster.api_key_env:
        names.append(profile.cluster.api_key_env)
    copies = (
        file
        for path in profile.workspace.copy
        for file in (checkout.root / path, *(checkout.root / path).rglob("*"))
    )
    files = [*_dotenv_files(checkout.root, _FOLDERS_DOWN), *itertools.islice(copies, _MOST_COPIES_READ)]
    secrets = Secrets.of_user([*names, *profile.sandbox.env], files)
    return secrets.without(_ordinary_names(checkout, secrets.short_values))


def _dotenv_files(folder: Path, depth: int) -> Iterator[Path]:
    _, folders, files = next(os.walk(folder), ("", [], []))
    yield from (folder / name for name in files if name.startswith(".env") and not name.endswith(_MADE_UP))
    for name in folders if depth else ():
        if not name.startswith(".") and name != "node_modules" and not (folder / name).is_symlink():
            yield from _dotenv_files(folder / name, depth - 1)


def _ordinary_names(checkout: Checkout, values: list[bytes]) -> set[bytes]:
    """`SORT_KEY=created_at` is no secret where committed code or paths say `created_at`."""
    if not values or not checkout.is_repository:
        return set()
    git = Git.of_user(checkout.root)
    paths = git.attempt("ls-tree", "-r", "-z", "--name-only", "HEAD").stdout
    lines = lines_holding(git, "HEAD", values, ":(exclude,glob)**/.env*")
    return {value for value in values if value in paths or value in lines}
