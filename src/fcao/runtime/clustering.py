"""Gives a world its cluster, if its profile has one. Otherwise nothing of a cluster is imported."""

import asyncio
import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from fcao.core.artifact import Revision
from fcao.core.plan import TaskSpec
from fcao.core.rules.wording import listed
from fcao.errors import UsageError
from fcao.extras import require_extra
from fcao.runtime import staffing
from fcao.runtime.observer import Observer
from fcao.runtime.services import Services
from fcao.runtime.setup import Setup
from fcao.workspace.protocol import Workspace

if TYPE_CHECKING:
    from fcao.adapters.cluster.cluster import Cluster


def with_cluster(
    services: Services, root: Path, base: Revision, tasks: Iterable[TaskSpec], *, has_usd_budget: bool = False
) -> Services:
    profile, observer = services.setup.profile, services.observer
    if profile.cluster is None:
        return services
    profile = replace(profile, usd_budget_is_users=profile.usd_budget_is_users or has_usd_budget)
    cluster = _join(replace(services.setup, profile=profile), root, services.workspace, base, observer)
    from fcao.adapters.cluster.adapter import ClusterAdapter
    from fcao.adapters.cluster.world import kept_here

    names = (name for name in staffing.agents_in_use(profile, tasks) if name not in services.adapters)
    adapters = {name: ClusterAdapter(profile.agents[name], cluster) for name in names}
    staffing.require_prices(profile, adapters, profile.usd_budget_is_users, observer)
    if kept := kept_here(profile):
        observer.notice(f"Workers get no copy of {listed(kept)}. `cluster.send` names those that may go.")
    return dataclasses.replace(services, adapters={**services.adapters, **adapters}, cluster=cluster)


def leave_cluster(setup: Setup, root: Path, workspace: Workspace, base: Revision) -> str | None:
    """Ends the jobs, and removes the refs, that a dead driver left. Says why not, where it cannot."""
    if setup.profile.cluster is None or not setup.tickets.exists():
        return None
    try:
        asyncio.run(_join(setup, root, workspace, base, Observer()).dispatch.close())
    except UsageError as error:
        return f"its cluster may still hold jobs and refs of it: {error}"
    return "its refs could not be removed from `cluster.git`" if setup.tickets.exists() else None


def _join(setup: Setup, root: Path, workspace: Workspace, base: Revision, observer: Observer) -> "Cluster":
    require_extra("cluster", "temporalio")
    from fcao.adapters.cluster.cluster import Cluster

    return asyncio.run(Cluster.join(setup.profile, root, setup.tickets, workspace, base, observer.notice))
