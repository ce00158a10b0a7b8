"""The money and token limits hold for every kind of agent, and finished work is still checked.

Each request of a stand-in program uses 50,000 tokens and costs $0.51.
"""

import json
import signal
import subprocess
import sys

import pytest
from support import preset_programs
from support.project import FCAO, FIX, result, wait_until

import fcao
from fcao.testing.model_server import Reply, ScriptedModel, ToolCall, in_turn

PRESET_NAMES = list(preset_programs.PROGRAMS)
ENDLESS_COMMANDS = ["true"] * 25
# The request that reaches the limit is followed by a long tool call, so the request count is deterministic.
WAIT_FOR_STOP = "sleep 5"


class Rig:
    def __init__(self, project):
        self.project = project
        self.request_log = project.notes / "requests"

    def build_agent(self, preset, commands, **scenario):
        defaults = {"commands": commands, "request_log": str(self.request_log), "request_seconds": 0.05}
        scenario_file = self.project.file(f"{preset}.json", defaults | scenario)
        command = [sys.executable, "-I", preset_programs.__file__, preset, scenario_file]
        return {"preset": preset, "command": command, "writable": [str(self.project.notes)]}

    def run(self, agent, *, check="sh check.sh", roles=None, profile=None, **arguments):
        profile = {"agents": {"primary": agent, "worker": agent} | (roles or {})} | (profile or {})
        return fcao.run("Fix the answer", path=self.project.root, profile=profile, check=check, **arguments)

    def read_requests(self):
        """Return the program's arguments, once per completed request."""
        lines = self.request_log.read_text().splitlines() if self.request_log.exists() else []
        return [json.loads(line) for line in lines]


@pytest.fixture
def rig(project):
    return Rig(project)


def get_task(outcome, task_id):
    return next(task for task in outcome.tasks if task.id == task_id)


@pytest.mark.parametrize("preset", PRESET_NAMES)
def test_preset_stops_at_the_request_that_reaches_the_money_limit(rig, preset):
    commands = ["true", "true", "true", WAIT_FOR_STOP, *ENDLESS_COMMANDS]

    outcome = rig.run(rig.build_agent(preset, commands), budget=2)

    assert (outcome.reason, len(rig.read_requests())) == ("The budget of $2 is spent ($2.04)", 4)
    assert outcome.metrics.cost_usd == pytest.approx(2.04)


@pytest.mark.parametrize("preset", ["claude", "codex", "gemini", "opencode"])
def test_requests_of_subagents_count_toward_the_token_limit(rig, preset):
    agent = rig.build_agent(preset, ["true", WAIT_FOR_STOP, *ENDLESS_COMMANDS], is_delegated=True)

    outcome = rig.run(agent, max_tokens=90_000)

    assert (outcome.reason, len(rig.read_requests())) == ("The budget of 90,000 tokens is spent (100,000)", 2)


def test_default_limit_holds_for_a_model_without_a_list_price(rig, caplog):
    caplog.set_level("INFO", "fcao")
    agent = rig.build_agent("codex", [*["true"] * 5, WAIT_FOR_STOP, *ENDLESS_COMMANDS], model="unlisted")

    outcome = rig.run(agent)

    assert (outcome.reason, len(rig.read_requests())) == ("The budget of $10 is spent ($10.2)", 6)
    assert caplog.text.count("No price is known for model unlisted") == 1


def test_price_in_the_profile_overrides_the_programs_own(rig):
    agent = rig.build_agent("claude", [FIX, *["true"] * 4]) | {"price": {"input": 1, "output": 1}}

    outcome = rig.run(agent, budget=1)

    assert (outcome.state, outcome.metrics.cost_usd) == ("CLOSED", pytest.approx(0.3))


@pytest.mark.parametrize(
    ("preset", "option"), [("claude", "--max-budget-usd"), ("mini-swe-agent", "--cost-limit")]
)
def test_program_is_given_the_remaining_budget_as_its_own_limit(rig, preset, option):
    rig.run(rig.build_agent(preset, []), budget=1.25)

    limits = [arguments[-1] for arguments in rig.read_requests()]
    assert limits == [f"{option}=1.2500", f"{option}=0.7400", f"{option}=0.2300"]


