"""Reads what the user asks for, and refuses all that can be refused before a world exists."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from fcao.adapters.protocol import Adapter
from fcao.certificate.withholding import get_public_command
from fcao.config.load_plan import LoadedPlan, load_plan
from fcao.config.load_profile import load_profile
from fcao.config.paths import AMENDMENTS
from fcao.config.profile import AdapterKind, AgentConfig, Profile
from fcao.config.reading.document import Document
from fcao.core.plan import Plan, TaskKind
from fcao.core.planner import Limit
from fcao.core.policy import Policy, SplitMode
from fcao.core.rules.wording import listed
from fcao.core.verification import Check
from fcao.errors import UsageError
from fcao.runtime import judging, staffing
from fcao.runtime.observer import Observer
from fcao.runtime.options import RunOptions
from fcao.runtime.scrubbing import scrub
from fcao.runtime.surroundings import Surroundings
from fcao.sandbox import Secrets
from fcao.workspace.checkout import Checkout

LONGEST_GOAL = 1_000_000
_PERSON = {AdapterKind.HUMAN.value: AgentConfig(adapter=AdapterKind.HUMAN)}
"""A plan's task may name it, though the profile does not."""


@dataclass(frozen=True)
class Order:
    """A run that is fit to start."""

    goal: str
    plan: Plan
    profile: Profile
    policy: Policy
    checks: tuple[Check, ...]
    around: Surroundings
    loaded: LoadedPlan | None
    adapters: Mapping[str, Adapter]
    """Empty until it is staffed."""


def take_order(checkout: Checkout, options: RunOptions, observer: Observer) -> Order:
    """What is quick to try comes first, and loading a provider's library last."""
    return staffed(checkout, read_order(checkout, options), options, observer)


def read_order(checkout: Checkout, options: RunOptions) -> Order:
    """Enough to price it. This needs no provider, and none of the checks' programs."""
    root, profile = checkout.root, options.profile
    if not isinstance(profile, Profile):
        profile = load_profile(root, profile, options.overrides, options.ask_trust)
    loaded = None if options.plan is None else load_plan(options.plan, _PERSON | profile.agents)
    plan = loaded.plan if loaded else Plan()
    if any(task.agent in _PERSON for task in plan.tasks):
        profile = replace(profile, agents=_PERSON | profile.agents)
    goal, policy = _goal(options.goal, plan), _policy(profile, options)
    around = Surroundings.of(checkout, profile)
    if options.preserve:
        plan = replace(plan, tasks=tuple(replace(task, kind=TaskKind.PRESERVE) for task in plan.tasks))
    checks = judging.world_checks(root, profile, options.checks)
    checks = judging.with_expectations(checks, plan.tasks, options.preserve)
    for command in _commands(profile, checks, plan):
        _require_storable(command, around.secrets, checks)
    staffing.require_hands(profile, policy, plan.tasks)
    return Order(
        scrub(around.secrets, goal),
        scrub(around.secrets, plan),
        profile,
        policy,
        checks,
        around,
        loaded,
        {},
    )


def staffed(checkout: Checkout, order: Order, options: RunOptions, observer: Observer) -> Order:
    root, profile, around = checkout.root, order.profile, order.around
    judging.require_programs(root, profile, order.checks, order.loaded, around.environments)
    tasks = order.plan.tasks
    try:
        adapters = staffing.hire(profile, tasks, root, around.secrets, options.functions)
    except UsageError as error:
        is_for_people = tasks and all(task.agent in _PERSON for task in tasks)
        if not (is_for_people and staffing.is_about_the_implied_agent(error)):
            raise
        observer.notice(staffing.only_rules_govern(error))
        profile = staffing.worked_by(profile, AdapterKind.HUMAN.value, {})
        adapters = staffing.hire(profile, tasks, root, around.secrets, options.functions)
    staffing.require_prices(profile, adapters, profile.usd_budget_is_users, observer)
    return dataclasses.replace(order, profile=profile, adapters=adapters)


def _goal(given: str | None, plan: Plan) -> str:
    ids = [task.id for task in plan.tasks]
    goal = (given or "").strip() or plan.goal or (f"Do these tasks: {listed(ids)}" if ids else "")
    if not goal:
        raise UsageError('no goal was given; say what is to be done, as in `fcao run "make the tests pass"`')
    if len(goal) > LONGEST_GOAL:
        raise UsageError(f"the goal has {len(goal):,} characters, and the limit is {LONGEST_GOAL:,}")
    return goal


def _policy(profile: Profile, options: RunOptions) -> Policy:
    split = options.split.strip().lower()
    if split not in tuple(SplitMode):
        raise UsageError(f"--split: {options.split!r} is not one of {', '.join(SplitMode)}")
    return Policy(
        closure_target=profile.closure_target,
        commit_risk_class=profile.commit_risk_class,
        twin_mode=profile.twin_mode,
        split=SplitMode(split),
        limits=profile.limits,
        budget=profile.budget,
        users_limits=tuple(limit.value for limit in Limit if f"budget.{limit}" in profile.places),
        require_lcc=profile.require_lcc,
        snapshots=profile.snapshots,
        claims_only=profile.checks == (),
        protect=profile.protect,
        amends=_patterns(options.amends),
        preserve=options.preserve,
        breach_triggers_replan=profile.breach_triggers_replan,
        confidence_floor=profile.confidence_floor,
        max_audits=profile.max_audits,
    )


def _patterns(given: Sequence[str]) -> tuple[str, ...]:
    return tuple(Document("--amend", list(given)).read(AMENDMENTS) or ()) if given else ()


def _commands(profile: Profile, checks: Sequence[Check], plan: Plan) -> Iterator[str]:
    yield from (check.command for check in checks)
    yield from (command for task in plan.tasks for command in task.check)
    yield from (" ".join(agent.command) for agent in profile.agents.values())
    yield profile.workspace.setup or ""


def _require_storable(command: str, secrets: Secrets, checks: Sequence[Check]) -> None:
    """Commands are stored and shown as they are, since masking one would change what it does."""
    if (shown := scrub(secrets, command)) != command:
        hidden_checks = (check for check in checks if check.hidden and check.command == command)
        shown = next(map(get_public_command, hidden_checks), shown)
        if secrets.redact(command) == command:
            raise UsageError(f"the command `{shown}` is not UTF-8 text")
        raise UsageError(
            f"the command `{shown}` holds a secret, which would be stored; "
            "name its variable under `sandbox.env`, and have the command read it from there"
        )
