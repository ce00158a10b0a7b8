"""MCP servers' tools and resources, granted to agents."""

import json
import shlex
import sys

import pytest
from support.acp_agent import acp_agent
from support.lone_agent import config_of
from support.mcp_agent import listening
from support.mcp_library import COMMAND, library
from support.project import result as returning

from fcao.config.load_profile import Overrides, load_profile
from fcao.core.execution import ResultStatus
from fcao.core.identity import Role
from fcao.errors import UsageError
from fcao.folders import settings_dir
from fcao.testing.model_server import Reply, ScriptedModel, in_turn

pytestmark = pytest.mark.anyio
KEY = "lib-7c9e6679742540de944b"
GRANT = {"tools": ["search*", "!*staff"], "resources": ["books://open/*", "!*/diary"]}
ASKED = [
    ("lib__search", {"words": "sand"}),
    ("lib__search_archive", {"words": "sand"}),
    ("lib__burn", {}),
    ("lib-list_resources", {}),
    ("lib-read_resource", {"uri": "books://open/dune"}),
    ("lib-read_resource", {"uri": "books://closed/ledger"}),
    ("lib-read_resource", {"uri": "books://open/di%61ry"}),
    ("lib-read_resource", {"uri": "books://open/..%2F..%2Fclosed/ledger"}),
    ("lib-read_resource", {"uri": "books://open/diary/?page=1"}),
]
OFFERED = ["lib__search", "lib__search_archive", "lib-list_resources", "lib-read_resource"]
MCP_CLIENT = """
import asyncio, json, os, subprocess, sys
from mcp import ClientSession, StdioServerParameters, stdio_client

async def main():
    (server,) = json.loads(os.environ["ACP_SERVERS"])
    env = {one["name"]: one["value"] for one in server["env"]}
    start = StdioServerParameters(**server | {"env": env})
    async with stdio_client(start) as io, ClientSession(*io) as session:
        await session.initialize()
        tools = [tool.name for tool in (await session.list_tools()).tools]
        results = [await session.call_tool(*call) for call in json.loads(sys.argv[1])]
    ping = b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\\n'
    guessed = dict.fromkeys(env, "a guess")
    stranger = subprocess.run([start.command, *start.args], env=guessed, input=ping, capture_output=True)
    seen = [[one.isError, one.content[0].text] for one in results]
    json.dump([tools, seen, stranger.stdout.decode(), server], open("seen.json", "w"))

asyncio.run(main())
"""


@pytest.fixture
def served(lone, monkeypatch):
    """The profile's section for a server that needs a token, and the calls that reach it."""
    calls = []
    monkeypatch.setenv("LIBRARY_KEY", KEY)
    url = lone.enter_context(listening(lambda drop: library(calls)._mcp_server, KEY))
    return {"lib": {"url": url, "api_key_env": "LIBRARY_KEY"}}, calls


@pytest.fixture
def embedded(lone, monkeypatch):
    """Hires an OpenHarness agent whose model makes these calls, one to a turn."""
    monkeypatch.setenv("MODEL_KEY", "dummy")

    def hire(servers, grant, *asked):
        replies = (Reply.call(name, **arguments) for name, arguments in asked)
        model = lone.enter_context(ScriptedModel(in_turn(*replies, Reply("Done."))))
        agent = {"model": "scripted", "api_format": "anthropic", "api_key_env": "MODEL_KEY"}
        lone.hire(agent | {"base_url": model.base_url, "mcp": {"lib": grant}}, mcp_servers=servers)
        return model

    return hire


def seen_by(model):
    """Each result, as the provider got it."""
    messages = model.requests[-1].body["messages"]
    blocks = [block for one in messages if isinstance(one["content"], list) for block in one["content"]]
    return [[bool(one.get("is_error")), one["content"]] for one in blocks if one["type"] == "tool_result"]


def offered_to(model):
    return [tool["name"] for tool in model.requests[0].body["tools"] if tool["name"].startswith("lib")]


def assert_only_the_grant_was_used(seen, calls):
    assert [is_error for is_error, _ in seen] == [False, True, True, False, False, True, True, True, True]
    found, closed, _, listed, read, *refused = (text for _, text in seen)
    assert (found, listed, read) == ("Found sand", "books://open/dune  dune", "The text of books://open/dune")
    assert "The archive is closed" in closed and all("is not granted" in text for text in refused)
    assert [call[0] for call in calls] == ["search"]


async def test_an_embedded_agent_gets_what_is_granted_and_errors_as_errors(lone, served, embedded):
    servers, calls = served
    model = embedded(servers, GRANT, *ASKED)
    assert (await lone.run()).summary == "Done."
    assert offered_to(model) == OFFERED
    assert_only_the_grant_was_used(seen_by(model), calls)


@pytest.mark.slow
async def test_an_acp_agent_gets_the_same_through_a_gateway_and_never_the_token(lone, served):
    servers, calls = served
    script = shlex.join([sys.executable, "-c", MCP_CLIENT, json.dumps(ASKED)])
    result = await lone.hire(acp_agent(f"env > env; {script}", mcp={"lib": GRANT}), mcp_servers=servers).run()
    assert result.status is ResultStatus.COMPLETE, result.transcript
    tools, seen, to_a_stranger, gateway = json.loads(lone.read("seen.json"))
    assert (tools, to_a_stranger) == (OFFERED, "")
    assert_only_the_grant_was_used(seen, calls)
    assert KEY not in lone.read("env") and servers["lib"]["url"] not in json.dumps(gateway)


