"""Programs that this project did not write, behind ACP and MCP, through the real `fcao run`."""

import json
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest
from support.packages import unpack_source
from support.project import FCAO, Ran

from fcao.testing.model_server import Reply, ScriptedModel, in_turn

pytestmark = pytest.mark.slow

GEMINI = "@google/gemini-cli@0.72.0"
GIT_SERVER = "mcp-server-git==2026.10.19"
OFFLINE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
GEMINI_SETTINGS = {
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
}


@pytest.fixture
def gemini(package_index, tmp_path, home):
    if not all(map(shutil.which, ("npm", "unshare", "ip"))) or subprocess.run([*OFFLINE, "true"]).returncode:
        pytest.skip("needs npm, and a network namespace of its own")
    subprocess.run(
        ["npm", "install", "--silent", "--ignore-scripts", "--prefix", tmp_path, GEMINI], check=True
    )
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").write_text(json.dumps(GEMINI_SETTINGS))
    return tmp_path / "node_modules/.bin/gemini"


@pytest.fixture
def git_server(package_index, tmp_path_factory):
    """With the version of the MCP library that it asks for, which need not be FCAO's."""
    folder = tmp_path_factory.getbasetemp() / "git-server"
    if not folder.exists():
        install = ["install", "--quiet", "--no-compile", "--target", folder, GIT_SERVER]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return ["env", f"PYTHONPATH={folder}", sys.executable, "-m", "mcp_server_git"]


def fake_responses(*parts):
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    candidates = ({"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"} for part in parts)
    responses = ([{"candidates": [candidate], "usageMetadata": usage}] for candidate in candidates)
    return "\n".join(json.dumps({"method": "generateContentStream", "response": one}) for one in responses)


def calling(name, **arguments):
    return {"functionCall": {"name": name, "args": arguments}}


def run_offline(project, agent, plan=None, **profile):
    arguments = project.arguments("", plan, agents={"worker": agent}, **profile)
    done = subprocess.run(
        [*OFFLINE, *FCAO, *arguments], cwd=project.root, capture_output=True, text=True, timeout=600
    )
    return Ran(done.returncode, done.stdout, done.stderr)


def transcripts(project):
    files = (path for path in (project.root / ".git/fcao/blobs").rglob("*") if path.is_file())
    return "\n".join(path.read_text(errors="replace") for path in files)


def test_gemini_cli_is_sent_back_and_mends_its_work_in_the_same_session(
    project, gemini, git_server, monkeypatch
):
    monkeypatch.setenv("GEMINI_API_KEY", "dummy")
    claim = [calling("write_file", file_path="stray.txt", content="x\n"), {"text": "It is mended."}]
    mend = [
        calling("mcp_fcao-granted_git__git_log", repo_path=str(project.root)),
        calling("write_file", file_path="answer.txt", content="right\n"),
        calling("run_shell_command", command="sh check.sh"),
        {"text": "Now it is."},
    ]
    project.file("fake-1", fake_responses(*claim))
    project.file("fake-2", fake_responses(*mend))
    agent = {
        "adapter": "acp",
        "command": ["sh", "-c", f"exec {gemini} --acp --fake-responses {project.folder}/fake-$FCAO_ATTEMPT"],
        "model": "gemini-2.5-flash",
        "env": ["GEMINI_API_KEY"],
        "writable": ["~/.gemini"],
        "mcp": {"git": {"tools": ["git_log"]}},
    }
    plan = [{"id": "answer", "goal": "Mend it", "scope": ["answer.txt"]}]
    ran = run_offline(project, agent, plan, mcp_servers={"git": {"command": git_server}})
    said = transcripts(project)
    assert project.delivered(ran, "answer.txt") == "right"
    assert ran.task("answer")["attempts"] == 2
    assert (ran.json["metrics"]["input_tokens"], ran.json["metrics"]["output_tokens"]) == (600, 60)
    assert "stray.txt is outside your scope" in said and "it goes on in its earlier session" in said
    assert "Commit history" in said


def test_gemini_cli_without_a_login_stops_the_world_at_once(project, gemini):
    ran = run_offline(
        project, {"adapter": "acp", "command": [str(gemini), "--acp"], "writable": ["~/.gemini"]}
    )
    assert ran.code == 1 and "needs a login" in ran.json["reason"]
    assert ran.task("root")["attempts"] <= 1


def test_the_acp_librarys_example_agent_only_echoes_so_its_claim_closes_nothing(project, package_index):
    source = unpack_source(f"agent-client-protocol=={version('agent-client-protocol')}", project.notes)
    agent = {"adapter": "acp", "command": [sys.executable, str(source / "examples/agent.py")]}
    ran = project.run("", agents={"worker": agent}, topology={"max_attempts": 2})
    assert (ran.code, ran.task("root")["attempts"]) == (1, 2) and "sh check.sh" in ran.json["reason"]
    assert "[agent] Client sent:" in transcripts(project)


def test_the_reference_git_server_carries_out_a_task_and_its_error_is_a_failure(project, git_server):
    def run(tool, **arguments):
        agent = {"adapter": "mcp", "command": git_server, "tool": tool}
        agent["arguments"] = {"repo_path": "{workdir}", **arguments}
        return project.run("", agents={"worker": agent}, checks="none", topology={"max_attempts": 1})

    assert run("git_log", max_count=1).code == 0
    failed = run("git_checkout", branch_name="missing")
    assert failed.code == 1 and "the tool answered with an error" in failed.json["reason"]


def test_the_reference_git_server_is_granted_to_an_embedded_agent(project, git_server, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "dummy")
    script = in_turn(
        Reply.call("git__git_log", repo_path=str(project.root)),
        Reply.call("write_file", path="answer.txt", content="right\n"),
        Reply("Done."),
    )
    with ScriptedModel(script) as model:
        agent = {"model": "scripted", "api_format": "openai", "base_url": model.base_url}
        agent |= {"api_key_env": "MODEL_KEY", "mcp": {"git": {"tools": ["git_log", "git_diff*"]}}}
        ran = project.run("", agents={"worker": agent}, mcp_servers={"git": {"command": git_server}})
    assert project.delivered(ran, "answer.txt") == "right"
    offered = json.dumps(model.requests[0].body["tools"])
    assert "git__git_diff_staged" in offered and "git_commit" not in offered
    assert "Commit history" in json.dumps(model.requests[-1].body["messages"])
