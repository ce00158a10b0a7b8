"""From the way in which an ACP agent's turn ended to a result."""

from collections.abc import Sequence

from acp import RequestError

from fcao.adapters.acp.listener import Listener
from fcao.adapters.command.exchange import Exchange
from fcao.adapters.command.outcomes import TAIL, claim_in, failed, given_up, review_in, tail
from fcao.adapters.fields import shown, text_of
from fcao.adapters.resets import SOON, local_now, reset_in, unavailable
from fcao.adapters.results import as_decided
from fcao.adapters.reviews import is_review, no_verdict
from fcao.core.execution import AgentDecision, ExecutionRequest, ExecutionResult
from fcao.sandbox import Secrets
from fcao.text import shortened

_AUTH_REQUIRED = RequestError.auth_required().code
_QUOTA_EXCEEDED = RequestError.quota_exceeded().code
_OVERLOADED = RequestError.overloaded().code
_CUT_SHORT = {
    "max_tokens": "it reached its limit on tokens",
    "max_turn_requests": "it reached its limit on calls to its model",
    "cancelled": "it cancelled its own turn",
    "refusal": "it refused to go on",
}


def after_turn(
    stop_reason: object, listener: Listener, exchange: Exchange, request: ExecutionRequest
) -> ExecutionResult:
    words = listener.last_words
    if stop_reason == "end_turn":
        return review_in(exchange, request.role, words) if is_review(request) else claim_in(exchange, words)
    cause = _CUT_SHORT.get(
        text_of(stop_reason), f"its turn ended for the unknown reason {shown(stop_reason)}"
    )
    refused = (f"Permission was refused: {objection}." for objection in listener.refusals)
    summary = "\n".join([cause, *refused, tail(words)]).strip()
    if is_review(request):
        return no_verdict(summary)
    if stop_reason == "refusal":
        return as_decided(ExecutionResult(decision=AgentDecision.REFUSE, summary=summary))
    return failed(summary)


def after_error(
    program: str, error: RequestError, logins: Sequence[str], secrets: Secrets
) -> ExecutionResult:
    said, now = shortened(secrets.redact(f"{error} {text_of(error.data)}".strip()), TAIL), local_now()
    if error.code == _AUTH_REQUIRED:
        ways = f" Its ways to log in: {'; '.join(logins)}." if logins else ""
        return unavailable(
            f"{program} needs a login: {said.rstrip('.')}.{ways} Log in with the program itself, and list "
            "the login's folder under the agent's `writable`; or name its key's variable under `env`",
            None,
        )
    if error.code in (_QUOTA_EXCEEDED, _OVERLOADED):
        soon = now + SOON if error.code == _OVERLOADED else None
        return unavailable(f"{program} gave up: {said}", reset_in(said, now) or soon)
    return given_up(program, said)
