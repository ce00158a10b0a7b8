"""The world's rules do not depend on how an agent is reached."""

import asyncio
import os
import subprocess
from collections import Counter
from contextlib import ExitStack, closing, contextmanager

import pytest
from support.a2a_agent import ScriptedAgent
from support.acp_agent import acp_agent
from support.mcp_agent import mcp_agent, mcp_agent_on_http
from support.project import FIX
from support.repos import git

import fcao
from benchmarks.cluster_rig import NO_SERVER, ClusterRig, has_server
from fcao.core import events
from fcao.core.commands import Approve
from fcao.ledger.store import Ledger
from fcao.runtime.steering import submit
from fcao.testing.model_server import Fault, Reply, ScriptedModel, in_turn

STALL, DROP, MEND = "sleep 600", f"{FIX}; kill -9 $$", f"rm -f stray; {FIX}"
# What the agent does at its first attempt, how its result is recorded, and what it is then told.
FAULTS = {
    "false claim": ("echo nearly > answer.txt", "complete", "`sh check.sh` failed"),
    "outside its scope": (f"{FIX}; touch stray", "complete", "outside the task's scope were changed: stray"),
    "stall": (STALL, "stalled", "The agent stalled"),
    "dropped connection": (DROP, "failed", "The agent failed"),
}
KINDS = ("openharness", "command", "function", "acp", "a2a", "mcp", "mcp on http", "cluster", "human")
# A person is never connected, and their silence is no stall.
CASES = [(kind, one) for kind in KINDS for one in FAULTS if kind != "human" or FAULTS[one][1] == "complete"]


@pytest.fixture(autouse=True)
def key(home, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "dummy-key-for-loopback")


def on_model(model):
    return {"model": "m", "api_format": "openai", "base_url": model.base_url, "api_key_env": "MODEL_KEY"}


def as_model(first):
    drops = [Reply("Done.", fault=Fault.DROP_MID_STREAM)] * (first == DROP)

    def script(conversation):
        if conversation.turns_since_user:
            return drops.pop() if drops else Reply("Done.")
        is_first = "# Attempt 2" not in conversation.last_user_text
        return Reply.call("bash", command={DROP: FIX}.get(first, first) if is_first else MEND)

    return script


def as_function(first):
    async def agent(request):
        script = first if request.attempt == 1 else MEND
        if script == STALL:
            await asyncio.Event().wait()
        subprocess.run(["sh", "-c", script], cwd=request.workdir, check=True)

    return agent


@contextmanager
def staffed(kind, first, project):
    """The part of a profile, and the functions, for a worker of that kind."""
    script = f'if [ "$FCAO_ATTEMPT" = 1 ]; then {first}; else {MEND}; fi'
    with ExitStack() as stack:
        entry = {
            "openharness": lambda: on_model(stack.enter_context(ScriptedModel(as_model(first)))),
            "acp": lambda: acp_agent(script),
            "a2a": lambda: stack.enter_context(ScriptedAgent(script)).config,
            "mcp": lambda: mcp_agent(script),
            "mcp on http": lambda: stack.enter_context(mcp_agent_on_http(script)),
            "human": lambda: "human",
        }.get(kind, lambda: project.agent(script))()
        profile = {"agents": {"worker": entry}}
        if kind == "cluster":
            if not has_server():
                pytest.skip(NO_SERVER)
            rig = stack.enter_context(ClusterRig(project.folder / "cluster"))
            rig.start_server()
            rig.start_worker("one")
            profile["cluster"] = rig.settings()
        yield ({}, {"worker": as_function(first)}) if kind == "function" else (profile, {})


def as_a_person(project, outcome, script):
    (ask,) = outcome.asks
    subprocess.run(["sh", "-c", script], cwd=ask.folder, check=True)
    with closing(Ledger.existing(project.root / ".fcao")) as ledger:
        submit(ledger, outcome.world_id, Approve())
    return fcao.resume(path=project.root)


def stored(project, kind):
    with closing(Ledger.existing(project.root / ".fcao")) as ledger:
        found = (link.receipt.data for link in ledger.links(ledger.find(None)))
        return [event for event in found if isinstance(event, kind)]


def test_a_model_a_program_an_editors_agent_a_service_and_a_person_share_a_world(project):
    # Each task needs the one before, so each kind of agent must get another kind's files.
    names = ("model", "program", "editor", "service", "human")
    does = {
        name: f"(cat {last}; echo {name}) > {name}"
        for last, name in zip((os.devnull, *names), names, strict=False)
    }
    tasks = [
        {
            "id": name,
            "goal": f"Sign {name}",
            "agent": name,
            "check": f"test -s {name}",
            "needs": names[:number][-1:],
        }
        for number, name in enumerate(names)
    ]
    replies = in_turn(Reply.call("bash", command=does["model"]), Reply("Done."))
    with ScriptedModel(replies) as model, ScriptedAgent(does["service"]) as service:
        agents = {
            "model": on_model(model),
            "program": project.agent(does["program"]),
            "editor": acp_agent(does["editor"]),
            "service": service.config,
        }
        outcome = fcao.run(
            "Sign in turn", plan={"tasks": tasks}, profile={"agents": agents}, path=project.root
        )
        outcome = as_a_person(project, outcome, does["human"])
    assert outcome.state == "CLOSED", outcome.reason
    assert git(project.root, "show", f"{outcome.branch}:human").split() == list(names)
    assert Counter(one.agent_type for one in outcome.agents[2:]) == Counter(names)
    assert project.fcao("replay").code == 0


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "fault"), CASES)
def test_a_fault_has_the_same_outcome_through_every_adapter(project, kind, fault):
    first, status, told = FAULTS[fault]
    task = {"id": "mend", "goal": "Mend it", "check": "sh check.sh", "scope": ["answer.txt"]}
    with staffed(kind, first, project) as (profile, functions):
        outcome = fcao.run(
            "Mend the answer",
            plan={"tasks": [task]},
            profile=profile | ({"temporal": {"stall_after": "5s"}} if first == STALL else {}),
            agents=functions,
            split="always",
            path=project.root,
        )
        for script in (first, MEND) if kind == "human" else ():
            outcome = as_a_person(project, outcome, script)
    assert outcome.state == "CLOSED", outcome.reason
    assert git(project.root, "diff", "--name-only", outcome.base, outcome.branch) == "answer.txt"
    assert git(project.root, "show", f"{outcome.branch}:answer.txt") == "right"

    results = [one.status for one in stored(project, events.ResultReceived) if one.status != "blocked"]
    returns = [(one.costs_attempt, told in one.feedback.reason) for one in stored(project, events.SentBack)]
    if (kind, first) == ("openharness", DROP):
        # The agent lives in the driver and only its provider dropped, so the call is made again at no cost.
        assert (results, returns) == (["complete"], []) and stored(project, events.Throttled)
    else:
        assert (results, returns) == ([status, "complete"], [(True, True)]), stored(project, events.SentBack)
