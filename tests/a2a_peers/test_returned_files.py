"""What a remote agent may return, and where its card may send FCAO."""

import asyncio
import json

import httpx
import pytest
from a2a.types import Artifact, Part
from google.protobuf.json_format import ParseDict
from support.a2a_agent import ScriptedAgent

from fcao.adapters.a2a import files
from fcao.adapters.a2a.answers import Answer
from fcao.adapters.a2a.files import File
from fcao.adapters.a2a.mirror import Mirror
from fcao.adapters.a2a.peer import Peer
from fcao.config.profile import AgentConfig
from fcao.errors import UsageError
from fcao.listening import LOOPBACK, bind, url_of

SENT = {"a.txt": File(b"1\n2\n3\n4\n5\n", False), "bin/run": File(b"x\n", True)}
DIFF = "--- a/a.txt\n+++ b/a.txt\n@@ -4,2 +4,2 @@\n 4\n-5\n+five\n"
MENDED = SENT | {"a.txt": File(b"1\n2\n3\n4\nfive\n", False)}


def new_file(path, mode="100644"):
    head = f"diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n+++ b/{path}\n"
    return f"{head}@@ -0,0 +1 @@\n+../outside\n\\ No newline at end of file\n"


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "tree").mkdir()
    files.write_all(tmp_path / "tree", SENT)
    return tmp_path / "tree"


def take(tree, *parts):
    mirror = Mirror(tree.with_name("mirror"), tree, tree.parent)
    mirror.reset(SENT)
    answer = Answer.of([Artifact(parts=[ParseDict(part, Part()) for part in parts])], ())
    mirror.apply(answer.changes)
    for patch in answer.patches_to_apply():
        mirror.apply_patch(patch)
    return files.read_all(tree, files.paths_in(tree))


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([{"filename": "./a.txt", "text": "1\n2\n3\n"}, {"filename": "a.txt", "text": "4\nfive\n"}], MENDED),
        ([{"filename": "changes.patch", "text": DIFF}], MENDED),
        ([{"mediaType": "text/x-diff", "text": DIFF.rstrip()}], MENDED),
        ([{"text": f"Here:\n```diff\n{DIFF}```\nDone."}], MENDED),
        ([{"text": f"```diff\n{DIFF}```"}, {"filename": "a.txt", "text": "1\n2\n3\n4\nfive\n"}], MENDED),
        ([{"filename": "bin/run", "raw": ""}], SENT | {"bin/run": File(b"", True)}),
        ([{"text": json.dumps({"deleted": ["bin/"]})}], {"a.txt": SENT["a.txt"]}),
        (
            [{"data": {"deleted": "bin/run"}}, {"filename": "bin", "text": ""}],
            {"a.txt": SENT["a.txt"], "bin": File(b"", False)},
        ),
        ([{"text": new_file("bin/l", "120000")}], SENT | {"bin/l": File(b"../outside", False, True)}),
    ],
)
def test_each_plain_way_to_return_work(tree, parts, expected):
    assert take(tree, *parts) == expected


@pytest.mark.parametrize(
    "part",
    [
        *(
            {"filename": name, "text": "x"}
            for name in ("../x", "a/../../x", ".git/config", "a/.GIT/x", ".fcao/x")
        ),
        {"filename": "OUTSIDE/x", "text": "x"},
        {"filename": "out/x", "text": "x"},
        {"filename": "unsent.txt", "text": "x"},
        {"data": {"deleted": ["../outside/kept"]}},
        *(
            {"filename": "l", "text": to, "metadata": {"link": True}}
            for to in ("..", "OUTSIDE", "out", ".git")
        ),
        *({"text": new_file(name)} for name in ("../outside/x", ".git/config", "out/x")),
        {"text": new_file("l", "120000")},
        {"text": DIFF.replace("-5", "-6")},
    ],
)
def test_nothing_is_written_outside_the_projects_files(tree, part):
    outside = tree.with_name("outside")
    files.write_all(outside, {"kept": File(b"")})
    (tree / "out").symlink_to(outside)
    (tree / "unsent.txt").write_text("mine")
    before = files.read_all(tree, files.paths_in(tree))
    with pytest.raises(UsageError):
        take(tree, json.loads(json.dumps(part).replace("OUTSIDE", str(outside))))
    assert files.paths_in(outside) == ["kept"]
    assert files.read_all(tree, files.paths_in(tree)) == before


def test_work_that_was_merged_since_the_files_went_is_kept(tree):
    (tree / "a.txt").write_text("one\n2\n3\n4\n5\n")
    assert (
        take(tree, {"filename": "a.txt", "text": "1\n2\n3\n4\nfive\n"})["a.txt"].content
        == b"one\n2\n3\n4\nfive\n"
    )


def test_neither_a_card_nor_a_file_leads_to_another_server():
    with bind(LOOPBACK, 0) as other:
        other.setblocking(False)
        elsewhere = [{"url": url_of(other), "protocol_binding": "JSONRPC", "protocol_version": "1.0"}]
        with ScriptedAgent("", card={"supported_interfaces": elsewhere}) as remote:  # noqa: SIM117
            with pytest.raises(UsageError, match="nothing to another host or port"):
                Peer(AgentConfig(url=remote.url))
        with ScriptedAgent("") as remote:
            peer = Peer(AgentConfig(url=remote.url))
            assert b"Scripted" in asyncio.run(
                peer.download(peer.connect()[1], "/.well-known/agent-card.json")
            )
            with pytest.raises(UsageError, match="fetches nothing from other hosts"):
                asyncio.run(peer.download(peer.connect()[1], url_of(other)))
        with pytest.raises(BlockingIOError):
            other.accept()


def test_a_token_never_leaves_the_machine_in_clear_text(monkeypatch):
    monkeypatch.setenv("REMOTE_TOKEN", "a-token-1234")
    monkeypatch.setattr(httpx, "Client", lambda **_: pytest.fail("it would have connected"))
    with pytest.raises(UsageError, match="in clear text"):
        Peer(AgentConfig(url="http://agent.invalid", api_key_env="REMOTE_TOKEN"))
