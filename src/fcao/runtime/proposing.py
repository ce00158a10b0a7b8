"""Asks the Primary for subtasks and nothing else, under the planning budget. Its edits are thrown away."""

import asyncio
import os
from contextlib import closing

from msgspec.structs import replace

from fcao.checks.generated import generated_files
from fcao.config.profile import Profile
from fcao.core import commands
from fcao.core.effects import Execute
from fcao.core.evolve import first_state
from fcao.core.execution import ExecutionResult, ResultStatus
from fcao.core.plan import TaskSpec, UnsoundPlanError
from fcao.core.planner.budgeting import planning_budget
from fcao.core.rules import handle
from fcao.core.rules.budgets import get_stop_reason
from fcao.core.rules.opening import open_world
from fcao.core.rules.splitting import admitted
from fcao.core.state import State
from fcao.core.usage import Usage
from fcao.core.verification import CheckOrigin
from fcao.core.world import World
from fcao.errors import FcaoError
from fcao.files import remove
from fcao.folders import worlds_dir
from fcao.ledger.store import Ledger
from fcao.runtime.assignment import assignment_for
from fcao.runtime.executing import WorkRun
from fcao.runtime.intake import Order
from fcao.runtime.observer import Observer
from fcao.runtime.services import Services
from fcao.runtime.setup import Setup
from fcao.workspace.checkout import Checkout

ONLY_PROPOSE = (
    "This run only plans, whatever is said below: do none of the work, since every edit is thrown away. Look "
    "around briefly, then propose subtasks, each with its scope, its needs and a check. If one agent should "
    "do all of it, just finish."
)


def state_of(world: World, profile: Profile) -> State:
    peers = [(persona.agent_id, persona.name) for persona in (profile.primary, profile.twin)]
    return first_state(open_world(world, *peers), 0)


async def ask_for_subtasks(
    checkout: Checkout, order: Order, world: World, base_ref: str | None, observer: Observer
) -> tuple[tuple[TaskSpec, ...], Usage]:
    """The subtasks, with no right that an agent lacks, and what was spent on them."""
    name = f"plan-{os.urandom(4).hex()}"
    scratch = worlds_dir() / name
    setup = Setup(order.profile, str(scratch / "work"))
    setup = setup.copying(generated_files(checkout.root) if world.has_files else ())
    workspace = setup.workspace(checkout, name, order.around.secrets)
    scratch.mkdir(mode=0o700, parents=True)
    try:
        world = replace(
            world,
            base=workspace.start(base_ref),
            constraints=(*world.constraints, ONLY_PROPOSE),
            policy=replace(world.policy, budget=planning_budget(world.policy.budget)),
        )
        state = state_of(world, order.profile)
        with closing(Ledger(scratch)) as ledger:
            services = Services(ledger, setup, workspace, order.around, order.adapters, observer)
            try:
                result = await _first_execution(state, services)
            finally:
                await services.close()
    finally:
        remove(scratch)
    return _subtasks(state, result, observer), result.usage


async def _first_execution(state: State, services: Services) -> ExecutionResult:
    """The core holds the limits, as in any world. Nothing else that it asks for is done."""

    def decide(command: commands.Command, at_ms: int = 0) -> None:
        if list(handle(state, command, at_ms)) and state.at_rest:
            run.stop(f"the planning budget is used up. {state.reason}")
        elif reason := get_stop_reason(state):
            run.budget_stop.request(f"the planning budget is used up. {reason}")

    list(handle(state, commands.Start(), 0))
    key = next(key for key, effect in state.due.items() if isinstance(effect, Execute))
    run = WorkRun(assignment_for(state, key, state.root), services, decide)
    services.observer.notice(f"{state.holder(state.root).ephemeral_name} is asked to propose subtasks.")
    performing, limit_ms = asyncio.ensure_future(run.perform()), state.budget.deadline_ms or 0
    try:
        if not (await asyncio.wait([performing], timeout=limit_ms / 1000))[0]:
            decide(commands.Tick(), limit_ms)
    finally:
        run.stop("Interrupted")
        await asyncio.wait([performing])
    return performing.result().result


def _subtasks(state: State, result: ExecutionResult, observer: Observer) -> tuple[TaskSpec, ...]:
    name = state.holder(state.root).ephemeral_name
    if result.status in (ResultStatus.FAILED, ResultStatus.UNAVAILABLE):
        raise FcaoError(f"{name} could not propose subtasks: {result.summary}")
    if result.status is ResultStatus.STOPPED:
        observer.notice(f"{name} was stopped before it proposed subtasks: {result.summary}")
    elif result.status is ResultStatus.BLOCKED:
        observer.notice(f"{name} asks: {result.question or result.summary}")
    try:
        return tuple(admitted(state, state.root, result.subtasks, CheckOrigin.PROPOSED))
    except UnsoundPlanError as error:
        raise FcaoError(f"the subtasks that {name} proposed are unsound: {error}") from None
