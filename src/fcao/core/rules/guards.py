"""What a merge must not break. It gets a small share of time; the final tree gets every check."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from fcao.core.delegation import Delegation
from fcao.core.rules.evidence import in_force
from fcao.core.rules.faults import regression
from fcao.core.rules.needs import each, receipt_of
from fcao.core.rules.runs import Fault, cost_of_files, ended_badly
from fcao.core.state import State
from fcao.core.verification import Check, CheckStage, Receipt

SHARE_OF_WORK = 0.05
QUICK_CHECK_MS = 1_000
CLEAN_COPY_MS = 100
MOST_GUARDS = 8
_TEST_MARK = re.compile(r"^test[_-]?|[_.-]?(test|spec)s?$", re.IGNORECASE)


def leaves_debt(delegation: Delegation) -> bool:
    return bool(delegation.dependents or delegation.proposal)


def broken_by_merge(state: State, delegation: Delegation) -> list[Fault]:
    if leaves_debt(delegation) or state.schedule.resource_holders:
        return []
    found = each(lambda check: _broken(state, delegation, check), _guards(state, delegation))
    return [fault for fault in found if fault]


def _broken(state: State, delegation: Delegation, check: Check) -> Fault | None:
    assert delegation.candidate is not None
    now, green = receipt_of(state, delegation.candidate, check), state.receipt(state.head.tree, check)
    if now.inventory is None:
        return ended_badly(now) if green and green.passed and not now.passed_at_some_try else None
    if fault := regression(state, delegation.candidate, check):
        before = None if state.head == state.base else regression(state, state.head, check)
        return fault if before is None or set(fault.broken) - set(before.broken) else None
    # A test that the base lacks, or fails, may have been green before this merge.
    return ended_badly(now) if green and green.passed and now.inventory.failed else None


def _guards(state: State, delegation: Delegation) -> list[Check]:
    """The world's checks, or their tests that are affected, then the cheapest others that are green."""
    left_ms = SHARE_OF_WORK * delegation.worked_ms
    guards: list[Check] = []
    for check in (one for one in state.world.checks if one.stage in (None, CheckStage.LOCAL)):
        for guard, cost_ms in _ways_to_run(state, delegation, check):
            if cost_ms <= max(left_ms, QUICK_CHECK_MS):
                guards.append(guard)
                left_ms -= cost_ms
                break
    green = [one for one in state.receipts.get(state.head.tree, {}).values() if one.passed]
    for receipt in sorted(green, key=lambda one: (one.duration_ms, one.receipt_id)):
        if _is_of_a_task(state, receipt) and (left_ms := left_ms - receipt.duration_ms - CLEAN_COPY_MS) >= 0:
            guards.append(receipt.check)
    return in_force(state, guards)[:MOST_GUARDS]


def _is_of_a_task(state: State, receipt: Receipt) -> bool:
    check = receipt.check
    return check.is_first_full_run and all(one.key != check.key for one in state.world.checks)


def _ways_to_run(state: State, delegation: Delegation, check: Check) -> Iterator[tuple[Check, int]]:
    """With what each should cost, the most telling first."""
    on_base, on_head = (state.receipt(one.tree, check) for one in (state.base, state.head))
    if on_head and on_head.passed:
        yield check, on_head.duration_ms + CLEAN_COPY_MS
    if on_base is None or on_base.inventory is None:
        return
    yield check, on_base.duration_ms + CLEAN_COPY_MS
    file_ms = on_base.inventory.file_ms
    subjects = set(map(_subject, delegation.changed))
    if on_base.inventory.selectable and (near := tuple(one for one in file_ms if _subject(one) in subjects)):
        yield replace(check, only=near), cost_of_files(on_base, near) + CLEAN_COPY_MS


def _subject(path: str) -> str:
    """`tests/test_csv.py`, `csv.test.js` and `src/csv.py` are all about `csv`."""
    return _TEST_MARK.sub("", path.rpartition("/")[2].rpartition(".")[0])
