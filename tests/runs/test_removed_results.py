"""Commands do not report success for a world whose work or branch is gone."""

import pytest
from support.certificates import fcao_in
from support.project import FIX
from support.repos import commit_files, git

BRANCH = "fcao/w"


def test_resume_creates_a_branch_again_only_if_it_was_deleted_unmerged(project):
    project.run(FIX, world={"id": "w"})
    certified_commit = git(project.root, "rev-parse", BRANCH)
    git(project.root, "branch", "-D", BRANCH)

    outcome = project.fcao("resume")

    assert outcome.code == 0 and "created again" in outcome.err
    assert git(project.root, "rev-parse", BRANCH) == certified_commit
    commit_files(project.root, {"answer.txt": "right\n"}, "Squash")
    git(project.root, "branch", "-D", BRANCH)
    assert (project.fcao("resume").code, project.branches()) == (0, [])


@pytest.mark.slow
def test_resume_fails_if_the_result_no_longer_exists(project):
    project.run(FIX, world={"id": "w"})
    fcao_in(project.root, "clean")
    git(project.root, "branch", "-D", BRANCH)
    git(project.root, "gc", "-q", "--prune=now")

    outcome = project.fcao("resume")

    assert outcome.code == 1 and "is no longer in" in outcome.err


@pytest.mark.parametrize(
    ("script", "options", "command"),
    [
        ("echo nearly > answer.txt", [], ["send", "root", "Try again"]),
        pytest.param(FIX, ["--risk", "R4"], ["approve"], marks=pytest.mark.slow),
    ],
)
def test_answer_to_a_cleaned_world_is_refused(project, script, options, command):
    project.run(script, *options, world={"id": "w"}, topology={"max_attempts": 1})
    assert fcao_in(project.root, "clean", "w").code == 0

    outcome = fcao_in(project.root, *command)

    assert outcome.code == 2 and "`fcao clean` removed the work of world w" in outcome.err
