import shutil

import pytest
from support.checkout_state import checkout_state, working_files
from support.repos import commit_files, git, make_repo, write_files

from fcao.errors import FcaoError
from fcao.workspace.checkout import Checkout
from fcao.workspace.landing import Landing
from fcao.workspace.private import GitWorkspace


def edit(folder, old, new, name="a.txt"):
    (folder / name).write_text((folder / name).read_text().replace(old, new))


def refused(world, root, match):
    before = checkout_state(root)
    with pytest.raises(FcaoError, match=match):
        world.land()
    assert checkout_state(root) == before


def test_fast_forwards_a_clean_checkout(world, repo):
    result = world.merged({"src/b.txt": "new\n", "new/d.txt": "d\n"})
    before = checkout_state(repo)
    landing = world.landing()
    plan = landing.prepare()
    assert (plan.already_merged, plan.unchecked, plan.target) == (False, None, "main")
    assert checkout_state(repo) == before
    assert landing.apply(plan).startswith("Fast-forwarded main")
    assert git(repo, "rev-parse", "main") == result.commit
    assert git(repo, "diff-index", "HEAD") == git(repo, "status", "--porcelain") == ""
    assert not list(repo.rglob("*fcao/merge-*"))


def test_commits_beside_uncommitted_and_staged_work(start, repo):
    write_files(repo, {"a.txt": "staged\n"})
    git(repo, "add", "a.txt")
    write_files(repo, {"a.txt": "edited\n", "notes": "mine\n"})
    world = start(repo)
    world.merged({"src/b.txt": "new\n"})
    assert world.landing().prepare().unchecked is None
    assert world.land().startswith("Committed")
    assert git(repo, "show", "--format=%s", "--name-only").split("\n\n") == ["Do the task", "src/b.txt"]
    assert git(repo, "rev-parse", "HEAD^") == world.base.head
    assert git(repo, "status", "--porcelain") == "MM a.txt\n?? notes"
    assert git(repo, "show", ":a.txt") == "staged"


def test_a_change_to_uncommitted_files_is_left_uncommitted(start, repo):
    edit(repo, "line 3", "mine")
    git(repo, "add", "a.txt")
    world = start(repo)
    world.merged(lambda tree: (edit(tree, "mine", "mine, mended"), write_files(tree, {"d.txt": "d\n"})))
    before = {path: state for path, state in checkout_state(repo).items() if path.startswith(".git/")}
    assert "committed nothing" in world.land()
    assert working_files(repo) == world.files()
    assert before.items() <= checkout_state(repo).items()
    assert "already has" in world.land()


def test_edits_made_during_the_run_are_kept(world, repo):
    world.merged(lambda tree: edit(tree, "line 1\n", "theirs\n"))
    edit(repo, "line 9", "mine")
    assert world.landing().prepare().unchecked is not None
    assert "committed nothing" in world.land()
    assert {"theirs", "mine"} <= set((repo / "a.txt").read_text().split())


def test_a_branch_that_moved_gives_a_tree_to_check_first(world, repo):
    world.merged({"one": "1\n"}, "First")
    world.merged({"two": "2\n"}, "Second")
    moved = commit_files(repo, {"src/b.txt": "moved\n"})
    landing = world.landing()
    plan = landing.prepare()
    checked = world.files(plan.unchecked)
    landing.apply(plan)
    assert working_files(repo) == checked
    assert {"one", "two"} < checked.keys()
    assert git(repo, "log", "-1", "--format=%P%n%B") == f"{moved}\nApply fcao/w1\n\n- First\n- Second"
    git(repo, "fsck", "--strict")


def test_commits_once_the_user_has_committed_their_work(start, repo):
    edit(repo, "line 3", "mine")
    world = start(repo)
    world.merged(lambda tree: edit(tree, "mine", "mended"))
    git(repo, "commit", "-qam", "Mine")
    assert world.land().startswith("Committed")
    assert git(repo, "rev-parse", "HEAD^{tree}") == world.head.tree


@pytest.mark.parametrize("moved", [False, True])
def test_repeating_changes_nothing_even_after_further_edits(world, repo, moved):
    world.merged({"src/b.txt": "new\n"})
    if moved:
        commit_files(repo, {"other": "o\n"})
    assert not world.workspace.is_delivered(world.head)
    world.land()
    commit_files(repo, {"src/b.txt": "newer\n"})
    before = checkout_state(repo)
    assert world.landing().prepare().already_merged
    assert "already has" in world.land()
    assert checkout_state(repo) == before
    assert world.workspace.is_delivered(world.head)


def test_brings_only_the_change_from_a_named_base(start, repo):
    git(repo, "switch", "-qc", "ahead")
    commit_files(repo, {"not-asked-for": "x\n"})
    git(repo, "switch", "-q", "main")
    world = start(repo, "ahead")
    world.merged({"d.txt": "d\n"})
    world.land()
    assert (repo / "d.txt").exists()
    assert not (repo / "not-asked-for").exists()


