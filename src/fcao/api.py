"""The Python front door. `docs/python.md` describes it."""

import asyncio
import logging
from collections.abc import Awaitable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TypedDict, TypeVar, Unpack

from fcao.adapters.function import AgentFunction
from fcao.config.overrides import Overrides
from fcao.core.outcome import Outcome
from fcao.core.state import State
from fcao.errors import UsageError
from fcao.runtime.asks import outcome_with_asks
from fcao.runtime.observer import Observer
from fcao.runtime.opening import open_run
from fcao.runtime.options import ResumeOptions, RunOptions, Source
from fcao.runtime.planning import Planned, plan_run
from fcao.runtime.resuming import resume_run
from fcao.runtime.running import open_and_drive
from fcao.workspace.checkout import Checkout

_PathLike = str | PathLike[str]
_Result = TypeVar("_Result")
_log = logging.getLogger("fcao")


class _Common(TypedDict, total=False):
    path: _PathLike
    agents: Mapping[str, AgentFunction] | None
    budget: float | None
    max_tokens: int | None
    deadline: str | None


class RunArguments(_Common, total=False):
    """The options of `fcao run`, under the same names."""

    issue: int | str | None
    plan: _PathLike | Mapping[str, object] | None
    profile: _PathLike | Mapping[str, object] | None
    check: str | Sequence[str]
    agent: str | None
    model: str | None
    split: str
    twin: str | None
    risk: str | None
    base: str | None
    amend: str | Sequence[str]
    preserve: bool


class ResumeArguments(_Common, total=False):
    hint: str | None


class _Logger(Observer):
    def notice(self, text: str) -> None:
        _log.info("%s", text)


def run(goal: str | None = None, **arguments: Unpack[RunArguments]) -> Outcome:
    """Works a goal until its world is closed or can go no further. Bad input raises `UsageError`."""
    return _wait_for(arun(goal, **arguments))


async def arun(goal: str | None = None, **arguments: Unpack[RunArguments]) -> Outcome:
    """As `run`. A cancellation stops the world and saves its work."""
    options = await _with_issue(goal, arguments)
    return _outcome(options.path, await open_and_drive(lambda: open_run(options, _Logger())))


def plan(goal: str | None = None, **arguments: Unpack[RunArguments]) -> Planned:
    """Prices the candidate topologies, and opens no world. With no tasks, the Primary is asked for some."""
    return _wait_for(aplan(goal, **arguments))


async def aplan(goal: str | None = None, **arguments: Unpack[RunArguments]) -> Planned:
    return await plan_run(await _with_issue(goal, arguments), _Logger())


def _wait_for(work: Awaitable[_Result]) -> _Result:
    """On its way out `asyncio.run` spells out its task's result, which takes long for a large world."""
    results = []

    async def keep_result() -> None:
        results.append(await work)

    asyncio.run(keep_result())
    return results[0]


async def _with_issue(goal: str | None, arguments: RunArguments) -> RunOptions:
    options, issue = _run_options(goal, arguments), arguments.get("issue")
    if issue is None:
        return options
    from fcao.forge.tickets import with_ticket

    return await asyncio.to_thread(with_ticket, options, str(issue), _Logger().notice)


def _run_options(goal: str | None, arguments: RunArguments) -> RunOptions:
    _refuse_unknown(arguments, RunArguments.__optional_keys__)
    return RunOptions(
        path=Path(arguments.get("path") or "."),
        goal=goal,
        plan=_source(arguments.get("plan")),
        profile=_source(arguments.get("profile")),
        checks=_several(arguments.get("check")),
        split=arguments.get("split") or "auto",
        base=arguments.get("base"),
        amends=_several(arguments.get("amend")),
        preserve=bool(arguments.get("preserve")),
        overrides=Overrides(
            agent=arguments.get("agent"),
            model=arguments.get("model"),
            twin=arguments.get("twin"),
            risk=arguments.get("risk"),
            deadline=arguments.get("deadline"),
            budget=arguments.get("budget"),
            max_tokens=arguments.get("max_tokens"),
            functions=tuple(_functions(arguments)),
        ),
        functions=_functions(arguments),
    )


def resume(world: str | None = None, **arguments: Unpack[ResumeArguments]) -> Outcome:
    """Carries on with a world that is not closed. Give its function agents again."""
    return _wait_for(aresume(world, **arguments))


async def aresume(world: str | None = None, **arguments: Unpack[ResumeArguments]) -> Outcome:
    _refuse_unknown(arguments, ResumeArguments.__optional_keys__)
    options = ResumeOptions(
        path=Path(arguments.get("path") or "."),
        world=world,
        hint=arguments.get("hint"),
        overrides=Overrides(
            deadline=arguments.get("deadline"),
            budget=arguments.get("budget"),
            max_tokens=arguments.get("max_tokens"),
        ),
        functions=_functions(arguments),
    )
    return _outcome(options.path, await open_and_drive(lambda: resume_run(options, _Logger())))


def _outcome(path: Path, state: State) -> Outcome:
    return outcome_with_asks(Checkout.find(path).state_dir, state)


def _refuse_unknown(arguments: Mapping[str, object], known: frozenset[str]) -> None:
    if unknown := sorted(arguments.keys() - known):
        raise TypeError(f"unknown argument {unknown[0]!r}; the arguments are {', '.join(sorted(known))}")


def _functions(arguments: _Common) -> Mapping[str, AgentFunction]:
    agents = arguments.get("agents") or {}
    if not isinstance(agents, Mapping):
        raise UsageError('`agents` maps roles to functions, as in agents={"default": my_agent}')
    return agents


def _source(given: _PathLike | Mapping[str, object] | None) -> Source | None:
    return Path(given) if isinstance(given, str | PathLike) else given


def _several(given: str | Sequence[str] | None) -> Sequence[str]:
    return [given] if isinstance(given, str) else given or ()
