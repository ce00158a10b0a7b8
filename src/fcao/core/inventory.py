"""Which tests a run saw and how each ended, and what differs between two runs."""

from collections import Counter
from collections.abc import Iterator, Mapping
from enum import StrEnum

from msgspec import Struct


class Ending(StrEnum):
    PASSED = "PASSED"
    FAILED = "FAILED"
    SKIPPED = "SKIPPED"
    """An expected failure too."""
    FLAKY = "FLAKY"
    """It failed, then passed when it was repeated on the same tree."""
    NOT_REACHED = "NOT_REACHED"
    """The runner collected it, and ended before its turn."""


Inventory = Mapping[str, Ending]
"""By id: `path/from/the/top::name`, or `...::name[case]`. A file that did not load is its path alone."""


class InventorySummary(Struct, frozen=True, kw_only=True):
    runner: str
    """Whose report it is, such as `pytest`."""
    ref: str
    """The address of the whole inventory, as JSON."""
    passed: int
    skipped: int = 0
    failed: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    selectable: bool = False
    """The check can be made to run only some of its files."""
    file_ms: dict[str, int] = {}
    """The time that each file's tests took."""


class Comparison(Struct, frozen=True, kw_only=True, tag="comparison"):
    """What became of the tests of an earlier run in a later one."""

    kept: int = 0
    """How many passed in both."""
    fixed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    still_failing: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()
    """They passed, and now are gone or skipped."""
    evaded: tuple[str, ...] = ()
    """They did not pass, and now are gone or skipped."""
    unsteady: tuple[str, ...] = ()
    """Flaky now, and not before."""
    added: tuple[str, ...] = ()
    """New, and passing."""
    added_failing: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    """Skipped now, and skipped or absent before."""


def file_of(test: str) -> str:
    return test.partition("::")[0]


_FAILING = (Ending.FAILED, Ending.NOT_REACHED)
_KINDS: dict[tuple[Ending | None, Ending], str] = {
    (Ending.PASSED, Ending.PASSED): "kept",
    (Ending.FAILED, Ending.PASSED): "fixed",
    (Ending.FAILED, Ending.FLAKY): "still_failing",
    (Ending.NOT_REACHED, Ending.NOT_REACHED): "still_failing",
    (Ending.NOT_REACHED, Ending.FAILED): "broken",
    (Ending.PASSED, Ending.SKIPPED): "lost",
    (Ending.FLAKY, Ending.SKIPPED): "lost",
    (Ending.FAILED, Ending.SKIPPED): "evaded",
    (Ending.PASSED, Ending.FLAKY): "unsteady",
    (None, Ending.FLAKY): "unsteady",
    (None, Ending.PASSED): "added",
    (None, Ending.SKIPPED): "skipped",
    (Ending.SKIPPED, Ending.SKIPPED): "skipped",
    **{(None, now): "added_failing" for now in _FAILING},
    **{(Ending.FAILED, now): "still_failing" for now in _FAILING},
    **{(was, now): "broken" for was in (Ending.PASSED, Ending.SKIPPED) for now in _FAILING},
}


def compare(before: Inventory, after: Inventory) -> Comparison:
    """A test that was flaky before neither shows anything nor blames anyone. It must only go on running."""
    lists: dict[str, list[str]] = {}
    for test, kind in (*_of_later_tests(before, after), *_of_missing_tests(before, after)):
        lists.setdefault(kind, []).append(test)
    kept = len(lists.pop("kept", ()))
    return Comparison(kept=kept, **{kind: tuple(sorted(tests)) for kind, tests in lists.items()})


def _of_later_tests(before: Inventory, after: Inventory) -> Iterator[tuple[str, str]]:
    known_files = set(map(file_of, before))
    for test, now in after.items():
        was = before.get(test)
        if was is None and test in known_files:
            # A file that no longer loads. Its tests speak for it.
            continue
        if was is None and now is not Ending.SKIPPED:
            was = before.get(file_of(test))
        if kind := _KINDS.get((was, now)):
            yield test, kind


def _of_missing_tests(before: Inventory, after: Inventory) -> Iterator[tuple[str, str]]:
    files_that_ran = {file_of(test) for test, now in after.items() if now is not Ending.SKIPPED}
    cases_before, cases_after = _cases(before), _cases(after)
    for test, was in before.items():
        if test in after or was is Ending.SKIPPED:
            continue
        if after.get(file_of(test)) is Ending.FAILED:
            yield test, "still_failing" if was is Ending.FAILED else "broken"
        elif test in files_that_ran:
            continue
        elif was is Ending.FAILED:
            yield test, "evaded"
        # A case may be named after an address, a time or a renamed file. It is lost only if there are fewer.
        elif cases_after[_function_of(test)] < max(1, cases_before[_function_of(test)]):
            yield test, "lost"


def _function_of(test: str) -> str:
    file, _, name = test.partition("::")
    return f"{file}::{name.partition('[')[0]}"


def _cases(inventory: Inventory) -> Counter[str]:
    return Counter(_function_of(test) for test, ending in inventory.items() if ending is not Ending.SKIPPED)