def test_users_own_cost_limit_is_kept(rig):
    agent = rig.build_agent("claude", [FIX])
    agent["command"].append("--max-budget-usd=7")

    rig.run(agent, budget=2)

    assert [one for one in rig.read_requests()[0] if "budget" in one] == ["--max-budget-usd=7"]


def test_concurrent_agents_share_one_budget(rig):
    agent = rig.build_agent("claude", ["true", WAIT_FOR_STOP, *ENDLESS_COMMANDS])
    plan = {"tasks": [{"id": name, "goal": name, "check": f"test -f {name}"} for name in "abc"]}

    outcome = rig.run(agent, plan=plan, split="always", budget=3)

    assert (outcome.reason, len(rig.read_requests())) == ("The budget of $3 is spent ($3.06)", 6)


def test_reviewer_stops_at_the_limit(rig):
    twin = rig.build_agent("codex", [], review_commands=["true", WAIT_FOR_STOP, *ENDLESS_COMMANDS])

    outcome = rig.run(rig.build_agent("claude", [FIX]), roles={"twin": twin}, twin="STRICT", budget=2)

    assert (outcome.reason, len(rig.read_requests())) == ("The budget of $2 is spent ($2.04)", 4)


def test_verdict_counts_when_its_request_reaches_the_limit(rig):
    verdict = json.dumps({"verdict": "CONCUR", "reason": "Correct"})
    twin = rig.build_agent("codex", [], review_commands=[], final_text=verdict, exit_seconds=0.3)

    outcome = rig.run(rig.build_agent("claude", [FIX]), roles={"twin": twin}, twin="STRICT", budget=1.5)

    assert (outcome.state, outcome.metrics.cost_usd) == ("CLOSED", pytest.approx(1.53))


@pytest.mark.parametrize("preset", ["claude", "codex", "gemini"])
def test_usage_of_a_program_that_is_killed_counts(rig, preset):
    agent = rig.build_agent(preset, ["true", "kill -9 $PROGRAM_PID"])

    outcome = rig.run(agent, profile={"topology": {"max_attempts": 1}})

    assert (outcome.metrics.output_tokens, outcome.metrics.cost_usd) == (60_000, pytest.approx(1.02))


def test_usage_counts_after_the_driver_is_killed(rig, project):
    agent = rig.build_agent("codex", ["true", "sleep 30"])
    profile = project.file("profile.json", {"agents": {"primary": agent}})
    command = [*FCAO, "run", "Fix the answer", "--profile", profile, "--check", "sh check.sh"]
    with subprocess.Popen(command, cwd=project.root, stderr=subprocess.DEVNULL) as driver:
        try:
            wait_until(lambda: "$1.02" in project.fcao("status").out or len(rig.read_requests()) > 2)
        finally:
            driver.send_signal(signal.SIGKILL)

    outcome = fcao.resume(path=project.root, budget=1)

    assert (outcome.reason, len(rig.read_requests())) == ("The budget of $1 is spent ($1.02)", 2)


@pytest.mark.parametrize("preset", ["claude", "opencode"])
def test_finished_work_closes_when_its_program_is_stopped_at_the_limit(rig, preset):
    """Claude Code exits by its own limit, and FCAO stops OpenCode."""
    outcome = rig.run(rig.build_agent(preset, [FIX, WAIT_FOR_STOP, *ENDLESS_COMMANDS]), budget=1)

    assert (outcome.state, len(rig.read_requests())) == ("CLOSED", 2)


@pytest.mark.slow
def test_finished_work_closes_when_the_base_check_ends_after_the_stop(rig):
    agent = rig.build_agent("opencode", [FIX, WAIT_FOR_STOP, *ENDLESS_COMMANDS])

    outcome = rig.run(agent, check="sh check.sh || { sleep 1.5; false; }", budget=1)

    assert (outcome.state, len(rig.read_requests())) == ("CLOSED", 2)


