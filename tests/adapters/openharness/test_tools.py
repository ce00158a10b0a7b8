"""The tools, called by the scripted model through the real loop and the real sandbox."""

import asyncio
import os
import shutil

import psutil
import pytest
from openharness.tools import create_default_tool_registry
from support.repos import write_files

from fcao.core.authority import Authority
from fcao.testing.model_server import Reply, ToolCall, in_turn

pytestmark = pytest.mark.anyio


def call(name, **arguments):
    return ToolCall(name, arguments)


@pytest.fixture(params=["with ripgrep", "without ripgrep"])
def searcher(request, tmp_path, monkeypatch):
    programs = ["git", "bash", "rg"] if request.param == "with ripgrep" else ["git", "bash"]
    (tmp_path / "bin").mkdir()
    for name in programs:
        (tmp_path / "bin" / name).symlink_to(shutil.which(name) or pytest.skip(f"{name} is not installed"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


async def test_the_tools_have_openharnesss_names_and_schemas(rig):
    await rig.results_of(call("glob", pattern="*"))
    sent = {tool["function"]["name"]: tool["function"] for tool in rig.model.requests[0].body["tools"]}
    names = ["bash", "read_file", "write_file", "edit_file", "glob", "grep"]
    assert list(sent) == [*names, "fcao_lcc_submit"]
    stock = create_default_tool_registry()
    for name in names:
        ours, theirs = sent[name]["parameters"], stock.get(name).to_api_schema()["input_schema"]
        assert (ours["required"], list(ours["properties"])) == (
            theirs["required"],
            list(theirs["properties"]),
        )
    assert sent["bash"]["parameters"]["properties"] == {
        "command": {"description": "Shell command to execute", "type": "string"},
        "cwd": {"description": "Working directory override", "type": "string"},
        "timeout_seconds": {"default": 600, "maximum": 600, "minimum": 1, "type": "integer"},
    }


async def test_calls_of_one_turn_run_in_order(rig):
    results = await rig.results_of(
        call("bash", command="sleep 0.2; echo slow > order.txt"),
        call("edit_file", path="order.txt", old_str="slow", new_str="edited"),
        call("read_file", path="order.txt"),
    )
    assert results[-1] == "     1\tedited"


@pytest.mark.parametrize(
    ("lone", "told"),
    [
        (call("read_file", path="missing.py"), "No such file"),
        (call("read_file", path="a\0.py"), "null"),
        (call("write_file", path="a.py/below", content=""), "a.py"),
        (call("bash", command="true", cwd="nowhere"), "nowhere"),
        (call("bash"), "command"),
    ],
)
async def test_a_lone_call_that_fails_does_not_end_the_loop(rig, lone, told):
    (result,) = await rig.results_of(lone)
    assert told in result


async def test_bash_reports_output_status_and_timeouts(rig):
    (rig.tree / "sub").mkdir()
    assert await rig.results_of(
        call("bash", command="basename $PWD", cwd="sub"),
        call("bash", command="echo out; echo err >&2; exit 3"),
        call("bash", command="cat"),
        call("bash", command="echo began; sleep 600", timeout_seconds=1),
    ) == ["sub", "out\nerr\n[exit status 3]", "(no output)", "began\n[stopped after 1 seconds]"]


async def test_bash_keeps_the_head_and_the_tail_of_long_output(rig):
    (output,) = await rig.results_of(call("bash", command="seq 500000"))
    assert output.startswith("1\n2\n")
    assert output.endswith("499999\n500000")
    assert len(output) <= 16_000


async def test_bash_gets_no_keys_and_its_background_children_end_with_the_sandbox(rig):
    variables, pid = await rig.results_of(
        call("bash", command="env"), call("bash", command="sleep 600 & echo $!")
    )
    assert "MODEL_KEY" not in variables
    child = psutil.Process(int(pid))
    await rig.sandbox.close()
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE


async def test_no_tool_shows_a_secret(rig):
    write_files(rig.tree, {"leak.txt": f"key={rig.key}\n", rig.key: ""})
    results = await rig.results_of(
        call("read_file", path="leak.txt"),
        call("bash", command="cat leak.txt"),
        call("grep", pattern="key="),
        call("glob", pattern="dummy*"),
        call("read_file", path=f"{rig.key}.missing"),
    )
    assert all("[secret:KEY]" in result and rig.key not in result for result in results)
    assert rig.key not in "".join(rig.activities)


async def test_read_file_pages_through_a_file(rig):
    write_files(rig.tree, {"wide.txt": f"{'x' * 992}\n" * 50, "binary": "\0", "huge": "x" * 9_000_000})
    first_line, wide, beyond, binary, huge = await rig.results_of(
        call("read_file", path="a.py", limit=1),
        call("read_file", path="wide.txt"),
        call("read_file", path="a.py", offset=9),
        call("read_file", path="binary"),
        call("read_file", path="huge"),
    )
    assert first_line == "     1\tone = 1\n[1 more lines; go on with offset 1]"
    assert wide.endswith("x\n[35 more lines; go on with offset 15]")
    assert "over 8 MB" in huge
    assert (beyond, binary) == ("(no lines there: the file has 2)", "binary is a binary file.")


async def test_write_file_makes_folders_unless_told_not_to(rig):
    await rig.results_of(
        call("write_file", path="文档/说明 1.md", content="你好\n"),
        call("write_file", path="new/b.py", content="", create_directories=False),
    )
    assert (rig.tree / "文档/说明 1.md").read_text() == "你好\n"
    assert not (rig.tree / "new").exists()


async def test_edit_file_keeps_line_ends_other_encodings_and_the_mode(rig):
    script = rig.tree / "run.bat"
    script.write_bytes(b"caf\xe9\r\none\r\ntwo\r\nx x x\r\n")
    script.chmod(0o755)
    results = await rig.results_of(
        call("edit_file", path="run.bat", old_str="one\ntwo", new_str="1\n2"),
        call("edit_file", path="run.bat", old_str="x", new_str="y"),
        call("edit_file", path="run.bat", old_str="x", new_str="z", replace_all=True),
        call("edit_file", path="run.bat", old_str="", new_str="?"),
    )
    assert script.read_bytes() == b"caf\xe9\r\n1\r\n2\r\ny z z\r\n"
    assert os.access(script, os.X_OK)
    assert "1 of 3" in results[1]
    assert "not found" in results[3]


async def test_a_write_beyond_the_agents_authority_is_refused_with_the_reason(rig):
    write_files(rig.tree, {"src/golden.txt": "gold"})
    (rig.tree / "src/link.py").symlink_to("../a.py")
    *outside, protected, allowed = await rig.results_of(
        call("write_file", path="a.py", content=""),
        call("write_file", path="src/../a.py", content=""),
        call("write_file", path="src/link.py", content=""),
        call("write_file", path=str(rig.tree / "a.py"), file_path="src/b.py", content=""),
        call("edit_file", path="a.py", old_str="one", new_str=""),
        call("write_file", path="src/golden.txt", content=""),
        call("write_file", path="src/b.py", content=""),
        authority=Authority(scopes=(("src/",),), protected=("src/golden.txt",)),
    )
    assert all("a.py is outside your scope (src/)" in result for result in outside)
    assert ("is protected" in protected, allowed) == (True, "Wrote src/b.py")
    assert [(rig.tree / name).read_text()[:4] for name in ("a.py", "src/golden.txt")] == ["one ", "gold"]


async def test_scratch_files_need_no_authority(rig):
    def script(conversation):
        write = Reply.call("write_file", path=str(rig.sandbox.tmp / "try.py"), content="pass")
        return in_turn(write, Reply("Done."))(conversation)

    rig.serve(script)
    await rig.run(authority=Authority(scopes=(("src/",),)))
    assert (rig.sandbox.tmp / "try.py").read_text() == "pass"


async def test_no_tool_leaves_the_sandbox(rig, home):
    write_files(home, {".ssh/id_planted": "planted credential"})
    (rig.tree / "way-out").symlink_to(rig.folder)
    results = await rig.results_of(
        call("write_file", path="../escaped", content=""),
        call("write_file", path="way-out/escaped", content=""),
        call("bash", command="touch ../escaped; cat ~/.ssh/id_planted"),
        call("read_file", path="~/.ssh/id_planted"),
        call("grep", pattern="planted", root="~/.ssh"),
        call("grep", pattern="planted", root=str(home / ".ssh/id_planted")),
    )
    assert not (rig.folder / "escaped").exists()
    assert "planted credential" not in "".join(results)


PROJECT = {
    ".gitignore": "vendor/\n",
    ".ci/run": "needle in ci\n",
    "src/b.py": "hay\r\nNeedle\r\n",
    "src/deep/c 好.ts": "needle -x\n",
    "src/blob.bin": "\0needle",
    "vendor/d.py": "needle in vendor\n",
}


async def test_glob_lists_what_git_does_not_ignore(rig):
    write_files(rig.tree, PROJECT)
    expected = {
        "*": ".ci/\n.gitignore\na.py\nsrc/",
        "**/*.py": "a.py\nsrc/b.py",
        "./src/**/*.{ts,py}": "src/b.py\nsrc/deep/c 好.ts",
        "[!b].p?": "a.py",
        "vendor/*.py": "vendor/d.py",
        f"{rig.tree}/src/*.py": f"{rig.tree}/src/b.py",
        "*.rs": "(no matches)",
    }
    results = await rig.results_of(*(call("glob", pattern=pattern) for pattern in expected))
    assert dict(zip(expected, results, strict=True)) == expected


async def test_the_searches_work_outside_a_repository(rig):
    shutil.rmtree(rig.tree / ".git")
    results = await rig.results_of(call("glob", pattern="**/*"), call("grep", pattern="two"))
    assert results == ["a.py", "a.py:2:two = 2"]


async def test_grep_gives_the_same_with_and_without_ripgrep(rig, searcher):
    write_files(rig.tree, PROJECT)
    os.mkfifo(rig.tree / "vendor/pipe")
    *results, invalid = await rig.results_of(
        call("grep", pattern="needle"),
        call("grep", pattern="^needle$", case_sensitive=False, file_glob="*.py"),
        call("grep", pattern="-x", root="src"),
        call("grep", pattern="needle", root="vendor"),
        call("grep", pattern="(?<=two )=", root="a.py"),
        call("grep", pattern="=", limit=1),
        call("grep", pattern="("),
    )
    assert results == [
        ".ci/run:1:needle in ci\nsrc/deep/c 好.ts:1:needle -x",
        "src/b.py:2:Needle",
        "src/deep/c 好.ts:1:needle -x",
        "vendor/d.py:1:needle in vendor",
        "a.py:2:two = 2",
        "a.py:1:one = 1\n[stopped at 1; narrow the search]",
    ]
    assert "not valid" in invalid


async def test_a_search_that_never_ends_holds_up_no_other_agent(rig):
    write_files(rig.tree, {"slow.txt": "a" * 80 + "b"})
    endless = Reply.call("grep", pattern=r"^(?=a)(a+)+$", timeout_seconds=120)
    rig.serve(lambda conversation: endless if conversation.first_user_text == "Search." else Reply("Done."))
    searching = await rig.spawn(agent="atlas", prompt="Search.")
    while not rig.activities:
        await asyncio.sleep(0.01)
    assert (await rig.run(agent="vega")).summary == "Done."
    assert (await rig.adapter.stop(searching, "enough")).accepted
