"""How much sooner three workers finish 12 tasks that mostly wait than one: `python -m benchmarks.cluster`.

The Temporal server, the workers and `fcao run` are real, and share this machine. The agent is a script that
sleeps and writes a file. Each worker has one slot for an agent and one for a check.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.cluster_rig import NO_SERVER, ClusterRig, has_server
from benchmarks.rig import Rig

TASKS = [f"task{number}" for number in range(1, 13)]
TARGET = 2.5


def seconds_with(workers: int, wait: float) -> float:
    """From the start of `fcao run` to its end, with the workers running already."""
    with tempfile.TemporaryDirectory() as folder, ClusterRig(Path(folder, "cluster")) as cluster:
        cluster.start_server(durable=True)
        for number in range(1, workers + 1):
            cluster.start_worker(f"worker{number}", "--slots", "1")
        rig = Rig(Path(folder, "driver"), {"README": "Twelve files are missing.\n"})
        agent = {"command": ["sh", "-c", f'sleep {wait}; echo done > "$FCAO_TASKS.txt"']}
        profile = {"agents": {"worker": agent}, "cluster": cluster.settings()}
        tasks = [{"id": id, "goal": f"Write {id}.txt", "check": f"test -f {id}.txt"} for id in TASKS]
        files = (
            "--profile",
            rig.file("profile.json", profile),
            "--plan",
            rig.file("plan.json", {"tasks": tasks}),
        )
        started = time.monotonic()
        outcome = rig.fcao("run", "Write the files", "--split", "always", *files)
        seconds = time.monotonic() - started
        delivered = rig.git("ls-tree", "--name-only", outcome["branch"]).split()
        if set(delivered) != {"README", *(f"{id}.txt" for id in TASKS)} or cluster.refs():
            raise RuntimeError(f"the run delivered {delivered}, and left the refs {cluster.refs()}")
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wait", type=float, default=12, help="seconds that each task waits (default: 12)")
    wait = parser.parse_args().wait
    if not has_server():
        sys.exit(NO_SERVER)
    one, three = seconds_with(1, wait), seconds_with(3, wait)
    print(f"{len(TASKS)} scripted tasks of {wait:g} s each")
    print(f"1 worker:  {one:6.1f} s (the waiting alone: {len(TASKS) * wait:g} s)")
    print(f"3 workers: {three:6.1f} s (the waiting alone: {len(TASKS) * wait / 3:g} s)")
    print(f"{one / three:.2f} times as fast; the target is {TARGET}")
    sys.exit(one / three < TARGET)


if __name__ == "__main__":
    main()
