"""Opens a world: gives it an id, a base and its first events."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from fcao.checks.discovery import describe_omitted_suites
from fcao.checks.generated import generated_files
from fcao.config.profile import WorkspaceKind
from fcao.core.artifact import Base
from fcao.core.commands import Start
from fcao.core.rules.opening import open_world
from fcao.core.rules.wording import listed
from fcao.core.world import World
from fcao.files import remove
from fcao.folders import worlds_dir
from fcao.ledger.store import Ledger
from fcao.marking import marking
from fcao.runtime import hiding, judging, staffing
from fcao.runtime.clustering import with_cluster
from fcao.runtime.custody import Custody
from fcao.runtime.driver import Driver
from fcao.runtime.intake import Order, take_order
from fcao.runtime.naming import claim_new_id
from fcao.runtime.observer import Observer
from fcao.runtime.options import RunOptions
from fcao.runtime.pinning import with_history
from fcao.runtime.services import Services
from fcao.runtime.setup import Setup
from fcao.workspace.checkout import Checkout
from fcao.workspace.private import GitWorkspace


def open_run(options: RunOptions, observer: Observer) -> Driver:
    checkout = Checkout.find(options.path)
    order = take_order(checkout, options, observer)
    profile = order.profile
    hiding.require_hideable(checkout.root, profile)
    generated = generated_files(checkout.root) if _has_files(order) else ()
    generated = tuple(name for name in generated if not hiding.is_hidden(checkout.root / name, profile))
    with ExitStack() as held:
        ledger = Ledger(checkout.make_state_dir())
        held.callback(ledger.close)
        world_id, claim = claim_new_id(ledger, checkout, profile.world_id, order.goal)
        held.enter_context(claim)
        setup = Setup(profile, str(worlds_dir() / f"{world_id}-{os.urandom(4).hex()}")).copying(generated)
        workspace = setup.workspace(checkout, world_id, order.around.secrets)
        # Until the ledger has the world, no agent has worked, and nothing would ever find these again.
        held.callback(_remove_unless_open, ledger, world_id, setup)
        custody = held.enter_context(Custody())
        with marking(custody.mark):
            base = workspace.start(options.base)
            custody.take_over(Path(setup.home))
            order = replace(order, checks=hiding.pin_hidden(order.checks, setup, checkout, workspace, base))
        uses_found_checks = profile.checks is None and _has_files(order)
        omitted_suites = describe_omitted_suites(checkout.root) if uses_found_checks else []
        notices = [*profile.notes, *omitted_suites]
        if isinstance(workspace, GitWorkspace):
            setup = msgspec.structs.replace(setup.copying(workspace.withheld), base_tree=base.revision.tree)
            notices += _about_files(base, workspace, generated)
        for notice in (*notices, *judging.describe(order.checks, order.policy.claims_only)):
            observer.notice(notice)
        services = Services(ledger, setup, workspace, order.around, order.adapters, observer)
        services = with_cluster(services, checkout.root, base.revision, order.plan.tasks)
        world = world_of(order, world_id, base, ledger.blobs.put(msgspec.json.encode(setup).decode()))
        caveats = (*options.caveats, *omitted_suites)
        world = msgspec.structs.replace(world, caveats=caveats, ticket=options.ticket)
        world = with_history(world, profile, order.plan.tasks, ledger.experience())
        peers = [(persona.agent_id, persona.name) for persona in (profile.primary, profile.twin)]
        journal, events = ledger.begin(open_world(world, *peers), Start(order.plan.tasks))
        observer.advanced(journal.state, events)
        return Driver(journal, services, held.pop_all(), custody.mark)


def _remove_unless_open(ledger: Ledger, world_id: str, setup: Setup) -> None:
    with suppress(sqlite3.Error):
        if not ledger.last_event(world_id)[0]:
            remove(setup.vault)
            remove(setup.home)


def _has_files(order: Order) -> bool:
    return order.profile.workspace.kind is WorkspaceKind.GIT


def world_of(order: Order, world_id: str, base: Base, setup_ref: str) -> World:
    return World(
        world_id=world_id,
        goal=order.goal,
        constraints=order.plan.constraints,
        policy=order.policy,
        checks=order.checks,
        base=base,
        has_files=_has_files(order),
        roles=staffing.roles_in_use(order.profile),
        ladders=order.profile.ladders,
        setup_ref=setup_ref,
    )


def _about_files(base: Base, workspace: GitWorkspace, generated: tuple[str, ...]) -> Iterator[str]:
    if not workspace.checkout.is_repository:
        yield f"{workspace.checkout.root} is no git repository, so the result will be a patch."
    elif base.uncommitted:
        files = f"{base.uncommitted} uncommitted file{'s' * (base.uncommitted > 1)}"
        yield f"The base holds your {files}, as a commit of its own. Your checkout stays as it is."
    if workspace.left_out:
        yield f"The base lacks what is uncommitted in nested repositories: {listed(workspace.left_out)}"
    if workspace.withheld:
        yield (
            f"Your uncommitted work in {listed(workspace.withheld)} holds a secret, so no commit gets it. "
            "Work trees get a copy of a new file, and the committed version of an old one."
        )
    if generated:
        yield f"Work trees get a copy of these files, which a build wrote: {listed(generated)}"
