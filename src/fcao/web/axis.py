"""An axis of time. Its places are percentages, so a chart fits any window without scaling its text."""

from leather import Linear

_UNITS = ((3_600_000, "h"), (60_000, "min"), (1_000, "s"), (1, "ms"))


class Axis:
    def __init__(self, longest_ms: int) -> None:
        longest_ms = max(longest_ms, 4)
        unit_ms, unit = next(one for one in _UNITS if longest_ms >= 2 * one[0])
        ticks = [float(tick) for tick in Linear(0, longest_ms / unit_ms).ticks()]
        self.end_ms = ticks[-1] * unit_ms
        self.ticks = [(self.at(tick * unit_ms), f"{tick:g} {unit}" if tick else "0") for tick in ticks]

    def at(self, ms: float) -> str:
        return f"{100 * min(ms, self.end_ms) / self.end_ms:.2f}%"

    def width(self, start_ms: float, end_ms: float) -> str:
        """What takes any time at all stays visible."""
        return self.at(max(min(end_ms, self.end_ms) - start_ms, self.end_ms / 500))
