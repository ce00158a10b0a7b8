"""The relay counts what the provider says, in both formats, and keeps the key."""

import httpx
import pytest

from fcao.bench.relay import Relay, Upstream
from fcao.config.profile import ApiFormat
from fcao.testing.model_server import HttpError, Reply, ScriptedModel, ToolCall

CALLS = [ToolCall("edit_file", {"path": "shop/a.py"}), ToolCall("bash", {"command": "python -m pytest"})]


def ask(relay, key):
    path = "/v1/messages" if relay.upstream.api_format is ApiFormat.ANTHROPIC else "/chat/completions"
    body = {"model": "other", "stream": True, "messages": [{"role": "user", "content": "Work. " * 50}]}
    return httpx.post(
        relay.base_url + path, json=body, headers={"x-api-key": key}, trust_env=False, timeout=60
    )


@pytest.mark.parametrize("api_format", ApiFormat)
def test_it_counts_tokens_and_calls_until_the_limit_and_only_for_its_own_arm(api_format):
    with (
        ScriptedModel(lambda _: Reply(calls=CALLS, cached_tokens=30)) as model,
        Relay(Upstream(api_format, model.base_url, "chosen", "the-key"), most_tokens=10) as relay,
    ):
        codes = [ask(relay, key).status_code for key in ("a guess", relay.password, relay.password)]
    (turn,), (request,) = relay.turns, model.requests
    assert codes == [401, 200, 403]
    assert (turn.input, turn.cached, turn.output) == (model.tokens.input, 30, model.tokens.output)
    assert (turn.calls, turn.edited, turn.test_runs) == (("edit_file", "bash"), ("a.py",), 1)
    assert request.body["model"] == "chosen" and "the-key" in str(request.headers)


def test_a_refusal_that_quotes_the_key_is_passed_on_without_it():
    with (
        ScriptedModel(lambda _: Reply(fault=HttpError(401, "the-key is wrong"))) as model,
        Relay(Upstream(ApiFormat.OPENAI, model.base_url, "chosen", "the-key"), most_tokens=10) as relay,
    ):
        got = ask(relay, relay.password)
    assert got.status_code == 401 and "is wrong" in got.text
    assert "the-key" not in got.text + relay.trouble and not relay.turns
