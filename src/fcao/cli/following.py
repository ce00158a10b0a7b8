"""Runs `fcao pr --follow`, and says how it ended."""

from typing import TypedDict

from fcao.cli import signals
from fcao.cli.output import show, show_json
from fcao.cli.parameters import here, ledger_here
from fcao.cli.progress import Progress
from fcao.cli.session import drive, exit_code
from fcao.config.reading.document import Document
from fcao.config.reading.scalars import DURATION
from fcao.core.outcome import next_step
from fcao.core.state import State
from fcao.forge.following import NOT_CLOSED, FollowOptions, follow
from fcao.forge.publishing import PublishOptions
from fcao.runtime.options import ResumeOptions
from fcao.runtime.resuming import resume_run

_AFTERWARD = "Then run `fcao pr --follow` again."
_DISMISSING = " With --dismiss, it drops what this round asks."


class Following(TypedDict):
    rounds: int
    every: str
    linger: str | None
    ci_timeout: str
    dismiss: bool


def follow_and_report(world: str | None, publishing: PublishOptions, given: Following, as_json: bool) -> int:
    with ledger_here() as ledger:
        world_id = ledger.find(world)
        options = FollowOptions(
            publishing=publishing,
            rounds=given["rounds"],
            every_seconds=_seconds("--every", given["every"]) or 1.0,
            linger_seconds=_seconds("--linger", given["linger"]),
            ci_seconds=_seconds("--ci-timeout", given["ci_timeout"]),
            dismiss=given["dismiss"],
            drive=lambda: _drive(world_id),
            observer=Progress(),
        )
        followed, ending = follow(here(), ledger, world_id, options)
        state = ledger.journal(world_id).state
    is_open = ending.name == NOT_CLOSED
    if as_json:
        show_json(followed)
    else:
        advice = (next_step(state), _AFTERWARD + _DISMISSING * bool(state.requests)) if is_open else ()
        show("\n".join(filter(None, (f"{ending.reason.rstrip('.')}.", followed.url, *advice))))
    return (exit_code(state) or 1) if is_open else int(not ending.is_good)


def _seconds(option: str, text: str | None) -> float:
    return float(Document(option, text).read(DURATION) or 0) / 1000


def _drive(world_id: str) -> State:
    state = drive(lambda observer: resume_run(ResumeOptions(path=here().root, world=world_id), observer))
    # The driver had taken over the signals.
    signals.stops.act = signals.interrupt
    if signals.stops.has_come and not state.stopped:
        raise KeyboardInterrupt
    return state
