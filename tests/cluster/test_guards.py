"""What a driver refuses of its settings, its project and its workers' answers. These need no server."""

import subprocess
import sys

import pytest
from msgspec.structs import replace
from support.project import FIX
from support.repos import git, make_repo

from benchmarks.cluster_rig import free_port
from fcao.adapters.cluster.cluster import _is_for
from fcao.adapters.cluster.files import write_files
from fcao.adapters.cluster.messages import AgentAnswer, CheckAnswer
from fcao.adapters.cluster.mirror import Mirror
from fcao.adapters.cluster.post import new_repository
from fcao.adapters.cluster.world import kept_here, require_portable
from fcao.config.load_profile import Overrides, load_profile
from fcao.core.artifact import Revision, Work
from fcao.core.effects import RunCheck
from fcao.core.usage import Usage
from fcao.core.verification import Check, CheckStatus, Receipt
from fcao.errors import FcaoError, UsageError
from fcao.workspace.repository import Repository

SETTINGS = {"address": "127.0.0.1:7233", "git": "post.git"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"git": None}, "needs cluster.git"),
        ({"address": "127.0.0.1"}, "a host and a port"),
        ({"git": "https://me:secret@127.0.0.1/post.git"}, "must hold no login"),
        ({"git": "ext::true"}, "must be a path"),
        ({"tls_cert": "client.pem"}, "needs cluster.tls_key"),
        ({"tls": False, "tls_ca": "ca.pem"}, "no use while"),
        ({"lost_after": "1s"}, "at least 2s"),
        ({"send": [".env"]}, "which workspace.copy does not"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, change, cause):
    with pytest.raises(UsageError, match=cause):
        kept_here(load_profile(tmp_path, {"cluster": SETTINGS | change}, Overrides()))


def test_a_repositorys_cluster_needs_trust(tmp_path):
    (tmp_path / "fcao.yaml").write_text("cluster: {address: '127.0.0.1:7233', git: post.git}\n")
    with pytest.raises(UsageError, match=r"(?s)cluster\.git.*fcao trust"):
        load_profile(tmp_path, None, Overrides())
    assert load_profile(tmp_path, None, Overrides(), lambda _: True).cluster.git == str(tmp_path / "post.git")


def test_one_machine_imports_nothing_of_a_cluster():
    code = "import sys, fcao.cli.main, fcao.runtime.opening; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "fcao.runtime.posting" in modules
    assert "temporalio" not in modules and "adapters.cluster" not in modules


def test_a_project_with_a_git_filter_is_refused(tmp_path):
    root = make_repo(tmp_path / "repo", {"data/.gitattributes": "*.bin filter=lfs\n"})
    repository = Repository(root / ".git")
    with pytest.raises(UsageError, match=r"data/\.gitattributes names a git filter"):
        require_portable(repository, repository.revision("HEAD"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("has_repository", "cause"), [(False, "cluster.git: "), (True, "Temporal server at")]
)
def test_a_cluster_that_is_not_there_opens_no_world(project, tmp_path, has_repository, cause):
    if has_repository:
        git(tmp_path, "init", "--bare", "post.git")
    ran = project.run(FIX, cluster=SETTINGS | {"address": f"127.0.0.1:{free_port()}"})
    assert (ran.code, ran.out) == (2, "") and cause in ran.err


@pytest.mark.parametrize("name", ["../outside", "/outside", "link/outside", ".git/config", "."])
def test_a_parcels_files_stay_in_their_folder(tmp_path, name):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/link").symlink_to(tmp_path)
    with pytest.raises(FcaoError, match="not in its folder"):
        write_files(tmp_path / "folder", {name: b"text"})


def test_work_on_another_tree_is_refused_and_a_folder_may_become_a_link(tmp_path):
    repository, folder = new_repository(tmp_path / "git"), tmp_path / "tree"
    blob = repository.git.line("hash-object", "-w", "--stdin", stdin=b"..")

    def tree(*entries):
        return repository.git.line("mktree", stdin="".join(f"{entry}\n" for entry in entries).encode())

    def show(revision):
        answer = AgentAnswer(
            job="", worker="one", work=Work(revision=revision, onto=onto), usage=Usage(), memory={}
        )
        mirror.show(answer, False)

    folder.mkdir()
    (tmp_path / "file").write_text("the user's")
    onto = repository.commit(tree(), None, "Base")
    mirror = Mirror(repository, folder, tmp_path / "memory", Work(revision=onto, onto=onto))
    file = tree(f"100644 blob {blob}\tfile")
    as_folder, as_link = tree(f"040000 tree {file}\tplace"), tree(f"120000 blob {blob}\tplace")
    for wrong in (repository.commit(as_folder, None, "Orphan"), Revision(onto.commit, as_folder)):
        with pytest.raises(FcaoError, match="does not stand on"):
            show(wrong)
    for shown in (as_folder, as_link, as_folder, tree()):
        show(repository.commit(shown, onto.commit, "Work"))
        assert ((folder / "place").is_symlink(), (folder / "place").exists()) == (
            shown == as_link,
            shown != tree(),
        )
        assert (tmp_path / "file").read_text() == "the user's"


def test_a_receipt_counts_only_for_the_tree_and_the_check_that_were_asked_for():
    effect = RunCheck(Check(name="tests", command="make test"), Revision("commit", "tree"), "receipt-1")
    ending = {"status": CheckStatus.PASSED, "exit_code": 0, "tests_seen": None, "duration_ms": 1}
    texts = dict.fromkeys(("environment", "output_sha256", "output_ref"), "")
    receipt = Receipt(receipt_id="receipt-1", check=effect.check, tree="tree", **ending, **texts)

    def counts(**change):
        answer = CheckAnswer(
            job="", worker="one", receipt=replace(receipt, **change), output="", inventory=None
        )
        return _is_for(answer, effect)

    assert counts()
    assert not counts(tree="other") and not counts(receipt_id="receipt-2")
    assert not counts(check=replace(effect.check, command="true"))
