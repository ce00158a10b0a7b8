import pytest

from fcao.core.artifact import Delivery
from fcao.errors import UsageError
from fcao.workspace.empty import EmptyWorkspace


def test_gives_scratch_folders_and_new_revisions(tmp_path):
    workspace = EmptyWorkspace(tmp_path / "home")
    base = workspace.start(None).revision
    tree = workspace.lease("../agent", base, None)
    (tree.path / "scratch").touch()
    first, second = (workspace.record(tree, "Work").revision for _ in range(2))
    assert len({base.tree, first.tree, second.tree}) == 3
    assert workspace.merge(base, first, "Task").revision == first
    assert workspace.deliver(first) == Delivery()
    assert not list(workspace.clean_copy(first).path.iterdir())
    workspace.release(tree)
    assert workspace.lease("../agent", base, first).path == tree.path
    workspace.close()
    assert list(tmp_path.rglob("*")) == [tmp_path / "home"]


def test_has_no_commits_to_name(tmp_path):
    with pytest.raises(UsageError, match="--base"):
        EmptyWorkspace(tmp_path).start("main")


@pytest.mark.parametrize("litter", ["none", "before", "after", "mode", "gone"])
def test_a_folder_is_as_new_whatever_its_last_user_did(tmp_path, litter):
    workspace = EmptyWorkspace(tmp_path)
    base = workspace.start(None).revision
    first = workspace.lease("a", base, None)
    mode = first.path.stat().st_mode
    acts = {"before": (first.path / "left").touch, "mode": lambda: first.path.chmod(0o500)}
    (acts | {"gone": first.path.rmdir}).get(litter, tuple)()
    workspace.release(first)
    if litter == "after":
        (first.path / "left").touch()
    paths = [workspace.lease(name, base, None).path for name in "ba"]
    assert [(list(path.iterdir()), path.stat().st_mode) for path in paths] == [([], mode)] * 2
    workspace.close()
