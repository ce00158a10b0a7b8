"""How long `fcao report` takes for a large world, and how soon its page answers a click.

The ledger is filled through the real rules, by simulated agents. The diff, of one file a task, and the
command and the browser that are timed, are real.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from random import Random

from msgspec.structs import replace
from playwright.sync_api import Browser

from benchmarks.browser import chromium
from benchmarks.rig import Rig
from fcao.core import commands
from fcao.core.events import WorldOpened
from fcao.core.plan import TaskSpec
from fcao.core.policy import Budget, Limits, Policy, SplitMode
from fcao.core.temporal import Envelope
from fcao.ledger.database import connect
from fcao.ledger.journal import Journal
from fcao.ledger.store import LEDGER_FILE, Ledger
from fcao.runtime.setup import Setup
from fcao.testing.simulator import Models, Simulation, Workers, simulated_world
from fcao.testing.simulator.performer import Performer
from fcao.workspace.checkout import Checkout

TASKS, MOST_SECONDS, ROUNDS = 1_000, 2, 5
WORLD = "large"
_MODELS = Models(
    agent=Workers(task_ms=lambda task, dice: 60_000 * dice.lognormvariate(0, 0.5), pass_rate=0.97),
    check_ms=lambda check, dice: 2_000,
    merge_ms=lambda dice: 200,
)


class _Recorded(Simulation):
    """Its commands go through a ledger."""

    def __init__(self, journal: Journal) -> None:
        super().__init__(journal.state.world, _MODELS)
        self._journal, self.state, self.now_ms = journal, journal.state, journal.state.updated_at_ms
        self._performer = Performer(self.state, _MODELS)

    def submit(self, command: commands.Command) -> None:
        self._journal.submit([command], self.now_ms)


def plan_of(count: int) -> tuple[TaskSpec, ...]:
    """In teams of 20, most of whose tasks need one or two earlier ones."""
    dice = Random(0)
    return tuple(
        TaskSpec(
            id=f"t{number}",
            goal=f"Write part {number}",
            scope=(f"part{number}.py",),
            check=(f"python part{number}.py",),
            needs=tuple(
                f"t{other}"
                for other in dice.sample(
                    range(number - number % 20, number), min(number % 20, dice.randrange(3))
                )
            ),
            expected=Envelope(lower_ms=30_000, upper_ms=120_000),
        )
        for number in range(count)
    )


def large_world(rig: Rig, count: int) -> int:
    """Returns how many events it has."""
    script = f"for n in $(seq 0 {count - 1}); do seq $n $((n + 9)) > part$n.py; done"
    profile = {"agents": {"worker": {"command": ["sh", "-c", script]}}, "checks": "none"}
    real = rig.fcao("run", "Write the files", "--profile", rig.file("profile.json", profile))
    limits = Limits(max_agents=count, max_attempts=10)
    policy = Policy(split=SplitMode.ALWAYS, limits=limits, budget=Budget())
    with (
        closing(Ledger(rig.root / ".fcao")) as ledger,
        closing(connect(ledger.state_dir / LEDGER_FILE)) as quick,
    ):
        _, opened = ledger.last_of(real["world_id"], WorldOpened)
        world = replace(
            simulated_world(policy), world_id=WORLD, base=opened.world.base, setup_ref=opened.world.setup_ref
        )
        quick.execute("PRAGMA synchronous = OFF")
        first = Simulation(world).events[0][1]
        assert isinstance(first, WorldOpened)
        state = _Recorded(Journal.begin(quick, first, commands.Start(plan_of(count)))[0]).run()
        if state.certificate is None:
            raise RuntimeError(f"the simulated world did not close: {state.reason}")
        # The simulator makes up its trees' names. This gives the last one real files.
        git = Setup.of(ledger, state).git_workspace(Checkout.find(rig.root), state).repository.git
        git.run("update-ref", f"refs/tags/{state.head.tree}", real["tree"])
    return state.version


def seconds_to_write(rig: Rig, report: Path) -> float:
    started = time.monotonic()
    if rig.start("report", WORLD, "-o", str(report)).wait():
        raise RuntimeError((rig.folder / "err").read_text()[-2000:])
    return time.monotonic() - started


def seconds_to_use(browser: Browser, report: Path) -> float:
    """From opening the file until a click on the first changed file has shown its lines."""
    with browser.new_page() as page:
        started = time.monotonic()
        page.goto(report.as_uri())
        page.click("#changes .files summary")
        page.wait_for_selector("#changes .lines .add")
        return time.monotonic() - started


def measured(count: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory(prefix="report-") as folder:
        rig, report = Rig(Path(folder), {"file": "text\n"}), Path(folder, "report.html")
        events = large_world(rig, count)
        cpu_before = sum(os.times()[2:4])
        writing = statistics.median(seconds_to_write(rig, report) for _ in range(ROUNDS))
        cpu = (sum(os.times()[2:4]) - cpu_before) / ROUNDS
        with chromium() as browser:
            using = statistics.median(seconds_to_use(browser, report) for _ in range(ROUNDS))
        size = f"{count:,} tasks, {events:,} events, {report.stat().st_size / 1e6:.1f} MB"
    print(f"{size}: written in {writing:.2f} s ({cpu:.2f} s of CPU), usable in {using:.2f} s", flush=True)
    return writing, using


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="also 10,000 tasks, which takes minutes")
    is_large, small = parser.parse_args().large, measured(TASKS)
    is_met = max(small) < MOST_SECONDS
    if is_large:
        growth = [many / few for few, many in zip(small, measured(10 * TASKS), strict=True)]
        print("10 times the tasks: {:.1f} times as long to write, {:.1f} to use".format(*growth))
        is_met &= max(growth) <= 10
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
