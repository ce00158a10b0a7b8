"""Parsers for what each preset's program reports about its usage and outcome."""

from fcao.adapters.command.reports.aider import AiderReport
from fcao.adapters.command.reports.base import Report, ReportFiles
from fcao.adapters.command.reports.claude import ClaudeReport
from fcao.adapters.command.reports.codex import CodexReport
from fcao.adapters.command.reports.gemini import GeminiReport
from fcao.adapters.command.reports.mini_swe_agent import MiniSweAgentReport
from fcao.adapters.command.reports.opencode import OpenCodeReport

__all__ = ["REPORTS", "Report", "ReportFiles"]

REPORTS: dict[str, type[Report]] = {
    "claude": ClaudeReport,
    "codex": CodexReport,
    "gemini": GeminiReport,
    "opencode": OpenCodeReport,
    "aider": AiderReport,
    "mini-swe-agent": MiniSweAgentReport,
}
