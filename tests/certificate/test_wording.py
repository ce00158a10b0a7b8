"""A certificate in words, for the terminal and for a pull request's body."""

import re

import pytest
from markdown_it import MarkdownIt
from support.certificates import certificate, obligation, receipt

from fcao.certificate import markdown
from fcao.certificate.account import plain_lines, sections, verdict
from fcao.core.closure import ReviewRecord, Witness, WitnessKind
from fcao.core.protection import Grant

LINKS = markdown.Links("refs/fcao/certificates/a/b")


def full_of(text):
    witness = Witness(kind=WitnessKind.NEW_TEST, written_by="agent", check=text, tests=(text,) * 5)
    return certificate(
        goal=text,
        obligations=(obligation(witness, text=text, set_by=text, pinned=False), obligation(receipts=())),
        receipts=(receipt(text, failed=(text,)),),
        amendments=(Grant(test=text, reason=text, granted_by="twin"),),
        reviews=(
            ReviewRecord(reviewer="user", agent=text, task_id=text, tree="", verdict=text, reason=text),
        ),
        **dict.fromkeys(("known_failures", "flaky", "deferred_nodes", "open_gaps", "not_checked"), (text,)),
    )


def test_the_account_says_who_wrote_and_granted_what():
    made = full_of("\nx\x1b")
    assert (
        verdict(made)
        == "Closed, with 100% of the mandatory tasks. Obligations: 1 on a check, 1 on a claim alone."
    )
    assert list(plain_lines(sections(made))) == [
        "Obligations",
        "  root: x (set by x, after the first edit)",
        "    `x` has new or changed tests that fail over the base's source, "
        "and pass now: x, x, x and 2 more"
        " (written by an agent)",
        *("  root: Mend it (set by the user)", "    no check shows it"),
        *("Checks on the final tree", "  `x` failed (exit 1); tests: 2 passed, 1 failed"),
        *("Amendments", "  x, granted by the Twin: x"),
        *("Known failures", "  x", "Flaky", "  x", "Deferred", "  x", "Open gaps", "  x"),
        *("Reviews", "  x on x, by the user (x): x", "Not checked", "  x"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "EVIL @someone fixes #12, closes GH-3 and resolves https://hub.invalid/a/b/issues/4",
        "`EVIL` <img src=x> [EVIL](x) ``` **EVIL** \\",
        "EVIL\n\n# EVIL\n<!-- fcao:end -->\r</details>\u2028- [x] EVIL `",
    ],
)
def test_what_others_wrote_stays_text(text):
    made = full_of(text)
    body = markdown.body(made, "key", "{}", LINKS)
    blocks = MarkdownIt().parse(body)
    tokens = [token for block in blocks for token in block.children or [block]]
    assert {token.type for token in tokens if "EVIL" in token.content} == {"code_inline"}
    assert not {"link_open", "image", "html_inline"} & {token.type for token in tokens}
    assert not re.search(r"@\w|#\d|GH-\d|/issues/\d", body + markdown.title(made))
    assert markdown.body(made, "key", "{}", LINKS, earlier=body) == body


def test_the_body_fits_whatever_the_certificate_holds():
    witnesses = (Witness(kind=WitnessKind.FIXED, written_by="user", check="長" * 900),) * 60
    made = certificate(obligations=(obligation(*witnesses),) * 500, not_checked=("nobody read it",))
    body = markdown.body(made, "key", "A" * 70_000, LINKS)
    assert len(body.encode()) <= markdown.LONGEST_BODY
    assert all(words in body for words in (LINKS.ref, "more, in the certificate", "nobody read it"))
