"""Times each command, the Python API, and the reading tools of the plugin and MCP, once on each input.

Inputs: small (3 tasks in git), tasks (10,000, with no files), files (50,000), events (100,000 in one world)
and worlds (4,000). A command's time includes Python's start. Memory is that of the largest process.
Left out are `revoke`, which needs a live run, `pr`, which needs a forge, `bench`, and the other servers.
"""

import argparse
import json
import os
import shlex
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.rig import Rig

_FILES = "--plan ../plan.json --profile ../profile.json"
_READING = [
    "list",
    "status w",
    "status w --json",
    "log w",
    "log w --json",
    "why t1 w",
    "metrics w",
    "replay w",
]
_READING += [f"export w --format {one} -o ../exported" for one in ("ctcl", "sedb", "otel")]
_READING += ["report w", "door plugin", "door mcp"]
_TO_CLOSURE = ["door python plan", f"plan {_FILES}", "door python run", "approve w", "door python resume"]
_TO_CLOSURE += [*_READING, "verify .fcao/certificates/w.json"]
_WITH_FILES = ["diff w", "verify .fcao/certificates/w.json --rerun --profile ../profile.json"]
_ONCE_MORE = ["reopen t1 w --reason Again", "send t1 Hello w", "door python resume", "reject w --reason No"]
_ONCE_MORE += [f"run {_FILES}"]
_UPKEEP = ["doctor --profile ../profile.json", "init", "trust", "clean"]
_OF_A_KILLED_RUN = [*_READING, "stop w", "send t1 Hello w", "resume w", "clean"]
_WITH_NO_INPUT = ["--help", "schema plan", "completion bash", "plugin install", "demo ../demo"]
_UNSAID = ("door", "w", "-o", "--profile")
STEPS = {
    "small": [*_TO_CLOSURE, *_WITH_FILES, *_ONCE_MORE, "merge", *_UPKEEP, *_WITH_NO_INPUT],
    "tasks": [*_TO_CLOSURE, *_ONCE_MORE, *_UPKEEP],
    "files": [*_TO_CLOSURE, *_WITH_FILES, *_ONCE_MORE, "merge", *_UPKEEP],
    "events": _OF_A_KILLED_RUN,
    "worlds": _OF_A_KILLED_RUN,
}


def prepare(name: str, rig: Rig, share: float) -> None:
    """In a process of its own, since a child's peak memory starts at that of its parent."""
    from benchmarks.width import inputs

    getattr(inputs, name)(rig, share)


def rows_of(step: str, rig: Rig) -> Iterator[str]:
    first, *rest = shlex.split(step)
    started = time.monotonic()
    process = (
        rig.start(*rest, module="benchmarks.width.doors") if first == "door" else rig.start(first, *rest)
    )
    _, process.returncode, usage = os.wait4(process.pid, 0)
    seconds, cpu = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    if process.returncode:
        said = "".join((rig.folder / name).read_text()[-1500:] for name in ("out", "err"))
        raise RuntimeError(f"`{step}` failed: {said}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    name = " ".join(word for word in step.split() if word not in _UNSAID and "/" not in word)
    yield f"{name:<40}{seconds:8.2f}{cpu:8.2f}{megabytes:8.0f}"
    if step in ("door plugin", "door mcp"):
        for tool, own in json.loads((rig.folder / "out").read_text()).items():
            yield f"  {tool:<38}{own:8.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", default=[*STEPS])
    parser.add_argument("--share", type=float, default=1.0, help="of the large inputs' sizes, as in 0.1")
    given = parser.parse_args()
    if unknown := set(given.inputs) - STEPS.keys():
        parser.error(f"there is no input {unknown.pop()!r}")
    for name in given.inputs:
        with tempfile.TemporaryDirectory(prefix="width-") as folder:
            rig = Rig(Path(folder), {"file": "text\n"})
            rig.environment["PYTHONPATH"] = str(Path(__file__).parents[2])
            with ProcessPoolExecutor(1) as pool:
                pool.submit(prepare, name, rig, given.share).result()
            print(f"\n{name.upper():<40}{'wall s':>8}{'CPU s':>8}{'MB':>8}")
            for step in STEPS[name]:
                print(*rows_of(step, rig), sep="\n", flush=True)


if __name__ == "__main__":
    main()
