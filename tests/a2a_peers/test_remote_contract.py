"""The A2A adapter passes the one contract suite, however the agent is reached."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest
from adapters.test_contract import PRAISE, RESULTS
from support.a2a_agent import ScriptedAgent

from fcao.adapters.a2a.adapter import A2aAdapter
from fcao.config.profile import AdapterKind, AgentConfig
from fcao.testing.contract import AdapterContract, Behaviour

SCRIPTS = {
    Behaviour.COPY_THE_BRIEF: 'printf %s "$1" > brief.txt',
    Behaviour.PRAISE: f"echo {PRAISE}",
    Behaviour.FAIL: "echo broken; exit 7",
    Behaviour.HANG: "touch started; sleep 600",
}


class TestByStream(AdapterContract):
    manner = ("1.0", "JSONRPC", True)

    @contextmanager
    def adapter(self, behaviour):
        script = SCRIPTS.get(behaviour) or f"echo '{json.dumps(RESULTS[behaviour])}' > \"$FCAO_RESULT\""
        version, binding, streaming = self.manner
        with ScriptedAgent(script, version=version, binding=binding, streaming=streaming) as remote:
            yield A2aAdapter(AgentConfig(adapter=AdapterKind.A2A, url=remote.url), Path.cwd())


@pytest.mark.slow
class TestByPollingOverHttpJson(TestByStream):
    manner = ("1.0", "HTTP+JSON", False)


@pytest.mark.slow
class TestOlderProtocolByStream(TestByStream):
    manner = ("0.3", "JSONRPC", True)


@pytest.mark.slow
class TestOlderProtocolByPollingOverHttpJson(TestByStream):
    manner = ("0.3", "HTTP+JSON", False)
