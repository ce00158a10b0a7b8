"""The title and body of a pull request. What others wrote goes in code spans, where nothing takes effect."""

import re
from collections.abc import Iterator

from msgspec import Struct

from fcao.certificate.account import Quote, sections, spelled, verdict
from fcao.certificate.statement import branch_of
from fcao.certificate.withholding import redact_certificate
from fcao.core.closure import GlobalClosureCertificate
from fcao.core.world import Ticket

LONGEST_BODY = 65_536
_LONGEST_TITLE = 100
_BEGIN, _END = "<!-- fcao:begin -->", "<!-- fcao:end -->"
_OURS = re.compile(rf"^{_BEGIN}\r?$.*^{_END}\r?$", re.MULTILINE | re.DOTALL)
# A title has no code spans, bots read the raw text, and a merge may copy both into a commit's message.
_LIVE = re.compile(r"(?<![a-z0-9])@(?=\w)|(#|\bGH-|/issues/|/pull/)(?=\d)", re.IGNORECASE)
_WORD_JOINER = "\u2060"


class Links(Struct, frozen=True):
    ref: str
    """The git ref that holds the certificate."""
    ticket: Ticket | None = None


def title(certificate: GlobalClosureCertificate) -> str:
    line = Quote(certificate.goal.strip().partition("\n")[0]).line or branch_of(certificate)
    return defused(line if len(line) <= _LONGEST_TITLE else f"{line[: _LONGEST_TITLE - 1]}…")


def body(
    certificate: GlobalClosureCertificate, key_id: str, envelope: str, links: Links, earlier: str = ""
) -> str:
    """What people wrote in the `earlier` body, around FCAO's part, is kept."""
    # A certificate that an earlier release signed still has its hidden checks' commands and test ids.
    public = redact_certificate(certificate)
    attachment = envelope if public == certificate else None
    ours = _OURS.search(earlier)
    before, after = (earlier[: ours.start()], earlier[ours.end() :]) if ours else (earlier, "")
    gap = "\n\n" * bool(before and not ours)
    for most, attached in ((50, attachment), (10, attachment), (50, None), (10, None), (3, None), (1, None)):
        text = before + gap + "\n".join(_lines(public, key_id, attached, links, most)) + after
        if len(text.encode()) <= LONGEST_BODY:
            break
    return text


def _lines(
    certificate: GlobalClosureCertificate, key_id: str, envelope: str | None, links: Links, most: int
) -> Iterator[str]:
    yield from (_BEGIN, f"**Goal:** {_code(Quote(certificate.goal))}", "", f"**{verdict(certificate)}**")
    if ticket := links.ticket:
        is_all_done = ticket.is_the_goal and not certificate.deferred_nodes
        yield from ("", f"{'Closes' if is_all_done else 'Refers to'} {ticket.url}")
    for section in sections(certificate, most):
        yield from ("", f"### {section.title}", "")
        for item in section.items:
            yield f"- {spelled(item.phrase, _code)}"
            yield from (f"  - {spelled(detail, _code)}" for detail in item.details)
    commit, tree, key = (_code(Quote(name)) for name in (certificate.commit, certificate.tree, key_id))
    yield from ("", "### How to verify", "")
    yield f"This is about commit {commit}, whose tree is {tree}, and no later one. The key {key} signed it."
    yield "Check out the branch, and get the author's public key by a way that you trust."
    yield from ("", "```sh", f"git fetch origin {links.ref}")
    yield "git show FETCH_HEAD:certificate.json > certificate.json"
    yield from ("fcao verify certificate.json --key public-key.pem --for HEAD --rerun", "```")
    if envelope:
        yield from ("", "<details><summary>Certificate</summary>", "", "```json", envelope.strip(), "```")
        yield from ("", "</details>")
    yield from ("", _END)


def _code(quote: Quote) -> str:
    line = defused(quote.line) or "…"
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    space = " " * ("`" in line)
    return f"{fence}{space}{line}{space}{fence}"


def defused(text: str) -> str:
    return _LIVE.sub(rf"\g<0>{_WORD_JOINER}", text)
