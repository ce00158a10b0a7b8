"""Each preset's real program holds `--budget 2` against a loopback model that reports large usage.

Set `FCAO_TEST_PROGRAMS` to a search path that has the programs, to skip their installation.
"""

import json
import os
import subprocess
import sys

import pytest
from support.expensive_model import ExpensiveModel
from support.project import FCAO, FIX

pytestmark = pytest.mark.slow

INSTALLED_PROGRAMS = os.environ.get("FCAO_TEST_PROGRAMS")
# Per preset: the installer, the package, the model, and the list price of one request in US dollars.
CASES = {
    "claude": ("npm", "@anthropic-ai/claude-code@2.1.361", "claude-opus-5-6", 0.68),
    "codex": ("npm", "@openai/codex@0.182.0", "gpt-6.1-sol", 0.34),
    "gemini": ("npm", "@google/gemini-cli@0.72.0", "gemini-3-pro-preview", 0.40),
    "opencode": ("npm", "opencode-ai@1.19.6", "anthropic/claude-sonnet-4-6", 0.51),
    "aider": ("pip", "aider-chat==0.86.2", "anthropic/claude-opus-4-5", 0.85),
    "mini-swe-agent": ("pip", "mini-swe-agent==3.1.0", "anthropic/claude-sonnet-4-6", 0.51),
}
OFFLINE_VARIABLES = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "npm_config_offline": "true",
}
CODEX_CONFIG = """
openai_base_url = "{url}/v1"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ plugins = false, apps = false, remote_plugin = false, statsig_gates = false }}
"""
GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
# Aider applies the first block. The second does not match, so it asks again.
AIDER_REPLY = "".join(
    f"answer.txt\n```\n<<<<<<< SEARCH\n{old_text}\n=======\nright\n>>>>>>> REPLACE\n```\n"
    for old_text in ("wrong", "no such line")
)


def install_program(installer, package, directory):
    """Return the directory that has the program."""
    if installer == "npm":
        subprocess.run(["npm", "install", "--no-audit", "--prefix", directory, package], check=True)
        return directory / "node_modules" / ".bin"
    subprocess.run([sys.executable, "-m", "venv", directory], check=True)
    subprocess.run([directory / "bin" / "pip", "install", "--quiet", package], check=True)
    return directory / "bin"


def configure_programs(home, url):
    """Point every program at `url`, and return their environment variables."""
    opencode_settings = {
        "share": "disabled",
        "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}},
    }
    for name, text in {
        ".codex/config.toml": CODEX_CONFIG.format(url=url),
        ".gemini/settings.json": json.dumps(GEMINI_SETTINGS),
        ".config/opencode/opencode.json": json.dumps(opencode_settings),
    }.items():
        (home / name).parent.mkdir(parents=True)
        (home / name).write_text(text)
    keys = dict.fromkeys(("ANTHROPIC_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY"), "dummy-key")
    # As the proxy, the model refuses any request to another host.
    urls = dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "HTTPS_PROXY"), url)
    return {"HOME": str(home), "NO_PROXY": "127.0.0.1"} | keys | urls | OFFLINE_VARIABLES


@pytest.mark.parametrize("preset", CASES)
def test_real_program_stops_at_the_limit_and_its_finished_work_closes(project, home, package_index, preset):
    installer, package, model_name, request_cost = CASES[preset]
    programs = INSTALLED_PROGRAMS or install_program(installer, package, project.folder / "program")
    agent = {"preset": preset, "model": model_name, "env": list(OFFLINE_VARIABLES)}
    agent |= {"command": ["aider", "--edit-format=diff"]} if preset == "aider" else {}
    profile = project.file("profile.json", {"agents": {"primary": agent}})
    options = ["--profile", profile, "--check", "sh check.sh", "--budget", "2", "--json"]

    with ExpensiveModel([FIX, *(f"echo {index}" for index in range(11))], final_text=AIDER_REPLY) as model:
        environment = configure_programs(home, model.url)
        environment["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
        command = [*FCAO, "run", "Fix answer.txt", *options]
        process = subprocess.run(command, cwd=project.root, env=environment, capture_output=True, text=True)

    assert process.returncode == 0, process.stderr
    counted_cost = json.loads(process.stdout)["metrics"]["cost_usd"]
    assert 2 <= counted_cost < 2 + request_cost
    assert len(model.received) <= round(counted_cost / request_cost) + 1
