"""What the server's owner has settled: its repository, profile and token, and where tasks are kept."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from fcao.adapters.protocol import CapabilityProfile
from fcao.config.profile import AdapterKind, Profile
from fcao.errors import UsageError
from fcao.files import write_atomically
from fcao.folders import worlds_dir
from fcao.listening import new_token
from fcao.runtime import staffing
from fcao.runtime.intake import read_order
from fcao.runtime.options import RunOptions
from fcao.sandbox import Secrets
from fcao.sandbox.vault import make_vault
from fcao.workspace.checkout import Checkout
from fcao.workspace.files import folder_name

TOKEN_VARIABLE = "FCAO_SERVE_TOKEN"
_SHORTEST_TOKEN = 8


@dataclass(frozen=True)
class Premises:
    checkout: Checkout
    profile: Profile
    reports_tokens: bool
    reports_cost: bool

    @classmethod
    def of(cls, checkout: Checkout, profile: Profile) -> "Premises":
        """Refuses a profile that no task could be worked with."""
        root = checkout.root
        secrets = read_order(checkout, RunOptions(path=root, goal="Serve", profile=profile)).around.secrets
        able = list(_capabilities(profile, root, secrets))
        counts, prices = all(one.reports_tokens for one in able), all(one.reports_cost for one in able)
        return cls(checkout, profile, counts, prices)

    @property
    def folder(self) -> Path:
        return worlds_dir().with_name("served") / self._name

    @property
    def _name(self) -> str:
        return folder_name(f"{self.checkout.root.name} {self.checkout.root}")

    def token(self) -> tuple[str, Path | None]:
        """And its file, if none was given. That lies where no agent can read, and outlasts a restart."""
        if (given := os.environ.get(TOKEN_VARIABLE)) is not None:
            given = given.strip()
            if len(given) < _SHORTEST_TOKEN or not (given.isascii() and given.isprintable()):
                raise UsageError(f"{TOKEN_VARIABLE} must hold at least {_SHORTEST_TOKEN} ASCII characters")
            return given, None
        path = make_vault() / "tokens" / self._name
        if not path.exists():
            write_atomically(path, new_token().encode())
        return path.read_text().strip(), path


def _capabilities(profile: Profile, root: Path, secrets: Secrets) -> Iterator[CapabilityProfile]:
    """Another server is asked only when a task needs it, so that servers can start in any order."""
    remote = {name: one for name, one in profile.agents.items() if one.adapter is AdapterKind.A2A}
    for priced in (one.price is not None for one in remote.values()):
        yield CapabilityProfile(reports_tokens=priced, reports_cost=priced)
    roles = {role: name for role, name in profile.roles.items() if name not in remote}
    ladders = {
        key: tuple(name for name in rungs if name not in remote) for key, rungs in profile.ladders.items()
    }
    for adapter in staffing.hire(
        replace(profile, roles=roles, ladders=ladders), (), root, secrets, {}
    ).values():
        yield adapter.capabilities()
