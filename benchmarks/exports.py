"""How the time and memory of `fcao export` grow with a world's events.

The ledgers are filled through the real rules, with made-up results. The commands that are measured are real.
"""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks import scale
from benchmarks.rig import Rig

SMALL, LARGE = 10_000, 100_000
MOST_GROWTH_MB = 15
# A child's peak starts from its parent's, so a small process comes between.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    peak_mb: float


def measure(rig: Rig) -> dict[str, Cost]:
    costs = {}
    for form in ("ctcl", "sedb", "otel"):
        export = [sys.executable, "-m", "fcao", "export", "--format", form, "-o", str(rig.folder / form)]
        said = subprocess.check_output(
            [sys.executable, "-c", _MEASURE, *export], cwd=rig.root, env=rig.environment
        )
        costs[form] = Cost(*map(float, said.split()))
    return costs


def main() -> None:
    for shape in (scale.one_world, scale.many_tasks):
        for events in (SMALL, LARGE):
            with tempfile.TemporaryDirectory(prefix="exports-") as folder:
                rig = Rig(Path(folder), {"file": "text\n"})
                shape(rig, events)
                for form, cost in measure(rig).items():
                    figures = f"{cost.cpu_s:.1f} s of CPU, {cost.peak_mb:.0f} MB"
                    print(f"{shape.__name__}, {events:,} events, {form}: {figures}", flush=True)


if __name__ == "__main__":
    main()
