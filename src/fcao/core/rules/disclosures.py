"""What a certificate must own up to: old failures, flaky tests, and all that nobody checked."""

from collections.abc import Iterable, Iterator, Sequence

from fcao.core.closure import NOBODY_REVIEWED, WitnessedObligation, WitnessKind
from fcao.core.identity import FORGE
from fcao.core.operators import Occasion
from fcao.core.protection import Dissection
from fcao.core.rules.confirmation import describe_unconfirmed_outcomes
from fcao.core.rules.evidence import closing_checks
from fcao.core.rules.faults import never_passed_with
from fcao.core.rules.needs import comparison_of, each, receipt_of
from fcao.core.rules.obligations import REQUESTERS, describe_common_witnesses
from fcao.core.rules.priority import deserves_audit
from fcao.core.rules.twin import rests_on_agents
from fcao.core.rules.wording import listed, quote_first_line
from fcao.core.state import State
from fcao.core.verification import CONFIRMATION_RUN_COUNT, Check, CheckStatus, Receipt


def flaky(receipts: Iterable[Receipt]) -> tuple[str, ...]:
    found: dict[str, None] = {}
    for receipt in receipts:
        found |= dict.fromkeys(receipt.inventory.flaky if receipt.inventory else ())
        if receipt.status is CheckStatus.FLAKY:
            found[receipt.check.command] = None
    return tuple(found)


def known_failures(final: Iterable[Receipt], are_flaky: Sequence[str]) -> tuple[str, ...]:
    found: list[str] = []
    for receipt in final:
        inventory = receipt.inventory
        if inventory and (inventory.failed or inventory.flaky):
            found += inventory.failed
        elif not receipt.passed:
            found.append(receipt.check.command)
    left_out = set(are_flaky)
    return tuple(one for one in dict.fromkeys(found) if one not in left_out)


def not_checked(
    state: State,
    obligations: Sequence[WitnessedObligation],
    final: Sequence[Receipt],
    parts: Dissection | None,
    reviewer: str | None,
) -> Iterator[str]:
    of_user = [one for one in obligations if one.set_by in REQUESTERS]
    yield from _describe_claims([one for one in of_user if one.witnesses[0].kind is WitnessKind.CLAIM])
    yield from describe_common_witnesses(obligations)
    if on_review := [_name(one) for one in of_user if one.witnesses[0].kind is WitnessKind.REVIEW]:
        yield f"No check witnesses {listed(on_review)}: closed on a review alone."
    if by_exit := [
        f"`{one.check.command}`" for one in final if one.inventory is None and not one.check.hidden
    ]:
        yield f"Only the exit status of {listed(by_exit)} was seen, and no list of tests."
    yield from dict.fromkeys(
        gap for receipt in final if not receipt.check.hidden for gap in receipt.inventory_gaps
    )
    if blind := [f"`{one.check.command}`" for one in final if not one.passed and not one.inventory]:
        yield f"{listed(blind)} did not pass on the base either, so a new failure in it would not show."
    if red := [f"`{one.check.command}`" for one in final if not one.passed and one.inventory]:
        yield f"{listed(red)} exits with the failures listed, so any step after its tests may not have run."
    yield from _describe_skipped_tests(state, final)
    yield from _describe_reruns(state, obligations)
    yield from describe_ignored_files(state)
    if parts:
        yield from _of_the_judge(state, final, parts)
    yield from _of_rounds(state, reviewer)
    yield from state.world.caveats
    if unaudited := _unaudited(state):
        yield f"No verdict was had on {listed(unaudited)}, which the Twin would have audited."
    if reviewer is None and state.instructions:
        quotes = [quote_first_line(instruction.text) for instruction in state.instructions]
        yield f"No review compared the final tree with the later instructions: {listed(quotes)}."
    if reviewer is None and rests_on_agents(obligations):
        yield "Agents wrote every witness."
    if reviewer is None:
        yield NOBODY_REVIEWED


def _describe_claims(obligations: Sequence[WitnessedObligation]) -> Iterator[str]:
    if unchecked := [_name(obligation) for obligation in obligations if not obligation.has_shared_witness]:
        yield f"No check was run for {listed(unchecked)}: closed on agents' claims alone."
    if shared := [_name(obligation) for obligation in obligations if obligation.has_shared_witness]:
        yield (
            f"No check shows that {listed(shared)} is done: what failed before and passes now may be due to "
            "another task. Give each task a check of its own."
        )


