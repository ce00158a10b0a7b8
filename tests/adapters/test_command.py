import asyncio
import json
import os
import re

import psutil
import pytest
from support.repos import write_files

from fcao.adapters.command import CommandAdapter
from fcao.adapters.protocol import Workplace
from fcao.adapters.results import parse_result
from fcao.config.presets import expand
from fcao.config.profile import AdapterKind, AgentConfig, Price, SandboxConfig
from fcao.core.execution import ContextProjection, ExecutionRequest, ResultStatus
from fcao.core.identity import AgentIdentity, Role
from fcao.core.plan import TaskSpec
from fcao.core.usage import Usage
from fcao.errors import UsageError
from fcao.sandbox import Sandboxes, Secrets

pytestmark = pytest.mark.anyio

SECRET = "sk-live-9f8e7d6c5b4a39281706"
AWKWARD = "a {prompt_file} {prompt} $(touch pwned) `x` \\1 'q' \"d\"\n第二行"


class Bench:
    """Runs one command agent as the runtime does."""

    def __init__(self, folder):
        self.root, self.tree = folder / "checkout", folder / "tree"
        self.root.mkdir()
        self.tree.mkdir()
        self.usages, self.activities = [], []

    def adapter(self, *command, **settings):
        config = expand(AgentConfig(adapter=AdapterKind.COMMAND, command=command, **settings))
        return CommandAdapter("worker", config, self.root), config

    async def run(self, *command, prompt="Do it", stop_when=None, role=Role.WORKER, **settings):
        adapter, config = self.adapter(*command, **settings)
        secrets = Secrets()
        secrets.add(SECRET)
        sandboxes = Sandboxes(SandboxConfig(), secrets=secrets)
        async with sandboxes.open(self.tree, writable=config.writable, pass_env=config.env) as sandbox:
            workplace = Workplace(sandbox, self.root / "memory", self.usages.append, self.activities.append)
            handle = await adapter.spawn(self._request(prompt, role), workplace)
            if stop_when:
                async with asyncio.timeout(30):
                    while not stop_when():
                        await asyncio.sleep(0.01)
                await adapter.stop(handle, "the deadline")
            return await adapter.collect(handle)

    async def shell(self, script, *arguments, **options):
        return await self.run("sh", "-c", script, *arguments, **options)

    async def printing(self, preset, *lines, then="", **options):
        """A stand-in for a preset's program, which prints what that program's source says that it prints."""
        text = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
        write_files(self.root, {"printed": f"{text}\n"})
        return await self.shell(f"cat {self.root}/printed; {then}", preset=preset, **options)

    def read(self, name):
        return (self.tree / name).read_text()

    def _request(self, prompt, role):
        identity = AgentIdentity(
            instance_id="a1", ephemeral_name="Atlas", role=role, agent_type="worker", task_name="csv",
            parent_agent_id="primary", world_id="w",
        )  # fmt: skip
        return ExecutionRequest(
            request_id="r1",
            output_contract="lcc" if role is Role.WORKER else "verdict",
            agent_identity=identity,
            tasks=(TaskSpec(id="csv", goal="CSV"), TaskSpec(id="cli", goal="CLI")),
            attempt=2,
            prompt=prompt,
            context_projection=ContextProjection(world_id="w", goal="Export"),
            workdir=str(self.tree),
        )


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def writing(result):
    return f"echo '{json.dumps(result)}' > \"$FCAO_RESULT\""


@pytest.mark.parametrize(
    ("script", "argument", "on_input"),
    [
        ('printf %s "$0" > got', "{prompt}", ""),
        ('cat "$0" > got', "{prompt_file}", ""),
        ("", "${prompt}", AWKWARD),
    ],
)
async def test_the_brief_arrives_as_text(bench, script, argument, on_input):
    await bench.shell(f"cat > input; {script}", argument, prompt=AWKWARD)
    assert bench.read("input") == on_input
    assert bench.read("got" if script else "input") == AWKWARD
    assert not (bench.tree / "pwned").exists()


async def test_a_brief_is_never_read_as_an_option(bench):
    await bench.shell('printf "%s|%s" "$0" "$1" > got', "{prompt}", "--task={prompt}", prompt="--help")
    assert bench.read("got") == " --help|--task=--help"


