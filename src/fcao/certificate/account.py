"""A certificate in words, for the terminal and for a pull request. It is pure, and quick to import."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from fcao.core.closure import (
    GlobalClosureCertificate,
    ReviewRecord,
    Witness,
    WitnessedObligation,
    WitnessKind,
)
from fcao.core.identity import CONVERSATION, USER
from fcao.core.instruction import Instruction
from fcao.core.rules.wording import how_it_ended
from fcao.core.verification import Receipt

GROUNDS = ON_A_CHECK, ON_A_REVIEW, ON_A_CLAIM = "a check", "a review", "a claim alone"
"""What an obligation may rest on, the strongest first."""
_LONGEST_QUOTE = 300
_MOST_TESTS_NAMED = 3
_WHO = {
    "user": "the user",
    "project": "the project",
    "agent": "an agent",
    "agent_or_others": "an agent, or by others who pushed",
    "forge": "the pull request",
    "conversation": "a conversation's model",
    "twin": "the Twin",
    "auditor": "an auditor",
    "arbiter": "an arbiter",
}
_SHOWS = {
    WitnessKind.FIXED: "failed on the base, and passes now",
    WitnessKind.NEW_TEST: "has new or changed tests that fail over the base's source, and pass now",
    WitnessKind.REPAIRED: "failed once the tasks that it needs were merged, and passes now",
    WitnessKind.PRESERVED: "passes before and after",
    WitnessKind.PASSES: "passes, and was not seen to fail before",
    WitnessKind.REVIEW: "a review",
    WitnessKind.CLAIM: "only a claim",
}


@dataclass(frozen=True)
class Quote:
    """Text from the certificate, which a user, an agent or a stranger wrote. It must stay text."""

    text: str
    is_command: bool = False

    @property
    def line(self) -> str:
        words = " ".join(self.text[: 4 * _LONGEST_QUOTE].split())
        line = "".join(filter(str.isprintable, words))
        return line if len(line) <= _LONGEST_QUOTE else f"{line[: _LONGEST_QUOTE - 1]}…"


Phrase = Sequence[str | Quote]


@dataclass(frozen=True)
class Item:
    phrase: Phrase
    details: Sequence[Phrase] = ()


@dataclass(frozen=True)
class Section:
    title: str
    items: Sequence[Item]


def verdict(certificate: GlobalClosureCertificate) -> str:
    grounds = Counter(map(ground, certificate.obligations))
    counts = ", ".join(f"{count} on {what}" for what, count in grounds.items())
    share = f"{100 * certificate.mandatory_coverage:.4g}% of the mandatory tasks"
    return f"Closed, with {share}. Obligations: {counts or 'none'}."


def sections(certificate: GlobalClosureCertificate, most: int = 20) -> list[Section]:
    """Those that have something to say, each with at most `most` items and a count of the rest."""
    found: dict[str, Iterable[Item]] = {
        "Later instructions": map(_format_instruction, certificate.instructions),
        "Obligations": obligations(certificate, most),
        "Checks on the final tree": map(_receipt, certificate.receipts),
        "Amendments": (
            Item((Quote(one.test), ", granted by ", _who(one.granted_by), *_because(one.reason)))
            for one in certificate.amendments
        ),
        "Protected files that changed": _quoted(certificate.protected_changed),
        "Known failures": _quoted(certificate.known_failures),
        "Flaky": _quoted(certificate.flaky),
        "Deferred": _quoted(certificate.deferred_nodes),
        "Open gaps": _quoted(certificate.open_gaps),
        "Reviews": map(_review, certificate.reviews),
        "Not checked": _quoted(certificate.not_checked),
    }
    cut = (Section(title, _at_most(list(items), most)) for title, items in found.items())
    return [section for section in cut if section.items]


def spelled(phrase: Phrase, quote: Callable[[Quote], str]) -> str:
    return "".join(part if isinstance(part, str) else quote(part) for part in phrase)


def plain_lines(told: Iterable[Section]) -> Iterator[str]:
    for section in told:
        yield section.title
        for item in section.items:
            yield f"  {spelled(item.phrase, _plain)}"
            yield from (f"    {spelled(detail, _plain)}" for detail in item.details)


def ground(obligation: WitnessedObligation) -> str:
    kinds = {witness.kind for witness in obligation.witnesses}
    if kinds - {WitnessKind.REVIEW, WitnessKind.CLAIM} or (obligation.receipts and not kinds):
        return ON_A_CHECK
    return ON_A_REVIEW if WitnessKind.REVIEW in kinds else ON_A_CLAIM


def _plain(quote: Quote) -> str:
    return f"`{quote.line}`" if quote.is_command else quote.line


def _at_most(items: list[Item], most: int) -> list[Item]:
    if len(items) <= most:
        return items
    return [*items[:most], Item((f"and {len(items) - most:,} more, in the certificate",))]


def _quoted(texts: Iterable[str]) -> Iterator[Item]:
    return (Item((Quote(text),)) for text in texts)


def _who(name: str) -> str | Quote:
    return _WHO.get(name) or Quote(name)


def _format_instruction(instruction: Instruction) -> Item:
    author = _who(CONVERSATION if instruction.by_model else USER)
    task = (" on ", Quote(instruction.task_id)) if instruction.task_id else ()
    return Item((Quote(instruction.text), f" ({instruction.kind}", *task, ", by ", author, ")"))


def _because(reason: str) -> Phrase:
    return (": ", Quote(reason)) if reason.strip() else ()


def obligations(certificate: GlobalClosureCertificate, most: int) -> Iterator[Item]:
    receipts = {one.receipt_id: one for one in (*certificate.other_receipts, *certificate.receipts)}
    for one in certificate.obligations:
        details = [Item(_witness(witness)) for witness in one.witnesses] or [
            Item((_command(receipts[name]), f" {how_it_ended(receipts[name])}"))
            for name in one.receipts
            if name in receipts
        ]
        late = "" if one.pinned else ", after the first edit"
        yield Item(
            (Quote(one.task_id), ": ", Quote(one.text), " (set by ", _who(one.set_by), f"{late})"),
            [detail.phrase for detail in _at_most(details, most)] or [("no check shows it",)],
        )


def _witness(witness: Witness) -> Phrase:
    if witness.kind in (WitnessKind.REVIEW, WitnessKind.CLAIM):
        return f"{_SHOWS[witness.kind]}, by ", _who(witness.written_by)
    check = Quote(witness.check, is_command=True) if witness.check else "a check"
    named = [part for test in witness.tests[:_MOST_TESTS_NAMED] for part in (", ", Quote(test))][1:]
    rest = max(witness.test_count, len(witness.tests)) - _MOST_TESTS_NAMED
    tests = (": ", *named, f" and {rest:,} more" * (rest > 0)) if named else ()
    return check, f" {_SHOWS[witness.kind]}", *tests, " (written by ", _who(witness.written_by), ")"


def _command(receipt: Receipt) -> Quote:
    return Quote(receipt.check.command, is_command=True)


def _receipt(receipt: Receipt) -> Item:
    if tests := receipt.inventory:
        counts = {"passed": tests.passed, "failed": len(tests.failed), "skipped": tests.skipped}
        seen = "; tests: " + ", ".join(f"{n:,} {how}" for how, n in counts.items() if n or how == "passed")
    else:
        seen = "; only its exit status was seen"
    seen += "; hidden" * bool(receipt.check.hidden)
    where = ("; run by worker ", Quote(receipt.worker)) if receipt.worker else ()
    return Item((_command(receipt), f" {how_it_ended(receipt)}{seen}", *where))


def _review(review: ReviewRecord) -> Item:
    agent = (" (", Quote(review.agent), ")") if review.agent else ()
    about = (" on ", Quote(review.task_id), ", by ", _who(review.reviewer))
    return Item((Quote(review.verdict), *about, *agent, *_because(review.reason)))
