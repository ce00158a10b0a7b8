"""What differs between two runs' tests."""

import pytest

from fcao.core.inventory import Comparison, Ending, compare

P, F, S, FLAKY, UNREACHED = Ending


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"f::a": P, "f::b": F}, {"f::a": P, "f::b": P}, Comparison(kept=1, fixed=("f::b",))),
        ({"f::a": P, "f::b": F}, {"f::a": S}, Comparison(lost=("f::a",), evaded=("f::b",))),
        ({"f::a": P, "f::b": F}, {"f": F}, Comparison(broken=("f::a",), still_failing=("f::b",))),
        (
            {"f": F},
            {"f::a": P, "f::b": F, "f::c": S},
            Comparison(fixed=("f::a",), still_failing=("f::b",), skipped=("f::c",)),
        ),
        ({"f": F}, {"f::a": S}, Comparison(evaded=("f",), skipped=("f::a",))),
        ({"f": F}, {"f": F}, Comparison(still_failing=("f",))),
        ({}, {"f::a": P, "g": F}, Comparison(added=("f::a",), added_failing=("g",))),
        ({"f::a": FLAKY, "f::b": FLAKY}, {"f::a": P, "f::b": F}, Comparison()),
        ({"f::a": FLAKY}, {}, Comparison(lost=("f::a",))),
        ({"f::a": FLAKY}, {"f::a": S}, Comparison(lost=("f::a",))),
        (
            {"f::a": P, "f::b": F},
            {"f::a": FLAKY, "f::b": FLAKY},
            Comparison(unsteady=("f::a",), still_failing=("f::b",)),
        ),
        ({"f::a[1]": P}, {"f::a[2]": P}, Comparison(added=("f::a[2]",))),
        ({"f::a[1]": P, "f::a[2]": P}, {"f::a[1]": P}, Comparison(kept=1, lost=("f::a[2]",))),
        ({"f::a[1]": F}, {"f::a[2]": P}, Comparison(added=("f::a[2]",), evaded=("f::a[1]",))),
        ({"f::a": UNREACHED, "f::b": UNREACHED}, {"f::a": P, "f::b": F}, Comparison(broken=("f::b",))),
        ({"f::a": UNREACHED}, {"f::a": S}, Comparison()),
        ({"f::a": S}, {"f::a": S}, Comparison(skipped=("f::a",))),
    ],
)
def test_compare(before, after, expected):
    assert compare(before, after) == expected
