"""Reads a reviewer's answer. Whatever is doubtful is no verdict, and so approves nothing."""

import json
import re

from fcao.adapters.fields import Fields, decision_in, entries, fields_of, first_text, shown, word_of
from fcao.adapters.results import claims_success, parse_usage
from fcao.core.execution import AgentDecision, ExecutionRequest, ExecutionResult, ResultStatus
from fcao.core.identity import Role
from fcao.core.review import VERDICTS_OF, Finding, Review, Verdict
from fcao.errors import UsageError

_APPROVALS = (Verdict.CONCUR, Verdict.IDLE, Verdict.PASS, Verdict.PRIMARY_SUPPORTED)
_TWINS_DECISIONS = {Verdict.IDLE: AgentDecision.IDLE, Verdict.ESCALATE: AgentDecision.ESCALATE}
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


def is_review(request: ExecutionRequest) -> bool:
    return request.output_contract == "verdict"


def verdicts_for(role: Role) -> str:
    return ", ".join(VERDICTS_OF[role])


def no_verdict(cause: object) -> ExecutionResult:
    return ExecutionResult(status=ResultStatus.FAILED, summary=f"it gave no verdict: {cause}")


def parse_review(raw: object, role: Role) -> ExecutionResult:
    """Raises `UsageError`, naming the key at fault. A refusal to judge is a result, with no review."""
    fields = fields_of(raw, "the answer")
    decision = decision_in(fields)
    reason = first_text(fields, "reason", "summary", "question")
    usage = parse_usage(fields.get("usage"))
    if decision is not AgentDecision.EXECUTE and decision.value not in VERDICTS_OF[role]:
        refusal = no_verdict(f"it answered {decision} ({reason or 'with no reason'})")
        return ExecutionResult(status=refusal.status, summary=refusal.summary, decision=decision, usage=usage)
    verdict = _verdict(fields, role, decision)
    findings = tuple(
        Finding(
            summary=entry["summary"], task=entry.get("task", "").strip() or None, check=entry.get("check")
        )
        for key in ("findings", "finding")
        for entry in entries(fields, key, needs=("summary",))
    )
    return ExecutionResult(
        summary=reason,
        decision=_TWINS_DECISIONS.get(verdict, decision),
        review=Review(verdict=verdict, reason=reason, findings=findings),
        usage=usage,
    )


def parse_last_words(text: str, role: Role) -> ExecutionResult:
    """Only an object that stands alone counts: one within prose may be a quotation from what is judged."""
    try:
        raw = json.loads(unfenced(text))
    except (ValueError, RecursionError):
        raise UsageError(f"it only said {shown(text)}") from None
    return parse_review(raw, role)


def unfenced(text: str) -> str:
    fenced = _FENCED.fullmatch(text.strip())
    return fenced[1] if fenced else text


def _verdict(fields: Fields, role: Role, decision: AgentDecision) -> Verdict:
    decided = "" if decision is AgentDecision.EXECUTE else decision.lower()
    word = re.sub(r"[\s-]+", "_", word_of(fields.get("verdict"))) or decided
    verdict = next((each for each in VERDICTS_OF[role] if each.lower() == word), None)
    if verdict is None:
        fault = f"{shown(fields['verdict'])} is not" if word else "it is missing, and must be"
        raise UsageError(f"verdict: {fault} one of {verdicts_for(role)}")
    if decided and decided != word:
        raise UsageError(f"verdict: {verdict} contradicts the decision {decision}")
    if verdict in _APPROVALS and not _has_finished(fields, word):
        raise UsageError(f"verdict: {verdict} comes with a status or an error that says otherwise")
    return verdict


def _has_finished(fields: Fields, verdict: str) -> bool:
    status = word_of(fields.get("status"))
    return not fields.get("error") and (status in ("", verdict) or claims_success(status))
