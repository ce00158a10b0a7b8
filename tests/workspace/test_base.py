import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.checkout_state import checkout_state, working_files
from support.repos import commit_files, git, make_repo, write_files

from fcao.errors import UsageError

NAMES = [
    "plain", "with space", "café", "中文/文件.txt", "line\nbreak", "-rf", "--all", "*", "[a-z]?", ":(top)x",
    'quo"te', "back\\slash", "tab\there", "deep/er/file", " lead", "deep/trail ",
]  # fmt: skip
STEPS = ["write", "crlf", "binary", "executable", "link", "delete", "stage", "stage", "intend", "untrack"]


def take_step(root, name, step, number):
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    contents = {"write": b"text %d\n", "crlf": b"dos %d\r\n", "binary": b"\0\xff%d", "executable": b"#!%d"}
    if step in (*contents, "link", "delete"):
        path.unlink(missing_ok=True)
    if step in contents:
        path.write_bytes(contents[step] % number)
        path.chmod(0o755 if step == "executable" else 0o644)
    elif step == "link":
        path.symlink_to(f"nowhere-{number}")
    elif step == "stage":
        git(root, "update-index", "--add", "--remove", "--", name)
    elif step == "untrack":
        git(root, "update-index", "--force-remove", "--", name)
    elif step == "intend" and os.path.lexists(path):
        git(root, "--literal-pathspecs", "add", "--intent-to-add", "--", name)


steps = st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(STEPS)), max_size=14)


@pytest.mark.slow
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(tracked=st.sets(st.sampled_from(NAMES)), users=steps, agents=steps)
def test_any_mix_of_uncommitted_work_is_the_base_and_stays_as_it_is(start, tmp_path, tracked, users, agents):
    root = make_repo(Path(tempfile.mkdtemp(dir=tmp_path)), dict.fromkeys({*tracked, "kept"}, "tracked\n"))
    write_files(root, {"kept": "stashed\n"})
    git(root, "stash", "-q")
    for number, (name, step) in enumerate(users):
        take_step(root, name, step, number)
    before = checkout_state(root)

    world = start(root)
    tree = world.lease()
    assert working_files(tree.path) == working_files(root)
    for number, (name, step) in enumerate(agents):
        take_step(tree.path, name, step, -number)
    left = working_files(tree.path)
    work = world.workspace.record(tree, "Work")
    world.workspace.release(tree)
    assert world.files() == working_files(root)
    world.head = world.workspace.merge(world.head, work.revision, "Task").revision
    assert world.files() == left
    branch = world.workspace.deliver(world.head).branch
    assert checkout_state(root, branch=branch) == before

    staged = git(root, "diff", "--cached", "--raw", "--no-renames")
    world.land()
    assert working_files(root) == left
    assert git(root, "diff", "--cached", "--raw", "--no-renames") == staged


def test_with_a_clean_checkout_the_base_is_head_and_the_index_is_not_refreshed(start, repo):
    os.utime(repo / "a.txt", (1, 1))
    before = checkout_state(repo)
    base = start(repo).base
    assert checkout_state(repo) == before
    assert (base.revision.commit, base.uncommitted) == (base.head, 0)
    assert base.head == git(repo, "rev-parse", "HEAD")


def test_uncommitted_work_is_one_commit_on_head(start, repo):
    shutil.rmtree(repo / "src")
    write_files(repo, {"src": "now a file\n", "x.log": "ignored\n"})
    world = start(repo)
    assert world.base.uncommitted == 3
    assert (
        world.git("rev-parse", f"{world.head.commit}^") == world.base.head == git(repo, "rev-parse", "HEAD")
    )
    assert world.files().keys() == {"a.txt", ".gitignore", "src"}


def test_a_folder_replaced_by_a_link(start, repo):
    (repo / "src").rename(repo / "moved")
    (repo / "src").symlink_to("moved")
    assert start(repo).files() == working_files(repo)


def test_the_index_decides_about_ignored_files(start, repo):
    write_files(repo, {"dropped.log": "d\n", "added.log": "a\n"})
    git(repo, "add", "-f", "dropped.log")
    git(repo, "commit", "-qm", "Track a log")
    git(repo, "rm", "-q", "--cached", "dropped.log")
    git(repo, "add", "-f", "added.log")
    assert {name for name in start(repo).files() if name.endswith(".log")} == {"added.log"}


def test_litter_and_nested_repositories_stay_out(start, repo):
    write_files(
        repo, dict.fromkeys(["src/__pycache__/b.pyc", "web/node_modules/x/i.js", "env/pyvenv.cfg"], "")
    )
    make_repo(repo / "scratch", {"x": "x\n"})
    world = start(repo)
    assert world.base.uncommitted == 0
    assert world.workspace.left_out == ("scratch",)


def test_a_named_base_leaves_out_uncommitted_work(start, repo):
    git(repo, "tag", "-am", "Release", "v1")
    first = git(repo, "rev-parse", "HEAD")
    commit_files(repo, {"later": "l\n"})
    write_files(repo, {"notes": "n\n"})
    for name in ("v1", "HEAD^", ":/Start"):
        base = start(repo, name).base
        assert (base.revision.commit, base.head, base.uncommitted) == (first, first, 0)


@pytest.mark.parametrize("name", ["nope", "--all", "", "HEAD:a.txt", "HEAD..HEAD", "^HEAD", "a\0b", "@{u}"])
def test_a_bad_base_is_named_and_leaves_nothing_behind(start, repo, tmp_path, name):
    with pytest.raises(UsageError, match="has no such commit"):
        start(repo, name)
    assert not list(tmp_path.glob("data*/*"))
