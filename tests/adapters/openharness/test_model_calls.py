"""Counting tokens, and what comes of each way in which a provider fails."""

import asyncio
import json
from importlib.metadata import version
from types import SimpleNamespace

import pytest

from fcao.config.profile import ApiFormat, Price
from fcao.core.execution import ResultStatus
from fcao.testing.model_server import Fault, HttpError, Reply, ToolCall, in_turn

pytestmark = pytest.mark.anyio
both_formats = pytest.mark.parametrize("api_format", ApiFormat)

READ = Reply.call("read_file", path="a.py")
DONE = Reply("Done.", cached_tokens=500)
TOO_LONG = Reply(fault=HttpError(400, "prompt is too long: 213000 tokens > 200000 maximum"))


@pytest.fixture
def no_back_off(monkeypatch):
    monkeypatch.setattr("fcao.adapters.openharness.model.BACK_OFF_SECONDS", (0,) * 7)


def counts(usage):
    return usage.input_tokens, usage.output_tokens, usage.cached_tokens


def served(rig):
    return rig.model.tokens.input, rig.model.tokens.output, rig.model.tokens.cached


def reads(number):
    return [Reply.call("read_file", path="a.py", limit=limit + 1) for limit in range(number)]


@both_formats
async def test_tokens_are_those_that_the_server_counted_and_are_reported_call_by_call(rig):
    rig.serve(in_turn(READ, DONE), price=Price(input=2, output=10, cached_input=0.5))
    usage = (await rig.run()).usage
    assert counts(usage) == served(rig)
    assert rig.usages[0].input_tokens == rig.model.requests[0].tokens.input
    dollars = (usage.input_tokens - 500) * 2 + 500 * 0.5 + usage.output_tokens * 10
    assert usage.cost_usd == pytest.approx(dollars / 1e6)


async def test_a_known_model_is_priced_from_the_list(rig):
    rig.serve(in_turn(DONE), model="claude-sonnet-4-6")
    usage = (await rig.run()).usage
    dollars = (usage.input_tokens - 500) * 3 + 500 * 0.3 + usage.output_tokens * 15
    assert rig.adapter.capabilities().reports_cost
    assert usage.cost_usd == pytest.approx(dollars / 1e6)


async def test_an_unknown_model_has_no_cost(rig):
    rig.serve(in_turn(DONE))
    assert not rig.adapter.capabilities().reports_cost
    assert (await rig.run()).usage.cost_usd is None


async def test_counts_that_the_provider_does_not_give_are_unknown(rig):
    rig.serve(in_turn(Reply("Done.", reports_usage=False)), price=Price(input=1, output=1))
    usage = (await rig.run()).usage
    assert (usage.tokens, usage.cost_usd) == (None, None)


async def test_a_server_that_refuses_to_be_asked_for_counts_is_not_asked_again(rig):
    rig.serve_in_order(Reply(fault=HttpError(400, "Unknown parameter: stream_options")), READ, DONE)
    assert (await rig.run()).summary == "Done."
    assert ["stream_options" in request.body for request in rig.model.requests] == [True, False, False]


@both_formats
async def test_a_slow_model_gets_ten_minutes(rig):
    rig.serve(in_turn(DONE))
    await rig.run()
    assert float(rig.model.requests[0].headers["x-stainless-read-timeout"]) == 600


@pytest.mark.parametrize("api_format", [ApiFormat.ANTHROPIC])
async def test_anthropic_gets_cache_markers_on_the_prompt_and_on_the_last_message(rig):
    rig.serve(in_turn(READ, DONE))
    await rig.run()
    body = rig.model.requests[-1].body
    assert "cache_control" in body["system"][-1]
    assert "cache_control" in body["messages"][-1]["content"][-1]
    assert json.dumps(body).count("cache_control") == 2


