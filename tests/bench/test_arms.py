"""The real `oh` and the real `fcao`, through the installed command."""

import json
import subprocess
from collections import Counter

import pytest
from msgspec.structs import replace

from fcao.bench.cases import generate
from fcao.bench.model import answer
from fcao.bench.model.server import PacedModel
from fcao.bench.model.view import View
from fcao.bench.place import PROGRAMS, Place
from fcao.bench.setting import JUDGED
from fcao.bench.sweeps import at_delay
from fcao.testing.model_server import Conversation, Message, Reply, ScriptedModel

QUICK = at_delay(JUDGED, 0.001)


def bench(folder, *arguments, **variables):
    environment = Place(folder).environment | {"OPENAI_API_KEY": "", "ANTHROPIC_API_KEY": ""} | variables
    command = [PROGRAMS / "fcao", "bench", "--repeats", "1", "--json", *arguments]
    return subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def provider(model, api_format="openai"):
    return {
        "OPENHARNESS_API_FORMAT": api_format,
        "OPENHARNESS_BASE_URL": model.base_url,
        "OPENHARNESS_MODEL": "gpt-4.1" if api_format == "openai" else "claude-sonnet-4-5",
        f"{api_format.upper()}_API_KEY": "the-users-key",
    }


def test_an_engineer_reads_and_edits_the_same_whichever_tool_it_finishes_with():
    workload = generate("B", replace(QUICK, slip_rate=1), 0)
    brief = Message("user", "Complete shop/orders.py as the docstrings describe.")
    replies = []
    for tools in ((), ("fcao_lcc_submit", "fcao_topology_propose")):
        reads = answer(workload, QUICK, Conversation("any", "", (brief,), tools)).calls
        calls = tuple(type(call)(call.name, call.arguments, str(at)) for at, call in enumerate(reads))
        results = [
            Message("tool", workload.files[one.arguments["path"]].decode(), (), one.id) for one in calls
        ]
        messages = (brief, Message("assistant", "", calls), *results)
        replies.append((reads, answer(workload, QUICK, Conversation("any", "", messages, tools)).calls))
    assert replies[0] == replies[1]
    assert [len(calls) for calls in replies[0]] == [2, 6]


@pytest.mark.parametrize("earlier", ["", "FAILED tests/test_orders.py::test_orders_6"])
def test_an_engineer_that_is_shown_the_tests_must_still_run_them_to_learn_of_its_slip(earlier):
    workload = generate("B", replace(QUICK, slip_rate=1), 0)
    paths = ("shop/orders.py", "tests/test_orders.py")
    shown = (f"{path}:\n```\n{workload.files[path].decode()}```" for path in paths)
    brief = Message(
        "user", "\n".join(["Complete shop/orders.py as the docstrings describe.", earlier, *shown])
    )
    edits = answer(workload, QUICK, Conversation("any", "", (brief,), ())).calls
    calls = tuple(type(call)(call.name, call.arguments, str(at)) for at, call in enumerate(edits))
    results = (Message("tool", "Updated", (), one.id) for one in calls)
    messages = (brief, Message("assistant", "", calls), *results)
    assert {call.name for call in edits} == {"edit_file"}
    assert [call.name for call in answer(workload, QUICK, Conversation("any", "", messages, ())).calls] == [
        "bash"
    ]


def test_a_reviewer_does_not_take_one_files_mistake_for_anothers():
    workload = generate("B", replace(QUICK, unseen_rate=1), 0)
    first, second = workload.modules[:2]
    wrong = first.mistakes[-1].wrong
    diffs = f"+++ b/{first.path}\n+mended\ndiff --git\n+++ b/{second.path}\n+{wrong}\n"
    view = View(workload, QUICK, Conversation("any", "", (Message("user", diffs),), ()))
    assert [view.holds(one.path, wrong) for one in (first, second)] == [False, True]


@pytest.mark.slow
def test_all_arms_make_the_same_edits_and_only_checked_ones_notice_an_overlooked_module(tmp_path):
    ran = bench(tmp_path, "--delay", "0.001", "--case", "G")
    assert ran.returncode == 0, ran.stderr
    closures = json.loads(ran.stdout)["closures"]
    assert [(one["claimed"], one["false"]) for one in closures.values()] == [(1, 1), (1, 1), (1, 0), (1, 0)]
    single, coordinator, verifier, fcao = (
        Counter(call for turn in run["turns"] for call in turn["calls"])["edit_file"]
        for run in json.loads((tmp_path / "fcao-bench/runs.json").read_text())["runs"]
    )
    assert single == coordinator < verifier == fcao


@pytest.mark.slow
@pytest.mark.parametrize("api_format", ["openai", "anthropic"])
def test_a_provider_is_used_only_after_agreeing_to_the_cost(tmp_path, api_format):
    with PacedModel(generate("A", QUICK, 0), QUICK) as model:
        refused = bench(tmp_path, "--case", "A", **provider(model, api_format))
        assert (refused.returncode, model.requests) == (2, []) and "for $" in refused.stderr
        ran = bench(tmp_path, "--case", "A", "--yes", **provider(model, api_format))
    assert ran.returncode == 0, ran.stderr
    summary = json.loads(ran.stdout)
    arms = summary["metrics"]["A"].values()
    assert [(one["claimed"], one["false"]) for one in summary["closures"].values()] == [(1, 0)] * 4
    assert sum(arm["tokens"]["mean"] for arm in arms) == model.tokens.input + model.tokens.output
    assert all(arm["cost_usd"]["mean"] > 0 for arm in arms)
    assert all("the-users-key" in str(request.headers) for request in model.requests)


@pytest.mark.slow
@pytest.mark.parametrize("arm", ["single", "fcao"])
def test_a_real_models_commands_get_neither_the_key_nor_the_users_files(tmp_path, arm):
    secret, outside = tmp_path / "home/.ssh/id_test", tmp_path / "outside.txt"
    secret.parent.mkdir(parents=True)
    secret.write_text("a private line")

    def script(conversation):
        command = f"env; cat {secret}; echo x > {outside}; echo it ran"
        return Reply("NOT DONE") if conversation.turns else Reply.call("bash", command=command)

    with ScriptedModel(script) as model:
        ran = bench(tmp_path, "--case", "A", "--arm", arm, "--yes", **provider(model))
    assert ran.returncode == 0, ran.stderr
    printed = model.requests[1].conversation.tool_results[0]
    assert "it ran" in printed and "a private line" not in printed and "the-users-key" not in printed
    assert not outside.exists()
    assert json.loads(ran.stdout)["closures"][arm]["claimed"] == 0
