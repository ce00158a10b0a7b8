"""Writes the closure certificate from the state."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from fcao.core import closure
from fcao.core.events import event_id
from fcao.core.policy import RiskClass
from fcao.core.protection import Dissection
from fcao.core.rules import disclosures
from fcao.core.rules.coverage import mandatory_coverage
from fcao.core.rules.evidence import closing_checks
from fcao.core.rules.needs import against, dissection_of, receipt_of
from fcao.core.rules.obligations import needs_a_witness
from fcao.core.state import State
from fcao.core.verification import Check, Receipt


def certify(
    state: State, obligations: Sequence[closure.WitnessedObligation], reviewer: str | None, allowed: RiskClass
) -> closure.GlobalClosureCertificate:
    """The Twin's concurrence is the last event. `reviewer` approved the final tree, if anyone did."""
    assert state.proposed_at is not None
    world_id, checks = state.world.world_id, closing_checks(state)
    parts = whole_change(state)
    final = tuple(_final_receipt(state, check) for check in checks)
    others = tuple(_other_receipts(state, parts, final, obligations))
    flaky = disclosures.flaky((*final, *others))
    shown = tuple(_with_review(state, one, reviewer) for one in obligations)
    return closure.GlobalClosureCertificate(
        closure_id=f"gcc-{world_id}-v{state.topology_version}",
        world_id=world_id,
        goal=state.world.goal,
        base=state.first_base.commit,
        instructions=tuple(state.instructions),
        later_bases=(
            *(one.start.commit for one in state.rounds),
            *(instruction.base.commit for instruction in state.instructions if instruction.base),
        ),
        commit=state.head.commit,
        tree=state.head.tree,
        topology_version=f"topo-v{state.topology_version}",
        closure_target=state.policy.closure_target,
        mandatory_coverage=mandatory_coverage(state),
        verification=_summary(state, final),
        open_gaps=tuple(
            f"{one.id}: {gap}" for one in state.delegations.values() if one.lcc for gap in one.lcc.open_gaps
        ),
        deferred_nodes=tuple(task_id for task_id, task in state.tasks.items() if task.deferred),
        # A conflict sends its task back, so none can be open once every task has joined.
        conflicts=(),
        primary=_decision("CLOSE", event_id(world_id, state.proposed_at)),
        twin=_decision(closure.TwinDecision.CONCUR.value, event_id(world_id, state.version)),
        commit_eligibility=closure.CommitEligibility(eligible=True, max_risk_class=allowed),
        obligations=shown,
        receipts=tuple(map(_brief, final)),
        other_receipts=tuple(map(_brief, others)),
        amendments=tuple(state.judge.all_grants.values()),
        protected_changed=(*parts.changed, *parts.amended) if parts else (),
        known_failures=disclosures.known_failures(final, flaky),
        flaky=flaky,
        reviews=(*_reviews(state), *state.oversight.approvals.values()),
        not_checked=(
            *disclosures.old_reviews(obligations),
            *disclosures.not_checked(state, shown, final, parts, reviewer),
        ),
    )


def whole_change(state: State) -> Dissection | None:
    is_judged = closing_checks(state) and state.world.has_files
    return dissection_of(against(state, None), state.head) if is_judged else None


def _decision(decision: str, event: str) -> closure.RoleDecision:
    return closure.RoleDecision(decision=decision, receipt=f"receipt://{event}")


def _final_receipt(state: State, check: Check) -> Receipt:
    return state.receipt(state.head.tree, replace(check, repeat=1)) or receipt_of(state, state.head, check)


def _other_receipts(
    state: State,
    parts: Dissection | None,
    final: Sequence[Receipt],
    obligations: Sequence[closure.WitnessedObligation],
) -> Iterator[Receipt]:
    judges = (parts.old_judge, parts.old_judge_with_new_tests, parts.old_source) if parts else ()
    trees, commands = (
        {one.tree for one in (state.first_base, state.base, *judges, state.head)},
        {one.check.command for one in final},
    )
    cited = {
        name for one in obligations for witness in one.witnesses for name in (witness.before, witness.after)
    }
    own = {one.receipt_id for one in final}
    for receipt in (one for on_tree in state.receipts.values() for one in on_tree.values()):
        is_about_it = receipt.tree in trees and receipt.check.command in commands
        if receipt.receipt_id not in own and (is_about_it or receipt.receipt_id in cited):
            yield receipt


def _brief(receipt: Receipt) -> Receipt:
    return (
        replace(receipt, inventory=replace(receipt.inventory, file_ms={})) if receipt.inventory else receipt
    )


def _with_review(
    state: State, obligation: closure.WitnessedObligation, reviewer: str | None
) -> closure.WitnessedObligation:
    if reviewer is None or not (obligation.has_shared_witness or needs_a_witness(state, obligation)):
        return obligation
    return replace(
        obligation,
        receipts=(),
        witnesses=(closure.Witness(kind=closure.WitnessKind.REVIEW, written_by=reviewer),),
    )


def _reviews(state: State) -> Iterator[closure.ReviewRecord]:
    for opinion in state.oversight.opinions.values():
        if review := opinion.review:
            yield closure.ReviewRecord(
                reviewer=opinion.probe.role.value,
                agent=state.agents[opinion.agent_id].agent_type,
                task_id=opinion.probe.delegation_id,
                operators=tuple(operator.value for operator in opinion.probe.operators),
                tree=opinion.probe.revision.tree,
                verdict=review.verdict.value,
                reason=review.reason,
            )


def _summary(state: State, final: tuple[Receipt, ...]) -> closure.VerificationSummary:
    merged = {merge.revision.tree for merge in state.merges}
    passes = {
        tree: sum(receipt.passed and not receipt.confirmation for receipt in receipts.values())
        for tree, receipts in state.receipts.items()
    }
    return closure.VerificationSummary(
        local_pass=sum(
            count for tree, count in passes.items() if tree not in merged and tree != state.first_base.tree
        ),
        merge_pass=sum(count for tree, count in passes.items() if tree in merged),
        open_failures=sum(not receipt.passed for receipt in final),
    )