@pytest.mark.parametrize("middle", ["長" * 200_000, "\0"], ids=["long", "nul"])
async def test_a_brief_that_no_argument_can_hold_points_to_the_whole(bench, middle):
    prompt = f"start {middle} end"
    script = 'printf %s "$0" > got; cp "$(head -1 got | sed "s/.* in //")" whole'
    assert (await bench.shell(script, "{prompt}", prompt=prompt)).status is ResultStatus.COMPLETE
    assert re.fullmatch(r"This brief is shortened.*\n\nstart .* end", bench.read("got"), re.DOTALL)
    assert bench.read("whole") == prompt


async def test_the_variables_and_the_request(bench, monkeypatch):
    monkeypatch.setenv("WANTED", "yes")
    monkeypatch.setenv("UNWANTED", "no")
    script = 'echo "$FCAO_ROLE|$FCAO_TASKS|$FCAO_ATTEMPT|$FCAO_MODEL|$WANTED|$UNWANTED"'
    result = await bench.shell(f'{script}; cp "$FCAO_REQUEST" request', env=("WANTED",), model="m1")
    assert (result.status, result.summary) == (ResultStatus.COMPLETE, "worker|csv cli|2|m1|yes|")
    assert (result.lcc, result.usage, bench.usages) == (None, Usage(), [])
    assert json.loads(bench.read("request"))["agent_identity"]["ephemeral_name"] == "Atlas"
    assert bench.activities == [result.summary]
    assert os.listdir(bench.tree) == ["request"]


async def test_a_secret_reaches_neither_the_agent_nor_the_result(bench):
    escaped = SECRET.replace("s", "\\u0073")
    write_files(bench.tree, {"result": f'\ufeff{{"summary": "{escaped}"}}', "key": SECRET})
    result = await bench.shell(
        'cat - "$FCAO_REQUEST" > got; cat key; cp result "$FCAO_RESULT"', prompt=SECRET
    )
    assert (result.summary, result.transcript) == ("[secret:KEY]", "[secret:KEY]")
    assert SECRET not in bench.read("got")


async def test_the_result_decides_after_exit_zero(bench):
    result = await bench.shell(
        writing({"status": "blocked", "question": "Which?", "usage": {"cost_usd": 0.5}})
    )
    assert (result.status, result.question) == (ResultStatus.BLOCKED, "Which?")
    assert bench.usages == [result.usage] == [Usage(cost_usd=0.5)]


@pytest.mark.parametrize(("ending", "how"), [("exit 7", "exited with code 7"), ("kill -9 $$", "signal 9")])
async def test_any_other_exit_fails_whatever_the_result_says(bench, ending, how):
    claim = writing({"status": "complete", "usage": {"input_tokens": 5}})
    result = await bench.shell(f"{claim}; seq 5000; echo the cause >&2; {ending}")
    assert (result.status, result.usage) == (ResultStatus.FAILED, Usage(input_tokens=5))
    assert how in result.summary
    assert result.summary.endswith("5000\nthe cause")
    assert result.transcript.startswith("1\n2\n")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo '{\"status\":' >", "not JSON"),
        ("printf '\\377' >", "not JSON"),
        ("touch", "not JSON"),
        ("yes [ | head -50000 >", "not JSON"),
        ('echo \'{"status": "maybe"}\' >', '"maybe" is not one of'),
        ("head -c 2000000 /dev/zero >", "larger than"),
        ("mkfifo", "Not a regular file"),
        ("mkdir", "directory"),
        ("ln -s ~/.netrc", "hidden"),
    ],
)
async def test_a_garbled_result_fails_and_names_the_cause(bench, home, script, cause):
    write_files(home, {".netrc": "{}"})
    result = await bench.shell(f'{script} "$FCAO_RESULT"')
    assert result.status is ResultStatus.FAILED
    assert cause in result.summary


async def test_a_stop_ends_it_and_keeps_what_it_said_and_spent(bench):
    script = f"echo $$ > pid; {writing({'usage': {'output_tokens': 9}})}; echo working; exec sleep 600"
    result = await bench.shell(script, stop_when=lambda: bench.activities)
    assert (result.status, result.transcript) == (ResultStatus.STOPPED, "working\n")
    assert result.usage == Usage(output_tokens=9)
    assert not psutil.pid_exists(int(bench.read("pid")))


async def test_a_relative_program_is_the_checkouts_and_runs_in_the_tree(bench):
    write_files(bench.root, {"tools/agent": "#!/bin/sh\npwd", "tools/broken": "#!/no/such/shell\n"})
    for name in ("agent", "broken"):
        (bench.root / "tools" / name).chmod(0o755)
    assert (await bench.run("./tools/agent")).summary == str(bench.tree)
    assert (await bench.run("tools/broken")).status is ResultStatus.UNAVAILABLE


