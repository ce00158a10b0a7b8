"""What a world learns from its executions, checks and merges."""

from math import log

from msgspec.structs import replace

from fcao.core.delegation import Delegation
from fcao.core.execution import ResultStatus
from fcao.core.forecast.envelopes import deviation_of
from fcao.core.forecast.experience import Measure, Observation, PlanError, Sample
from fcao.core.forecast.learning import Ending, Run, settled
from fcao.core.forecast.subjects import RETRY, SEVERAL, class_of, fingerprint, identity_of
from fcao.core.state import State
from fcao.core.temporal import typical_ms
from fcao.core.usage import Usage
from fcao.core.verification import CheckOrigin, CheckStatus, Receipt

_ENDINGS = {ResultStatus.COMPLETE: Ending.FINISHED, ResultStatus.FAILED: Ending.LIMIT}
_GOES_ON = (ResultStatus.STOPPED, ResultStatus.BLOCKED)
_MERGES_LOOKED_AT = 8


def _observe(state: State, observation: Observation) -> None:
    learning = state.learning
    learning.experience = learning.experience or state.world.history.copy()
    learning.experience.take(observation)
    learning.observations.append(observation)


def execution_ended(
    state: State, delegation: Delegation, status: ResultStatus, ms: int, usage: Usage
) -> None:
    name, learning = state.holder(delegation).agent_type, state.learning
    # Time spent stalled, or waiting for a provider that is down, says nothing of the task or the agent.
    if name is None or status in (ResultStatus.UNAVAILABLE, ResultStatus.STALLED):
        return
    agent, is_first = state.world.terms_of(name).key(name), delegation.attempts <= 1
    # A rate is multiplied by a forecast duration, so it comes only from runs that teach a duration too.
    if status in _ENDINGS:
        _observe_usage(state, agent, usage, max(ms, 1) / 1000)
    ms += learning.interrupted_ms.pop(delegation.id, 0)
    if status in _GOES_ON:
        learning.interrupted_ms[delegation.id] = ms
    ending = _ENDINGS.get(status, Ending.INTERRUPTED)
    _observe(state, _run(state, delegation, name, ms, ending))
    if is_first:
        _hold_against_plan(state, delegation, ms, ending)
    learning.on_trial[delegation.id] = Sample(
        Measure.FIRST_PASS if is_first else Measure.RETRY_PASS, agent, 1.0
    )


def _run(state: State, delegation: Delegation, name: str, ms: int, ending: Ending) -> Run:
    terms = state.world.terms_of(name)
    # Work that was claimed once is only being mended, whatever sent it back.
    if delegation.attempts > 1 or delegation.candidate is not None:
        return Run(terms.subject(name, RETRY), float(ms), ending)
    if len(delegation.asked) > 1:
        return Run(terms.subject(name, SEVERAL), settled(ms / len(delegation.asked)), ending)
    task = state.tasks[delegation.asked[0]].spec
    return Run(terms.subject(name, class_of(task), identity_of(task)), float(ms), ending)


def _hold_against_plan(state: State, delegation: Delegation, ms: int, ending: Ending) -> None:
    tasks = [state.tasks[task_id] for task_id in delegation.asked]
    planned = [
        task.spec.expected for task in tasks if task.spec.expected and task.origin is CheckOrigin.NAMED
    ]
    if len(planned) < len(tasks) or delegation.candidate is not None:
        return
    if ending is Ending.FINISHED or ms > sum(one.upper_ms for one in planned):
        error, off = state.learning.plan_error, log(max(ms, 1) / max(sum(map(typical_ms, planned)), 1))
        state.learning.plan_error = PlanError(
            error.runs + 1,
            settled(error.sum_of_logs + off),
            settled(error.sum_of_variances + max(map(deviation_of, planned)) ** 2),
        )


def _observe_usage(state: State, agent: str, usage: Usage, seconds: float) -> None:
    for measure, amount, per in (
        (Measure.INPUT_TOKENS, usage.input_tokens, seconds),
        (Measure.OUTPUT_TOKENS, usage.output_tokens, seconds),
        (Measure.MICRO_USD, usage.cost_usd and usage.cost_usd * 1e6, seconds),
        (Measure.CACHED_SHARE, usage.cached_tokens, usage.input_tokens),
    ):
        if amount is not None and per:
            _observe(state, Sample(measure, agent, float(amount), float(per)))


def attempt_judged(state: State, delegation: Delegation, passed: bool | None) -> None:
    """None where it went back, or on, with no verdict."""
    if (sample := state.learning.on_trial.pop(delegation.id, None)) and passed is not None:
        _observe(state, replace(sample, amount=float(passed)))


def check_ended(state: State, receipt: Receipt) -> None:
    check = receipt.check
    if receipt.reused or check.only or check.confirmation or receipt.status is CheckStatus.NOT_STARTED:
        return
    if any(one.command == check.command for one in state.world.checks):
        _observe(
            state, Sample(Measure.WORLD_CHECK_MS, fingerprint(check.command), float(receipt.duration_ms))
        )
    else:
        _observe(state, Sample(Measure.TASK_CHECK_MS, "", float(receipt.duration_ms)))


def merge_ended(state: State, delegation: Delegation, conflicted: bool) -> None:
    if delegation.onto == state.head:
        return
    _observe(state, Sample(Measure.MERGE_MS, "", float(state.active_ms - state.learning.merge_started_ms)))
    if conflicted or _overlaps_later_merges(state, delegation):
        _observe(state, Sample(Measure.CONFLICT, "", float(conflicted)))


def _overlaps_later_merges(state: State, delegation: Delegation) -> bool:
    authority = delegation.contract.authority
    for merge in reversed(state.merges[-_MERGES_LOOKED_AT:]):
        if merge.revision == delegation.onto:
            return False
        if any(map(authority.may_change, state.delegations[merge.delegation_id].changed)):
            return True
    return False
