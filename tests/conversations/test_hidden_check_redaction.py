"""No tool response, certificate or pull-request body has a hidden check's command, test ids or output."""

import base64
import json
import subprocess

import pytest
from support.project import FCAO
from support.repos import write_files

from fcao.certificate import markdown
from fcao.certificate.signing import read_signed
from fcao.mcp_server import _outcome

# The hidden directory, file, tests and output all have this word in them.
MARKER = "classified"
HIDDEN_TESTS = """
def test_classified_fix():
    assert open('a.txt').read() == 'right\\n', 'classified output'

def test_classified_old_failure():
    assert False
"""


def configure_hidden_check(talk, tmp_path, command):
    write_files(tmp_path / "holdout", {"classified/test_classified.py": HIDDEN_TESTS})
    check = {"run": command, "hidden": str(tmp_path / "holdout"), "expect": "no_regression"}
    talk.configure(checks={"holdout": check})


@pytest.mark.slow
def test_closed_world_shows_only_the_hidden_checks_name(talk, tmp_path):
    configure_hidden_check(talk, tmp_path, "python -m pytest -q classified")
    opened = talk("world_open", goal="Mend both files")
    talk.do(opened["offers"][0], "a", "b")
    closed = talk("closure_check", wait_seconds=200)
    assert closed["verdict"] == "CONCUR"
    certificate_path = talk.root / closed["certificate"]
    envelope = certificate_path.read_text()
    certificate = read_signed(certificate_path).statement.predicate

    texts = {
        "world_open": json.dumps(opened),
        "closure_check": json.dumps(closed),
        "world_get": json.dumps(talk("world_get")),
        "task_get": json.dumps(talk("task_get", task="root")),
        "topology_get": json.dumps(talk("topology_get")),
        "resource": _outcome(talk.root, f"fcao://worlds/{opened['world_id']}"),
        "certificate": base64.b64decode(json.loads(envelope)["payload"]).decode(),
        "pull_request": markdown.body(certificate, "key", envelope, markdown.Links("ref")),
    }

    assert [route for route, text in texts.items() if MARKER in text] == []
    assert "[hidden check holdout]" in texts["pull_request"]
    assert certificate.known_failures == ("[hidden test 1]",)
    for arguments in (["verify", str(certificate_path)], ["replay"]):
        result = subprocess.run([*FCAO, *arguments], cwd=talk.root, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.slow
def test_refusal_to_open_omits_the_hidden_command(talk, tmp_path):
    configure_hidden_check(talk, tmp_path, "classified-runner --all")

    message = talk.refusal("world_open", goal="Mend both files")

    assert "this hidden check cannot run" in message
    assert MARKER not in message
