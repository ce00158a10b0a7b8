"""No-op tasks in LangGraph, which waits for each commit to SQLite."""

import operator
import sqlite3
import uuid
from functools import partial
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from benchmarks.overhead.timing import AT_ONCE, measure, require_durability


class Count(TypedDict):
    done: int


class Sum(TypedDict):
    done: Annotated[int, operator.add]


def step(state: Count) -> Count:
    return {"done": state["done"] + 1}


def loop(tasks: int) -> Any:
    """One node, visited again and again: its cheapest chain."""
    graph = StateGraph(Count).add_node("step", step).add_edge(START, "step")
    return graph.add_conditional_edges("step", lambda state: "step" if state["done"] < tasks else END)


def nodes(tasks: int) -> Any:
    """A node for each task, as a plan has."""
    graph = StateGraph(Count).add_sequence([(f"t{one}", step) for one in range(tasks)])
    return graph.add_edge(START, "t0")


def fan(tasks: int) -> Any:
    """Its documented map-reduce."""
    graph = StateGraph(Sum).add_node("step", step).add_node("join", lambda state: {})
    graph.add_conditional_edges(START, lambda _: [Send("step", {"done": 0}) for _ in range(tasks)])
    return graph.add_edge("step", "join").add_edge("join", END)


def run(saver: Any, build: Any, tasks: int) -> int:
    thread = {"thread_id": uuid.uuid4().hex}
    config = {"configurable": thread, "recursion_limit": tasks + 10, "max_concurrency": AT_ONCE}
    graph = build(tasks).compile(checkpointer=saver)
    return int(graph.invoke({"done": 0}, config, durability="sync")["done"])


if __name__ == "__main__":
    connection = sqlite3.connect("langgraph.db", check_same_thread=False)
    builders, saver = {"chain": loop, "chain-nodes": nodes, "fan": fan}, SqliteSaver(connection)
    measure({name: partial(run, saver, build) for name, build in builders.items()})
    require_durability(connection)
