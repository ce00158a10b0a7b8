"""The judge changes only by amendment: an agent asks, and the Twin or the user answers."""

import re
from collections.abc import Iterator

from fcao.core import events
from fcao.core.authority import matches
from fcao.core.delegation import Delegation, Feedback
from fcao.core.identity import USER
from fcao.core.inventory import file_of
from fcao.core.operators import Occasion
from fcao.core.protection import Grant
from fcao.core.rules.audits import ask_a_person
from fcao.core.rules.deliberation import Accepted, Case, ForAPerson, Objection, Ruling, first_opinion
from fcao.core.state import State
from fcao.core.verification import Amendment, CheckOrigin, LocalClosureCertificate

_ONE_FILE = re.compile(r"[^*?\[!]*[^*?\[/.]\.\w+")
_COMMAND = re.compile(r"[\w./=-]+ +\S")


def unanswered(state: State, lcc: LocalClosureCertificate | None) -> tuple[Amendment, ...]:
    judge = state.judge
    asked = {_tidied(one.test): one.reason for one in lcc.amendments} if lcc else {}
    return tuple(
        Amendment(test=test, reason=reason)
        for test, reason in asked.items()
        if test not in judge.refused
        and test not in judge.grants
        and not any(grant.covers(test) for grant in judge.grants.values())
    )


def _tidied(test: str) -> str:
    return test.strip().removeprefix("./")


def settle(state: State, delegation: Delegation) -> Iterator[events.Event]:
    asked = [f"`{one.test}`, because: {one.reason}" for one in delegation.amending]
    case = Case(
        delegation=delegation,
        occasion=Occasion.AMENDMENT,
        before=delegation.onto or state.head,
        revision=delegation.work or state.head,
        evidence=tuple(f"It asks to amend {one}" for one in asked),
    )
    ruling = None if case.key in state.oversight.approvals else _ruling(state, case)
    if ruling is None or isinstance(ruling, Accepted):
        yield from _grant(delegation, ruling.by.value if ruling else USER)
    elif isinstance(ruling, Objection):
        yield refusal(delegation, str(ruling))
    else:
        who = f"{state.holder(delegation).ephemeral_name} ({delegation.id})"
        yield ask_a_person(case, f"{who} asks to amend {'; '.join(asked)}")


def _ruling(state: State, case: Case) -> Ruling:
    """A model may grant named tests and single files. Patterns and `protect` are the user's alone."""
    if state.world.ticket or state.request_keys:
        return ForAPerson("models have read a ticket, a comment or a log, which must not change the judge")
    for amendment in case.delegation.amending:
        path = file_of(amendment.test)
        is_narrow = _ONE_FILE.fullmatch(path) or _is_a_models_check(state, amendment.test)
        if not is_narrow or matches(state.policy.protect, path):
            return ForAPerson("only the user can grant it")
    return first_opinion(state, case)


def _is_a_models_check(state: State, command: str) -> bool:
    """Each grant is also read as a pattern of files, so a command that could be one does not count."""
    subtasks = (task for task in state.tasks.values() if task.origin is CheckOrigin.PROPOSED)
    proposed = {one.command for one in state.judge.obligations.values()}
    proposed.update(one for task in subtasks for one in task.spec.check)
    return command in proposed and bool(_COMMAND.match(command))


def _grant(delegation: Delegation, by: str) -> Iterator[events.Event]:
    grants = tuple(Grant(test=one.test, reason=one.reason, granted_by=by) for one in delegation.amending)
    yield events.Amended(delegation.id, grants)
    if delegation.claims_once_amended:
        yield events.Claimed(delegation.id, delegation.lcc, by_agent=True)
    else:
        reason = f"Your amendment of {', '.join(one.test for one in grants)} is granted. Carry on"
        yield events.SentBack(delegation.id, Feedback(reason=reason), costs_attempt=False)


def refusal(delegation: Delegation, why: str) -> events.AmendmentRefused:
    tests = ", ".join(one.test for one in delegation.amending)
    reason = f"Your amendment of {tests} is refused, so the base's version still judges the work. {why}"
    return events.AmendmentRefused(delegation.id, Feedback(reason=reason.strip()))
