"""Seeded simulated worlds under faults keep their invariants, and the simulator sees when they do not."""

from collections import Counter

import pytest

from benchmarks import faulty_worlds
from fcao.core import commands, events
from fcao.core.evolve.handlers import HANDLERS
from fcao.core.rules import closing, deciding, results, verifying
from fcao.testing.simulator import Faults, trial

QUICK_SHARE = range(100)


def test_every_world_keeps_its_invariants_and_closes_once_the_faults_stop():
    seen = Counter()
    for simulation in map(trial, QUICK_SHARE):
        seen += simulation.injected
        for _, event in simulation.events:
            is_repartition = isinstance(event, events.Repartitioned)
            seen[event.receipt.action if is_repartition else events.event_type(event)] += 1
    faults = Faults.__dataclass_fields__.keys() - {"most"}
    assert all(seen[name] for name in (*faults, "SPLIT", "REASSIGN", "ARBITRATE", "REJECT", "PROVIDER_WAIT"))


@pytest.mark.slow
def test_ten_thousand_worlds():
    assert faulty_worlds.main() == 0


def claims_are_believed(patch):
    for module in (verifying, closing):
        patch.setattr(module, "faults", lambda state, revision, checks: [])


def a_repeated_delivery_counts(patch):
    def take_delivery(state, command):
        yield events.Committed(command.delivery, command.certificate)

    committed = HANDLERS[events.Committed]

    def commit(state, event):
        if "deliver" in state.due:
            committed(state, event)

    patch.setitem(HANDLERS, events.Committed, commit)
    patch.setitem(deciding._RULES, commands.ReportDelivery, take_delivery)


def a_late_result_is_not_paid_for(patch):
    patch.setattr(results, "ignored", lambda state, request_id, usage: events.ResultIgnored(request_id))


def a_rule_changes_the_state_with_no_event(patch):
    send_back = verifying.send_back

    def forgiving(state, delegation, feedback):
        delegation.forgiven += 1
        return send_back(state, delegation, feedback)

    patch.setattr(verifying, "send_back", forgiving)


@pytest.mark.parametrize(
    ("plant", "found"),
    [
        (claims_are_believed, "not really done"),
        (a_repeated_delivery_counts, "one delivery for each closure"),
        (a_late_result_is_not_paid_for, "counted once"),
        (a_rule_changes_the_state_with_no_event, "another state than the driver had"),
    ],
)
def test_a_planted_bug_is_found_and_its_seed_shown(monkeypatch, plant, found):
    plant(monkeypatch)
    with pytest.raises(AssertionError, match=found) as failure:
        for seed in QUICK_SHARE:
            trial(seed, Faults(repeat=1, most=10_000) if plant is a_repeated_delivery_counts else None)
    assert failure.value.__notes__ == [f"seed {seed}"]
