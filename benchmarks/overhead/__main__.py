"""Time per durable no-op task: FCAO beside LangGraph and DBOS, and FCAO with ten times the tasks.

Each side syncs every commit to a SQLite WAL under $TMPDIR, which must be a real disk. Each run has a new
process, home and database. Building the graph is timed; imports and a first run of three tasks are not.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from msgspec import Struct

PEERS = ("langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.2.0", "dbos==3.9.0")
TARGET, MOST_GROWTH = 0.5, 1.3
SHAPES = ("chain", "fan")


class Case(Struct, frozen=True):
    side: str
    way: str
    tasks: int


class Timing(Struct, frozen=True):
    wall_ms: float
    cpu_ms: float
    calls: int


def python_with_peers(folder: Path) -> Path:
    """The peers are no dependencies of FCAO, so they get an environment of their own."""
    python = folder.absolute() / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    if (done := subprocess.run([python, "-m", "pip", "install", *PEERS], capture_output=True)).returncode:
        raise SystemExit(f"The peers could not be installed: {done.stderr.decode()[-1000:]}")
    return python


def time_once(case: Case, python: Path) -> Timing:
    with tempfile.TemporaryDirectory(prefix="overhead-") as folder:
        Path(folder, "work").mkdir()
        environment = {
            "HOME": f"{folder}/home",
            "PATH": os.defpath,
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "LANGSMITH_TRACING": "false",
        }
        command = [
            str(python),
            "-m",
            f"benchmarks.overhead.in_{case.side.lower()}",
            case.way,
            str(case.tasks),
        ]
        printed = subprocess.check_output(command, cwd=Path(folder, "work"), env=environment)
    timing = Timing(**json.loads(printed))
    if timing.calls != case.tasks and not case.way.endswith("-auto"):
        raise RuntimeError(f"{case} made {timing.calls} calls")
    return timing


def cases_for(tasks: int) -> list[Case]:
    cases = [Case(side, shape, tasks) for shape in SHAPES for side in ("FCAO", "LangGraph", "DBOS")]
    cases += [Case("FCAO", shape, tasks * 10) for shape in SHAPES]
    cases += [Case("LangGraph", "chain-nodes", tasks)]
    return cases + [Case("FCAO", f"{shape}-auto", tasks) for shape in SHAPES]


def show(timings: dict[Case, list[Timing]], tasks: int) -> bool:
    """Whether every target is met."""
    wall = {case: median(one.wall_ms for one in runs) for case, runs in timings.items()}
    print(f"{'ms per task':<22}{'tasks':>7}{'wall':>7}{'least':>7}{'most':>7}{'CPU':>7}")
    for case, runs in timings.items():
        walls, calls = [one.wall_ms for one in runs], max(one.calls for one in runs)
        figures = (wall[case], min(walls), max(walls), median(one.cpu_ms for one in runs))
        note = f"  not comparable: grouped into at most {calls} calls" * (calls != case.tasks)
        print(f"{case.side:<10}{case.way:<12}{case.tasks:>7}{''.join(f'{ms:7.2f}' for ms in figures)}{note}")
    is_met = True
    for shape in SHAPES:
        own = wall[Case("FCAO", shape, tasks)]
        print(f"{shape}, against DBOS: {own / wall[Case('DBOS', shape, tasks)]:.2f}")
        for name, ratio, target in (
            ("against LangGraph", own / wall[Case("LangGraph", shape, tasks)], TARGET),
            ("ten times the tasks", wall[Case("FCAO", shape, tasks * 10)] / own, MOST_GROWTH),
        ):
            print(f"{shape}, {name}: {ratio:.2f}; at most {target}: {'met' if ratio <= target else 'missed'}")
            is_met &= ratio <= target
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=1_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--peers", type=Path, help="a folder in which to keep the peers' environment")
    given = parser.parse_args()
    timings: dict[Case, list[Timing]] = {case: [] for case in cases_for(given.tasks)}
    with tempfile.TemporaryDirectory(prefix="peers-") as folder:
        theirs = python_with_peers(given.peers or Path(folder))
        # In turns, so that noise hits all.
        for case in [*timings] * given.rounds:
            timings[case].append(time_once(case, Path(sys.executable) if case.side == "FCAO" else theirs))
    print(f"Median of {given.rounds} rounds, with {', '.join(PEERS)}")
    return int(not show(timings, given.tasks))


if __name__ == "__main__":
    sys.exit(main())
