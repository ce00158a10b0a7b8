"""The series of reruns that confirms an outcome."""

import json

import pytest

from fcao.core.artifact import Revision
from fcao.core.effects import RunCheck
from fcao.core.inventory import InventorySummary
from fcao.core.verification import Check, CheckStatus, Confirmation, ConfirmationResult, Receipt
from fcao.runtime.checking.confirmation import run_confirmation

pytestmark = pytest.mark.anyio


async def run_series(tests, inventories, duration_ms=1):
    """Confirm that `tests` fail, over runs that give `inventories`. Return the result and the selections."""
    check = Check(name="t", command="t", only=("a", "b"), confirmation=Confirmation(after="r", tests=tests))
    remaining, selections = iter(inventories), []

    async def run_once(effect):
        selections.append(effect.check.selected_tests)
        return Receipt(
            receipt_id="r",
            check=effect.check,
            tree="tree",
            environment="",
            status=CheckStatus.FAILED,
            exit_code=1,
            tests_seen=1,
            duration_ms=duration_ms,
            output_sha256="",
            output_ref="",
            inventory=InventorySummary(runner="pytest", ref=json.dumps(next(remaining)), passed=0),
        )

    receipt = await run_confirmation(RunCheck(check, Revision("c", "tree"), "r"), run_once, str)
    return receipt.confirmation, selections


async def test_test_with_the_opposite_outcome_leaves_the_series():
    runs = [{"a::x": "FAILED", "b::y": "FAILED"}, {"a::x": "FAILED", "b::y": "PASSED"}]

    result, selections = await run_series(("a::x", "b::y"), runs + [{"a::x": "FAILED"}] * 5)

    assert result == ConfirmationResult(7, ("a::x",), ("b::y",))
    assert selections == [("a::x", "b::y")] * 2 + [("a::x",)] * 5


@pytest.mark.parametrize("inventory", [{"a::other": "FAILED"}, {"a::x": "SKIPPED"}, {"a::x": "NOT_REACHED"}])
async def test_test_that_did_not_run_is_neither_confirmed_nor_contradicted(inventory):
    result, _ = await run_series(("a::x",), [inventory])

    assert result == ConfirmationResult(1, (), ())


async def test_test_fails_with_its_file():
    result, _ = await run_series(("a::x",), [{"a": "FAILED"}] * 7)

    assert result.consistent == ("a::x",)


@pytest.mark.parametrize(("duration_ms", "expected_count"), [(4_000, 7), (10_000, 3), (600_000, 1)])
async def test_slow_series_ends_within_its_time_budget(duration_ms, expected_count):
    result, _ = await run_series(("a::x",), [{"a::x": "FAILED"}] * 7, duration_ms)

    assert result.run_count == expected_count
