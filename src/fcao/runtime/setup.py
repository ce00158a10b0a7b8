"""What is stored with a world so that a later command can go on with it."""

import hashlib
import os
from pathlib import Path

import msgspec
from msgspec.structs import replace

from fcao.config.profile import Profile, WorkspaceKind
from fcao.core.state import State
from fcao.errors import FcaoError, UsageError
from fcao.folders import vault_dir
from fcao.ledger.store import Ledger
from fcao.sandbox import Secrets
from fcao.workspace.checkout import Checkout
from fcao.workspace.empty import EmptyWorkspace
from fcao.workspace.private import GitWorkspace


class Setup(msgspec.Struct, frozen=True):
    profile: Profile
    """It names variables, and never holds their values."""
    home: str
    """The world's own folder, outside the checkout."""
    base_tree: str | None = None
    """None for a world with no files, whose trees say nothing of what a check will find."""

    @classmethod
    def of(cls, ledger: Ledger, state: State) -> "Setup":
        return msgspec.json.decode(ledger.blobs.get(state.world.setup_ref), type=cls)

    def copying(self, files: tuple[str, ...]) -> "Setup":
        """With further files that every tree gets, and no commit does."""
        workspace = replace(self.profile.workspace, copy=(*self.profile.workspace.copy, *files))
        return replace(self, profile=replace(self.profile, workspace=workspace))

    @property
    def vault(self) -> Path:
        """The world's part of the vault. Its name is short, since a socket's path in it must be."""
        return vault_dir() / hashlib.sha256(os.fsencode(self.home)).hexdigest()[:10]

    @property
    def people_dir(self) -> Path:
        """Holds people's work trees, hidden from agents. Jest finds no test below a `.git` directory."""
        return vault_dir() / "people" / self.vault.name

    @property
    def tickets(self) -> Path:
        """Names the jobs that were sent to a cluster."""
        return Path(self.home, "tickets")

    @property
    def home_exists(self) -> bool:
        return Path(self.home).exists()

    def has_work(self, state: State) -> bool:
        """False once `fcao clean` has removed the world's private repository."""
        return not state.world.has_files or self.home_exists

    def require_work(self, state: State) -> None:
        if not self.has_work(state):
            world_id = state.world.world_id
            raise UsageError(
                f"`fcao clean` removed the work of world {world_id}, so only a new run can go on"
            )

    def workspace(
        self, checkout: Checkout, world_id: str, secrets: Secrets | None = None
    ) -> GitWorkspace | EmptyWorkspace:
        config = self.profile.workspace
        if config.kind is WorkspaceKind.NONE:
            return EmptyWorkspace(Path(self.home))
        return GitWorkspace(checkout, world_id, Path(self.home), copy=config.copy, secrets=secrets)

    def git_workspace(self, checkout: Checkout, state: State) -> GitWorkspace:
        """For reading a world's files, or merging them."""
        world_id = state.world.world_id
        workspace = self.workspace(checkout, world_id)
        if not isinstance(workspace, GitWorkspace):
            raise FcaoError(f"world {world_id} has no files (`workspace.kind: none`)")
        if not self.has_work(state):
            result = state.delivery and (state.delivery.branch or state.delivery.patch)
            raise FcaoError(
                f"the work of world {world_id} was removed" + (f"; its result is {result}" if result else "")
            )
        return workspace