@pytest.mark.parametrize(("roles", "offered"), [({}, []), ({"roles": ["auditor"]}, OFFERED)])
async def test_a_reviewer_gets_a_grant_only_if_that_names_its_role(lone, served, embedded, roles, offered):
    model = embedded(served[0], GRANT | roles)
    await lone.run(role=Role.AUDITOR)
    assert offered_to(model) == offered


@pytest.mark.slow
@pytest.mark.parametrize(
    ("proposer", "grant", "offered"),
    [
        ("primary", None, OFFERED),
        ("guest", None, []),
        ("guest", GRANT | {"roles": ["auditor"]}, []),
        ("guest", {"tools": ["search", "burn"]}, ["lib__search"]),
    ],
)
def test_below_the_root_a_subtask_gets_no_tool_that_its_proposer_lacks(
    project, monkeypatch, proposer, grant, offered
):
    monkeypatch.setenv("MODEL_KEY", "dummy")
    subtasks = [{"id": name, "goal": f"Write {name}"} for name in "ab"]
    proposing = acp_agent(returning({"subtasks": subtasks}), **({"mcp": {"lib": grant}} if grant else {}))
    plan = [{"id": "whole", "goal": "Write both", "agent": "guest"}] if proposer == "guest" else None
    with (
        listening(lambda drop: library([])._mcp_server) as url,
        ScriptedModel(lambda request: Reply("Done.")) as model,
    ):
        worker = {"model": "scripted", "api_format": "anthropic", "api_key_env": "MODEL_KEY"}
        agents = {proposer: proposing, "worker": worker | {"base_url": model.base_url, "mcp": {"lib": GRANT}}}
        profile = {"agents": agents, "mcp_servers": {"lib": {"url": url}}, "topology": {"max_attempts": 1}}
        project.run("", "--split", "always", plan=plan, **profile)
        assert offered_to(model) == offered


async def test_a_grant_that_matches_nothing_is_reported_before_any_token_is_spent(lone, served, embedded):
    model = embedded(served[0], {"tools": ["serch"]})
    result = await lone.run()
    assert result.status is ResultStatus.UNAVAILABLE and not model.requests
    assert "'serch' matches none of its tools: search, " in result.summary


@pytest.mark.slow
@pytest.mark.parametrize("writable", [[], ["{workdir}"]])
async def test_a_granted_program_runs_apart_from_the_agent(lone, embedded, monkeypatch, writable):
    monkeypatch.setenv("LIBRARY_KEY", KEY)
    lone.secrets.add(KEY)
    servers = {"lib": {"command": COMMAND, "env": ["LIBRARY_KEY"], "writable": writable}}
    stamp = ("lib__stamp", {"path": str(lone.tree / "stamp")})
    model = embedded(
        servers,
        {"tools": "*"},
        ("lib__search_staff_9df366", {}),
        stamp,
        ("bash", {"command": "env; cat /proc/$(cat stamp)/environ"}),
    )
    await lone.run()
    (_, staff), (is_refused, _), (_, variables) = seen_by(model)
    assert staff.startswith("key=[secret:KEY] folder=") and str(lone.tree) not in staff
    assert "LIBRARY_KEY" not in variables and ("Permission denied" in variables or not writable)
    assert (lone.tree / "stamp").exists() == (not is_refused) == bool(writable)


@pytest.mark.parametrize(
    ("agent", "servers", "cause"),
    [
        ({"mcp": {"lob": GRANT}}, {"lib": {"command": "x"}}, "did you mean 'lib'"),
        ({"mcp": {"lib": {"roles": "twin"}}}, {"lib": {"command": "x"}}, "grants nothing"),
        ({"command": "x", "mcp": {"lib": GRANT}}, {"lib": {"command": "x"}}, "command adapter has no use"),
        ({}, {"lib": {"command": "x", "url": "http://127.0.0.1:1"}}, "not both"),
        ({}, {"lib": {"command": "x", "api_key_env": "KEY"}}, "with a `url`"),
        ({}, {"a__b": {"command": "x"}}, "must be a letter"),
        ({"adapter": "mcp", "url": "http://127.0.0.1:1", "env": "KEY"}, {}, "with a `command`"),
    ],
)
def test_a_bad_grant_or_server_is_refused(tmp_path, agent, servers, cause):
    with pytest.raises(UsageError, match=cause):
        config_of(agent, tmp_path, mcp_servers=servers)


def test_a_repositorys_server_needs_trust_and_inherits_no_token(tmp_path):
    own = {
        "mcp_servers": {"lib": {"url": "http://127.0.0.1:1", "api_key_env": "LIBRARY_KEY"}},
        "agents": {"default": {"mcp": {"lib": GRANT}}},
    }
    settings_dir().mkdir(parents=True)
    (settings_dir() / "config.yaml").write_text(json.dumps(own))
    (tmp_path / "fcao.yaml").write_text("mcp_servers: {lib: {url: 'http://127.0.0.1:2'}}")
    with pytest.raises(UsageError, match=r"(?s)mcp_servers\.lib.*fcao trust"):
        load_profile(tmp_path, None, Overrides())
    server = load_profile(tmp_path, None, Overrides(), lambda _: True).agents["default"].mcp["lib"].server
    assert (server.url, server.api_key_env) == ("http://127.0.0.1:2", None)
