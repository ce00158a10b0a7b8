"""How the scripted model behaves, and how large the generated projects are. docs/bench.md says why."""

from msgspec import Struct


class Setting(Struct, frozen=True, kw_only=True):
    turn_s: float = 3.0
    """What every reply waits, before the time of its tokens."""
    output_per_s: float = 60.0
    input_per_s: float = 10_000.0
    """Of the tokens that are not cached."""
    reply_tokens: int = 8_192
    """Edits are packed into one reply up to this size."""
    functions: int = 6
    """In a module of the usual size."""
    coupling: float = 0.0
    """The share of a case's modules that build on the one before. Case C has 1."""
    slip_rate: float = 0.25
    """The chance that a module is first written with a mistake that its tests show."""
    unseen_rate: float = 0.1
    """The chance that it has one that only the hidden tests show."""
    spotting_rate: float = 0.5
    """The chance that a reviewer, of any arm, finds such a mistake."""

    def seconds(self, uncached: int, output: int) -> float:
        return self.turn_s + uncached / self.input_per_s + output / self.output_per_s


JUDGED = Setting()
"""The targets are judged at this setting alone. It was fixed before anything was measured: do not tune it."""
