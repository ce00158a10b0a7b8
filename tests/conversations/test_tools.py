"""The tools, with real drivers, git and checks. The test plays the conversation."""

import base64
import json
import subprocess
import sys
from pathlib import Path

import pydantic
import pytest
from support.conversing import TASKS, by_task
from support.project import FIX, wait_until
from support.repos import git, write_files

from fcao.plugin.sub_agents import take_stop
from fcao.tools.catalog import TOOLS
from fcao.tools.starting import GOAL_BY_MODEL, UNCONFINED
from fcao.workspace.checkout import Checkout


def fcao(talk, *arguments):
    return subprocess.run([sys.executable, "-m", "fcao", *arguments], cwd=talk.root, capture_output=True)


def stops(talk, task_id, description, status="completed", **more):
    payload = {"agent_id": "agent@default", "task_id": task_id, "status": status, "description": description}
    take_stop(Checkout.find(talk.root), payload | more)


def test_a_conversation_leads_a_world_and_its_word_closes_nothing(talk):
    offers = talk.split()
    # Work in the checkout is never taken, so this "completed" is false.
    (talk.root / "a.txt").write_text("right\n")
    stops(talk, "t1", offers["a"]["sub_agent"]["description"])
    again = by_task(talk("run_follow"))["a"]
    assert again["offer"] != offers["a"]["offer"] and again["attempt"] == 2
    assert "# Attempt 2" in talk("task_get", task=again["offer"])["open_offer"]["brief"]
    assert talk("task_get", task=offers["a"]["offer"])["open_offer"] is None
    assert "has ended" in talk.refusal("lcc_submit", offer=offers["a"]["offer"], summary="Late")
    assert talk.events("NOTE")[0].data.refs["openharness_task_id"] == "t1"

    # Neither a stranger, nor a reviewer that was told of an offer, ends one.
    stops(talk, "t2", f"Audit {again['offer']}", subagent_type="fcao:fcao-auditor")
    assert "(t2)" in talk.events("ORPHAN_EXECUTION")[0].data.what
    talk.do(again, "a")
    wait_until(lambda: talk.events("TASK_COMPLETE"))
    early = talk("closure_check")
    assert (early["verdict"], early["objection"]) == ("CHALLENGE", "Mandatory tasks are not closed: b")
    assert len(talk.events("CHALLENGE")) == 1

    graph = talk("topology_get")
    assert {"source": "b", "type": "DERIVES_FROM", "target": "root"} in graph["edges"]
    assert set(talk("temporal_estimate")["tasks"]) == {"root", "a", "b"}
    assert not talk("repartition")["changed"]
    talk("run_send", agent="b", text="Mind the newline")
    talk.do(offers["b"], "b")
    told = by_task(talk("run_follow"))["b"]
    brief = talk("task_get", task="b")["open_offer"]["brief"]
    assert "a model, says: Mind the newline" in brief and "The user says" not in brief
    talk.do(told)
    closed = talk("closure_check")
    assert (closed["verdict"], closed["state"]) == ("CONCUR", "CLOSED")
    assert {GOAL_BY_MODEL, UNCONFINED} <= set(closed["gcc"]["not_checked"])
    assert {one["set_by"] for one in closed["gcc"]["obligations"] if one["task_id"] != "root"} == {"agent"}
    assert git(talk.root, "show", f"{closed['branch']}:b.txt") == "right"

    # A model's reopening costs an attempt, where the user's would give fresh ones.
    talk("event_append", text="APPROVE", task="a")
    assert fcao(talk, "verify", closed["certificate"]).returncode == 0
    talk("reopen", task="a", reason="Once more")
    talk.do(by_task(talk("run_follow"))["a"], "a", text="right\nand more\n")
    assert talk("closure_check")["verdict"] == "ESCALATE"
    assert (fcao(talk, "approve").returncode, fcao(talk, "resume").returncode) == (0, 0)
    assert "no attempt left" in talk.refusal("reopen", task="a", reason="And again")
    asked = [one for one in talk.events() if one.event_type in ("SEND", "REOPEN", "RESUME")]
    assert [one.actor.role for one in asked] == ["conversation"] * 3 + ["user"]
    by_user = [one.event_type for one in talk.events() if one.actor.role == "user"]
    assert by_user == ["WORLD_OPEN", "APPROVE", "RESUME"]
    assert fcao(talk, "replay").returncode == 0


def test_no_tool_passes_a_gate_or_undoes_a_refusal(talk):
    talk.configure(world={"commit_risk_class": "R4"})
    talk.do(talk.open(), "a", "b")
    gated = talk("closure_check")
    assert gated["state"] == "COMMIT_PENDING" and "fcao approve" in gated["next_step"]
    talk("run_resume")
    assert talk("run_follow")["state"] == "COMMIT_PENDING"
    assert "waits for the user" in talk.refusal("reopen", task="root", reason="Again")
    assert fcao(talk, "reject").returncode == 0
    assert "only the user's `fcao resume`" in talk.refusal("run_resume")
    assert not git(talk.root, "branch", "--list", "fcao/*")


def test_reopening_lifts_no_escalation(talk):
    offers = talk.split()
    talk.do(offers["a"], "a")
    wait_until(lambda: talk.events("MERGE") and talk("task_get", task="a")["task"]["state"] == "CLOSED")
    while (view := talk("run_follow", wait_seconds=0.2))["running"]:
        for offer in view["offers"]:
            talk("lcc_submit", offer=offer["offer"], status="failed", summary="No luck")
    assert view["state"] == "ESCALATED"
    assert "only the user's `fcao resume`" in talk.refusal("reopen", task="a", reason="Again")
    assert talk("world_get")["state"] == "ESCALATED"


