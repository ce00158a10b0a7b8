"""A world that closes a second time: its branch moves forward, and its first certificate stays."""

from contextlib import closing
from pathlib import Path

import pytest
from support.project import FIX
from support.repos import commit_files, git, write_files

from fcao.certificate.issuing import Issue
from fcao.certificate.signing import read_signed
from fcao.errors import FcaoError
from fcao.ledger.store import Ledger
from fcao.workspace.checkout import Checkout
from fcao.workspace.private import GitWorkspace


@pytest.fixture
def world(project):
    """The workspace, the result that it delivered, and a later one."""
    workspace = GitWorkspace(Checkout.find(project.root), "w", project.folder / "private")
    results = [workspace.start(None).revision]
    for name in ("first", "second"):
        tree = workspace.lease(name, results[-1], None)
        write_files(tree.path, {name: name})
        results.append(workspace.record(tree, name).revision)
    workspace.deliver(results[1])
    return workspace, *results[1:]


def tip(project):
    return git(project.root, "rev-parse", "fcao/w")


def test_the_branch_moves_forward(project, world):
    workspace, _, second = world
    assert workspace.deliver(second) == workspace.deliver(second)
    assert tip(project) == second.commit and git(project.root, "show", "fcao/w:second") == "second"


@pytest.mark.parametrize("moved", ["onward", "back"])
def test_a_branch_that_the_user_moved_stays(project, world, moved):
    workspace, _, second = world
    git(project.root, "switch", "-q", "--detach", "fcao/w" if moved == "onward" else "main")
    theirs = (
        commit_files(project.root, {"mine": ""})
        if moved == "onward"
        else git(project.root, "rev-parse", "main")
    )
    git(project.root, "branch", "-f", "fcao/w", theirs)
    with pytest.raises(FcaoError, match=r"with other work.*will not include that work"):
        workspace.deliver(second)
    assert tip(project) == theirs


@pytest.mark.parametrize("use", ["checked out", "linked", "rebased"])
def test_a_branch_that_is_in_use_stays_until_it_is_free(project, world, use):
    workspace, first, second = world
    place = project.folder / "linked" if use == "linked" else project.root
    git(
        project.root,
        *(("worktree", "add", "-q", str(place)) if use == "linked" else ("switch", "-q")),
        "fcao/w",
    )
    if use == "rebased":
        git(place, "-c", "sequence.editor=echo break >", "rebase", "-i", "main")
    with pytest.raises(FcaoError, match="is in use"):
        workspace.deliver(second)
    assert tip(project) == first.commit
    if use == "rebased":
        git(place, "rebase", "--abort")
    git(place, "switch", "-q", "--detach")
    workspace.deliver(second)
    assert tip(project) == second.commit


def test_each_closure_keeps_its_own_file(project):
    first = Path(project.run(FIX, world={"id": "w"}).json["certificate"])
    before, sealed = first.read_bytes(), read_signed(first).statement.predicate
    issue = Issue(sealed.unsealed, sealed.seal.closed_at + 10, True, None)
    with closing(Ledger(project.root / ".fcao")) as ledger:
        assert issue.file(ledger) == issue.file(ledger) == first.with_name("w@2.json")
    assert first.name == "w.json" and first.read_bytes() == before
