"""`fcao pr --follow` reports success only if the pull request's CI has run and passed."""

import itertools

import pytest
from support.certificates import fcao_in
from support.forge import job
from support.project import FIX
from support.repos import commit_files, git

from fcao.forge.api import Api
from fcao.forge.hub import Hub
from fcao.forge.jobs import jobs_of

BRANCH = "fcao/w"
slow = pytest.mark.slow


@pytest.fixture
def closed_world(project, forge):
    assert project.run(FIX, world={"id": "w"}).code == 0
    forge.ci = lambda commit: [job("lint")]


def follow(project, *options):
    outcome = fcao_in(project.root, "pr", "--follow", "--json", "--every", "0.01s", *options)
    return outcome.code, outcome.json["ending"], outcome.json["reason"]


def create_suite(number, conclusion, run_count):
    fields = {"id": number, "status": "completed", "conclusion": conclusion}
    return fields | {"latest_check_runs_count": run_count, "app": {"slug": "github-actions"}}


@pytest.mark.parametrize("jobs", [[job("lint")], pytest.param([], marks=slow)])
def test_pull_request_that_conflicts_with_its_base_ends_as_a_conflict(project, forge, closed_world, jobs):
    forge.push_as_a_person("main", {"answer.txt": "neither\n"})
    forge.ci, forge.protected_checks = lambda commit: jobs, ["tests"]

    exit_code, ending, reason = follow(project)

    assert (exit_code, ending) == (1, "conflict") and "conflicts with main" in reason


@slow
@pytest.mark.parametrize(
    "stale_fields",
    [{"mergeable": None}, {"mergeable": True, "head": {"label": "team:fcao/w", "sha": "0" * 40}}],
)
def test_mergeability_of_the_pushed_commit_is_awaited(project, forge, closed_world, stale_fields):
    request_numbers = itertools.count()
    forge.pull_fields = lambda: stale_fields if next(request_numbers) < 3 else {"mergeable": False}

    assert follow(project)[:2] == (1, "conflict")


@pytest.mark.parametrize("source", ["protected_checks", pytest.param("ruleset_checks", marks=slow)])
def test_required_check_that_never_starts_is_unfinished(project, forge, closed_world, source):
    setattr(forge, source, ["lint", "tests"])

    exit_code, ending, reason = follow(project, "--ci-timeout", "0.01s")

    assert (exit_code, ending) == (1, "unfinished")
    assert reason.endswith(": tests (required, and not started)")


@slow
def test_required_check_that_starts_late_is_awaited(project, forge, closed_world):
    poll_numbers = itertools.count()
    forge.protected_checks = ["tests"]
    forge.faults.append(("rules/branches", (403, {}, {"message": "Upgrade your plan"})))
    forge.statuses = lambda commit: [{"context": "tests", "state": "success"}] * (next(poll_numbers) >= 3)

    assert follow(project)[:2] == (0, "green")
    assert next(poll_numbers) == 5


@slow
def test_required_certificate_job_that_failed_is_unfinished_and_opens_no_round(project, forge, closed_world):
    forge.ci = lambda commit: [job("lint"), job("fcao-verify", "failure")]
    forge.protected_checks = ["fcao-verify"]

    assert follow(project)[:2] == (1, "unfinished")
    assert len(forge.pushes(BRANCH)) == 1


@pytest.mark.parametrize(
    ("suites", "runs", "expected"),
    [
        ([create_suite(1, "failure", 0)], [], ["a workflow (failure)"]),
        ([create_suite(1, "success", 1), create_suite(2, "cancelled", 0)], [], ["a workflow (cancelled)"]),
        ([create_suite(1, "cancelled", 0), create_suite(2, "success", 1)], [], []),
        ([], [job("tests", "cancelled", id=1), job("tests", "skipped", id=2)], ["tests"]),
    ],
)
def test_work_that_never_ran_is_unfinished(project, forge, suites, runs, expected):
    forge.suites, forge.ci = lambda commit: suites, lambda commit: runs

    jobs = jobs_of(Hub.of(Api(project.root, print)), "c" * 40)

    assert [one.name for one in jobs if one.result.name == "UNFINISHED"] == expected


@slow
def test_local_commit_that_is_not_in_the_pull_request_is_named(project, closed_world):
    assert fcao_in(project.root, "pr").code == 0
    git(project.root, "switch", "-q", BRANCH)
    commit_files(project.root, {"review.txt": "mine\n"})

    outcome = fcao_in(project.root, "pr", "--follow", "--every", "0.01s")

    assert f"Your local {BRANCH}" in outcome.err and "not in the pull request" in outcome.err


@slow
def test_pull_request_is_opened_after_clean(project, forge, closed_world):
    assert "Removed" in fcao_in(project.root, "clean").out

    assert fcao_in(project.root, "pr", "--json").json["action"] == "opened"
    assert forge.file(BRANCH, "answer.txt") == "right"


@slow
def test_result_that_a_merged_pull_request_never_had_is_an_error(project, forge, closed_world):
    assert fcao_in(project.root, "pr").code == 0
    forge.push_as_a_person(BRANCH, {"review.txt": "theirs\n"})
    # The round closes, and then the pull request is merged before the new certificate is pushed.
    hook = forge.remote / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    assert fcao_in(project.root, "pr", "--follow", "--every", "0.01s").code == 1
    merged_commit = forge.pushes(BRANCH)[0]
    git(forge.remote, "update-ref", f"refs/heads/{BRANCH}", merged_commit)
    forge.pulls[0].update(state="closed", merged_at="2020-01-01")

    outcome = fcao_in(project.root, "pr")

    assert outcome.code == 1 and "was merged without the commit" in outcome.err
