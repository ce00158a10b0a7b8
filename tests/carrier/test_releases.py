"""A world outlives the release of OpenHarness that it began on."""

import subprocess
import sys

import pytest
from support.project import FIX

from fcao.testing.model_server import Reply, ScriptedModel, in_turn

EARLIER = "0.1.8"
WHICH = "import importlib.metadata as m; print(m.version('openharness-ai'))"


@pytest.mark.slow
def test_a_world_begun_on_an_earlier_release_is_resumed_with_its_conversation(
    project, package_index, monkeypatch, tmp_path
):
    install = ["install", "--quiet", "--no-deps", "--target", tmp_path / "old", f"openharness-ai=={EARLIER}"]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    monkeypatch.setenv("DUMMY_KEY", "dummy-key-for-loopback")
    script = in_turn(
        Reply.call("bash", command="echo first-turn | tee half"),
        Reply.call("fcao_lcc_submit", status="blocked", summary="Stuck", question="Which answer?"),
        Reply.call("bash", command=FIX),
        Reply("Done"),
    )
    with ScriptedModel(script) as model:
        agent = {"model": "m", "api_format": "openai", "base_url": model.base_url, "api_key_env": "DUMMY_KEY"}
        with monkeypatch.context() as earlier:
            earlier.setenv("PYTHONPATH", str(tmp_path / "old"))
            assert subprocess.check_output([sys.executable, "-c", WHICH], text=True).strip() == EARLIER
            assert project.run("", agents={"worker": agent}).code == 3
        ran = project.fcao("resume", "--hint", "right", "--json")
    assert project.delivered(ran, "half") == "first-turn"
    assert "first-turn" in model.requests[-1].conversation.tool_results[0]
    assert project.fcao("replay").code == 0