@pytest.mark.parametrize(
    ("program", "remedy"),
    [
        ("no-such-agent", "install it"),
        ("no-such-agent --flag", "without a shell"),
        ("agent.sh", "write ./agent.sh"),
        ("./agent.sh", "chmod"),
        ("./gone", "is no file"),
    ],
)
def test_a_missing_program_is_named_before_any_work(bench, program, remedy):
    write_files(bench.root, {"agent.sh": ""})
    with pytest.raises(UsageError, match=rf"agents\.worker\.command: .*{remedy}"):
        bench.adapter(program)


def test_a_missing_preset_says_what_to_install(bench, monkeypatch):
    monkeypatch.setenv("PATH", str(bench.root))
    with pytest.raises(UsageError, match="install the npm package @openai/codex"):
        bench.adapter(preset="codex")


@pytest.mark.parametrize(
    ("settings", "tokens", "cost"),
    [
        ({}, False, False),
        ({"price": Price(input=1, output=2)}, True, True),
        ({"preset": "codex"}, True, True),
        ({"preset": "claude"}, True, True),
    ],
)
def test_only_a_preset_or_a_price_promises_usage(bench, settings, tokens, cost):
    capabilities = bench.adapter("true", **settings)[0].capabilities()
    assert (capabilities.reports_tokens, capabilities.reports_cost) == (tokens, cost)


CLAUDE_TOKENS = {
    "input_tokens": 10, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 10, "output_tokens": 20,
}  # fmt: skip
CLAUDE_TURN = {"type": "assistant", "message": {"id": "m1", "usage": CLAUDE_TOKENS}}
OPENCODE_TOKENS = {"input": 5, "output": 8, "reasoning": 2, "cache": {"read": 40, "write": 5}}
PRINTED = {
    "claude": [
        CLAUDE_TURN,
        {
            "type": "result",
            "is_error": False,
            "result": "Done",
            "usage": CLAUDE_TOKENS,
            "total_cost_usd": 0.5,
        },
    ],
    "codex": [
        {"type": "item.completed", "item": {"type": "agent_message", "text": "Done"}},
        {
            "type": "turn.completed",
            "usage": {"input_tokens": 100, "cached_input_tokens": 80, "output_tokens": 20},
        },
    ],
    "gemini": [
        {"type": "message", "role": "assistant", "content": "Looking"},
        {"type": "tool_use"},
        *({"type": "message", "role": "assistant", "content": piece} for piece in ("Do", "ne")),
        {
            "type": "result",
            "stats": {"total_tokens": 120, "input_tokens": 100, "output_tokens": 15, "cached": 80},
        },
    ],
    "opencode": [
        *[{"type": "step_finish", "part": {"tokens": OPENCODE_TOKENS, "cost": 0.25}}] * 2,
        {"type": "text", "part": {"text": "Done"}},
    ],
}


@pytest.mark.parametrize("preset", PRINTED)
async def test_a_presets_usage_and_last_words_are_read_among_other_output(bench, preset):
    noise = ["a warning", "[1]", {"type": "result"}, {"type": "turn.completed", "usage": 3}]
    result = await bench.printing(preset, *noise, *PRINTED[preset])
    # Codex and Gemini CLI report no cost and name no model here, so the fallback price applies.
    cost = 0.5 if preset in ("claude", "opencode") else (20 * 10 + 80 * 1 + 20 * 50) / 1e6
    assert (result.status, result.summary) == (ResultStatus.COMPLETE, "Done")
    assert result.usage == Usage(input_tokens=100, output_tokens=20, cached_tokens=80, cost_usd=cost)


async def test_aiders_usage_is_read_from_its_prose(bench):
    result = await bench.printing(
        "aider",
        "Tokens: 2.5k sent, 20 received. Cost: $0.25 message, $0.25 session.",
        "Tokens: 12k sent, 1.0k cache write, 9.0k cache hit, 1.1k received.",
        "Cost: $0.50 message, $0.75 session.",
    )
    assert result.usage == Usage(input_tokens=14_500, output_tokens=1_120, cached_tokens=9_000, cost_usd=0.75)


async def test_a_price_turns_tokens_into_cost(bench):
    result = await bench.printing(
        "codex", *PRINTED["codex"], price=Price(input=10, output=30, cached_input=1)
    )
    assert result.usage.cost_usd == pytest.approx((20 * 10 + 80 * 1 + 20 * 30) / 1e6)


