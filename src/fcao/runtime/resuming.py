"""Takes up a world that was stopped, or that came to rest without closing."""

from contextlib import ExitStack
from pathlib import Path

from fcao.config.overrides import override_budget
from fcao.core.commands import ByModel, Resume
from fcao.core.lifecycle import WorldState
from fcao.core.state import State
from fcao.errors import FcaoError, UsageError
from fcao.ledger.store import Ledger
from fcao.marking import marking
from fcao.runtime import staffing
from fcao.runtime.clustering import with_cluster
from fcao.runtime.custody import Custody
from fcao.runtime.driver import Driver
from fcao.runtime.observer import Observer
from fcao.runtime.options import ResumeOptions
from fcao.runtime.reconciling import reconcile
from fcao.runtime.redelivery import restore_delivery
from fcao.runtime.scrubbing import scrub
from fcao.runtime.services import Services
from fcao.runtime.setup import Setup
from fcao.runtime.surroundings import Surroundings
from fcao.workspace.checkout import Checkout


def resume_run(options: ResumeOptions, observer: Observer) -> Driver:
    checkout = Checkout.find(options.path)
    with ExitStack() as held:
        ledger = Ledger.existing(checkout.state_dir)
        held.callback(ledger.close)
        # A ledger that came with a clone would choose the programs to run.
        checkout.make_state_dir()
        world_id = ledger.find(options.world)
        claim = ledger.claim(world_id)
        if claim is None:
            raise UsageError(f"world {world_id} is running already; follow it with `fcao status`")
        held.enter_context(claim)
        journal = ledger.journal(world_id)
        services = _services(checkout, ledger, journal.state, options, observer)
        restore_delivery(checkout, ledger, journal.state, observer)
        hint = scrub(services.secrets, options.hint or "").strip() or None
        resume = Resume(override_budget(journal.state.budget, options.overrides), hint)
        custody = held.enter_context(Custody())
        # A closed world may have been cleaned, and its folder must not come back.
        ended = custody.take_over(Path(services.setup.home)) if services.setup.home_exists else 0
        with marking(custody.mark):
            found = list(reconcile(journal.state, services, ended))
        asked = ByModel(resume) if options.by_model else resume
        observer.advanced(journal.state, journal.submit([asked, *found]))
        services.workspace.drop_leftovers()
        services.notes.drop_all()
        return Driver(journal, services, held.pop_all(), custody.mark)


def _services(
    checkout: Checkout, ledger: Ledger, state: State, options: ResumeOptions, observer: Observer
) -> Services:
    setup = Setup.of(ledger, state)
    if state.lifecycles.world is not WorldState.CLOSED and not setup.has_work(state):
        raise FcaoError(f"the work of world {state.world.world_id} was removed, so it cannot be resumed")
    profile, around = setup.profile, Surroundings.of(checkout, setup.profile)
    adapters, tasks = {}, [task.spec for task in state.tasks.values()]
    is_users = profile.usd_budget_is_users or options.overrides.budget is not None
    # Once the work is certified, only its delivery is left, and that needs no agent.
    if state.certificate is None:
        adapters = staffing.hire(profile, tasks, checkout.root, around.secrets, options.functions)
        staffing.require_prices(profile, adapters, is_users, observer)
    workspace = setup.workspace(checkout, state.world.world_id, around.secrets)
    services = Services(ledger, setup, workspace, around, adapters, observer)
    if state.certificate is not None:
        return services
    return with_cluster(services, checkout.root, state.world.base.revision, tasks, has_usd_budget=is_users)
