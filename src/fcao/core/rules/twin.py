"""The Twin's rules for a proposed closure, from the whole state and not from the queues."""

from collections.abc import Iterator, Sequence

from fcao.core.artifact import Revision
from fcao.core.closure import WitnessedObligation, WitnessKind
from fcao.core.identity import AGENT, AGENT_OR_OTHERS, FORGE, USER
from fcao.core.policy import TwinMode
from fcao.core.rules.confirmation import describe_unconfirmed_outcomes
from fcao.core.rules.coverage import (
    is_closed,
    list_deferred_in_tree,
    mandatory_coverage,
    mandatory_tasks,
    reaches_target,
)
from fcao.core.rules.needs import comparison_of, dissection_of, receipt_of
from fcao.core.rules.obligations import describe_common_witnesses, is_witnessed, needs_a_witness
from fcao.core.rules.wording import listed
from fcao.core.state import State
from fcao.core.verification import Check, CheckOrigin, Expectation

_MOST_OBLIGATIONS_SHOWN = 50


def objection_to_closure(state: State) -> str | None:
    unclosed = [task for task in mandatory_tasks(state) if not is_closed(state, task)]
    if not all(task.deferred for task in unclosed) or not reaches_target(state, mandatory_coverage(state)):
        return f"Mandatory tasks are not closed: {listed([task.spec.id for task in unclosed])}"
    if (
        state.world.has_files
        and not state.policy.claims_only
        and state.head.tree == _to_differ_from(state).tree
    ):
        return "The final tree is the same as the base, so nothing shows that the goal was met"
    return None


def _to_differ_from(state: State) -> Revision:
    """A round that only takes in others' commits need change nothing."""
    return state.base if state.requests else state.first_base


def to_review_from(state: State, obligations: Sequence[WitnessedObligation]) -> Revision:
    """A round's own change, unless something that was shown before it has lost its witness."""
    asked = {one.text for one in state.requests}
    is_more = any(needs_a_witness(state, one) and one.text not in asked for one in obligations)
    return state.first_base if is_more else _to_differ_from(state)


def idle_new_tests(state: State, checks: Sequence[Check]) -> list[str]:
    """The tests that the work added, for when none of them has turned out to be a witness."""
    if not state.world.has_files:
        return []
    added: dict[str, None] = {}
    for check in checks:
        before, now = receipt_of(state, state.base, check), receipt_of(state, state.head, check)
        if now.inventory and not check.hidden:
            added |= dict.fromkeys(comparison_of(state, before, now).added)
        elif not check.hidden and (not before.passed or (now.tests_seen or 0) > (before.tests_seen or 0)):
            parts = dissection_of(state, state.head)
            added |= dict.fromkeys((*parts.added, *parts.changed))
    return list(added)


def describe_deferred_work(state: State) -> str | None:
    """Return why the tree needs a review, by a model or else the user, if it may hold deferred work."""
    task_ids = list_deferred_in_tree(state) if state.world.has_files else []
    if set(task_ids) <= set(state.judge.certified_deferrals):
        return None
    return f"No check shows that the tree is free of unfinished work on deferred task {listed(task_ids)}"


def why_a_model_must_review(state: State, obligations: Sequence[WitnessedObligation]) -> str | None:
    """Where there is no reviewing model, the certificate says instead that nobody looked."""
    if not state.has_reviewer:
        return None
    if state.policy.twin_mode is TwinMode.STRICT:
        return "The Twin is strict"
    if state.requests:
        return "No rule can tell that the change is what the pull request asks for"
    if rests_on_agents(obligations):
        return "Agents wrote all the witnesses"
    return "An agent said which failing tests the goal covers" if _left_failing_by_agents(state) else None


def rests_on_agents(obligations: Sequence[WitnessedObligation]) -> bool:
    of_user = [one for one in obligations if one.set_by == USER and is_witnessed(one)]
    authors = {witness.written_by for one in of_user for witness in one.witnesses}
    return bool(authors) and authors <= {AGENT, AGENT_OR_OTHERS}


def _left_failing_by_agents(state: State) -> bool:
    obliging = (
        one
        for one in state.world.checks
        if one.origin is CheckOrigin.FOUND and one.expect is Expectation.PASS
    )
    return state.judge.pinned_by_model and any(
        not receipt_of(state, state.head, one).passed for one in obliging
    )


def evidence_for_review(state: State, obligations: Sequence[WitnessedObligation]) -> Iterator[str]:
    latest = obligations[::-1] if state.rounds else obligations
    pressing = sorted(latest, key=is_witnessed)
    for obligation in pressing[:_MOST_OBLIGATIONS_SHOWN]:
        whose = f"Obligation of {obligation.task_id}, set by the {obligation.set_by}"
        # The brief quotes only what this round asks.
        is_quoted = obligation.set_by == FORGE or obligation.instruction is not None
        whose += f" as {obligation.text!r}" if is_quoted else ""
        yield f"{whose}: {_shown(state, obligation)}"
    yield from describe_common_witnesses(obligations)
    yield from (f"{clause}." for clause in describe_unconfirmed_outcomes(state))
    for check in state.world.checks:
        inventory = receipt_of(state, state.head, check).inventory
        if inventory and inventory.failed and not check.hidden:
            yield f"These fail, as they did on the base: {listed(inventory.failed)}."
    if describe_deferred_work(state):
        for task_id in list_deferred_in_tree(state):
            yield (
                f"Task {task_id} was deferred after its agent had edited this tree. Object if the change "
                f"contains unfinished work on it. Its goal was: {state.tasks[task_id].spec.goal}"
            )
    for grant in state.judge.all_grants.values():
        yield f"`{grant.test}` was amended by leave of the {grant.granted_by}: {grant.reason}"


def _shown(state: State, obligation: WitnessedObligation) -> str:
    witness = obligation.witnesses[0]
    if obligation.has_shared_witness and witness.kind is WitnessKind.CLAIM:
        return (
            "NO WITNESS of its own. Any test that passes now may be another task's, so your review decides."
        )
    is_hidden = any(check.hidden and check.command == witness.check for check in state.world.checks)
    what = "a hidden check" if is_hidden else listed(witness.tests) or f"`{witness.check}`"
    return {
        WitnessKind.FIXED: f"{what} failed on the base, and passes now.",
        WitnessKind.NEW_TEST: f"{what}, written by an agent, fails on the base's source, and passes now.",
        WitnessKind.REPAIRED: f"{what} failed after the tasks that it needs, and passes now.",
        WitnessKind.PRESERVED: f"{what} passes before and after.",
        WitnessKind.REVIEW: "a review approved it on an earlier tree.",
    }.get(witness.kind, "NO WITNESS. No check that failed on the base passes now, so your review decides.")
