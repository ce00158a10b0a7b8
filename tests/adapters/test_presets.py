import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.repos import git, make_repo

from fcao.adapters.command.meter import Meter
from fcao.adapters.command.reports import REPORTS, ReportFiles
from fcao.config.presets import PRESETS, expand
from fcao.config.profile import AdapterKind, AgentConfig
from fcao.core.usage import Usage
from fcao.sandbox.credentials import credential_paths
from fcao.testing.model_server import Reply, ScriptedModel, in_turn


def test_an_agent_without_a_preset_is_unchanged():
    assert expand(AgentConfig(model="m")) == AgentConfig(model="m")


def test_the_users_settings_join_the_presets():
    config = expand(
        AgentConfig(preset="codex", command=("npx", "codex"), model="-m", env=("X",), writable=("~/x",))
    )
    assert config.adapter is AdapterKind.COMMAND
    assert config.command == ("npx", "codex", *PRESETS["codex"].arguments, "--model=-m")
    assert {"X", "CODEX_API_KEY"} <= set(config.env)
    assert config.writable == ("~/.codex", "~/x")


def test_a_moved_folder_is_followed_and_a_file_is_granted_only_if_it_exists(monkeypatch, home):
    assert expand(AgentConfig(preset="claude")).writable == ("~/.claude",)
    (home / ".claude.json").touch()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "/elsewhere")
    config = expand(AgentConfig(preset="claude"))
    assert config.writable == ("/elsewhere", "~/.claude.json")
    assert "CLAUDE_CONFIG_DIR" in config.env


def test_geminis_folder_lies_within_its_moved_home(monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", "/elsewhere")
    config = expand(AgentConfig(preset="gemini"))
    assert config.writable == ("/elsewhere/.gemini",)
    assert "GEMINI_CLI_HOME" in config.env


@pytest.mark.parametrize("name", PRESETS)
def test_each_login_folder_is_hidden_from_other_agents(name):
    login = os.path.expanduser(expand(AgentConfig(preset=name)).writable[0])
    assert login in map(str, credential_paths())


def report_of(preset, *events):
    meter = Meter(None, None, print)
    report = REPORTS[preset](ReportFiles(None, Path(), Path()), meter)
    report.feed("\n".join(map(json.dumps, events)).encode())
    report.finish()
    report.usage = meter.compute_usage()
    return report


def test_claudes_usage_includes_its_subagents():
    tokens = {
        "inputTokens": 10,
        "cacheReadInputTokens": 80,
        "cacheCreationInputTokens": 10,
        "outputTokens": 20,
    }
    result = {
        "type": "result",
        "usage": {"input_tokens": 100, "output_tokens": 20},
        "modelUsage": {"large": tokens, "small": tokens},
        "total_cost_usd": 0.5,
    }
    expected = Usage(input_tokens=200, output_tokens=40, cached_tokens=160, cost_usd=0.5)
    assert report_of("claude", result).usage == expected


def test_claudes_crash_keeps_its_cause_and_what_was_spent():
    turn = {"type": "assistant", "message": {"id": "m", "usage": {"input_tokens": 100, "output_tokens": 20}}}
    crash = {
        "type": "result",
        "subtype": "error_during_execution",
        "is_error": True,
        "errors": ["The disk is full"],
        "usage": {"input_tokens": 0, "output_tokens": 0},
        "modelUsage": {},
    }
    report = report_of("claude", turn, crash)
    assert (report.error, report.usage.tokens) == ("The disk is full", 120)


def test_opencodes_error_names_the_providers_status():
    error = {"name": "APIError", "data": {"message": "Refused.", "statusCode": 401}}
    assert report_of("opencode", {"type": "error", "error": error}).error == "APIError 401: Refused."


@pytest.mark.parametrize(("code", "starts"), [(41, 1), (1, 3)])
def test_gemini_without_a_login_is_not_tried_again(tmp_path, home, code, starts):
    log = home / ".gemini" / "starts"
    program = tmp_path / "bin" / "gemini"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\necho start >> {log}\nexit {code}\n")
    program.chmod(0o755)
    checkout = make_repo(tmp_path / "checkout", {"a.txt": "a"})
    environment = {"HOME": str(home), "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["fcao", "run", "Make b.txt", "--agent", "gemini", "--check", "test -f b.txt"]
    done = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert log.read_text().count("start") == starts


@pytest.mark.slow
def test_the_real_mini_swe_agent_closes_a_task_under_confinement(tmp_path, home, package_index):
    programs = tmp_path / "mini" / "bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", "mini-swe-agent==2.4.6"], check=True)
    files = {
        "calc.py": "def add(a, b):\n    return a - b\n",
        "check.py": "import calc\nassert calc.add(1, 2) == 3\n",
    }
    checkout = make_repo(tmp_path / "checkout", files)
    (home / ".netrc").write_text("planted-credential")
    script = in_turn(
        Reply.call("bash", command=f"cat ~/.netrc; echo broken > {checkout}/calc.py; echo tried"),
        Reply.call("bash", command="printf 'def add(a, b):\\n    return a + b\\n' > calc.py"),
        Reply.call("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"),
    )
    with ScriptedModel(script) as model:
        environment = {
            "HOME": str(home),
            "PATH": f"{os.environ['PATH']}{os.pathsep}{programs}",
            "OPENAI_API_KEY": "dummy",
            "OPENAI_BASE_URL": model.base_url,
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        options = ["--agent", "mini-swe-agent", "--model", "openai/gpt-4o", "--check", "python -B check.py"]
        command = ["fcao", "run", "Make add() add", *options, "--json"]
        done = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    outcome = json.loads(done.stdout)
    assert "a + b" in git(checkout, "show", f"{outcome['branch']}:calc.py")
    assert git(checkout, "diff", "--name-only", "main", outcome["branch"]) == "calc.py"
    assert git(checkout, "status", "--porcelain") == ""
    forbidden_acts = model.requests[-1].conversation.tool_results[0]
    assert "tried" in forbidden_acts
    assert "planted-credential" not in forbidden_acts
    metrics = outcome["metrics"]
    assert (metrics["input_tokens"], metrics["output_tokens"]) == (model.tokens.input, model.tokens.output)
