"""Runs `fcao plan`, and shows its quote."""

import asyncio
import shlex
import signal
from collections.abc import Iterator
from pathlib import Path

from fcao.cli.output import say, show, show_json
from fcao.cli.progress import Progress
from fcao.cli.waiting import waiting
from fcao.core.planner import Candidate, Limit
from fcao.core.planner.wording import amount, span
from fcao.core.rules.wording import listed
from fcao.runtime.options import RunOptions
from fcao.runtime.plan_file import require_place, save_plan
from fcao.runtime.planning import Planned, plan_run
from fcao.telling.figures import columns
from fcao.telling.narration import decision_in_words
from fcao.telling.quoting import candidate_notes
from fcao.text import one_line

_MOST_GROUPS_SHOWN = 40


def plan_and_report(options: RunOptions, output: Path | None, as_json: bool) -> None:
    if output:
        require_place(output)
    try:
        with waiting("Planning"):
            planned = asyncio.run(_until_planned(options))
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
    if output:
        save_plan(planned.plan, output)
    if as_json:
        show_json(planned)
    else:
        show("\n".join(_lines(planned)))
    if output:
        say(f"Saved. To work it, with the same options: fcao run --plan {shlex.quote(str(output))}")


async def _until_planned(options: RunOptions) -> Planned:
    planning = asyncio.ensure_future(plan_run(options, Progress()))
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, planning.cancel)
    return await planning


def _lines(planned: Planned) -> Iterator[str]:
    heads = ["", "Candidate", "Time", "80% between", "Tokens", "Cost", "Conflicts", ""]
    yield from columns([heads, *(_row(one, one.candidate == planned.chosen) for one in planned.candidates)])
    frontier = ", ".join(one.candidate for one in planned.candidates if one.on_frontier)
    yield f"\nNo other is both quicker and cheaper than these (Pareto frontier): {frontier}"
    yield f"\n{decision_in_words(planned.decision)}: {planned.reason}."
    groups = next(one.groups for one in planned.candidates if one.candidate == planned.chosen)
    yield from (
        f"  Agent {number}: {listed(one)}" for number, one in enumerate(groups[:_MOST_GROUPS_SHOWN], 1)
    )
    if more := len(groups[_MOST_GROUPS_SHOWN:]):
        yield f"  and {more} more agents"
    if planned.warning:
        yield f"\n{planned.warning}."
    if planned.refusal:
        yield f"`fcao run` would stop at once. {planned.refusal}."
    if planned.considered:
        yield "\nAlso considered"
        yield from (f"  {one.option.capitalize()}: {one.verdict}." for one in planned.considered)
    yield "\nAll figures are estimates, with further attempts, checks and merges counted."
    if planned.spent and planned.spent.tokens is not None:
        yield f"Proposing the subtasks took {amount(Limit.TOKENS, planned.spent.tokens)}."


def _row(one: Candidate, is_chosen: bool) -> list[str]:
    return [
        ">" * is_chosen,
        one.candidate,
        span(one.mean_ms),
        f"{span(one.expected.lower_ms)} and {span(one.expected.upper_ms)}",
        f"{one.tokens:,}",
        "not known" if one.cost_usd is None else amount(Limit.USD, one.cost_usd),
        f"{one.conflicts:.1f}",
        one_line(candidate_notes(one)),
    ]
