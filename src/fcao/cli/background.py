"""`fcao run --detach`, and the driver process that it and the tools start."""

import dataclasses
import os
import pickle
import sqlite3
import sys
from contextlib import suppress

import msgspec

from fcao.cli.output import say, show, show_json
from fcao.cli.progress import Progress
from fcao.cli.session import drive_and_report
from fcao.config.load_profile import load_profile
from fcao.config.profile import Profile
from fcao.core.commands import RefusalError
from fcao.errors import FcaoError, UsageError
from fcao.runtime.detaching import Answer, Detached, NotStarted, detach, log_path
from fcao.runtime.driver import Driver
from fcao.runtime.opening import open_run
from fcao.runtime.options import ResumeOptions, RunOptions
from fcao.runtime.resuming import resume_run
from fcao.state_directory.layout import get_usable_path
from fcao.workspace.checkout import Checkout


def detach_and_report(options: RunOptions, as_json: bool) -> None:
    # Trust is asked for here, where the person is.
    if options.ask_trust and not isinstance(options.profile, Profile):
        load_profile(Checkout.find(options.path).root, options.profile, options.overrides, options.ask_trust)
    detached = detach(dataclasses.replace(options, ask_trust=None))
    for notice in (*detached.notices, f"Follow it with `fcao status --watch`. Its log is {detached.log}"):
        say(notice)
    if as_json:
        show_json(detached)
    else:
        show(detached.world_id)


class _Noticing(Progress):
    def __init__(self) -> None:
        super().__init__()
        self.notices: list[str] = []
        self.has_log = False

    def notice(self, text: str) -> None:
        if self.has_log:
            super().notice(text)
        else:
            self.notices.append(text)


def _serve(options: RunOptions | ResumeOptions) -> None:
    progress = _Noticing()
    try:
        is_new = isinstance(options, RunOptions)
        driver = (
            open_run(options, progress) if isinstance(options, RunOptions) else resume_run(options, progress)
        )
    except (FcaoError, RefusalError, OSError, sqlite3.Error) as error:
        _answer((None, NotStarted(str(error), isinstance(error, UsageError | RefusalError))))
        return
    _let_go(options, driver, progress.notices)
    progress.has_log = True
    say(f"World {driver.state.world.world_id} is {'open' if is_new else 'resumed'}")
    raise drive_and_report(options.path, lambda _: driver, as_json=False)


def _let_go(options: RunOptions | ResumeOptions, driver: Driver, notices: list[str]) -> None:
    world_id = driver.state.world.world_id
    state_dir = Checkout.find(options.path).state_dir
    path = log_path(state_dir, world_id)
    with path.open("ab") as log, open(os.devnull, "rb") as nothing:
        _answer((Detached(world_id, str(get_usable_path(state_dir, path)), notices), None))
        for stream, file in enumerate((nothing, log, log)):
            os.dup2(file.fileno(), stream)
    for notice in notices:
        say(notice)


def _answer(answer: Answer) -> None:
    # An asker that has gone leaves a world that is open, and so is driven all the same.
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), msgspec.json.encode(answer))


if __name__ == "__main__":
    given = pickle.load(sys.stdin.buffer)
    # The asker waits for the first process, so that the driver is nobody's child to collect.
    if os.fork():
        os._exit(0)
    _serve(given)
