"""What `fcao verify` prints about a certificate whose signature holds."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from fcao.certificate.account import plain_lines, sections, verdict
from fcao.certificate.statement import branch_of
from fcao.core.rules.wording import listed
from fcao.runtime.verifying import Signer, Verification
from fcao.telling.figures import columns
from fcao.text import one_line, quoted_tail

if TYPE_CHECKING:
    from fcao.runtime.rerunning import Rerun

_SIGNERS = {
    Signer.GIVEN: "a key that you gave",
    Signer.OWN: "your own key",
    Signer.UNKNOWN: "an unknown key",
}


def what_differs(reruns: "Sequence[Rerun] | None") -> str | None:
    found = [
        f"`{one_line(one.command)}` on the {one.on} {one.problem}" for one in reruns or () if one.problem
    ]
    return f"the checks do not bear the certificate out here: {listed(found)}" if found else None


def as_data(verified: Verification, reruns: "Sequence[Rerun] | None") -> dict[str, object]:
    certificate, reason = verified.statement.predicate, what_differs(reruns)
    return {
        "valid": reason is None,
        "reason": reason,
        "world_id": certificate.world_id,
        "tree": certificate.tree,
        "signer": verified.signer,
        "key_id": verified.key_id,
        "in_ledger": verified.in_ledger,
        "repository": verified.repository,
        "reruns": reruns,
        "certificate": certificate,
    }


def as_lines(verified: Verification, reruns: "Sequence[Rerun] | None") -> Iterator[str]:
    certificate = verified.statement.predicate
    if what_differs(reruns):
        yield "NOT BORNE OUT: the signature holds, but a check did not do as its receipt says."
    elif verified.signer is Signer.UNKNOWN:
        yield "Intact, but the signer is UNKNOWN: anyone can make a key. Give the signer's with --key FILE."
    else:
        yield f"Verified: signed by {_SIGNERS[verified.signer]}, and unchanged since."
    ledger = "its events here are intact" if verified.in_ledger else "none here has this world"
    facts = [
        ("Goal", one_line(certificate.goal)),
        ("World", one_line(certificate.world_id)),
        ("Signer", f"{verified.key_id}, {_SIGNERS[verified.signer]}"),
        ("Tree", f"{one_line(certificate.tree)}, {_whereabouts(verified)}"),
        ("Ledger", ledger),
    ]
    yield from ("", *columns(facts), "", verdict(certificate), *plain_lines(sections(certificate)))
    if reruns is not None:
        yield from ("", "Run again" if reruns else "Nothing was run again: the certificate has no checks.")
        yield from (f"  {line}" for one in reruns for line in _rerun_lines(one))


def _whereabouts(verified: Verification) -> str:
    found = verified.repository
    if found is None:
        return (
            "not looked for: no repository here" if verified.statement.has_files else "a world with no files"
        )
    if not found.has_tree:
        branch = one_line(branch_of(verified.statement.predicate))
        return f"not in this repository; `git fetch REMOTE {branch}` gets it"
    places = [f"{name} has it" for name in found.held_by]
    places += [f"{name} has moved on from it" for name in found.in_history_of]
    if "HEAD" not in (*found.held_by, *found.in_history_of):
        places.append("HEAD does not have it" if places else "neither HEAD nor the world's branch has it")
    return f"in this repository; {', '.join(places)}"


def _rerun_lines(one: "Rerun") -> Iterator[str]:
    as_before = "failed, as its receipt says" if one.on == "base" else "did as well as its receipt"
    outcome = f"was NOT run: {one.not_run_because}" if one.not_run_because else one.problem or as_before
    yield f"`{one_line(one.command)}` on the {one.on} {one_line(outcome, 500)}"
    yield from quoted_tail(one.output or "")
