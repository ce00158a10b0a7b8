"""What CI says about one commit: its check runs and its commit statuses."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from fcao.core.rounds import Request
from fcao.forge.hub import Hub
from fcao.forge.logs import ACTIONS, account_of
from fcao.forge.shapes import CheckRun, CheckRuns, CheckSuite, CheckSuites, Statuses
from fcao.text import one_line

OWN_JOB = "fcao-verify"
"""It checks the certificate, which no agent can mend, so it counts only where it is a required check."""


class Result(Enum):
    WAITING = auto()
    PASSED = auto()
    FAILED = auto()
    SKIPPED = auto()
    UNFINISHED = auto()
    """Cancelled, or held up for a person. That says nothing about the code."""


_OF_CONCLUSION = {
    "success": Result.PASSED,
    "neutral": Result.PASSED,
    "skipped": Result.SKIPPED,
    "failure": Result.FAILED,
    "timed_out": Result.FAILED,
}
_OF_STATE = {"success": Result.PASSED, "failure": Result.FAILED, "error": Result.FAILED}


@dataclass(frozen=True)
class Job:
    name: str
    result: Result
    run: CheckRun | None = None
    description: str = ""

    def key(self, commit: str) -> str:
        return f"ci:{commit}:{self.run.id if self.run else self.name}"

    def request(self, hub: Hub, commit: str) -> Request:
        text = f"Make the CI job '{one_line(self.name)}' pass, which failed on {commit[:12]}"
        detail = account_of(hub, self.run) if self.run else self.description
        return Request(key=self.key(commit), text=text, detail=detail, is_failure=True)


def jobs_of(hub: Hub, commit: str, required_names: Collection[str] = ()) -> list[Job]:
    """Asked by the commit's name, so that what was said of an older one is never read."""
    # Suites come first: one that ends between the two calls has its last runs in the second.
    found = [*_of_suites(hub, commit), *_of_runs(hub, commit), *_of_statuses(hub, commit)]
    jobs = [job for job in found if job.name != OWN_JOB]
    # It runs again when FCAO edits the body, so only its last run counts.
    if OWN_JOB in required_names and (own := [job for job in found if job.name == OWN_JOB]):
        jobs.append(Job(OWN_JOB, Result.UNFINISHED) if own[-1].result is Result.FAILED else own[-1])
    reported_names = {job.name for job in jobs}
    missing_names = (name for name in required_names if name not in reported_names)
    return [*jobs, *(Job(f"{name} (required, and not started)", Result.WAITING) for name in missing_names)]


def _of_suites(hub: Hub, commit: str) -> Iterator[Job]:
    """A job that needs another is not listed before it starts, and none is of a workflow that cannot."""
    pages = hub.api.pages(hub.path("commits", commit, "check-suites"), CheckSuites)
    suites = [suite for page in pages for suite in page.check_suites]
    for suite in suites:
        if _is_under_way(suite):
            yield Job("a workflow", Result.WAITING)
        elif suite.conclusion in ("startup_failure", "action_required") or _has_ended_without_jobs(
            suite, suites
        ):
            yield Job(f"a workflow ({suite.conclusion})", Result.UNFINISHED)


def _is_of_actions(suite: CheckSuite) -> bool:
    return suite.app is not None and suite.app.slug == ACTIONS


def _is_under_way(suite: CheckSuite) -> bool:
    # Each installed app gets a suite, which stays queued for ever if the app runs nothing.
    return suite.status == "in_progress" or (_is_of_actions(suite) and suite.status != "completed")


def _has_ended_without_jobs(suite: CheckSuite, suites: list[CheckSuite]) -> bool:
    """Return whether a workflow failed or was cancelled before its first job, so that it has no check run."""
    if not _is_of_actions(suite) or suite.latest_check_runs_count != 0:
        return False
    if suite.conclusion == "cancelled":
        # A concurrency group cancels a pending run in favour of a newer one.
        return not any(_is_of_actions(other) and other.id > suite.id for other in suites)
    return _OF_CONCLUSION.get(suite.conclusion or "") is Result.FAILED


def _of_runs(hub: Hub, commit: str) -> Iterator[Job]:
    pages = hub.api.pages(hub.path("commits", commit, "check-runs"), CheckRuns, filter="latest")
    runs = sorted((run for page in pages for run in page.check_runs), key=lambda run: run.id)
    newest = {(run.app, run.name): run for run in runs if run.conclusion != "skipped"}
    for run in runs:
        result = _OF_CONCLUSION.get(run.conclusion or "", Result.UNFINISHED)
        if run.status != "completed":
            yield Job(run.name, Result.WAITING)
        # Two workflows may have jobs of one name, so a newer one stands in only for one that was cancelled.
        elif result is not Result.UNFINISHED or newest[run.app, run.name] is run:
            yield Job(run.name, result, run)


def _of_statuses(hub: Hub, commit: str) -> Iterator[Job]:
    for page in hub.api.pages(hub.path("commits", commit, "status"), Statuses):
        for one in page.statuses:
            yield Job(one.context, _OF_STATE.get(one.state, Result.WAITING), None, one.description or "")
