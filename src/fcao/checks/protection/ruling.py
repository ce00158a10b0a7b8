"""What becomes of one changed path in each of a dissection's trees."""

from msgspec import Struct
from msgspec.structs import replace

from fcao.workspace.repository import ABSENT, Change
from fcao.workspace.staging import Entry


def before(change: Change) -> Entry:
    return Entry(change.old_mode, change.old_id, change.path)


def after(change: Change) -> Entry:
    return Entry(change.new_mode, change.new_id, change.path)


def is_new(change: Change) -> bool:
    return change.old_mode == ABSENT


class Ruling(Struct, frozen=True):
    change: Change
    old_judge: Entry
    with_new_tests: Entry
    old_source: Entry
    intrusive: bool = False

    @classmethod
    def source(cls, change: Change) -> "Ruling":
        return cls(change, after(change), after(change), before(change))

    @classmethod
    def judges(cls, change: Change) -> "Ruling":
        """A change to one of the judge's files, or a new setting or hook: neither old judge has it."""
        return cls(change, before(change), before(change), after(change), intrusive=is_new(change))

    @classmethod
    def new_tests(cls, change: Change, *, intrusive: bool = False) -> "Ruling":
        return cls(change, before(change), after(change), after(change), intrusive)

    def amended(self) -> "Ruling":
        return replace(self, old_judge=after(self.change), with_new_tests=after(self.change))

    @property
    def touches_judge(self) -> bool:
        return self.old_judge != after(self.change)

    @property
    def touches_source(self) -> bool:
        """Both hold for a manifest whose runner's keys and other keys were changed."""
        return self.old_judge != before(self.change) and self.old_source != after(self.change)
