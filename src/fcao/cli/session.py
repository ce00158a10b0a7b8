"""Drives a world from the command line: progress, signals, questions to the person, and the exit code."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from fcao.cli import signals
from fcao.cli.output import ask, has_a_person, say
from fcao.cli.progress import progress_for_this_terminal
from fcao.cli.summary import ask_lines, show_world
from fcao.cli.waiting import waiting
from fcao.core.commands import Approve, Reject, Stop
from fcao.core.lifecycle import WorldState
from fcao.core.outcome import Ask
from fcao.core.state import State
from fcao.ledger.store import Ledger
from fcao.runtime.asks import open_asks
from fcao.runtime.driver import Driver
from fcao.runtime.observer import Observer
from fcao.runtime.options import ResumeOptions
from fcao.runtime.resuming import resume_run
from fcao.runtime.steering import Details, submit
from fcao.workspace.checkout import Checkout

NOT_CLOSED, WAITING_FOR_A_PERSON, INTERRUPTED = 1, 3, 130


def drive_and_report(path: Path, open_driver: Callable[[Observer], Driver], as_json: bool) -> SystemExit:
    state = drive(open_driver)
    with closing(Ledger.existing(Checkout.find(path).state_dir)) as ledger:
        while has_a_person() and not signals.stops.has_come and (later := _consult(path, ledger, state)):
            state = later
        show_world(ledger, state, as_json)
    return SystemExit(exit_code(state))


def exit_code(state: State) -> int:
    if state.lifecycles.world is WorldState.CLOSED:
        return 0
    if state.lifecycles.world is WorldState.ESCALATED:
        return NOT_CLOSED
    return INTERRUPTED if state.stopped else WAITING_FOR_A_PERSON


def drive(open_driver: Callable[[Observer], Driver]) -> State:
    progress = progress_for_this_terminal()
    with waiting("Reading the repository"):
        driver = open_driver(progress)
    with progress:
        return asyncio.run(_until_at_rest(driver))


async def _until_at_rest(driver: Driver) -> State:
    loop = asyncio.get_running_loop()

    def stop(number: signal.Signals) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(driver.post, Stop(f"Interrupted by {number.name}"))

    signals.stops.act = stop
    return await driver.drive()


def _consult(path: Path, ledger: Ledger, state: State) -> State | None:
    """The state after the person's answer, or None if the world waits for none or gets none."""
    signals.stops.act = signals.interrupt
    world_id, hint = state.world.world_id, None
    asks = [one for one, _ in open_asks(ledger.state_dir, state)]
    if asks and exit_code(state) == WAITING_FOR_A_PERSON:
        if not sum(_put_to_the_person(ledger, world_id, one) for one in asks):
            return None
    elif state.awaits_approval or (state.petitioners and state.lifecycles.world is WorldState.BLOCKED):
        answer = ask(
            f"{state.reason}. `fcao diff` shows it. Approve? [y/n, or Enter to decide later]"
        ).lower()
        if answer not in ("y", "yes", "n", "no"):
            return None
        journal = ledger.journal(world_id)
        journal.submit([Approve() if answer.startswith("y") else Reject("")])
        if journal.state.lifecycles.world is WorldState.ESCALATED:
            return journal.state
    elif state.lifecycles.world is not WorldState.BLOCKED or not (
        hint := ask(f"{state.reason}\nYour answer:")
    ):
        return None
    return drive(lambda observer: resume_run(ResumeOptions(path=path, world=world_id, hint=hint), observer))


def _put_to_the_person(ledger: Ledger, world_id: str, asked: Ask) -> bool:
    """Whether they answered."""
    say("\n".join(ask_lines(asked)))
    answer = ask("Your answer? [y/n, or Enter to decide later]").lower()
    if answer in ("y", "yes"):
        submit(ledger, world_id, Approve(asked.task_id), Details(say=ask("Anything to say? [Enter for no]")))
        return True
    if answer in ("n", "no") and (reason := ask("Why? [Enter to decide later]")):
        submit(ledger, world_id, Reject(reason, asked.task_id))
        return True
    return False
