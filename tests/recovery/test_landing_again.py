"""`fcao merge`, killed at each of its steps, and run again."""

import pytest
from support.certificates import fcao_in
from support.project import FIX
from support.repos import git

WORK = f"{FIX}; mkdir new; echo 1 > new/file; rm .gitignore"
slow = pytest.mark.slow


@pytest.mark.parametrize(
    "point",
    ["merge:file-in", *(pytest.param(f"merge:{one}", marks=slow) for one in ("files-out", "index", "head"))],
)
def test_a_killed_merge_is_finished_by_the_next(project, killed_at, point):
    ran = project.run(WORK)
    (project.root / "mine").write_text("staged")
    git(project.root, "add", "mine")
    killed_at(point, "merge")
    again = project.fcao("merge")
    assert again.code == 0, again.err
    assert git(project.root, "rev-parse", "HEAD") == git(project.root, "rev-parse", ran.json["branch"])
    assert git(project.root, "status", "--porcelain") == "A  mine"
    assert not list(project.root.rglob("*fcao/merge-*"))


@slow
def test_what_the_user_wrote_after_a_killed_merge_is_not_overwritten(project, killed_at):
    project.run(WORK)
    killed_at("merge:index", "merge")
    (project.root / "answer.txt").write_text("mine")
    ran = fcao_in(project.root, "merge")
    assert ran.code == 1 and "answer.txt has been written since" in ran.err
    assert (project.root / "answer.txt").read_text() == "mine"
    (project.root / "answer.txt").unlink()
    assert (project.fcao("merge").code, git(project.root, "status", "--porcelain")) == (0, "")
