"""Why to believe the verdict: a certificate's account, or else what is owed and how its checks stand."""

from collections import Counter
from dataclasses import dataclass

from msgspec.structs import replace

from fcao.certificate import account
from fcao.certificate.withholding import redact_certificate
from fcao.core.closure import GlobalClosureCertificate
from fcao.core.outcome import best_revision
from fcao.core.rules.evidence import closing_checks
from fcao.core.state import State
from fcao.core.verification import Check, Receipt
from fcao.errors import FcaoError
from fcao.ledger.store import Ledger
from fcao.telling.standing import failing_receipt
from fcao.text import printable, shortened
from fcao.web import MOST

_LONGEST_OUTPUT = 6_000


@dataclass(frozen=True)
class Certified:
    grounds: Counter[str]
    """How many obligations rest on a check, a review or a claim."""
    obligations: list[tuple[str, account.Item]]
    """Each with its ground, the weakest first."""
    sections: list[account.Section]
    """The rest of the account, but for what was not checked."""


@dataclass(frozen=True)
class Failure:
    receipt: Receipt
    output: str | None
    """None for a hidden check."""


def certified(certificate: GlobalClosureCertificate) -> Certified:
    weakest_first = sorted(
        certificate.obligations, key=lambda one: -account.GROUNDS.index(account.ground(one))
    )
    shown = redact_certificate(certificate)
    rest = replace(
        certificate, known_failures=shown.known_failures, flaky=shown.flaky, obligations=(), not_checked=()
    )
    items = account.obligations(replace(certificate, obligations=tuple(weakest_first[:MOST])), MOST)
    grounds = list(map(account.ground, weakest_first))
    return Certified(
        Counter(reversed(grounds)), list(zip(grounds, items, strict=False)), account.sections(rest, MOST)
    )


def checks_so_far(state: State) -> list[tuple[Check, Receipt | None]]:
    """What must pass at the end, each with its receipt on the best tree. Failures come first."""
    tree = best_revision(state).tree
    found = [(check, state.receipt(tree, check)) for check in closing_checks(state)]
    return sorted(found, key=lambda pair: (pair[1] is None or pair[1].passed, pair[1] is None))


def failure(ledger: Ledger, state: State) -> Failure | None:
    if (receipt := failing_receipt(state)) is None:
        return None
    if receipt.check.hidden:
        return Failure(receipt, None)
    try:
        output = ledger.blobs.get(receipt.output_ref)
    except FcaoError as error:
        output = str(error)
    return Failure(receipt, shortened(printable(output).strip(), _LONGEST_OUTPUT))
