"""Lays the options over the repository's profile over the user's own, and gives the result its types."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from fcao.config.casting import cast_agents
from fcao.config.cluster import read_cluster
from fcao.config.later import refuse_unsupported
from fcao.config.layers import Layer, Layers, Values
from fcao.config.loosening import loosenings
from fcao.config.mcp_servers import check_servers
from fcao.config.overrides import Overrides, override_budget, with_limits
from fcao.config.profile import DEFAULT_BUDGET, Persona, Profile
from fcao.config.profile_values import is_none
from fcao.config.reading.files import open_source
from fcao.config.sources import PROFILE_NAME, own_layer, repository_document
from fcao.config.trust import require_trust
from fcao.core.verification import Check, CheckStage, Expectation

__all__ = ["Overrides", "load_profile", "override_budget"]

_KEY_OF_FIELD = {
    "world_id": ("world", "id"),
    "closure_target": ("world", "closure_target"),
    "commit_risk_class": ("world", "commit_risk_class"),
    "twin_mode": ("twin", "mode"),
    "max_audits": ("twin", "max_audits"),
    "limits": ("topology",),
    "protect": ("protect",),
    "notify": ("notify",),
    "workspace": ("workspace",),
    "sandbox": ("sandbox",),
    "stall_after_ms": ("temporal", "stall_after"),
    "breach_triggers_replan": ("temporal", "breach_triggers_replan"),
    "confidence_floor": ("temporal", "default_confidence_floor"),
    "require_lcc": ("verification", "require_lcc"),
    "snapshots": ("state", "snapshots"),
    "required_interface": ("adapters", "required_interface"),
}


def load_profile(
    root: Path,
    source: Path | Mapping[str, object] | None,
    overrides: Overrides,
    ask_trust: Callable[[str], bool] | None = None,
) -> Profile:
    """`source` is the user's choice, and takes the place of the repository's file."""
    own, options = own_layer(), overrides.layer()
    if source is not None:
        return _profile(root, Layers(own, Layer.of(open_source(source, "profile")), options), overrides)
    document = repository_document(root)
    if document is None:
        return _profile(root, Layers(own, options), overrides, *_notes_on_misnamed_files(root))
    repository = Layer.of(document)
    # Built first, so that nobody is asked to trust a file that then turns out to be broken.
    profile = _profile(root, Layers(own, repository, options), overrides)
    require_trust(root, document, loosenings(repository, Layers(own), options), ask_trust)
    return profile


def _profile(root: Path, layers: Layers, overrides: Overrides, *notes: str) -> Profile:
    refuse_unsupported(layers)
    check_servers(layers)
    given = {
        field: value for field, path in _KEY_OF_FIELD.items() if (value := layers.get(*path)) is not None
    }
    profile = msgspec.convert(given, Profile)
    casting = cast_agents(layers, overrides)
    checks, check_places = _checks(root, layers)
    primary, twin = _personas(layers, profile)
    return msgspec.structs.replace(
        profile,
        primary=primary,
        twin=twin,
        budget=with_limits(DEFAULT_BUDGET, layers.section("budget")),
        usd_budget_is_users=layers.get("budget", "usd") is not None,
        checks=checks,
        cluster=read_cluster(layers, root),
        agents=casting.agents,
        roles=casting.roles,
        ladders=casting.ladders,
        placements={stage: tuple(layers.get("verification", f"{stage}_for") or ()) for stage in CheckStage},
        check_kinds=_kinds(layers),
        notes=(*notes, *casting.notes),
        places=layers.places() | check_places | casting.places,
    )


def _personas(layers: Layers, defaults: Profile) -> tuple[Persona, Persona]:
    primary, twin = (
        msgspec.convert(msgspec.structs.asdict(default) | layers.section(name), Persona)
        for name, default in (("primary", defaults.primary), ("twin", defaults.twin))
    )
    if primary.agent_id == twin.agent_id:
        section = "twin" if layers.get("twin", "agent_id") else "primary"
        raise layers.error((section, "agent_id"), "the Primary and the Twin need different ids")
    return primary, twin


def _checks(root: Path, layers: Layers) -> tuple[tuple[Check, ...] | None, dict[str, str]]:
    """The checks, and the places of those that were given without names."""
    given = layers.get("checks")
    if given is None or is_none(given):
        return (() if given else None), {}
    places = {}
    if isinstance(given, list):
        given = {f"profile-{number}": command for number, command in enumerate(given, 1)}
        places = {f"checks.{name}": layers.place("checks", index) for index, name in enumerate(given)}
    return tuple(_check(name, check, root, layers) for name, check in given.items()), places


def _kinds(layers: Layers) -> dict[str, str]:
    given = layers.get("checks")
    entries = given.items() if isinstance(given, dict) else ()
    return {name: check["kind"] for name, check in entries if isinstance(check, dict) and "kind" in check}


def _check(name: str, given: Values | str, root: Path, layers: Layers) -> Check:
    if isinstance(given, str):
        return Check(name=name, command=given)
    if hidden := given.get("hidden"):
        start = layers.folder("checks", name, "hidden") or root
        hidden = os.path.realpath(start / os.path.expanduser(hidden))
    return Check(
        name=name,
        command=given["run"],
        timeout_ms=given.get("timeout"),
        expect=Expectation(given.get("expect", Expectation.PASS)),
        hidden=hidden,
        report=given.get("report"),
    )


def _notes_on_misnamed_files(root: Path) -> list[str]:
    names = [name for name in ("fcao.yml", ".fcao.yaml", "fcao.json") if (root / name).exists()]
    return [f"{name} is not read: rename it to {PROFILE_NAME}, or pass it as --profile." for name in names]