@both_formats
@pytest.mark.parametrize("fault", [Fault.CUT_STREAM, Fault.DROP_MID_STREAM, Fault.DROP_CONNECTION])
async def test_a_broken_reply_is_asked_for_again_and_its_calls_are_not_run(rig, no_back_off, fault):
    write = ToolCall("write_file", {"path": "half.py", "content": "x"})
    rig.serve_in_order(Reply("All do", [write], fault=fault), DONE)
    assert (await rig.run()).summary == "Done."
    assert rig.conversation == rig.model.requests[0].conversation
    assert not (rig.tree / "half.py").exists()


@pytest.mark.parametrize("api_format", [ApiFormat.ANTHROPIC])
async def test_the_prompt_of_a_cut_stream_is_counted_where_the_provider_gave_it(rig):
    rig.serve_in_order(Reply("All do", fault=Fault.DROP_MID_STREAM), DONE)
    assert (await rig.run()).usage.input_tokens == rig.model.tokens.input


@both_formats
async def test_rate_limits_and_server_errors_are_waited_out(rig):
    errors = [Reply(fault=HttpError(status, retry_after=0.01)) for status in (429, 500, 504, 529)]
    rig.serve_in_order(READ, *errors, DONE)
    result = await rig.run()
    assert (result.summary, rig.conversation.turns) == ("Done.", 1)
    assert result.transcript.count("Trying again in 0.0 s") == 4
    assert "waiting for the provider" in rig.activities


@both_formats
@pytest.mark.parametrize(
    ("error", "requests", "remedy"),
    [
        (HttpError(401, "Bad key dummy-key-4f9a71c2e8b3"), 1, "Check the key in MODEL_KEY"),
        (HttpError(403), 1, "Check the key in MODEL_KEY"),
        (HttpError(404, "No such model"), 1, "the model 'scripted'"),
        (HttpError(429, "insufficient_quota"), 1, "no credit left"),
        (HttpError(429, retry_after=7200), 1, "not before"),
        (HttpError(400, "You will regain access on 2100-01-15 at 00:00 UTC."), 1, "not before 2100-01-1"),
        (HttpError(503, retry_after=0), 8, "8 times in a row"),
    ],
)
async def test_a_provider_that_refuses_or_stays_down_is_unavailable(rig, error, requests, remedy):
    rig.serve(in_turn(Reply(fault=error)))
    result = await rig.run()
    assert (result.status, len(rig.model.requests)) == (ResultStatus.UNAVAILABLE, requests)
    assert remedy in result.summary
    assert rig.key not in result.summary + result.transcript
    assert requests > 1 or result.usage.tokens == 0


async def test_a_fault_of_fcaos_own_during_a_turn_is_never_a_claim(rig):
    class FullDisk:
        def append(self, _):
            raise OSError("No space left on device")

    rig.usages = FullDisk()
    rig.serve(in_turn(DONE))
    result = await rig.run()
    assert (result.status, result.summary) == (ResultStatus.FAILED, "OSError: No space left on device")


async def test_an_address_that_never_answers_is_given_up_early(rig, no_back_off):
    rig.serve(in_turn(Reply(fault=Fault.DROP_CONNECTION)))
    result = await rig.run()
    assert (result.status, len(rig.model.requests)) == (ResultStatus.UNAVAILABLE, 4)
    assert rig.model.base_url in result.summary


@both_formats
async def test_a_reply_cut_off_by_the_token_limit_is_counted_and_not_acted_on(rig):
    write = ToolCall("write_file", {"path": "a.py", "content": "one ="})
    rig.serve(in_turn(Reply("Writing.", [write], fault=Fault.TOKEN_LIMIT), DONE))
    result = await rig.run()
    assert (result.summary, counts(result.usage)) == ("Done.", served(rig))
    assert "cut off by the token limit" in rig.conversation.last_user_text
    assert (rig.tree / "a.py").read_text() == "one = 1\ntwo = 2\n"


