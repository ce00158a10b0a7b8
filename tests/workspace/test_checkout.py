import pytest
from support.repos import commit_files, git

from fcao.errors import UsageError
from fcao.workspace.checkout import Checkout


def test_finds_the_top_of_the_repository(repo):
    assert Checkout.find(repo / "src/deep") == Checkout(repo, is_repository=True)


def test_without_a_repository_finds_the_state_folder_or_stays(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    assert Checkout.find(tmp_path / "a/b") == Checkout(tmp_path / "a/b", is_repository=False)
    Checkout.find(tmp_path / "a").make_state_dir()
    assert Checkout.find(tmp_path / "a/b").root == tmp_path / "a"


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(UsageError, match="nowhere is not a folder"):
        Checkout.find(tmp_path / "nowhere")


def test_the_state_folder_ignores_itself(repo):
    (Checkout.find(repo).make_state_dir() / "ledger.db").touch()
    assert Checkout.find(repo).make_state_dir() == repo / ".git/fcao"
    assert git(repo, "status", "--porcelain") == ""


def test_refuses_a_linked_state_folder(repo, tmp_path):
    (repo / ".fcao").symlink_to(tmp_path)
    with pytest.raises(UsageError, match="symbolic link"):
        Checkout.find(repo).make_state_dir()


@pytest.mark.damages_ledger
def test_refuses_a_tracked_state_folder(repo):
    commit_files(repo, {".fcao/ledger.db": "from a stranger"})
    with pytest.raises(UsageError, match="tracked by git"):
        Checkout.find(repo).make_state_dir()
