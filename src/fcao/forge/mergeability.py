"""Combines a commit's CI with the state of its pull request.

GitHub runs no `pull_request` workflow on a pull request that conflicts with its base, so the jobs that
did run there say nothing about the others.
"""

from collections.abc import Collection

from fcao.forge.hub import Hub
from fcao.forge.jobs import Job, Result, jobs_of
from fcao.forge.shapes import PullRequest
from fcao.forge.watching import Ending
from fcao.text import one_line

CONFLICT = "conflict"


def read_jobs(hub: Hub, pull: PullRequest, commit: str, required_names: Collection[str]) -> list[Job]:
    """Return the jobs of `commit`, and a waiting one while GitHub does not know whether it can be merged."""
    if _has_conflict(pull, commit):
        # The required checks that have not started never will.
        return jobs_of(hub, commit)
    jobs = jobs_of(hub, commit, required_names)
    if pull.head.sha != commit or pull.mergeable is None:
        jobs.append(Job("GitHub's test merge with the base", Result.WAITING))
    return jobs


def apply_conflict(ending: Ending | None, pull: PullRequest, commit: str) -> Ending | None:
    """Return the ending `conflict` in place of a successful `ending`, if the pull request has a conflict."""
    if ending is None or not ending.is_good or not _has_conflict(pull, commit):
        return ending
    base = one_line(pull.base_branch or "its base")
    return Ending(
        CONFLICT,
        f"The pull request conflicts with {base}, so GitHub runs no `pull_request` workflow on it. "
        f"Merge {base} into its branch and push, then run `fcao pr --follow` again",
    )


def _has_conflict(pull: PullRequest, commit: str) -> bool:
    return pull.head.sha == commit and pull.mergeable is False
