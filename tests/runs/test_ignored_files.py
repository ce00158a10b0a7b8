"""Runs in which the agent creates files under an ignore rule."""

import subprocess

from support.a2a_agent import ScriptedAgent
from support.project import FIX


def test_agent_can_add_an_ignored_file_on_its_second_attempt(project):
    script = f"if [ -e data.local ]; then git add -f data.local; else {FIX}; echo value > data.local; fi"

    ran = project.run(script, checks={"tests": "sh check.sh && test -e data.local"})

    assert project.delivered(ran, "data.local") == "value"


def test_ignored_file_that_a_remote_agent_returns_is_delivered(project):
    with ScriptedAgent(f"{FIX}; echo value > data.local; git add -f data.local || true") as remote:
        ran = project.run("", agents={"worker": remote.config})

    assert project.delivered(ran, "data.local") == "value"


def test_user_can_retrieve_the_ignored_files(project):
    assert project.run(f"{FIX}; mkdir data; printf 'a\\000b' > data/binary.local").code == 0

    subprocess.run(
        ["git", "apply"], input=project.fcao("diff", "--ignored").out, text=True, cwd=project.root, check=True
    )

    assert (project.root / "data/binary.local").read_bytes() == b"a\0b"
    assert (project.root / "answer.txt").read_text() == "wrong\n"


def test_clean_keeps_a_world_with_undelivered_ignored_files(project):
    assert project.run(f"{FIX}; echo value > data.local").code == 0

    assert "ignored files that were not delivered" in project.fcao("clean").out
