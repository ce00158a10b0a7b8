"""What one commit's CI comes to, as it is looked at again and again."""

from collections.abc import Sequence
from dataclasses import dataclass

from fcao.core.rules.wording import listed
from fcao.forge.jobs import Job, Result
from fcao.text import one_line

_LOOKS_FOR_CI_TO_START = 5
_LOOKS_TO_TRUST_GREEN = 2


@dataclass(frozen=True)
class Ending:
    name: str
    reason: str

    @property
    def is_good(self) -> bool:
        return self.name in ("green", "no_ci", "merged")


class CiWatch:
    def __init__(self, patience_seconds: float) -> None:
        self._patience = patience_seconds
        self._last: list[tuple[str, Result]] = []
        self._looks_alike = 0

    def verdict(self, jobs: Sequence[Job], waited_seconds: float) -> Ending | None:
        """None while it is too early to say."""
        now = [(job.name, job.result) for job in jobs]
        self._looks_alike, self._last = self._looks_alike + 1 if now == self._last else 1, now
        waiting = names(jobs, Result.WAITING)
        # All failures go into one round, so the other jobs are waited for.
        if waiting and waited_seconds < self._patience:
            return None
        if failed := names(jobs, Result.FAILED):
            return Ending("red", f"CI is red: {failed}")
        if waiting:
            return Ending("unfinished", f"CI has not finished within --ci-timeout: {waiting}")
        # Another service, or the run that replaces a cancelled one, may be just about to report.
        if self._looks_alike < _LOOKS_TO_TRUST_GREEN:
            return None
        if unfinished := names(jobs, Result.UNFINISHED):
            return Ending("unfinished", f"CI was cancelled, or waits for a person: {unfinished}")
        if names(jobs, Result.PASSED):
            return Ending("green", "CI is green, and no comment is left to answer")
        if self._looks_alike < _LOOKS_FOR_CI_TO_START:
            return None
        return Ending("no_ci", "No CI job ran on this commit, and no comment is left to answer")


def names(jobs: Sequence[Job], result: Result) -> str:
    return listed(list(dict.fromkeys(one_line(job.name) or "?" for job in jobs if job.result is result)))
