"""`fcao doctor`: tries each thing that a run needs, without starting an agent or calling a provider."""

import asyncio
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from fcao.config.load_profile import load_profile
from fcao.config.overrides import Overrides
from fcao.config.profile import Profile, SandboxConfig
from fcao.core.policy import Policy
from fcao.errors import FcaoError
from fcao.folders import environments_dir, worlds_dir
from fcao.runtime import hiding, judging, staffing
from fcao.runtime.surroundings import Surroundings
from fcao.sandbox import Sandboxes, Secrets
from fcao.workspace.checkout import Checkout
from fcao.workspace.git import Git


@dataclass(frozen=True)
class Finding:
    subject: str
    ok: bool
    detail: str
    """What was found, or the fault and its remedy."""


def examine(checkout: Checkout, source: Path | None) -> Iterator[Finding]:
    yield _try("git", lambda: _git(checkout))
    yield _try("folders", _folders)
    try:
        profile = load_profile(checkout.root, source, Overrides())
    except FcaoError as error:
        yield Finding("profile", False, str(error))
        yield _try("confinement", lambda: _confinement(SandboxConfig()))
        return
    yield Finding("profile", True, " ".join(profile.notes) or "read without fault")
    yield _try("provider", lambda: _agents(checkout.root, profile))
    confinement = _try("confinement", lambda: _confinement(profile.sandbox))
    if confinement.ok:
        yield _try("checks", lambda: _checks(checkout, profile))
    else:
        yield _try(
            "checks", lambda: _checks(checkout, replace(profile, sandbox=SandboxConfig(confine=False)))
        )
    yield confinement


def _try(subject: str, probe: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, True, probe())
    except FcaoError as error:
        return Finding(subject, False, str(error))


def _git(checkout: Checkout) -> str:
    git = Git.of_user(checkout.root)
    version = git.line("--version")
    if not checkout.is_repository:
        return f"{version}; {checkout.root} is no repository, so a result will be a patch"
    return f"{version}; the repository is {git.line('rev-parse', '--show-toplevel')}"


def _folders() -> str:
    for folder, variable in ((worlds_dir(), "XDG_DATA_HOME"), (environments_dir(), "XDG_CACHE_HOME")):
        nearest = next(place for place in (folder, *folder.parents) if os.path.exists(place))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise FcaoError(f"{folder} cannot be written to; set {variable} to a folder that can")
    return f"work trees go in {worlds_dir()}"


def _agents(root: Path, profile: Profile) -> str:
    staffing.require_hands(profile, Policy(), ())
    adapters = staffing.hire(profile, (), root, Secrets(), {})
    what = dict.fromkeys(staffing.agents_in_use(profile, ()), "left to the cluster's workers")
    what |= {name: adapter.capabilities().description for name, adapter in adapters.items()}
    return "; ".join(f"{name}: {description}" for name, description in what.items())


def _checks(checkout: Checkout, profile: Profile) -> str:
    root = checkout.root
    checks = judging.world_checks(root, profile, ())
    hiding.require_hideable(root, profile)
    judging.require_programs(root, profile, checks, None, Surroundings.of(checkout, profile).environments)
    return " ".join(judging.describe(checks, profile.checks == ()))


def _confinement(config: SandboxConfig) -> str:
    gaps = asyncio.run(Sandboxes(config, secrets=Secrets()).gaps())
    return " ".join(["On." if config.confine else "", *gaps]).strip()
