"""`fcao merge`, `diff` and `status` after the user has changed the branch, reverted it, or cleaned up."""

import shutil

import pytest
from support.certificates import fcao_in
from support.project import FIX
from support.repos import commit_files, git, write_files

BRANCH = "fcao/w"
RUN_ALL_TESTS = 'set -e; for test in tests/test_*.sh; do sh "$test"; done\n'
# Each closure changes the same line of answer.txt, and the second brings a test of its own.
FIX_THEN_EXTEND = (
    f"if grep -q wrong answer.txt; then {FIX}; else echo right again > answer.txt; "
    "echo 'grep -q again answer.txt' > tests/test_again.sh; fi"
)
slow = pytest.mark.slow


def close_world(project, script=FIX, **profile):
    outcome = project.run(script, world={"id": "w"}, **profile)
    assert outcome.code == 0, outcome.err
    return outcome.json


def run_fcao(project, *arguments):
    return fcao_in(project.root, *arguments)


def commit_on_branch(project, files, *options):
    git(project.root, "switch", "-q", BRANCH)
    write_files(project.root, files)
    git(project.root, "add", "-A")
    git(project.root, "commit", "-q", "-m", "Review fix", *options)
    git(project.root, "switch", "-q", "main")
    return git(project.root, "rev-parse", BRANCH)


def read_head_file(project, path):
    return git(project.root, "show", f"HEAD:{path}")


def test_users_commit_on_the_branch_is_shown_checked_and_merged(project):
    close_world(project)
    tip = commit_on_branch(project, {"review.txt": "mine\n"})

    diff = run_fcao(project, "diff", "--json")
    merge = run_fcao(project, "merge", "--json").json

    assert diff.json["files"] == ["answer.txt", "review.txt"] and "not the certified commit" in diff.err
    assert git(project.root, "rev-parse", "HEAD") == tip
    assert merge["checked_again"] is True
    assert f"1 commit on {BRANCH} that the certificate does not cover" in merge["account"]


def test_users_commit_that_fails_a_check_is_not_merged(project):
    base = close_world(project)["base"]
    commit_on_branch(project, {"answer.txt": "broken\n"})

    merge = run_fcao(project, "merge")

    assert merge.code == 1 and f"main and {BRANCH} now, `sh check.sh` failed" in merge.err
    assert git(project.root, "rev-parse", "HEAD") == base


def test_amended_commit_is_merged_once(project):
    close_world(project)
    tip = commit_on_branch(project, {"answer.txt": "right\nindeed\n"}, "--amend")

    assert f"{BRANCH} was rewritten" in run_fcao(project, "merge").out
    assert git(project.root, "rev-parse", "HEAD") == tip
    assert "already has this result" in run_fcao(project, "merge").out


def test_rebased_branch_is_fast_forwarded_and_restored_without_mains_commits(project):
    close_world(project)
    upstream = commit_files(project.root, {"mistake.txt": "x\n"})
    git(project.root, "rebase", "-q", "main", BRANCH)
    git(project.root, "switch", "-q", "main")
    assert run_fcao(project, "diff", "--json").json["files"] == ["answer.txt"]

    assert run_fcao(project, "merge").out.startswith("Fast-forwarded")
    assert git(project.root, "rev-parse", "HEAD") == git(project.root, "rev-parse", BRANCH)

    git(project.root, "revert", "--no-edit", "HEAD", upstream)
    assert run_fcao(project, "merge").code == 0
    assert git(project.root, "diff", "--name-only", "HEAD^") == "answer.txt"


def test_branch_reset_to_the_base_is_refused_and_a_deleted_one_gives_the_certified_result(project):
    outcome = close_world(project)
    git(project.root, "branch", "-f", BRANCH, "main")

    refusal = run_fcao(project, "merge")

    assert refusal.code == 1 and "has no change to merge" in refusal.err
    git(project.root, "branch", "-D", BRANCH)
    assert run_fcao(project, "merge").code == 0
    assert git(project.root, "rev-parse", "HEAD^{tree}") == outcome["tree"]


