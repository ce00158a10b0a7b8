"""Runs a check repeatedly, to confirm that its tests keep the outcome that the rules expect."""

from collections.abc import Awaitable, Callable

import msgspec
from msgspec.structs import replace

from fcao.core.effects import RunCheck
from fcao.core.inventory import Ending, file_of
from fcao.core.verification import (
    CONFIRMATION_BUDGET_MS,
    CONFIRMATION_RUN_COUNT,
    ConfirmationResult,
    Receipt,
    get_test_outcome,
)


async def run_confirmation(
    effect: RunCheck, run_once: Callable[[RunCheck], Awaitable[Receipt]], read_blob: Callable[[str], str]
) -> Receipt:
    """Return the last run's receipt, with the result and the duration of the whole series.

    A test leaves the series after the first run in which it does not have the expected outcome.
    """
    check, confirmation = effect.check, effect.check.confirmation
    assert confirmation is not None
    consistent, contradicted = confirmation.tests, list[str]()
    run_count = total_ms = 0
    while True:
        only = tuple(sorted(set(map(file_of, consistent)))) if check.only else ()
        narrowed = replace(check, only=only, confirmation=replace(confirmation, tests=consistent))
        receipt = await run_once(replace(effect, check=narrowed))
        run_count += receipt.run_count
        total_ms += receipt.duration_ms
        inventory_json = read_blob(receipt.inventory.ref) if receipt.inventory else "{}"
        inventory = msgspec.json.decode(inventory_json, type=dict[str, Ending])
        outcomes = {test: get_test_outcome(receipt, inventory, test) for test in consistent}
        opposite = not confirmation.expect_pass
        contradicted += [
            test for test in consistent if outcomes[test] is opposite or inventory.get(test) is Ending.FLAKY
        ]
        consistent = tuple(test for test in consistent if outcomes[test] is confirmation.expect_pass)
        is_over_budget = total_ms + receipt.duration_ms > CONFIRMATION_BUDGET_MS
        if not consistent or run_count >= CONFIRMATION_RUN_COUNT or is_over_budget:
            result = ConfirmationResult(run_count, consistent, tuple(contradicted))
            return replace(receipt, check=check, duration_ms=total_ms, confirmation=result)
