"""From how an agent's program ended, and what it wrote and said, to a result."""

import re
from contextlib import suppress

from msgspec.structs import replace

from fcao.adapters.command.exchange import Exchange
from fcao.adapters.local import Execution
from fcao.adapters.resets import SOON, local_now, reset_in, unavailable
from fcao.adapters.results import parse_result, stated_usage
from fcao.adapters.reviews import no_verdict, parse_last_words, parse_review
from fcao.config.profile import Price
from fcao.core.execution import ExecutionResult, ResultStatus
from fcao.core.identity import Role
from fcao.core.usage import Usage
from fcao.errors import UsageError
from fcao.sandbox import Finished

TAIL = 2000
_REFUSAL = re.compile(
    r"\b401\b|unauthori[sz]ed|auth(entication)?[ _]?error|api[ _-]?key|/login|not logged in"
    r"|quota|usage limit|hit your (\w+ )?limit|limit reached\W+resets|credit balance",
    re.IGNORECASE,
)
_OUTAGE = re.compile(
    r"(error|status)\W{0,3}(429|5\d\d)\b|rate[ _-]?limit|too many requests|overloaded|stream disconnected"
    r"|(InternalServer|ServiceUnavailable)Error",
    re.IGNORECASE,
)


def failed(summary: str) -> ExecutionResult:
    return ExecutionResult(status=ResultStatus.FAILED, summary=summary)


def ended(program: str, finished: Finished) -> ExecutionResult:
    """For a program that did not start, or should not have ended as it did."""
    if finished.start_error:
        return unavailable(f"{program} could not start: {finished.start_error}", None)
    code = finished.exit_code or 0
    how = f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"
    return failed(f"{program} {how}\n{tail(finished.output)}".strip())


def given_up(program: str, error: str) -> ExecutionResult:
    summary, now = f"{program} gave up: {error}", local_now()
    until = reset_in(error, now)
    if until or _REFUSAL.search(error):
        return unavailable(summary, until)
    if _OUTAGE.search(error):
        return unavailable(summary, now + SOON)
    return failed(summary)


def claim_in(exchange: Exchange, last_words: str) -> ExecutionResult:
    try:
        result = parse_result(exchange.result())
    except FileNotFoundError:
        result = ExecutionResult()
    except UsageError as error:
        return failed(f"The result in $FCAO_RESULT is bad: {error}")
    return replace(result, summary=result.summary or tail(last_words))


def review_in(exchange: Exchange, role: Role, last_words: str) -> ExecutionResult:
    try:
        return parse_review(exchange.result(), role)
    except UsageError as error:
        return no_verdict(f"the result in $FCAO_RESULT is bad: {error}")
    except FileNotFoundError:
        with suppress(UsageError):
            return parse_last_words(last_words, role)
        return no_verdict("it wrote nothing to $FCAO_RESULT")


def usage_in(exchange: Exchange) -> Usage:
    with suppress(FileNotFoundError, UsageError):
        return stated_usage(exchange.result())
    return Usage()


def account(execution: Execution, total: Usage, price: Price | None) -> None:
    if price and total.tokens is not None:
        cost = price.cost(total.input_tokens or 0, total.output_tokens or 0, total.cached_tokens or 0)
        total = replace(total, cost_usd=cost)
    if total not in (execution.usage, Usage()):
        execution.usage = total
        execution.workplace.report_usage(total)


def tail(text: str) -> str:
    return text[-TAIL:].strip()
