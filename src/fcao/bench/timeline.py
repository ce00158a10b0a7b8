"""Reads a run's requests: who did what, and which chain of turns set its makespan."""

from collections.abc import Sequence
from dataclasses import dataclass

from fcao.bench.turns import Turn

_ENDING = {"fcao_lcc_submit", "fcao_verdict_submit", "fcao_topology_propose"}
_HANDING_OUT = {"agent", "send_message", "fcao_topology_propose"}
_STARTING = _HANDING_OUT | _ENDING


@dataclass(frozen=True)
class Stint:
    """One agent's turns, up to where it hands its work over or says that it is done."""

    turns: list[Turn]

    @property
    def edited(self) -> set[str]:
        return {path for turn in self.turns for path in turn.edited}

    @property
    def seconds(self) -> float:
        return sum(turn.seconds for turn in self.turns)


def _ends_a_stint(turn: Turn) -> bool:
    return not turn.calls or not _ENDING.isdisjoint(turn.calls)


def stints(turns: Sequence[Turn]) -> list[Stint]:
    found: list[Stint] = []
    going_on: dict[str, Stint] = {}
    for turn in turns:
        if turn.is_first or turn.agent not in going_on:
            going_on[turn.agent] = Stint([])
            found.append(going_on[turn.agent])
        going_on[turn.agent].turns.append(turn)
        if _ends_a_stint(turn):
            del going_on[turn.agent]
    return found


def late_rework(turns: Sequence[Turn]) -> list[Stint]:
    """Those that edit a file after an agent has edited it and finished."""
    every = stints(turns)
    return [
        stint
        for stint in every
        if any(one.turns[-1].end_s <= stint.turns[0].start_s and one.edited & stint.edited for one in every)
    ]


def rechecking(turns: Sequence[Turn]) -> list[Stint]:
    """Those that begin after the first edit, run tests, and edit nothing."""
    first_edit_s = min((turn.end_s for turn in turns if turn.edited), default=float("inf"))
    later = (stint for stint in stints(turns) if stint.turns[0].start_s >= first_edit_s)
    return [stint for stint in later if not stint.edited and any(turn.test_runs for turn in stint.turns)]


@dataclass(frozen=True)
class CriticalPath:
    """Its three times add up to the makespan."""

    start_up_s: float
    """The waits for the first request, and from handing work out to an agent's first request."""
    model_s: float
    tools_s: float
    """All else: tools, checks, merges and exiting."""
    turns: list[Turn]


def critical_path(turns: Sequence[Turn], makespan_s: float) -> CriticalPath:
    start_up_s, chain = 0.0, []
    turn = max(turns, key=lambda one: one.end_s, default=None)
    while turn:
        cause = _cause(turn, turns)
        chain.append(turn)
        if cause is None or (turn.is_first and not _HANDING_OUT.isdisjoint(cause.calls)):
            start_up_s += turn.start_s - (cause.end_s if cause else 0)
        turn = cause
    model_s = sum(turn.seconds for turn in chain)
    return CriticalPath(start_up_s, model_s, makespan_s - start_up_s - model_s, chain[::-1])


def _cause(turn: Turn, turns: Sequence[Turn]) -> Turn | None:
    """The latest turn that this one can have waited for."""
    earlier = sorted(
        (one for one in turns if one.start_s < turn.start_s and one.end_s <= turn.start_s),
        key=lambda one: -one.end_s,
    )
    if turn.is_first:
        starters = (one for one in earlier if not _STARTING.isdisjoint(one.calls))
        return next(starters, earlier[0] if earlier else None)
    own = next((one for one in earlier if one.agent == turn.agent), None)
    return own if own and not _ends_a_stint(own) else next(filter(_ends_a_stint, earlier), own)
