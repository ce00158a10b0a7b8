"""Phrases that several rules put in their reasons."""

from collections.abc import Sequence

from fcao.core.verification import CheckStatus, Receipt

_MOST_LISTED = 10
_MAX_QUOTE_LENGTH = 60


def listed(items: Sequence[str]) -> str:
    shown = ", ".join(items[:_MOST_LISTED])
    return shown if len(items) <= _MOST_LISTED else f"{shown} and {len(items) - _MOST_LISTED} more"


def quote_first_line(text: str) -> str:
    first_line = text.strip().partition("\n")[0]
    return f'"{first_line[:_MAX_QUOTE_LENGTH]}"'


def how_it_ended(receipt: Receipt) -> str:
    if receipt.has_hook_failure:
        return "gave no test inventory"
    return {
        CheckStatus.PASSED: "passed",
        CheckStatus.FAILED: f"failed (exit {receipt.exit_code})",
        CheckStatus.TIMED_OUT: "timed out",
        CheckStatus.NOT_STARTED: "could not start",
        CheckStatus.NO_TESTS: "ran no tests",
        CheckStatus.CUT_SHORT: "ended before its tests did",
        CheckStatus.FLAKY: "failed, then passed on the same tree",
    }[receipt.status]
