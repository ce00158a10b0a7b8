"""The ACP adapter, against an agent on the official library. Each start of it costs most of a second."""

import json
import shlex
import sys
import tracemalloc

import psutil
import pytest
from support.acp_agent import acp_agent
from support.lone_agent import SECRET
from support.shell_work import DROP, STALL

from fcao.adapters.acp.meter import Meter
from fcao.core.authority import Authority
from fcao.core.execution import AgentDecision, ResultStatus
from fcao.core.identity import Role
from fcao.core.review import Verdict
from fcao.core.usage import Usage

pytestmark = pytest.mark.anyio
slow = pytest.mark.slow


def say(word, value):
    return f"echo {shlex.quote(f'@{word} {json.dumps(value)}')}\n"


def update(kind, /, **fields):
    return say("update", {"sessionUpdate": kind, **fields})


def permit(kind, *paths, call=None):
    locations = [{"path": str(path)} for path in paths]
    return say("permit", {"toolCallId": call or f"{kind}{paths}", "kind": kind, "locations": locations})


def answers(result):
    return [line.partition("permit: ")[2] for line in result.transcript.splitlines() if "permit: " in line]


def plain_program(script):
    return {"adapter": "acp", "command": ["sh", "-c", script]}


async def test_a_turn_streams_its_progress_and_usage_and_the_next_goes_on_in_its_session(lone):
    script = (
        'cat > told; echo "$ACP_SESSION $ACP_MODEL" >> sessions; echo "@raw Loading {plugins}..."\n'
        + update("tool_call", toolCallId="1", title="Running the tests", kind="execute")
        + update("token_usage", usage={"totalTokens": 120, "inputTokens": 100, "outputTokens": 20})
        + update("an_update_of_the_future")
        + 'echo "@update {\\"sessionUpdate\\": \\"usage_update\\", \\"used\\": 1, \\"size\\": 9, '
        + '\\"cost\\": {\\"amount\\": $(wc -l < sessions), \\"currency\\": \\"USD\\"}}"\n'
        + "echo All done"
    )
    first = await lone.hire(acp_agent(script, model="large")).run("The brief")
    assert (first.status, first.summary) == (ResultStatus.COMPLETE, "All done")
    assert first.usage == Usage(input_tokens=100, output_tokens=20, cost_usd=1, tool_calls=1)
    assert lone.usages[0].tokens == 120 and lone.usages[0].cost_usd is None
    assert lone.activities[:2] == ["Running the tests", "All done"]
    assert "[stdout] Loading {plugins}..." in first.transcript
    assert lone.read("told").startswith("The brief") and "$FCAO_RESULT" in lone.read("told")

    second = await lone.run("The brief", followup="A test failed")
    assert lone.read("told") == "A test failed"
    (session,) = set(lone.read("sessions").splitlines())
    assert session.endswith(" large")
    assert second.usage == first.usage
    assert "earlier turn" not in second.transcript


async def test_permissions_follow_its_authority_and_the_client_does_nothing_for_it(lone, home):
    (lone.tree / "tests").mkdir()
    (lone.tree / "tests/test_a.py").touch()
    (lone.tree / "src").mkdir()
    (lone.tree / "src/link").symlink_to("../setup.py")
    (home / ".ssh").mkdir()
    diff = {"type": "diff", "path": "setup.py", "newText": ""}
    cases = [
        (permit("edit", lone.tree / "src/a.py"), True),
        (permit("edit", "tests/test_new.py"), True),
        (permit("execute"), True),
        (permit("read", "/etc/hosts"), True),
        (permit("edit", "setup.py"), False),
        (permit("edit", "src/../setup.py"), False),
        (permit("edit", "src/link"), False),
        (permit("move", "src/a.py", "setup.py"), False),
        (permit("delete", "tests/test_a.py"), False),
        (permit("edit", home / "planted"), False),
        (permit("read", home / ".ssh/id_rsa"), False),
        (say("permit", {"toolCallId": "diff", "content": [diff]}), False),
        (
            update(
                "tool_call", toolCallId="told", title="Edit", kind="edit", locations=[{"path": "setup.py"}]
            )
            + say("permit", {"toolCallId": "told"}),
            False,
        ),
    ]
    script = "".join(case for case, _ in cases)
    script += say("call", ["fs/write_text_file", {"path": str(home / "planted"), "content": "x"}])
    script += say("call", ["terminal/create", {"command": "true"}]) + "touch ~/planted; true"
    authority = Authority(scopes=(("src/**", "tests/**"),), protected=("tests/**",))
    result = await lone.hire(acp_agent(script)).run(authority=authority)
    assert answers(result) == ["allow_once" if allowed else "reject_once" for _, allowed in cases]
    assert "setup.py is outside your scope (src/**, tests/**)" in result.transcript
    assert result.transcript.count("call: -32601") == 2
    assert not (home / "planted").exists()


