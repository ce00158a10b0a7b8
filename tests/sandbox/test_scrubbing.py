import pytest

from fcao.core.execution import ExecutionResult
from fcao.runtime.scrubbing import scrub
from fcao.sandbox import Secrets


@pytest.mark.parametrize("value", ["k3y-9Zq8x7w6", 'k3y"9Zq\\8x7w6', "k3y\t9Zq\x1f8x7w6", "k3y-é鍵9Zq8x7w6"])
def test_a_secret_is_masked_however_json_would_spell_it(value):
    secrets = Secrets()
    secrets.add(value)
    assert scrub(secrets, ExecutionResult(summary=f"a {value} b")).summary == "a [secret:KEY] b"


def test_text_becomes_valid_unicode():
    assert scrub(Secrets(), "a\udc80") == "a?"
