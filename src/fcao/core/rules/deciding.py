"""The rule for each command, and what is looked at after every one."""

from collections.abc import Callable, Iterator
from typing import Any

from fcao.core import commands
from fcao.core.events import Event
from fcao.core.rules import (
    audits,
    breaches,
    budgets,
    closing,
    conversing,
    merging,
    needs,
    opening,
    outages,
    recovering,
    results,
    rounds,
    scheduling,
    steering,
    stopped_work,
)
from fcao.core.state import State

_RULES: dict[type, Callable[[State, Any], Iterator[Event]]] = {
    commands.Start: opening.start,
    commands.Note: conversing.note,
    commands.CheckClosure: conversing.check_closure,
    commands.Repartition: conversing.repartition,
    commands.ByModel: conversing.by_model,
    commands.ReportUsage: results.take_usage,
    commands.ReportThrottle: outages.take_throttle,
    commands.ReportResult: results.take_result,
    commands.ReportReceipt: needs.take_receipt,
    commands.ReportStudy: needs.take_study,
    commands.ReportReview: audits.take_review,
    commands.ReportMerge: merging.take_merge,
    commands.ReportDelivery: closing.take_delivery,
    commands.ReportTrouble: steering.take_trouble,
    commands.ReportLost: recovering.take_loss,
    commands.ReportOrphan: recovering.take_orphan,
    commands.Slept: recovering.take_sleep,
    commands.Tick: lambda state, command: iter(()),
    commands.Stop: steering.stop,
    commands.AwaitPeople: scheduling.await_people,
    commands.Resume: steering.resume,
    commands.Approve: steering.approve,
    commands.Reject: steering.reject,
    commands.Reopen: steering.reopen_task,
    commands.OpenRound: rounds.open_round,
    commands.Dismiss: rounds.dismiss,
    commands.Send: steering.send,
    commands.Revoke: steering.revoke_agent,
}


def decide(state: State, command: commands.Command, now_ms: int) -> Iterator[Event]:
    yield from _RULES[type(command)](state, command)
    if state.at_rest or state.certificate:
        return
    yield from outages.end_outages(state, now_ms)
    yield from stopped_work.screen_stopped_work(state)
    yield from merging.work_the_queues(state)
    yield from closing.close_if_done(state)
    yield from budgets.hold_limits(state, now_ms)
    yield from breaches.notice_breaches(state, now_ms)
    yield from scheduling.dispatch_ready(state)
    # To defer the last open task lets its parent join.
    while state.schedule.joinable and not state.at_rest:
        yield from merging.work_the_queues(state)
        yield from closing.close_if_done(state)
        yield from scheduling.dispatch_ready(state)
    yield from scheduling.rest_if_stuck(state)
