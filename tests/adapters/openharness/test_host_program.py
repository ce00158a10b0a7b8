"""A run leaves the global state of the program that calls it unchanged.

The host program is a subprocess, because the test process has already imported both SDKs.
"""

import json
import os
import subprocess
import sys

import pytest
from support.repos import make_repo

from fcao.testing.model_server import Reply, ScriptedModel, in_turn

HOST_PROGRAM = """
import asyncio, json, os, signal, sys

observed = {}


class ImportObserver:
    '''Imports `anthropic` at the moment of the race: while FCAO imports OpenHarness's client.'''

    def find_spec(self, name, path, target=None):
        if name == "openharness.api.client" and not observed:
            import anthropic

            observed["has_sync_client"] = hasattr(anthropic, "Anthropic")


def get_process_state():
    return dict(os.environ), os.getcwd(), list(sys.path), signal.getsignal(signal.SIGTERM)


sys.meta_path.insert(0, ImportObserver())
state_before = get_process_state()
import fcao

profile = {
    "agents": {"default": {"model": "scripted", "base_url": sys.argv[1]}},
    "checks": {"hello": "test -f hello.txt"},
}
observed["closure_state"] = asyncio.run(fcao.arun("Say hello", profile=profile)).closure_state
observed["is_process_state_unchanged"] = get_process_state() == state_before
observed["compaction_timeout"] = sys.modules["openharness.services.compact"].COMPACT_TIMEOUT_SECONDS
print(json.dumps(observed))
"""


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    directory = tmp_path_factory.mktemp("host")
    checkout = make_repo(directory / "checkout", {"a.txt": "a"})
    (directory / "home").mkdir()
    script = in_turn(Reply.call("write_file", path="hello.txt", content="Hello\n"), Reply(text="Done."))
    with ScriptedModel(script) as model:
        process = subprocess.run(
            [sys.executable, "-c", HOST_PROGRAM, model.base_url],
            env={"HOME": str(directory / "home"), "PATH": os.environ["PATH"]},
            cwd=checkout,
            capture_output=True,
            text=True,
        )
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def test_host_that_imports_anthropic_during_startup_gets_the_real_module(observed):
    assert (observed["closure_state"], observed["has_sync_client"]) == ("CLOSED", True)


def test_run_restores_the_global_state_of_the_host(observed):
    assert (observed["compaction_timeout"], observed["is_process_state_unchanged"]) == (25, True)
