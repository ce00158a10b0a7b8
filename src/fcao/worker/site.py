"""A world as a worker has it: a checkout of its base, and the services that a driver would have."""

import asyncio
import dataclasses
from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from fcao.adapters.cluster.enclosure import make_shallow
from fcao.adapters.cluster.files import write_files
from fcao.adapters.cluster.messages import Ticket, WorldParcel
from fcao.adapters.cluster.post import Post, new_repository
from fcao.adapters.protocol import Adapter
from fcao.checks.private import private_folder
from fcao.config.profile import ClusterConfig, Profile
from fcao.core.identity import Role
from fcao.files import remove
from fcao.ledger.store import Ledger
from fcao.runtime import staffing
from fcao.runtime.checking import Checker
from fcao.runtime.observer import Observer
from fcao.runtime.services import Services
from fcao.runtime.setup import Setup
from fcao.runtime.surroundings import Surroundings
from fcao.workspace.checkout import Checkout
from fcao.workspace.files import folder_name
from fcao.workspace.private import GitWorkspace
from fcao.workspace.repository import Repository

_CHECKOUTS = "checkout"
_SHA1_LENGTH = 40


class Site:
    def __init__(self, place: Path, inbox: Repository, parcel: WorldParcel, own: ClusterConfig) -> None:
        """Blocks. `inbox` holds the parcel, and becomes the checkout's repository."""
        assert parcel.profile.cluster is not None
        self.save_every_seconds = parcel.profile.cluster.save_every / 1000
        origins = tuple(Path(path).expanduser() for path in parcel.origins)
        self._root = root = _check_out(inbox, place / _CHECKOUTS / _name_of(origins[0].name), parcel)
        checkout = Checkout(root, is_repository=True)
        # The worker's own settings say which of its keys to hide and to mask.
        around = Surroundings.of(checkout, replace(parcel.profile, cluster=own), origins)
        profile = replace(parcel.profile, cluster=None)
        setup = Setup(profile, str(place / "home"), parcel.base.tree if parcel.base else None)
        workspace = setup.workspace(checkout, place.name, around.secrets)
        workspace.start(parcel.base.commit if parcel.base else None)
        self._adapters: dict[str, Adapter] = {}
        self._hiring = asyncio.Lock()
        # Its ledger holds no event. It is there for the texts of checks.
        ledger = Ledger(checkout.make_state_dir())
        self.services = Services(ledger, setup, workspace, around, self._adapters, Observer())
        self.repository = workspace.repository if isinstance(workspace, GitWorkspace) else None
        self.post = Post(self.repository or Repository(root / ".git"), own.git)
        self.post.serve(parcel)
        self.checker = Checker(self.services)
        self.turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        """By agent, since a job may come back here while its earlier run is still ending."""

    @classmethod
    async def open(cls, place: Path, ticket: Ticket, own: ClusterConfig) -> "Site":
        object_format = "sha1" if len(ticket.world) == _SHA1_LENGTH else "sha256"
        post = Post(new_repository(place / "inbox", object_format, bare=False), own.git)
        await post.fetch(ticket.world_folder, tags=True)
        parcel = await post.unpack(ticket.world, WorldParcel)
        return await asyncio.to_thread(cls, place, post.repository, parcel, own)

    async def services_for(self, agent: str, observer: Observer) -> Services:
        async with self._hiring:
            if agent not in self._adapters:
                self._adapters |= await asyncio.to_thread(self._hire, self.services.setup.profile, agent)
        return dataclasses.replace(self.services, observer=observer)

    async def close(self) -> None:
        await self.services.close()
        self.services.ledger.close()

    def _hire(self, profile: Profile, agent: str) -> dict[str, Adapter]:
        profile = replace(profile, roles={Role.WORKER: agent})
        adapters = staffing.hire(profile, (), self._root, self.services.secrets, {})
        staffing.require_prices(profile, adapters, profile.usd_budget_is_users, Observer())
        return adapters


def clear(place: Path) -> None:
    """Removes a site, with the environments that were built for it."""
    for root in place.glob(f"{_CHECKOUTS}/*"):
        remove(private_folder(root))
    remove(place)


def _name_of(project: str) -> str:
    """Some projects rely on the name of their folder."""
    is_plain = project not in ("", ".", "..") and {"/", "\0"}.isdisjoint(project)
    return project if is_plain else folder_name(project)


def _check_out(inbox: Repository, root: Path, parcel: WorldParcel) -> Path:
    root.mkdir(parents=True)
    repository = Repository(inbox.git_dir.rename(root / ".git"))
    if parcel.cuts:
        make_shallow(repository, parcel.cuts, parcel.tags)
    if parcel.base:
        repository.git.over(root).run("reset", "--quiet", "--hard", parcel.base.commit, "--")
    (repository.git_dir / "info/exclude").write_bytes(parcel.exclude_rules)
    write_files(root, parcel.copies)
    for name in parcel.copies.keys() & parcel.programs:
        (root / name).chmod(0o700)
    return root