def list_skipped_tests(state: State) -> list[str]:
    """Return the tests that are skipped on the final tree, and did not run on the base either."""

    def list_for_check(check: Check) -> tuple[str, ...]:
        now = receipt_of(state, state.head, check)
        if check.hidden or not (now.inventory and now.inventory.skipped):
            return ()
        return comparison_of(state, receipt_of(state, state.base, check), now).skipped

    checks = closing_checks(state) if state.world.has_files else []
    return list(dict.fromkeys(test for tests in each(list_for_check, checks) for test in tests))


def _describe_skipped_tests(state: State, final: Sequence[Receipt]) -> Iterator[str]:
    if tests := list_skipped_tests(state):
        yield f"These tests were skipped or expected to fail, and never passed: {listed(tests)}."
    if hidden_count := sum(one.inventory.skipped for one in final if one.check.hidden and one.inventory):
        yield f"Hidden checks skipped {hidden_count} of their tests."


def describe_ignored_files(state: State) -> Iterator[str]:
    """Yield one sentence for each delegation whose new git-ignored files are not part of its work."""
    for delegation in state.delegations.values():
        if delegation.ignored:
            remedy = " `fcao diff --ignored` shows those that are stored." if delegation.ignored_ref else ""
            yield (
                f"New git-ignored files of task {delegation.id} were not checked or delivered: "
                f"{listed(delegation.ignored)}.{remedy}"
            )


def _describe_reruns(state: State, obligations: Sequence[WitnessedObligation]) -> Iterator[str]:
    yield from (f"{clause}." for clause in describe_unconfirmed_outcomes(state))
    counts = (witness.rerun_count for obligation in obligations for witness in obligation.witnesses)
    lowest_count = min(filter(None, counts), default=CONFIRMATION_RUN_COUNT)
    if lowest_count < CONFIRMATION_RUN_COUNT:
        yield (
            f"A slow witness got {lowest_count} of {CONFIRMATION_RUN_COUNT} reruns on each tree. A test that "
            f"fails at random passes that with a probability of up to 1 in {4 ** (lowest_count + 1):,}."
        )


def _name(obligation: WitnessedObligation) -> str:
    is_quoted = obligation.set_by == FORGE or obligation.instruction is not None
    return quote_first_line(obligation.text) if is_quoted else obligation.task_id


def old_reviews(obligations: Sequence[WitnessedObligation]) -> Iterator[str]:
    """The final tree's own review is not yet among their witnesses."""
    if earlier := [_name(one) for one in obligations if one.witnesses[0].kind is WitnessKind.REVIEW]:
        yield f"The review of {listed(earlier)} was of an earlier tree."


def _of_rounds(state: State, reviewer: str | None) -> Iterator[str]:
    if theirs := [commit[:12] for one in state.rounds for commit in one.by_others]:
        yield (
            f"Others' commits were taken as they are: {listed(theirs)}. Where they change tests or settings, "
            "the versions from before them did not have to pass."
        )
    asked = [request for one in state.rounds for request in one.requests]
    if any(one.is_failure for one in asked):
        yield "FCAO did not run the CI jobs that had failed. Only their next run shows that they pass."
    if not all(one.is_failure for one in asked):
        yield "Those who asked for changes have not said that they are content."
    if asked and reviewer is None:
        yield "No rule can tell that a witness is about what the pull request asked for."
    if state.dismissed:
        yield f"The user dismissed: {listed([one.text.splitlines()[0][:60] for one in state.dismissed])}."


def _of_the_judge(state: State, final: Sequence[Receipt], parts: Dissection) -> Iterator[str]:
    if parts.amended:
        yield f"The base's versions of these did not judge the work: {listed(parts.amended)}."
    green = (check for check, receipt in zip(closing_checks(state), final, strict=True) if receipt.passed)
    if doubtful := sorted({path for check in green for path in never_passed_with(state, state.head, check)}):
        yield (
            f"Excused tests fail under the base's versions of {listed(doubtful)}, "
            "so any step after the tests may not have run with those."
        )


def _unaudited(state: State) -> list[str]:
    opinions = state.oversight.opinions.values()
    audited = {
        one.probe.delegation_id for one in opinions if one.review and one.probe.occasion is Occasion.MERGE
    }
    merged = (one for one in state.delegations.values() if one.contract.parent_id and one.has_merged)
    return [one.id for one in merged if one.id not in audited and deserves_audit(state, one)]
