"""The inputs. Each has a plan, a profile, and a world `w` or the means to make it."""

import random

from benchmarks import scale
from benchmarks.large_repository import make_repository
from benchmarks.rig import Rig

_MOST_NEEDS = 3
_AGENT = 'for task in $FCAO_TASKS; do echo "$$" > "$task.txt"; done'


def _describe(rig: Rig, tasks: int, *, has_files: bool) -> None:
    """A seeded graph, in which a task needs up to three of those before it."""
    dice = random.Random(tasks)
    plan = [
        {
            "id": f"t{number}",
            "goal": f"Write part {number} of the report, from the parts that it needs",
            "needs": [
                f"t{one}" for one in dice.sample(range(number), min(number, dice.randint(0, _MOST_NEEDS)))
            ],
            "scope": [f"t{number}.txt"],
            "check": [f"test -s t{number}.txt"] * has_files,
        }
        for number in range(tasks)
    ]
    profile = {"world": {"id": "w"}, "topology": {"max_agents": tasks}}
    profile |= {} if has_files else {"workspace": {"kind": "none"}}
    checks = {"checks": {"there": "test -f file"} if has_files else "none"}
    rig.file("plan.json", {"goal": "Write a report", "tasks": plan})
    rig.file("api.json", profile | checks)
    rig.file("profile.json", profile | checks | {"agents": {"worker": {"command": ["sh", "-c", _AGENT]}}})


def small(rig: Rig, share: float) -> None:
    _describe(rig, 3, has_files=True)


def tasks(rig: Rig, share: float) -> None:
    _describe(rig, round(10_000 * share), has_files=False)


def files(rig: Rig, share: float) -> None:
    make_repository(rig.root, round(50_000 * share), rig.environment)
    small(rig, share)


def events(rig: Rig, share: float) -> None:
    scale.one_world(rig, round(scale.LARGE * share))


def worlds(rig: Rig, share: float) -> None:
    scale.many_worlds(rig, round(scale.LARGE * share))