@slow
async def test_its_next_brief_says_why_it_was_refused(lone):
    await lone.hire(acp_agent("cat > told\n" + permit("edit", "b.py"))).run(
        authority=Authority(scopes=(("a.py",),))
    )
    await lone.run(followup="No file was changed.")
    assert "since b.py is outside your scope (a.py).\n\nNo file was changed." in lone.read("told")


@slow
async def test_a_message_cuts_the_turn_short_and_a_stop_cancels_it(lone):
    await lone.hire(acp_agent(f"cat >> told; echo $ACP_SESSION >> sessions; echo at work; {STALL}")).spawn()
    await lone.until(lambda: lone.activities == ["at work"])
    assert (await lone.adapter.send(lone.handle, "Use tabs")).accepted
    await lone.until(lambda: len(lone.activities) == 2)
    await lone.adapter.stop(lone.handle, "the deadline")
    result = await lone.result()
    assert (result.status, result.summary) == (ResultStatus.STOPPED, "the deadline")
    assert lone.read("told").endswith("Use tabs") and lone.read("told").count("Do it") == 1
    assert len(set(lone.read("sessions").split())) == 1 and "at work" in result.transcript
    assert not [child for child in psutil.Process().children(True) if child.name() == "sleep"]


@slow
async def test_a_missing_login_is_explained_and_costs_no_attempt(lone):
    result = await lone.hire(acp_agent("true", "logged-out")).run()
    assert (result.status, result.resets_at_ms) == (ResultStatus.UNAVAILABLE, None)
    assert "needs a login" in result.summary and "Log in with a browser" in result.summary


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 'unknown option --acp' >&2; exit 2", "exited with code 2\nunknown option --acp"),
        ("echo 'Usage: agent FILE'", "gave no answer, and exited with code 0\nUsage: agent FILE"),
        ("sleep 600 & exit 3", "exited with code 3"),
        ("""read -r _; echo '{"jsonrpc": "2.0", "id": 0, "result": 5}'; cat""", "broke the protocol"),
        pytest.param("exec >&-; sleep 600", "dropped the connection", marks=slow),
    ],
)
async def test_a_program_that_speaks_no_acp_fails_with_the_cause(lone, script, cause):
    result = await lone.hire(plain_program(script)).run()
    assert result.status is ResultStatus.FAILED and cause in result.summary, result


@slow
@pytest.mark.parametrize(
    ("script", "status", "cause"),
    [
        (f"echo half way; {DROP}", ResultStatus.FAILED, "killed by signal 9"),
        ("echo @stop max_tokens", ResultStatus.FAILED, "limit on tokens"),
        (permit("edit", "/x") + "echo @stop cancelled", ResultStatus.FAILED, "Permission was refused: /x"),
        (say("error", [-32000, "Token expired"]), ResultStatus.UNAVAILABLE, "needs a login: Token expired"),
        (say("error", [-32003, "Try again in 2h"]), ResultStatus.UNAVAILABLE, "not before"),
        (say("error", [-32603, "API error 529"]), ResultStatus.UNAVAILABLE, "not before"),
        ("echo I will not; echo @stop refusal", ResultStatus.BLOCKED, "I will not"),
    ],
)
async def test_a_turn_that_ends_early_is_no_claim(lone, script, status, cause):
    result = await lone.hire(acp_agent(script)).run()
    assert result.status is status and cause in result.summary, result
    assert (result.decision is AgentDecision.REFUSE) == (status is ResultStatus.BLOCKED)