@both_formats
@pytest.mark.parametrize(
    "reply",
    [Reply("All done, and", fault=Fault.TOKEN_LIMIT), Reply(), Reply(calls=[ToolCall("bash", "[1, 2]")])],
    ids=["cut off", "empty", "garbled"],
)
async def test_unusable_replies_are_never_a_claim(rig, reply):
    rig.serve(in_turn(reply))
    result = await rig.run()
    assert (result.status, len(rig.model.requests)) == (ResultStatus.FAILED, 3)


@both_formats
async def test_compaction_is_counted_and_the_brief_outlives_it(rig):
    rig.serve_in_order(*reads(4), TOO_LONG, Reply("<summary>I read a.py.</summary>"), DONE)
    result = await rig.run()
    assert (result.summary, counts(result.usage)) == ("Done.", served(rig))
    assert rig.model.requests[-2].conversation.tools == ()
    assert rig.conversation.first_user_text == rig.brief
    assert any("I read a.py." in text for text in rig.conversation.user_texts)


@pytest.mark.parametrize("limit", ["CONTEXT_WINDOW_TOKENS", "AUTO_COMPACT_THRESHOLD_TOKENS"])
async def test_the_users_limits_on_tokens_apply(rig, monkeypatch, limit):
    monkeypatch.setenv("OPENHARNESS_MAX_TOKENS", "222")
    monkeypatch.setenv(f"OPENHARNESS_{limit}", "1000")
    (rig.tree / "a.py").write_text("x" * 4000)
    turns = iter([*reads(4), DONE])
    rig.serve(lambda conversation: next(turns) if conversation.tools else Reply("A summary."))
    assert (await rig.run()).summary == "Done."
    assert rig.conversation.first_user_text == rig.brief
    assert rig.model.requests[0].body["max_tokens"] == 222
    assert "compacting its conversation" in rig.activities


@pytest.mark.parametrize("moment", ["as it begins", "while the model sums up"])
async def test_a_stop_ends_compaction_too(rig, moment):
    loop, now = asyncio.get_running_loop(), asyncio.Event()

    def script(conversation):
        if conversation.tools:
            return [*reads(4), TOO_LONG][conversation.turns]
        loop.call_soon_threadsafe(now.set)
        return Reply("A summary.", delay=600)

    if moment == "as it begins":
        rig.activities = SimpleNamespace(append=lambda words: "compacting" in words and now.set())
    rig.serve(script)
    before = asyncio.all_tasks()
    handle = await rig.spawn()
    async with asyncio.timeout(20):
        await now.wait()
        await rig.adapter.stop(handle, "the user asked")
        await asyncio.gather(*asyncio.all_tasks() - before, return_exceptions=True)
    assert (await rig.adapter.collect(handle)).status is ResultStatus.STOPPED


async def test_when_compaction_frees_too_little_the_agent_starts_afresh(rig):
    def script(conversation):
        if any("grew too long" in text for text in conversation.user_texts):
            return DONE
        return TOO_LONG if conversation.turns else READ

    rig.serve(script)
    assert (await rig.run()).summary == "Done."
    assert (rig.conversation.first_user_text, rig.conversation.turns) == (rig.brief, 0)


async def test_a_message_and_the_worlds_references_outlive_a_fresh_start(rig):
    def script(conversation):
        if any("grew too long" in text for text in conversation.user_texts):
            return DONE
        return TOO_LONG if conversation.turns else READ

    rig.serve(script)
    handle = await rig.spawn()
    await rig.adapter.send(handle, "Keep the index.")
    await rig.adapter.collect(handle)
    assert (
        rig.conversation.user_texts[1]
        == "You are atlas in world world, at attempt 1 of: tests.\n\nKeep the index."
    )


async def test_a_brief_that_never_fits_fails(rig):
    rig.serve(in_turn(TOO_LONG))
    result = await rig.run()
    assert result.status is ResultStatus.FAILED
    assert "context window" in result.summary


def test_the_versions_are_those_that_the_adapter_was_written_for():
    assert version("openharness-ai") == "0.1.9"
    assert version("mcp").startswith("1.")