@pytest.mark.parametrize("has_main_moved", [False, pytest.param(True, marks=slow)])
def test_reverted_result_is_merged_again_and_status_follows(project, has_main_moved):
    close_world(project)
    if has_main_moved:
        commit_files(project.root, {"other.txt": "x\n"})
    run_fcao(project, "merge")
    assert run_fcao(project, "status", "--json").json["next_step"] is None
    commit_files(project.root, {"later.txt": "x\n"})
    assert "fcao merge" not in run_fcao(project, "status").out

    git(project.root, "revert", "--no-edit", "HEAD^")

    assert "fcao merge" in run_fcao(project, "status").out
    assert "fcao merge w" in run_fcao(project, "report", "-o", "-").out
    assert run_fcao(project, "merge").out.startswith("Committed")
    assert read_head_file(project, "answer.txt") == "right"


def test_commands_work_on_the_delivered_branch_after_clean(project, home):
    outcome = close_world(project)
    assert "Removed" in run_fcao(project, "clean").out
    commit_files(project.root, {"other.txt": "x\n"})

    assert "+right" in run_fcao(project, "diff").out
    assert "+right" in run_fcao(project, "diff", "--task", "root").out
    assert "fcao merge w" in run_fcao(project, "report", "-o", "-").out
    assert run_fcao(project, "verify", outcome["certificate"], "--rerun").code == 0
    assert run_fcao(project, "merge", "--json").json["checked_again"] is True
    assert read_head_file(project, "answer.txt") == "right"
    assert "already has this result" in run_fcao(project, "merge").out
    assert list((home / ".local/share/fcao/worlds").iterdir()) == []


@slow
def test_merge_after_clean_names_the_hidden_check_that_it_cannot_run(project):
    write_files(project.folder, {"holdout/judge.sh": "grep -qx right answer.txt\n"})
    holdout = {"run": "sh judge.sh", "hidden": str(project.folder / "holdout")}
    close_world(project, checks={"tests": "sh check.sh", "holdout": holdout})
    run_fcao(project, "clean")
    commit_files(project.root, {"other.txt": "x\n"})

    merge = run_fcao(project, "merge")

    assert merge.code == 0 and "The hidden check 'holdout' is not run again" in merge.err


@slow
def test_merge_after_clean_fails_if_git_has_pruned_the_result(project):
    close_world(project)
    run_fcao(project, "clean")
    git(project.root, "branch", "-D", BRANCH)
    git(project.root, "gc", "-q", "--prune=now")

    merge = run_fcao(project, "merge")

    assert merge.code == 1 and "is no longer in" in merge.err


def test_patch_is_merged_after_clean_outside_a_repository(project):
    shutil.rmtree(project.root / ".git")
    close_world(project)
    assert "Removed" in run_fcao(project, "clean").out

    assert run_fcao(project, "merge", "--json").json["checked_again"] is False
    assert (project.root / "answer.txt").read_text() == "right\n"
    assert "already has this result" in run_fcao(project, "merge").out
    assert "+right" in run_fcao(project, "diff").out


@pytest.mark.parametrize(
    ("first_merge", "account"),
    [
        ("fast_forward", "Fast-forwarded"),
        pytest.param("commit", "Committed", marks=slow),
        pytest.param("working_files", "Changed", marks=slow),
    ],
)
def test_second_closure_merges_onto_the_first(project, first_merge, account):
    commit_files(
        project.root, {"check.sh": RUN_ALL_TESTS, "tests/test_answer.sh": "grep -q right answer.txt\n"}
    )
    if first_merge == "working_files":
        write_files(project.root, {"answer.txt": "still wrong\n"})
    close_world(project, FIX_THEN_EXTEND)
    if first_merge == "commit":
        commit_files(project.root, {"other.txt": "x\n"})
    assert run_fcao(project, "merge").out.startswith(account)
    assert run_fcao(project, "reopen", "root", "--reason", "Say it again").code == 0
    assert project.fcao("resume").code == 0

    merge = run_fcao(project, "merge")

    assert merge.out.startswith(account), merge.err
    assert (project.root / "answer.txt").read_text() == "right again\n"
