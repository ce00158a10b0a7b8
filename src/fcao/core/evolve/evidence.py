"""Events of checks and merges."""

from fcao.core import events
from fcao.core.delegation import Delegation, Stage
from fcao.core.effects import BuildMerge, RunCheck, check_key, merge_key
from fcao.core.evolve.handlers import on
from fcao.core.evolve.observing import attempt_judged, check_ended, merge_ended
from fcao.core.evolve.stages import arrived, move, wait_for
from fcao.core.state import MergeRecord, State
from fcao.core.verification import CheckStatus


@on(events.VerifyRequested)
def _verify_requested(state: State, event: events.VerifyRequested) -> None:
    for check in event.checks:
        key = check_key(event.revision.tree, check)
        if key not in state.due:
            state.receipts_requested += 1
            state.due[key] = RunCheck(check, event.revision, f"receipt-{state.receipts_requested:04d}")
        if event.delegation_id is not None:
            wait_for(state, event.delegation_id, key)


@on(events.Verified)
def _verified(state: State, event: events.Verified) -> None:
    receipt = event.receipt
    key = check_key(receipt.tree, receipt.check)
    del state.due[key]
    state.receipts.setdefault(receipt.tree, {})[receipt.check.key] = receipt
    check_ended(state, receipt)
    arrived(state, key)


@on(events.StudyRequested)
def _study_requested(state: State, event: events.StudyRequested) -> None:
    state.due[event.study.key] = event.study
    wait_for(state, event.delegation_id, event.study.key)


@on(events.Studied)
def _studied(state: State, event: events.Studied) -> None:
    del state.due[event.key]
    state.studies[event.key] = event.found
    arrived(state, event.key)


def forget_failures(state: State, tree: str) -> None:
    """A failure may have had its cause outside the tree. The base is expected to fail, but not to stall."""
    if on_tree := state.receipts.get(tree):
        bases = (state.first_base, *(one.start for one in state.rounds))
        is_base = any(tree == base.tree for base in bases) and state.world.has_files
        state.receipts[tree] = {
            key: receipt
            for key, receipt in on_tree.items()
            if receipt.passed or (is_base and receipt.status is not CheckStatus.NOT_STARTED)
        }


@on(events.MergeReady)
def _merge_ready(state: State, event: events.MergeReady) -> None:
    move(state, state.delegations[event.delegation_id], Stage.QUEUED)


@on(events.MergeStarted)
def _merge_started(state: State, event: events.MergeStarted) -> None:
    move(state, state.delegations[event.delegation_id], Stage.MERGING)
    state.learning.merge_started_ms = state.active_ms
    state.due[merge_key(state.head, event.work)] = BuildMerge(event.delegation_id, state.head, event.work)


def end_merge_effect(state: State, delegation: Delegation) -> None:
    assert delegation.work is not None
    del state.due[merge_key(state.head, delegation.work)]


@on(events.MergeBuilt)
def _merge_built(state: State, event: events.MergeBuilt) -> None:
    delegation = state.delegations[event.delegation_id]
    end_merge_effect(state, delegation)
    merge_ended(state, delegation, conflicted=False)
    delegation.candidate, delegation.is_batched = event.revision, event.batched
    state.schedule.unchecked_merges = state.schedule.unchecked_merges + 1 if event.batched else 0
    move(state, delegation, Stage.MERGE_VERIFYING)


@on(events.Merged)
def _merged(state: State, event: events.Merged) -> None:
    state.merges.append(MergeRecord(event.delegation_id, event.revision, event.debt))
    delegation = state.delegations[event.delegation_id]
    is_groundwork = bool(delegation.proposal) or delegation.onto is None
    attempt_judged(state, delegation, None if is_groundwork else True)
    delegation.work = None
    delegation.has_merged, delegation.must_change = True, False
