"""Agents and providers that fail, through the real command. Agents and models are scripted."""

import json
import time

import pytest
from support.project import FIX, result, wait_until

from benchmarks import flaky_provider
from fcao.config.profile import ApiFormat
from fcao.testing.model_server import Fault, HttpError, Reply, ScriptedModel


def log(project, *types):
    lines = map(json.loads, project.fcao("log", "--json").out.splitlines())
    return [one["data"] for one in lines if one["event_type"] in types]


def out_of_quota(project, until):
    """A stand-in for Claude Code, which works from its second start on."""
    said = json.dumps({"type": "result", "is_error": True, "result": f"usage limit reached|{until:.0f}"})
    script = f"if test -f half; then {FIX}; else echo saved > half; echo '{said}'; exit 1; fi"
    return {"default": project.agent(script) | {"preset": "claude"}}


def test_a_quota_that_resets_past_the_deadline_stops_the_world_and_costs_no_attempt(project):
    ran = project.run("", "--deadline", "1h", agents=out_of_quota(project, 4_102_488_000))
    assert ran.code == 1 and "not before 2100-01-0" in ran.json["reason"]
    resumed = project.fcao("resume", "--json")
    assert (project.delivered(resumed, "half"), resumed.task("root")["attempts"]) == ("saved", 1)


def test_status_says_that_a_quota_is_waited_for_and_a_stop_ends_the_wait(project):
    with project.start("", agents=out_of_quota(project, time.time() + 3_000)) as process:
        try:
            wait_until(lambda: "waits for its provider: not before" in project.fcao("status").out)
            assert project.fcao("status").out.startswith("At work")
        finally:
            process.terminate()
            process.communicate(timeout=60)
    assert project.delivered(project.fcao("resume", "--json"), "half") == "saved"


@pytest.mark.slow
def test_a_model_is_waited_for_and_its_conversation_goes_on(project, monkeypatch):
    monkeypatch.setenv("DUMMY_KEY", "dummy-key-for-loopback")
    replies = [
        Reply.call("bash", command="no-such-tool"),
        Reply(fault=HttpError(429, retry_after=0.1)),
        Reply("All do", fault=Fault.CUT_STREAM),
        Reply(fault=HttpError(400, "You have reached your usage limits. Please try again in 1s.")),
        Reply.call("bash", command=FIX),
        Reply("Done."),
    ]
    with ScriptedModel(lambda conversation: replies.pop(0)) as model:
        agent = {"model": "m", "api_format": "openai", "base_url": model.base_url, "api_key_env": "DUMMY_KEY"}
        ran = project.run("", agents={"default": agent})
    assert (project.delivered(ran, "answer.txt"), ran.task("root")["attempts"]) == ("right", 1)
    assert "not found" in model.requests[-1].conversation.tool_results[0]
    recorded = log(project, "THROTTLE", "PROVIDER_WAIT", "PROVIDER_RETRY")
    assert [one.get("calls_at_once") for one in recorded] == [1, 1, None, None]
    assert ran.json["metrics"]["input_tokens"] == model.reported.input


def test_refused_credentials_stop_the_world_at_once_and_say_how_to_mend_it(project):
    said = json.dumps({"type": "result", "is_error": True, "result": "Invalid API key. Please run /login"})
    ran = project.run("", agents={"default": project.agent(f"echo '{said}'") | {"preset": "claude"}})
    assert (ran.code, len(log(project, "DISPATCH"))) == (1, 1) and "/login" in ran.json["reason"]


def test_an_agent_that_crashes_and_then_garbles_its_result_goes_on_from_its_work(project):
    script = f"""case $FCAO_ATTEMPT in
    1) echo saved > half; kill -9 $$;;
    2) echo '{{' > "$FCAO_RESULT";;
    *) cat > /dev/null; read answer || {FIX};;
    esac"""
    assert project.delivered(project.run(script), "half") == "saved"
    first, second = (one["feedback"]["reason"] for one in log(project, "VERIFY_FAIL"))
    assert "signal 9" in first and "$FCAO_RESULT is bad" in second


def test_subtasks_in_a_circle_are_sent_back(project):
    circle = [{"id": one, "goal": one, "needs": [other]} for one, other in ("ab", "ba")]
    propose = result({"status": "partial", "subtasks": circle})
    ran = project.run(f"if test $FCAO_ATTEMPT = 1; then {propose}; else {FIX}; fi")
    assert (ran.code, len(log(project, "VERIFY_FAIL")), len(ran.json["agents"])) == (0, 1, 2)


@pytest.mark.parametrize(("stray", "widened"), [("helper", [["helper"]]), ("b2", [])])
def test_a_parent_widens_the_scope_that_it_drew_but_not_into_a_siblings(project, stray, widened):
    parts = [{"id": one, "goal": one, "check": f"test -f {one}", "scope": [one, f"{one}2"]} for one in "ab"]
    script = f"""case $FCAO_TASKS$FCAO_ATTEMPT in
    root1) {FIX}; {result({"status": "partial", "subtasks": parts})};;
    a1) touch a {stray};;
    a2) rm {stray};;
    *) touch b;;
    esac"""
    ran = project.run(script, "--split", "always")
    assert (ran.code, ran.task("a")["attempts"]) == (0, 1 if widened else 2)
    assert [one["paths"] for one in log(project, "WIDEN_SCOPE")] == widened


@pytest.mark.slow
@pytest.mark.parametrize("api_format", ApiFormat)
def test_64_agents_close_their_world_though_a_fifth_of_their_calls_fail(api_format):
    measured = flaky_provider.measure(api_format)
    assert measured.holds and measured.faults >= 30, measured
