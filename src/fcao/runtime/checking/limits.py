"""How long a check with no `timeout` may run, by what the same command has taken in this world."""

from fcao.checks.runner import DEFAULT_TIMEOUT_MS
from fcao.core.verification import Check, CheckStatus, Receipt

_MULTIPLE = 10
_LEAST_ON_BASE_MS = 20_000
_LEAST_MS = 5 * 60_000
_LEAST_UNPROVEN_MS = 20 * 60_000
"""After a base that may have failed before its tests began."""

_Run = tuple[str, str | None, tuple[str, ...]]


class TimeLimits:
    def __init__(self) -> None:
        self._on_base: dict[_Run, Receipt] = {}
        self._longest_pass_ms: dict[_Run, int] = {}
        """On a candidate."""

    def learn(self, receipt: Receipt, *, on_base: bool) -> None:
        if receipt.check.confirmation:
            return
        run = _run_of(receipt.check)
        if on_base and receipt.status in (CheckStatus.PASSED, CheckStatus.FAILED):
            self._on_base[run] = receipt
        elif not on_base and receipt.passed:
            self._longest_pass_ms[run] = max(receipt.duration_ms, self._longest_pass_ms.get(run, 0))

    def limit_ms(self, check: Check, *, on_base: bool) -> int:
        """It can change while the check runs. A whole run speaks for a run of some of its files."""
        runs = (_run_of(check), (check.command, check.hidden, ()))
        passes = [self._longest_pass_ms[run] for run in runs if run in self._longest_pass_ms]
        if on_base:
            return max(_LEAST_ON_BASE_MS, _MULTIPLE * max(passes)) if passes else DEFAULT_TIMEOUT_MS
        bases = [self._on_base[run] for run in runs if run in self._on_base]
        if not bases:
            return DEFAULT_TIMEOUT_MS
        least = _LEAST_MS if passes or any(map(_ran_its_tests, bases)) else _LEAST_UNPROVEN_MS
        return max(least, _MULTIPLE * max([*passes, *(base.duration_ms for base in bases)]))


def _run_of(check: Check) -> _Run:
    return check.command, check.hidden, check.only


def _ran_its_tests(receipt: Receipt) -> bool:
    """A file that did not load has no `::`. A failure may also have kept a later step from running."""
    if receipt.passed:
        return True
    tests = receipt.inventory
    if tests is None or any(sign in receipt.check.command for sign in ("&&", " -x", "fail", "bail")):
        return False
    return tests.passed > len(tests.failed) and all("::" in test for test in tests.failed)