async def test_usage_is_reported_while_a_preset_runs(bench):
    lines = (CLAUDE_TURN, CLAUDE_TURN)
    result = await bench.printing("claude", *lines, then="sleep 600", stop_when=lambda: bench.usages)
    assert (result.status, result.usage.tokens) == (ResultStatus.STOPPED, 120)


@pytest.mark.parametrize(
    ("preset", "line", "status"),
    [
        ("claude", {"type": "result", "is_error": True, "result": "Invalid API key"}, "unavailable"),
        ("claude", {"type": "result", "is_error": True, "subtype": "error_max_turns"}, "failed"),
        (
            "codex",
            {"type": "turn.failed", "error": {"message": "You've hit your usage limit"}},
            "unavailable",
        ),
        ("claude", {"type": "result", "is_error": True, "result": "You've hit your limit"}, "unavailable"),
        ("claude", {"type": "result", "is_error": True, "result": "API Error: 529"}, "unavailable"),
        ("gemini", {"type": "result", "status": "error", "error": {"message": "Too many turns"}}, "failed"),
        ("opencode", {"type": "error", "error": {"name": "ProviderAuthError"}}, "unavailable"),
        ("aider", "litellm.AuthenticationError: refused", "unavailable"),
    ],
)
async def test_a_preset_that_gave_up_makes_no_claim_even_with_exit_zero(bench, preset, line, status):
    assert (await bench.printing(preset, line)).status == status


@pytest.mark.parametrize(("ending", "status"), [("Submitted", "complete"), ("LimitsExceeded", "failed")])
async def test_mini_swe_agents_trajectory_is_counted_once(bench, ending, status):
    response = {"usage": {"prompt_tokens": 100, "completion_tokens": 20}}
    turn = {"role": "assistant", "content": "Done", "extra": {"response": response, "cost": 0.0}}
    messages = [turn, turn, {"role": "exit", "content": "", "extra": {"exit_status": ending}}]
    write_files(bench.tree, {"saved": json.dumps({"messages": messages})})
    result = await bench.shell(
        'cp saved "$0/trajectory.json"; echo a step', "{fcao_tmp}", preset="mini-swe-agent"
    )
    assert (result.status, result.usage) == (
        status,
        Usage(input_tokens=200, output_tokens=40, cost_usd=0.004),
    )


async def test_a_preset_is_told_how_to_ask_and_not_how_to_split_when_it_may_not(bench):
    await bench.shell("cat > got", preset="codex")
    assert re.fullmatch(r"Do it\n.*\$FCAO_RESULT.*blocked.*", bench.read("got"), re.DOTALL)
    assert "subtasks" not in bench.read("got")


PASSES = """echo '{"verdict": "pass", "usage": {"input_tokens": 7}}' > $FCAO_RESULT"""


@pytest.mark.parametrize(
    ("script", "cause", "tokens"),
    [
        (f"{PASSES}; exit 3", "exited with code 3", 7),
        (PASSES.replace("pass", "passable"), '"passable" is not one of pass, fail', 7),
        ("""echo '{"verdict": "pass"' > $FCAO_RESULT""", "not JSON", None),
        ("""echo '{"verdict": "pass"}'""", "wrote nothing to $FCAO_RESULT", None),
    ],
)
async def test_a_review_that_went_wrong_says_how_and_is_still_counted(bench, script, cause, tokens):
    result = await bench.shell(script, role=Role.AUDITOR)
    assert (result.status, result.review, result.usage.input_tokens) == (ResultStatus.FAILED, None, tokens)
    assert cause in result.summary


async def test_a_reviewing_preset_is_told_its_own_verdicts_and_may_say_one_last(bench):
    said = {"type": "item.completed", "item": {"type": "agent_message", "text": '{"verdict": "REOPEN"}'}}
    result = await bench.printing("codex", said, then="cat > got", role=Role.TWIN)
    assert result.review.verdict == "REOPEN"
    assert "one of CONCUR, CHALLENGE, REOPEN, ESCALATE, IDLE." in bench.read("got")
    assert "amendments" not in bench.read("got")


async def test_each_answer_that_a_preset_is_shown_can_be_read(bench):
    await bench.shell("cat > got", preset="codex")
    ask, refuse, amend, pin = (
        parse_result(json.loads(each)) for each in re.findall("{.*}", bench.read("got"))
    )
    assert (ask.status, refuse.decision) == ("blocked", "REFUSE")
    assert (amend.status, len(amend.lcc.amendments)) == ("blocked", 1)
    assert (pin.status, len(pin.lcc.obligations)) == ("partial", 1)
