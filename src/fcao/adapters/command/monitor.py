"""Passes a running program's usage to the runtime, which stops the program when the budget is spent."""

import asyncio
import os
from pathlib import Path

from fcao.adapters.command.meter import Meter, load_price_list
from fcao.adapters.command.outcomes import account
from fcao.adapters.command.reports import REPORTS, ReportFiles
from fcao.adapters.local import Execution
from fcao.config.profile import AgentConfig

_POLL_INTERVAL_SECONDS = 0.03


class UsageMonitor:
    def __init__(
        self, execution: Execution, config: AgentConfig, scratch_directory: Path, shown_notices: set[str]
    ) -> None:
        """`config` has its preset expanded, so its first writable path is the program's state directory.

        The executions of one agent share `shown_notices`, so that the user gets each notice once.
        """
        assert config.preset is not None
        sandbox = execution.workplace.sandbox
        state_directory = sandbox.cwd / os.path.expanduser(config.writable[0])
        self._execution = execution
        self._preset_name = config.preset
        self._meter = Meter(config.model, config.price, self._report_notice)
        self._shown_notices = shown_notices
        self._request_count = 0
        self.report = REPORTS[config.preset](
            ReportFiles(sandbox, state_directory, scratch_directory), self._meter
        )

    def feed(self, chunk: bytes) -> None:
        self.report.feed(chunk)
        self._publish_usage()

    async def poll_until_cancelled(self) -> None:
        await asyncio.to_thread(load_price_list)
        while True:
            self.report.poll()
            self._publish_usage()
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)

    def finish(self) -> None:
        self.report.finish()
        self._publish_usage()
        if self._execution.usage.tokens and not self._meter.request_count:
            self._report_notice(
                f"The {self._preset_name} program reported its usage only when it exited, so the budget "
                "could not stop it earlier. Check that it is up to date and that it writes session logs."
            )

    def _report_notice(self, text: str) -> None:
        if text not in self._shown_notices:
            self._shown_notices.add(text)
            self._execution.workplace.report_notice(text)

    def _publish_usage(self) -> None:
        workplace = self._execution.workplace
        if self._meter.request_count > self._request_count:
            # A further request disproves an earlier `is_finishing`.
            self._request_count = self._meter.request_count
            workplace.report_finishing(False)
        workplace.report_finishing(self.report.is_finishing)
        account(self._execution, self._meter.compute_usage(), None)
