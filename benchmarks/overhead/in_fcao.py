"""No-op tasks through FCAO's Python API, from reading the plan to the signed certificate."""

from contextlib import closing
from functools import partial
from pathlib import Path

import fcao
from benchmarks.overhead.timing import AT_ONCE, measure, require_durability
from fcao.ledger.database import connect
from fcao.ledger.store import LEDGER_FILE


def plan_of(tasks: int, *, chained: bool) -> dict[str, object]:
    return {
        "goal": "Do nothing",
        "tasks": [
            {"id": f"t{one}", "goal": f"Task {one}", "needs": [f"t{one - 1}"] * (chained and one > 0)}
            for one in range(tasks)
        ],
    }


def run(tasks: int, *, chained: bool, split: str = "always") -> int:
    calls = 0

    async def agent(request: fcao.ExecutionRequest) -> str:
        nonlocal calls
        calls += 1
        return "Done"

    topology = {"max_agents": tasks, "max_fanout": AT_ONCE}
    profile = {"workspace": {"kind": "none"}, "checks": "none", "topology": topology}
    plan = plan_of(tasks, chained=chained)
    outcome = fcao.run(plan=plan, profile=profile, agents={"worker": agent}, split=split)
    if outcome.closure_state != "CLOSED":
        raise RuntimeError(outcome.reason)
    return calls


if __name__ == "__main__":
    measure(
        {
            "chain": partial(run, chained=True),
            "fan": partial(run, chained=False),
            "chain-auto": partial(run, chained=True, split="auto"),
            "fan-auto": partial(run, chained=False, split="auto"),
        }
    )
    with closing(connect(Path(".fcao", LEDGER_FILE))) as connection:
        require_durability(connection)
