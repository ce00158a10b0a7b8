"""The state is in the git directory, and `.fcao/` only gives access to it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support.certificates import fcao_in
from support.project import FIX
from support.repos import commit_files, git, make_repo

from fcao.state_directory.layout import get_checkout_root, list_state_directories
from fcao.workspace.checkout import Checkout


def list_world_states(root):
    return [world["state"] for world in fcao_in(root, "list", "--json").json]


def test_run_closes_after_git_clean_while_the_agent_works(project):
    script = f'{FIX}; echo yes > "$NOTES/started"; until test -e "$NOTES/continue"; do sleep 0.02; done'
    with project.start(script) as driver:
        try:
            project.note("started")
            git(project.root, "clean", "-ffdx")
            assert not (project.root / ".fcao").exists()
        finally:
            (project.notes / "continue").touch()
        stdout, stderr = driver.communicate(timeout=60)

    assert driver.returncode == 0, stderr
    certificate = Path(json.loads(stdout)["certificate"])
    assert certificate.parent == project.root / ".fcao/certificates" and certificate.is_file()
    assert git(project.root, "status", "--porcelain") == ""


def test_public_paths_are_restored_by_the_next_command(project, tmp_path):
    certificate = Path(project.run(FIX).json["certificate"])
    content = certificate.read_bytes()

    for command in ("git clean -fdx", "rm -rf .fcao", "rm -rf .fcao/*"):
        subprocess.run(command, shell=True, cwd=project.root, check=True)
        assert not certificate.exists()
        assert list_world_states(project.root) == ["CLOSED"]
        assert certificate.read_bytes() == content
        assert (project.root / ".fcao/ledger.db").is_file() and list(project.root.glob(".fcao/blobs/*/*"))

    assert fcao_in(project.root, "replay").code == 0
    subprocess.run(["cp", "-R", certificate.parent, tmp_path / "archive"], check=True)
    assert (tmp_path / "archive" / certificate.name).read_bytes() == content


@pytest.mark.slow
def test_stash_pops_after_a_run_and_a_merge_and_gets_the_later_certificates(project):
    assert project.run(FIX).code == 0
    git(project.root, "stash", "--all")
    certificate = Path(project.run(FIX).json["certificate"])
    commit_files(project.root, {"other.txt": "prevents a fast-forward"})
    assert certificate.is_file()
    assert [project.fcao(command).code for command in ("merge", "replay")] == [0, 0]

    git(project.root, "stash", "pop")

    public_copy = project.root / ".fcao/certificates" / certificate.name
    assert git(project.root, "stash", "list") == "" and not public_copy.exists()
    assert fcao_in(project.root, "replay").code == 0 and public_copy.exists()


def test_edits_of_a_person_survive_git_clean(project):
    (ask,) = project.run("", agents={"worker": "human"}).json["asks"]
    assert Path(ask["folder"]).is_relative_to(project.root / ".fcao/people")
    Path(ask["folder"], "answer.txt").write_text("right\n")

    git(project.root, "clean", "-ffdx")

    assert fcao_in(project.root, "approve").code == 0
    assert project.delivered(project.fcao("resume", "--json"), "answer.txt") == "right"


def test_work_tree_of_a_person_is_outside_the_git_directory_until_it_is_cleaned(project):
    package = project.root / "node_modules/runner"
    package.mkdir(parents=True)
    outcome = project.run("", agents={"worker": "human"}).json
    tree = Path(outcome["asks"][0]["folder"]).resolve()

    assert ".git" not in tree.parts
    assert any((parent / "node_modules/runner").resolve() == package for parent in tree.parents)
    assert project.fcao("clean").code == 0 and tree.is_dir()
    assert project.fcao("clean", outcome["world_id"]).code == 0
    assert not tree.exists() and package.is_dir()


def test_copied_repository_uses_its_own_state(repo, tmp_path):
    (Checkout.find(repo).make_state_dir() / "blobs/file").write_text("original")
    copy = shutil.copytree(repo, tmp_path / "copy", symlinks=True)

    (copy / ".fcao/blobs/file").write_text("copy")

    assert (Checkout.find(copy).state_dir / "blobs/file").read_text() == "copy"
    assert (repo / ".fcao/blobs/file").read_text() == "original"


def test_linked_worktree_has_its_own_state_also_after_a_move(repo, tmp_path):
    git(repo, "worktree", "add", str(tmp_path / "linked"))
    state_dir = Checkout.find(tmp_path / "linked").make_state_dir()
    moved = tmp_path / "deeper/moved"
    moved.parent.mkdir()

    git(repo, "worktree", "move", str(tmp_path / "linked"), str(moved))

    assert Checkout.find(moved).state_dir == state_dir == repo / ".git/worktrees/linked/fcao"
    assert get_checkout_root(state_dir) == moved
    assert (moved / ".fcao/blobs").resolve() == state_dir / "blobs"


@pytest.mark.slow
def test_agent_cannot_read_the_state_of_another_worktree(project, tmp_path):
    git(project.root, "worktree", "add", str(tmp_path / "linked"))
    state_file = Checkout.find(tmp_path / "linked").make_state_dir() / "blobs/file"
    state_file.write_text("transcript")

    outcome = project.run(f"{FIX}; cat {state_file} > read.txt || echo denied > read.txt")

    assert project.delivered(outcome, "read.txt") == "denied"
    assert list_state_directories(tmp_path / "linked") == [project.root / ".git/fcao", state_file.parents[1]]


def test_submodule_checkout_has_its_own_state(repo, tmp_path):
    library = make_repo(tmp_path / "library", {"a": "a"})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "library")

    state_dir = Checkout.find(repo / "library").make_state_dir()

    assert (state_dir, get_checkout_root(state_dir)) == (repo / ".git/modules/library/fcao", repo / "library")


def test_archive_without_a_repository_does_not_write_through_old_links(repo):
    Checkout.find(repo).make_state_dir()
    shutil.rmtree(repo / ".git")

    state_dir = Checkout.find(repo).make_state_dir()

    assert [path.name for path in state_dir.iterdir()] == [".gitignore"]


def test_tracked_public_directory_is_not_modified(project):
    root = project.root
    commit_files(root, {".fcao/certificates/other.json": "{}"})

    assert Checkout.find(root).state_dir == root / ".fcao"
    assert git(root, "status", "--porcelain", "--ignored") == ""