@pytest.mark.slow
def test_a_killed_driver_is_resumed_with_the_work_and_clean_leaves_nothing_to_reopen(talk, monkeypatch):
    monkeypatch.setenv("FCAO_KILL_AT", "after:TASK_COMPLETE")
    offers = talk.split()
    monkeypatch.delenv("FCAO_KILL_AT")
    Path(offers["b"]["work_tree"], "b.txt").write_text("right\n")
    talk.do(offers["a"], "a")
    wait_until(lambda: not talk("world_get")["running"])
    assert "fcao_run_resume" in talk("closure_check")["next_step"]
    talk("run_resume")
    (again,) = talk("run_follow")["offers"]
    assert (again["tasks"], again["attempt"]) == (["b"], 1) and talk.events("LOST_EXECUTION")
    assert "has ended" in talk.refusal("lcc_submit", offer=offers["b"]["offer"], summary="Late")
    talk.do(again)
    closed = talk("closure_check")
    assert git(talk.root, "show", f"{closed['branch']}:b.txt") == "right"

    state_dir, world_id = talk.root / ".fcao", closed["world_id"]
    write_files(state_dir, {f"telemetry/{world_id}.jsonl": "{}\n"})
    assert fcao(talk, "clean").returncode == 0
    assert not [
        path for kind in ("offers/*", "telemetry/*", "drivers/*.log") for path in state_dir.glob(kind)
    ]
    assert "removed the work" in talk.refusal("reopen", task="a", reason="Again")
    assert talk("world_get")["state"] == "CLOSED"


@pytest.mark.slow
def test_no_answer_names_a_hidden_test(talk, tmp_path):
    test = "def test_in_secret():\n    assert open('a.txt').read() == 'right\\n'\n"
    write_files(tmp_path / "holdout", {"held/test_held.py": test})
    holdout = {"run": "python -m pytest -q held", "hidden": str(tmp_path / "holdout")}
    talk.configure(checks={"tests": "sh check.sh", "holdout": holdout})
    talk.do(talk.open(), "a", "b")
    closed = talk("closure_check")
    assert closed["verdict"] == "CONCUR" and "test_in_secret" not in json.dumps(closed)
    signed = json.loads((talk.root / closed["certificate"]).read_text())
    assert b"test_in_secret" not in base64.b64decode(signed["payload"])


@pytest.mark.slow
def test_a_question_outlasts_the_stall_limit_and_a_stop_keeps_the_work(talk):
    talk.configure(temporal={"stall_after": "1s"})
    offer = talk.open()
    assert talk("run_follow", wait_seconds=1.6)["offers"][0]["offer"] == offer["offer"]
    with open(f"{offer['work_tree']}/a.txt", "w") as file:
        file.write("right\n")
    assert not talk("run_stop")["running"]
    talk("run_resume")
    offer = talk("run_follow")["offers"][0]
    talk("lcc_submit", offer=offer["offer"], status="blocked", summary="Unsure", question="And b?")
    assert talk("run_follow")["tasks"][0]["question"] == "And b?"
    talk("run_send", agent="root", text="Yes")
    offer = talk("run_follow")["offers"][0]
    assert "You asked: And b?\nThe user's assistant, a model, says: Yes" in offer["brief"]
    talk.do(offer, "b")
    assert talk("closure_check")["verdict"] == "CONCUR"


def test_an_amendment_is_only_asked_for(talk):
    asked = [{"test": "check.sh", "reason": "It is too strict"}]
    talk("lcc_submit", offer=talk.open()["offer"], status="blocked", summary="Stuck", amendments=asked)
    assert "fcao approve" in talk("run_follow")["next_step"]
    talk("run_resume")
    assert talk("run_follow")["state"] == "BLOCKED" and not talk.events("AMEND")


def test_a_repository_cannot_choose_programs_through_a_tool(talk):
    (talk.root / "fcao.yaml").write_text("agents: {default: {command: [touch, ran]}}")
    assert "fcao trust" in talk.refusal("run_start", goal="Mend")
    assert "fcao trust" in talk.refusal("world_open", goal="Mend")


@pytest.mark.parametrize("extra", ["amend", "check", "agent", "profile", "budget", "preserve", "twin"])
def test_no_argument_loosens_a_run(extra):
    for name in ("fcao_run_start", "fcao_world_open"):
        with pytest.raises(pydantic.ValidationError, match=extra):
            TOOLS[name](goal="Mend", **{extra: "x"})


def test_pricing_opens_no_world(talk):
    talk.configure(agents={"default": {"command": ["true"]}})
    assert talk("temporal_estimate", tasks=TASKS)["candidates"][0]["candidate"] == "single"
    assert "no world" in talk.refusal("world_get")
    assert "no offer" in talk.refusal("lcc_submit", offer="../..", summary="Done")


def test_a_detached_run_is_validated_at_once_and_outlives_its_command(project):
    refused = project.run(FIX, "--detach", "--check", "no-such-program")
    assert (refused.code, refused.out) == (2, "") and "no-such-program" in refused.err
    started = project.run(f'until test -e "$NOTES/go"; do sleep 0.05; done; {FIX}', "--detach")
    assert started.code == 0
    (project.notes / "go").touch()
    ended = project.fcao("status", "--watch", "--json", started.json["world_id"])
    assert project.delivered(ended, "answer.txt") == "right"
    log = project.root / ".fcao" / "drivers" / f"{started.json['world_id']}.log"
    wait_until(lambda: ended.json["branch"] in log.read_text())