@pytest.mark.parametrize("preset", PRESET_NAMES)
def test_final_reply_that_reaches_the_limit_is_the_programs_result(rig, preset):
    question = result({"status": "blocked", "question": "Which answer?"})

    outcome = rig.run(rig.build_agent(preset, [question], exit_seconds=0.3), budget=1)

    assert (outcome.state, outcome.reason.endswith("asks: Which answer?")) == ("BLOCKED", True)


def test_unfinished_work_costs_no_attempt_and_resumes(rig, project):
    first_run = "test -f half.txt && exit 0; touch half.txt"
    agent = rig.build_agent("claude", [first_run, f"test ! -f half.txt || {FIX}"])
    stopped = rig.run(agent, profile={"topology": {"max_attempts": 1}}, budget=1)
    assert (stopped.reason, project.branches()) == ("The budget of $1 is spent ($1.02)", [])

    resumed = fcao.resume(path=project.root, budget=5)

    assert (resumed.state, get_task(resumed, "root").attempts) == ("CLOSED", 1)


def test_stopped_work_does_not_close_on_checks_that_passed_before_it(rig):
    agent = rig.build_agent("claude", ["touch half.txt", WAIT_FOR_STOP, *ENDLESS_COMMANDS])

    outcome = rig.run(agent, check="true", preserve=True, budget=1)

    assert (outcome.reason, get_task(outcome, "root").state) == (
        "The budget of $1 is spent ($1.02)",
        "PENDING",
    )


def test_finished_task_is_merged_although_its_sibling_is_unfinished(rig):
    commands_by_task = {name: [f"touch {path}", WAIT_FOR_STOP] for name, path in ("aa", "bx")}
    agent = rig.build_agent("codex", [], commands_by_task=commands_by_task)
    plan = {"tasks": [{"id": name, "goal": name, "check": f"test -f {name}"} for name in "ab"]}

    outcome = rig.run(agent, check=[], plan=plan, split="always", budget=2)

    assert outcome.reason == "The budget of $2 is spent ($2.04)"
    assert [get_task(outcome, name).state for name in "ab"] == ["CLOSED", "PENDING"]


@pytest.mark.parametrize("submits", [False, True])
def test_builtin_agent_runs_the_tool_calls_that_reached_the_limit(rig, submits):
    calls = [ToolCall("bash", {"command": f"sleep 0.3; {FIX}"})]
    calls += [ToolCall("fcao_lcc_submit", {"status": "complete", "summary": "Fixed"})] * submits
    with ScriptedModel(in_turn(Reply(calls=calls))) as model:
        agent = {"model": "scripted", "base_url": model.base_url, "price": {"input": 5000, "output": 5000}}

        outcome = rig.run(agent, budget=1)

    assert (outcome.state, len(model.requests)) == ("CLOSED", 1)


def test_tool_call_that_outlasts_the_finish_timeout_is_stopped_and_its_work_checked(rig, monkeypatch):
    monkeypatch.setattr("fcao.runtime.budget_stop.FINISH_TIMEOUT_SECONDS", 0.5)
    with ScriptedModel(in_turn(Reply.call("bash", command=f"{FIX}; sleep 300"))) as model:
        agent = {"model": "scripted", "base_url": model.base_url, "price": {"input": 5000, "output": 5000}}

        outcome = rig.run(agent, budget=1, deadline="20s")

    assert (outcome.state, len(model.requests)) == ("CLOSED", 1)


def test_price_of_zero_exempts_a_local_model_from_the_money_limit(rig):
    agent = rig.build_agent("codex", [FIX], model="unlisted") | {"price": {"input": 0, "output": 0}}

    outcome = rig.run(agent, budget=1)

    assert (outcome.state, outcome.metrics.cost_usd) == ("CLOSED", 0)


def test_program_that_reports_only_a_total_gets_one_notice(rig, caplog):
    caplog.set_level("INFO", "fcao")
    event = json.dumps({"type": "turn.completed", "usage": {"input_tokens": 20_000, "output_tokens": 30_000}})
    agent = {"preset": "codex", "model": "claude-sonnet-4-6", "command": ["sh", "-c", f"echo '{event}'"]}

    outcome = rig.run(agent, budget=1)

    assert outcome.reason == "The budget of $1 is spent ($1.02)"
    assert caplog.text.count("reported its usage only when it exited") == 1
