"""The contract, with a scripted person at the desk."""

from contextlib import nullcontext
from pathlib import Path

import pytest
from adapters.test_contract import PRAISE, RESULTS

from fcao.adapters.human.adapter import HumanAdapter
from fcao.adapters.human.desk import Answer, Desk
from fcao.core.execution import ResultStatus
from fcao.testing.contract import AdapterContract, Behaviour

NEVER_RUNS = pytest.mark.skip(reason="it ends at once, so there is nothing to stop or tell")


class Answered(HumanAdapter):
    """Asks, lets the person act, and executes again, as a driver does."""

    def __init__(self, behaviour):
        super().__init__()
        self.behaviour = behaviour

    async def execute(self, execution):
        assert (await super().execute(execution)).status is ResultStatus.BLOCKED
        desk = Desk(execution.workplace.memory_dir)
        if self.behaviour is Behaviour.COPY_THE_BRIEF:
            Path(execution.request.workdir, "brief.txt").write_bytes(desk.brief.read_bytes())
        results = RESULTS | {Behaviour.FAIL: {"status": "failed", "summary": "I cannot"}}
        desk.write(Answer(results.get(self.behaviour, {"summary": PRAISE})))
        return await super().execute(execution)


class TestHumanAdapter(AdapterContract):
    def adapter(self, behaviour):
        return nullcontext(Answered(behaviour))

    def test_usage_is_counted_or_unknown_and_never_zero(self, tmp_path):
        """A person is known to spend no tokens, and to say "unknown" would blank the world's total."""
        usage = self._result_of(Behaviour.SUBMIT_AN_LCC, tmp_path).usage
        assert (usage.tokens, usage.cost_usd) == (0, 0)

    @NEVER_RUNS
    def test_a_stop_ends_it_and_is_never_a_claim(self): ...

    @NEVER_RUNS
    def test_a_message_is_taken_only_if_its_capabilities_say_so(self): ...