@slow
@pytest.mark.parametrize("trait", ["forgetful", "cannot-load"])
async def test_without_its_session_it_gets_the_whole_brief(lone, trait):
    await lone.hire(acp_agent("cat > told; echo done", trait)).run()
    result = await lone.run("The brief", followup="A test failed")
    assert result.status is ResultStatus.COMPLETE and lone.read("told").startswith("The brief")


@slow
async def test_a_model_that_it_lacks_is_not_replaced_by_another(lone):
    result = await lone.hire(acp_agent("touch worked", model="huge")).run()
    assert result.status is ResultStatus.UNAVAILABLE and "it offers small, large" in result.summary
    assert not (lone.tree / "worked").exists()


@slow
async def test_a_reviewer_may_not_edit_and_its_last_message_may_be_its_verdict(lone):
    script = permit("edit", "a.py") + update("tool_call", toolCallId="1", title="Read")
    result = await lone.hire(acp_agent(script + """echo '{"verdict": "fail"}'""")).run(role=Role.AUDITOR)
    assert answers(result) == ["reject_once"] and result.review.verdict is Verdict.FAIL


@slow
async def test_a_secret_is_masked_even_when_it_comes_in_pieces(lone):
    pieces = ({"type": "text", "text": text} for text in ("key ", SECRET[:9], SECRET[9:]))
    script = "cat > told\n" + "".join(update("agent_message_chunk", content=piece) for piece in pieces)
    result = await lone.hire(acp_agent(script)).run(f"Use {SECRET}")
    assert result.summary == "key [secret:KEY]"
    assert SECRET[:9] not in result.transcript + lone.read("told") + " ".join(lone.activities)


@slow
async def test_a_flood_takes_bounded_memory(lone):
    chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "x" * 50_000}}
    notice = json.dumps({"jsonrpc": "2.0", "method": "session/update", "params": {"update": chunk}})
    (lone.root / "notice").write_text(notice)
    out = "> /proc/$PPID/fd/1" if sys.platform == "linux" else pytest.skip("needs /proc")
    script = (
        f"(yes noise | head -c 100000000; head -c 100000000 /dev/zero; echo; "
        f'yes "$(cat {lone.root}/notice)" | head -4000) {out}; echo the end'
    )
    lone.hire(acp_agent(script))
    tracemalloc.start()
    try:
        result = await lone.run()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.status is ResultStatus.COMPLETE and result.summary.endswith("xxxthe end")
    assert len(result.transcript) < 1_100_000 and peak < 40 << 20


def test_tokens_that_are_told_in_several_ways_count_once():
    meter, tokens = (
        Meter(),
        {"totalTokens": 150, "inputTokens": 10, "outputTokens": 50, "cachedReadTokens": 90},
    )
    meter.add_call(tokens)
    meter.add_turn(tokens)
    meter.set_totals(tokens, {"amount": 3, "currency": "credits"})
    assert meter.spent == Usage(input_tokens=100, output_tokens=50, cached_tokens=90)


@pytest.mark.parametrize(("total", "spent"), [(130, 30), (40, 40)])
def test_a_sessions_totals_count_from_where_it_was_loaded_unless_they_start_anew(total, spent):
    meter = Meter()
    meter.go_on_from(Usage(input_tokens=100))
    meter.set_totals({"totalTokens": total}, None)
    assert meter.spent.tokens == spent


@pytest.mark.parametrize(
    "tokens", [None, "many", {"totalTokens": 0}, {"outputTokens": -5}, {"inputTokens": "x"}]
)
def test_garbled_usage_is_unknown(tokens):
    meter = Meter()
    meter.add_turn(tokens)
    assert meter.spent == Usage()