@pytest.mark.parametrize("committed", [False, True])
def test_conflicts_are_named(world, repo, committed):
    world.merged({"src/b.txt": "theirs\n", "d.txt": "d\n"})
    (commit_files if committed else write_files)(repo, {"src/b.txt": "mine\n"})
    refused(world, repo, r"conflicts .*: src/b\.txt\. ")


@pytest.mark.parametrize("ignored", [False, True])
@pytest.mark.parametrize("mine", ["new/file", "new", "new/file/inner"])
def test_files_in_the_way_are_named(world, repo, mine, ignored):
    world.merged({"new/file": "theirs\n", "src/b.txt": "new\n"})
    write_files(repo, {mine: "mine\n", ".git/info/exclude": "new\n" * ignored})
    refused(world, repo, rf"would overwrite .*: {mine}\. ")


def test_nothing_is_written_through_an_ignored_link(world, repo, tmp_path):
    world.merged({"new/file": "theirs\n"})
    write_files(repo, {".git/info/exclude": "new\n"})
    (repo / "new").symlink_to(tmp_path)
    refused(world, repo, r"would overwrite .*: new\. ")


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_edits_hidden_from_git_are_not_overwritten(start, repo, flag):
    git(repo, "update-index", flag, "src/b.txt")
    write_files(repo, {"src/b.txt": "my local settings\n"})
    world = start(repo)
    world.merged({"src/b.txt": "new\n"})
    refused(world, repo, r"would overwrite .*: src/b\.txt")


def test_files_and_folders_change_places(world, repo):
    def swap(tree):
        shutil.rmtree(tree / "src")
        (tree / "a.txt").unlink()
        write_files(tree, {"src": "file\n", "a.txt/inner": "x\n", "run": "#!/bin/sh\n"})
        (tree / "run").chmod(0o755)
        (tree / "link").symlink_to("src")

    world.merged(swap)
    world.land()
    assert working_files(repo) == world.files()
    assert git(repo, "status", "--porcelain") == ""


def test_emptied_folders_go(world, repo):
    world.merged(lambda tree: shutil.rmtree(tree / "src"))
    world.land()
    assert not (repo / "src").exists()


@pytest.mark.parametrize("lock", ["index.lock", "refs/heads/main.lock"])
def test_a_failure_halfway_puts_everything_back(world, repo, lock):
    world.merged(lambda tree: (shutil.rmtree(tree / "src"), write_files(tree, {"src": "", "x/y": "y"})))
    files, index = working_files(repo), git(repo, "ls-files", "--stage")
    (repo / ".git" / lock).touch()
    with pytest.raises(FcaoError, match=lock):
        world.land()
    assert (working_files(repo), git(repo, "ls-files", "--stage")) == (files, index)
    assert not (repo / "x").exists()
    (repo / ".git" / lock).unlink()
    assert world.land().startswith("Fast-forwarded")


@pytest.mark.parametrize(
    "change",
    [
        lambda repo: write_files(repo, {"notes": "n\n"}),
        lambda repo: commit_files(repo, {}),
        lambda repo: git(repo, "switch", "-qc", "other"),
    ],
)
def test_refuses_if_the_checkout_changed_since_prepare(world, repo, change):
    world.merged({"d.txt": "d\n"})
    landing = world.landing()
    plan = landing.prepare()
    change(repo)
    with pytest.raises(FcaoError, match="changed while"):
        landing.apply(plan)
    assert not (repo / "d.txt").exists()


def test_refuses_during_a_merge(world, repo):
    world.merged({"d.txt": "d\n"})
    git(repo, "switch", "-qc", "side")
    commit_files(repo, {"side": "s\n"})
    git(repo, "switch", "-q", "main")
    git(repo, "merge", "--no-ff", "--no-commit", "side")
    refused(world, repo, "A merge is in progress")


def test_a_shallow_clone_that_fetched_again(start, tmp_path):
    origin = make_repo(tmp_path / "origin", {"a": "1\n"})
    commit_files(origin, {"a": "2\n"})
    git(tmp_path, "clone", "-q", "--depth=1", origin.as_uri(), "clone")
    world = start(tmp_path / "clone")
    world.merged({"d.txt": "d\n"})
    commit_files(origin, {"a": "3\n"})
    commit_files(origin, {"a": "4\n"})
    git(tmp_path / "clone", "fetch", "-q", "--depth=1")
    git(tmp_path / "clone", "reset", "-q", "--hard", "origin/main")
    plan = world.landing().prepare()
    assert git(world.workspace.clean_copy(plan.unchecked).path, "rev-list", "--count", "HEAD") == "2"
    assert world.land().startswith("Committed")
    git(tmp_path / "clone", "fsck")


