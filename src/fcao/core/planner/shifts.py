"""Groups that follow the quickest order of work: an agent goes on wherever that holds nothing up."""

from collections.abc import Hashable, Sequence
from heapq import heapify, heappop, heappush
from math import inf

from msgspec import Struct, field

from fcao.core.planner.graph import Groups, followers_of, upward_ranks


class _Shift(Struct):
    """What one agent does without a break. It waits for all of its inputs, and hands in all at its end."""

    start: float
    end: float
    members: list[int] = field(default_factory=list)
    wanted: list[tuple[float, int]] = field(default_factory=list)
    """A heap of the work that needs some of this, by its start."""
    latest_end: float = inf


def in_shifts(
    inputs: Sequence[set[int]], lengths: Sequence[float], terms: Sequence[Hashable], fanout: int
) -> Groups:
    """No piece of work starts later than with an agent of its own."""
    followers = followers_of(inputs)
    starts = _starts(inputs, followers, lengths, fanout)
    shifts: list[_Shift] = []
    shift_of: dict[int, _Shift] = {}
    ending_at: dict[float, dict[int, _Shift]] = {}

    def may_take(shift: _Shift, number: int, end: float) -> bool:
        own = shift.wanted
        while own and (own[0][1] == number or own[0][1] in shift_of):
            heappop(own)
        needed = (shift_of[one] for one in inputs[number])
        return (
            terms[shift.members[0]] == terms[number]
            and end <= min(shift.latest_end, own[0][0] if own else inf)
            and all(other is shift or other.end <= shift.start for other in needed)
        )

    for number, start in starts.items():
        end, free = start + lengths[number], ending_at.get(start, {})
        if last := [key for key, one in free.items() if may_take(one, number, end)]:
            shift = free.pop(last[0])
        else:
            shifts.append(shift := _Shift(start, end))
        shift.members.append(number)
        shift.end, shift_of[number] = end, shift
        ending_at.setdefault(end, {})[number] = shift
        for follower in followers[number]:
            heappush(shift.wanted, (starts[follower], follower))
        for other in (shift_of[one] for one in inputs[number]):
            if other is not shift:
                other.latest_end = min(other.latest_end, shift.start)
    return [shift.members for shift in shifts]


def _starts(
    inputs: Sequence[set[int]], followers: Groups, lengths: Sequence[float], fanout: int
) -> dict[int, float]:
    """In the order of starting, the longest way first."""
    ranks, unmet = upward_ranks(lengths, followers), list(map(len, inputs))
    ready = [(-ranks[number], number) for number, count in enumerate(unmet) if not count]
    heapify(ready)
    running: list[tuple[float, int]] = []
    starts: dict[int, float] = {}
    now = 0.0
    while ready or running:
        while ready and len(running) < fanout:
            number = heappop(ready)[1]
            starts[number] = now
            heappush(running, (now + lengths[number], number))
        now = running[0][0]
        while running and running[0][0] == now:
            for follower in followers[heappop(running)[1]]:
                unmet[follower] -= 1
                if not unmet[follower]:
                    heappush(ready, (-ranks[follower], follower))
    return starts
