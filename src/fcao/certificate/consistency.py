"""Whether a statement bears itself out, whoever signed it."""

import re
from collections.abc import Iterator

from fcao.certificate.statement import PREDICATE_TYPE, STATEMENT_TYPE, Statement, subject_of
from fcao.core.closure import GlobalClosureCertificate
from fcao.core.rules.wording import how_it_ended, listed
from fcao.core.verification import Check, CheckStatus, Receipt

_GIT_NAME = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def contradictions(statement: Statement) -> Iterator[str]:
    certificate = statement.predicate
    if statement.type != STATEMENT_TYPE:
        yield f"its type is {statement.type!r}, not {STATEMENT_TYPE}"
    if statement.predicate_type != PREDICATE_TYPE:
        yield f"its predicate type is {statement.predicate_type!r}, not {PREDICATE_TYPE}"
    if statement.subject != (subject_of(certificate, statement.has_files),):
        yield "its subject is not the world and tree that it certifies"
    names = (certificate.base, *certificate.later_bases, certificate.commit, certificate.tree)
    if statement.has_files and not all(map(_GIT_NAME.fullmatch, names)):
        yield "its base, commit or tree is no name of a git object"
    if certificate.mandatory_coverage < certificate.closure_target:
        yield f"its coverage, {certificate.mandatory_coverage:g}, is below {certificate.closure_target:g}"
    yield from _in_receipts(certificate)
    yield from _in_obligations(certificate)


def unexcused(receipt: Receipt, certificate: GlobalClosureCertificate) -> str | None:
    """How the receipt fails beyond what the certificate lists as known or flaky, if it does."""
    excused = {*certificate.known_failures, *certificate.flaky}
    if receipt.passed or _is_listed(receipt.check, excused):
        return None
    tests = (*receipt.inventory.failed, *receipt.inventory.flaky) if receipt.inventory else ()
    if not tests or receipt.status not in (CheckStatus.FAILED, CheckStatus.FLAKY):
        return how_it_ended(receipt)
    others = [test for test in tests if test not in excused]
    return f"failed in {listed(others)}" if others else None


def _is_listed(check: Check, excused: set[str]) -> bool:
    return not excused.isdisjoint((check.name, check.command, f"`{check.command}`"))


def _in_receipts(certificate: GlobalClosureCertificate) -> Iterator[str]:
    for receipt in certificate.receipts:
        if receipt.tree != certificate.tree:
            yield f"{receipt.receipt_id} is about another tree"
        if failure := unexcused(receipt, certificate):
            yield f"`{receipt.check.command}` {failure}, which it lists neither as known nor as flaky"


def _in_obligations(certificate: GlobalClosureCertificate) -> Iterator[str]:
    held = {receipt.receipt_id for receipt in (*certificate.receipts, *certificate.other_receipts)}
    for obligation in certificate.obligations:
        of_witnesses = (name for one in obligation.witnesses for name in (one.before, one.after) if name)
        if lacking := sorted({*obligation.receipts, *of_witnesses} - held):
            yield f"an obligation of {obligation.task_id} rests on {listed(lacking)}, which it does not hold"
