"""An agent that is a program: it gets a brief, works in its tree, and exits."""

import asyncio
import math
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from fcao.adapters.command.exchange import Exchange
from fcao.adapters.command.how_to import explained
from fcao.adapters.command.monitor import UsageMonitor
from fcao.adapters.command.outcomes import TAIL, account, claim_in, ended, given_up, review_in, tail, usage_in
from fcao.adapters.command.program import find_program
from fcao.adapters.command.reports import Report
from fcao.adapters.local import Execution, LocalAdapter
from fcao.adapters.protocol import CapabilityProfile
from fcao.adapters.reviews import is_review
from fcao.config.presets import PRESETS
from fcao.config.profile import AgentConfig
from fcao.core.execution import ExecutionResult, ResultStatus
from fcao.core.policy import Budget
from fcao.core.rules.budgets import is_exhausted
from fcao.sandbox import Excerpt, Finished

_TRANSCRIPT_BYTES = 1 << 20


class CommandAdapter(LocalAdapter):
    """`config` has its preset filled in. A relative program path starts at `root`."""

    def __init__(self, name: str, config: AgentConfig, root: Path) -> None:
        super().__init__()
        self._config = config
        self._program = find_program(name, config, root)
        self._preset = PRESETS[config.preset] if config.preset else None
        self._shown_notices: set[str] = set()

    def capabilities(self) -> CapabilityProfile:
        """Any program may report usage, but only a preset or the user's `price` says that it will."""
        is_metered = self._config.price is not None or self._preset is not None
        return CapabilityProfile(
            description=f"the program {self._program}", reports_tokens=is_metered, reports_cost=is_metered
        )

    async def execute(self, execution: Execution) -> ExecutionResult:
        sandbox = execution.workplace.sandbox
        exchange = Exchange(explained(execution.request) if self._preset else execution.request, sandbox)
        monitor = (
            UsageMonitor(execution, self._config, exchange.directory, self._shown_notices)
            if self._preset
            else None
        )
        report = monitor.report if monitor else None
        printed = Excerpt(_TRANSCRIPT_BYTES)

        def follow(chunk: bytes) -> None:
            printed.add(chunk)
            if monitor:
                monitor.feed(chunk)
            if activity := _last_line(report.last_words if report else chunk[-TAIL:].decode(errors="ignore")):
                execution.workplace.report_activity(activity)

        arguments = (*self._config.command[1:], *self._build_limit_arguments(execution.request.budget))
        polling = asyncio.create_task(monitor.poll_until_cancelled()) if monitor else None
        try:
            finished = await sandbox.run(
                [self._program, *exchange.arguments(arguments)],
                stdin=exchange.standard_input(arguments),
                env=exchange.variables(self._settings()),
                keep=4 * TAIL,
                on_output=follow,
            )
        finally:
            # Also when it is stopped: what it said and spent is kept.
            execution.transcript.append(printed.text())
            if monitor and polling:
                polling.cancel()
                monitor.finish()
            if not execution.usage.tokens:
                account(execution, usage_in(exchange), self._config.price)
        if report and report.reached_cost_limit and is_exhausted(execution.request.budget, execution.usage):
            return execution.cut_short(ResultStatus.STOPPED, "the budget is spent")
        result = _failure(self._program, finished, report) or (
            # Only a known program's report tells its model's last words from the rest of its output.
            review_in(exchange, execution.request.role, report.last_words if report else "")
            if is_review(execution.request)
            else _claim(exchange, finished, report)
        )
        return replace(result, usage=execution.usage, transcript=printed.text())

    def _build_limit_arguments(self, remaining: Budget) -> tuple[str, ...]:
        """Return the option with which the program itself stops at `remaining.usd`, if it has one."""
        options = self._preset.cost_limit_options if self._preset else ()
        has_users_limit = any(argument.partition("=")[0] in options for argument in self._config.command)
        # The program counts at its own prices, which a `price` in the profile overrides.
        if not options or has_users_limit or remaining.usd is None or self._config.price is not None:
            return ()
        # Rounded up, so that the budget is spent when the program stops. To mini-swe-agent, 0 is no limit.
        return (f"{options[0]}={max(1, math.ceil(round(remaining.usd * 10_000, 6))) / 10_000:.4f}",)

    def _settings(self) -> Mapping[str, str]:
        model = {"FCAO_MODEL": self._config.model} if self._config.model else {}
        return {**(self._preset.settings if self._preset else {}), **model}


def _failure(program: str, finished: Finished, report: Report | None) -> ExecutionResult | None:
    if report and report.error:
        return given_up(program, report.error[:TAIL])
    if (report and report.is_complete) or not (finished.start_error or finished.exit_code):
        return None
    result = ended(program, finished)
    has_no_login = report and finished.exit_code and finished.exit_code == report.no_login_code
    return replace(result, status=ResultStatus.UNAVAILABLE) if has_no_login else result


def _claim(exchange: Exchange, finished: Finished, report: Report | None) -> ExecutionResult:
    return claim_in(exchange, (report.last_words if report else "") or finished.output)


def _last_line(text: str) -> str:
    return tail(text).rpartition("\n")[2][:100]