def test_a_checkout_that_was_moved(world, repo, tmp_path):
    world.merged({"d.txt": "d\n"})
    moved = repo.rename(tmp_path / "moved")
    commit_files(moved, {"later": "l\n"})
    landing = Landing(GitWorkspace(Checkout.find(moved), "w1", world.home), world.base, world.head)
    assert landing.apply(landing.prepare()).startswith("Committed")
    assert (moved / "d.txt").exists()


def test_revert_followed_by_an_edit_of_the_same_line_is_a_conflict(world, repo):
    world.merged({"src/b.txt": "new\n"})
    world.land()
    git(repo, "revert", "--no-edit", "HEAD")
    commit_files(repo, {"src/b.txt": "another way\n"})
    refused(world, repo, r"conflicts .*: src/b\.txt\. ")


def test_reverted_part_of_a_result_is_applied_again(world, repo):
    first = world.merged({"one": "1\n"})
    world.merged({"two": "2\n"})
    world.land()
    git(repo, "revert", "--no-edit", first.commit)
    assert "The change to one had been reverted" in world.land()
    assert git(repo, "rev-parse", "HEAD^{tree}") == world.head.tree


def test_new_commits_keep_the_users_removal_of_a_merged_file(world, repo):
    world.merged({"one": "1\n", "debug": "x\n"})
    world.land()
    git(repo, "rm", "-q", "debug")
    git(repo, "commit", "-qm", "Remove the debug file")
    world.merged({"one": "2\n"})
    assert "The change to debug was reverted earlier" in world.land()
    assert ((repo / "one").read_text(), (repo / "debug").exists()) == ("2\n", False)


def test_second_result_removes_a_file_that_the_first_added(world, repo):
    world.merged({"one": "1\n", "debug": "x\n"})
    commit_files(repo, {"other": "o\n"})
    world.land()
    world.merged(lambda tree: (tree / "debug").unlink(), "Remove the debug file")
    world.land()
    assert git(repo, "show", "--format=%s", "--name-status") == "Remove the debug file\n\nD\tdebug"


def test_second_result_is_not_committed_without_the_uncommitted_first(world, repo):
    world.merged(lambda tree: edit(tree, "line 1\n", "theirs\n"))
    edit(repo, "line 9", "mine")
    world.land()
    world.merged({"two": "2\n"})
    assert "committed nothing" in world.land()
    assert git(repo, "status", "--porcelain") == "M a.txt\n?? two"


def test_rebased_branch_does_not_commit_the_users_uncommitted_work(start, repo):
    write_files(repo, {"notes": "draft\n"})
    world = start(repo)
    world.workspace.deliver(world.merged({"d.txt": "d\n"}))
    (repo / "notes").unlink()
    commit_files(repo, {"other": "o\n"})
    git(repo, "rebase", "-q", "main", "fcao/w1")
    git(repo, "switch", "-q", "main")
    write_files(repo, {"notes": "second draft\n"})
    world.land()
    assert git(repo, "diff", "--name-only", "HEAD^", "HEAD") == "d.txt"
    assert git(repo, "status", "--porcelain") == "?? notes"


def test_conflict_that_the_user_resolved_on_the_branch_is_fast_forwarded(world, repo):
    world.workspace.deliver(world.merged({"src/b.txt": "theirs\n", "d.txt": "d\n"}))
    commit_files(repo, {"src/b.txt": "mine\n"})
    git(repo, "switch", "-q", "fcao/w1")
    git(repo, "merge", "--no-commit", "-X", "ours", "main")
    resolved = commit_files(repo, {"src/b.txt": "both\n"})
    git(repo, "switch", "-q", "main")
    assert world.land().startswith("Fast-forwarded")
    assert git(repo, "rev-parse", "HEAD") == resolved


def test_conflict_that_the_user_resolved_with_git_merge_counts_as_merged(world, repo):
    world.workspace.deliver(world.merged({"src/b.txt": "theirs\n", "d.txt": "d\n"}))
    commit_files(repo, {"src/b.txt": "mine\n"})
    git(repo, "merge", "--no-commit", "-X", "ours", "fcao/w1")
    commit_files(repo, {"src/b.txt": "both\n"})
    assert world.land() == "Your checkout already has this result, with your later edits to src/b.txt."


def test_merged_file_that_the_user_renamed_is_not_added_again(world, repo):
    world.merged({"new.txt": "".join(f"entry {number}\n" for number in range(12))})
    world.land()
    git(repo, "mv", "new.txt", "renamed.txt")
    git(repo, "commit", "-qm", "Rename")
    assert "already has" in world.land()
    world.merged(lambda tree: edit(tree, "entry 3", "changed", "new.txt"))
    assert "reverted" not in world.land()
    assert git(repo, "show", "--format=", "--name-status") == "M\trenamed.txt"
