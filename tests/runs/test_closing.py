"""From a goal to a branch, or to exit 1 with the reason."""

import base64
import json
from pathlib import Path

import pytest
from securesystemslib.dsse import Envelope
from support.checkout_state import checkout_state
from support.project import FIX, result
from support.repos import commit_files, git, write_files

import fcao
from fcao.certificate.signing import users_signer
from fcao.testing.model_server import Reply, ScriptedModel, ToolCall, in_turn


def test_a_goal_closes_to_a_branch_and_a_signed_certificate(project):
    before = checkout_state(project.root)
    ran = project.run(FIX)
    world = ran.json
    assert project.delivered(ran, "answer.txt") == "right"
    assert (world["state"], world["closure_state"], world["decision"]) == ("CLOSED", "CLOSED", "NO_SPLIT")
    assert world["branch"] == f"fcao/{world['world_id']}" and world["reason"] is None
    assert (
        world["base"]
        == git(project.root, "rev-parse", "HEAD")
        == git(project.root, "rev-parse", f"{world['branch']}~")
    )
    assert world["tree"] == git(project.root, "rev-parse", f"{world['branch']}^{{tree}}")
    assert [agent["role"] for agent in world["agents"]] == ["primary", "twin"]
    assert world["metrics"]["input_tokens"] is None and world["metrics"]["cost_usd"] is None
    assert checkout_state(project.root, branch=world["branch"]) == before

    envelope = json.loads(Path(world["certificate"]).read_text())
    statement = json.loads(base64.b64decode(envelope["payload"]))
    assert Envelope.from_dict(envelope).verify([users_signer().public_key], 1)
    assert statement["subject"][0]["digest"] == {"gitTree": world["tree"]}
    (receipt,) = statement["predicate"]["receipts"]
    assert (receipt["tree"], receipt["check"]["command"], receipt["exit_code"]) == (
        world["tree"],
        "sh check.sh",
        0,
    )


@pytest.mark.parametrize(
    ("script", "check", "cause"),
    [
        ("echo Fixed", "sh check.sh", "No file was changed, and `sh check.sh` failed"),
        ("echo Fixed", "true", "No file was changed"),
        (result({"status": "complete", "receipts": ["all passed"]}), "sh check.sh", "failed (exit 1)"),
        ("echo 1 > ok.local; echo 2 > other", "test -f ok.local", "On a clean copy"),
        (f"{FIX}; exit 3", "sh check.sh", "exited with code 3"),
        (
            f"{FIX}; {result({'status': 'partial', 'open_gaps': ['docs']})}",
            "sh check.sh",
            "not finished: docs",
        ),
        (
            rf"{FIX}; printf '<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n' > doc",
            "sh check.sh",
            "markers are left in doc",
        ),
        ("echo 'sleep 600' > check.sh", {"run": "sh check.sh", "timeout": "1s"}, "timed out"),
        ("echo 'exec ./gone' > check.sh", "sh check.sh", "could not start"),
    ],
    ids=[
        "red",
        "green",
        "own receipts",
        "ignored file",
        "crash",
        "partial",
        "markers",
        "hang",
        "cannot start",
    ],
)
def test_a_false_done_ends_in_exit_1_with_no_branch(project, script, check, cause):
    ran = project.run(script, checks={"tests": check}, topology={"max_attempts": 2})
    world = ran.json
    assert (ran.code, world["state"], world["branch"], world["certificate"]) == (1, "ESCALATED", None, None)
    assert cause in world["reason"] and world["next_step"]
    assert (ran.task("root")["state"], ran.task("root")["attempts"], project.branches()) == ("FAILED", 2, [])


def test_a_runner_that_falls_silent_has_not_passed(project):
    failing = "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.fail()\n"
    commit_files(project.root, {"test_it.py": failing})
    ran = project.run("echo 'import os; os._exit(0)' > test_it.py", checks=None, topology={"max_attempts": 1})
    assert ran.code == 1 and "ended before its tests did" in ran.json["reason"]
    assert "Checks found: `python -m" in ran.err


def test_work_goes_back_with_the_evidence_on_top_of_the_earlier_work(project):
    commit_files(project.root, {"AGENTS.md": "Use tabs."})
    script = f'cat > "$NOTES/brief-$FCAO_ATTEMPT"; test -f first && {FIX} || '
    script += "echo almost | tee first > answer.txt"
    ran = project.run(script)
    assert project.delivered(ran, "first") == "almost"
    assert "Use tabs." in project.note("brief-1") and "almost" not in project.note("brief-1")
    assert "`sh check.sh` failed (exit 1):\n```\nalmost\n```" in project.note("brief-2")


def test_an_agent_may_commit_its_work_itself(project):
    assert project.delivered(project.run(f"{FIX}; git commit -qam Mine"), "answer.txt") == "right"


def test_the_base_is_what_the_user_sees_unless_they_name_a_commit(project):
    write_files(project.root, {"draft.txt": "mine"})
    seen = project.run(FIX)
    assert project.delivered(seen, "draft.txt") == "mine" and "1 uncommitted file" in seen.err
    named = project.run(FIX, "--base", "HEAD")
    assert "draft.txt" not in git(project.root, "ls-tree", "--name-only", named.json["branch"])


@pytest.mark.slow
def test_check_adds_to_the_other_checks(project):
    assert "`test -f more` failed" in project.run(FIX, "--check", "test -f more").json["reason"]
    assert "`sh check.sh` failed" in project.run("touch more", "--check", "test -f more").json["reason"]


def test_checks_none_closes_on_claims_and_says_so(project):
    ran = project.run("touch new", checks="none")
    assert ran.code == 0 and "closes on its agent's claim" in ran.err
    payload = json.loads(Path(ran.json["certificate"]).read_text())["payload"]
    assert "closed on agents' claims alone" in base64.b64decode(payload).decode()


def test_work_with_no_files_passes_results_on_and_makes_no_branch(project):
    plan = [{"id": "a", "goal": "Count"}, {"id": "b", "goal": "Report", "needs": "a"}]
    script = 'cat > "$NOTES/$FCAO_TASKS"; test ! -e answer.txt && echo "$FCAO_TASKS found 42"'
    ran = project.run(script, "--split", "always", plan=plan, checks="none", workspace={"kind": "none"})
    assert (ran.code, ran.json["branch"], ran.json["tree"], project.branches()) == (0, None, None, [])
    assert "a found 42" in project.note("b") and ran.task("b")["summary"] == "b found 42"


def test_checks_are_run_again_for_each_attempt_when_there_are_no_files(project):
    script = 'test $FCAO_ATTEMPT = 1 || touch "$NOTES/done"'
    ran = project.run(script, checks=f"test -f {project.notes}/done", workspace={"kind": "none"})
    assert (ran.code, ran.task("root")["attempts"]) == (0, 2)


@pytest.mark.slow
def test_protected_files_change_only_by_amendment(project):
    cheat = "echo true > check.sh"
    assert "Protected files were changed: check.sh" in project.run(cheat, protect="*.sh").json["reason"]
    amended = project.run(cheat, "--amend", "./check.sh", "--twin", "off", protect="*.sh")
    assert (amended.code, amended.json["amendments"][0]["granted_by"]) == (0, "user")
    assert project.run(f"{FIX}; echo true > new.sh", protect="*.sh").code == 0


def test_the_users_own_settings_are_the_lowest_layer(project, home):
    settings = {"agents": {"default": project.agent(FIX)}, "checks": "false", "primary": {"name": "Ada"}}
    write_files(home, {".config/fcao/config.yaml": json.dumps(settings)})
    write_files(project.root, {"fcao.yaml": "checks: sh check.sh\nworld: {id: mine}\n"})
    first, second = (project.fcao("run", "-", "--json", stdin="\ufeff修复答案\r\n").json for _ in range(2))
    assert (first["state"], first["goal"], first["agents"][0]["ephemeral_name"]) == (
        "CLOSED",
        "修复答案",
        "Ada",
    )
    assert project.branches() == ["fcao/mine", "fcao/mine-2"] == [first["branch"], second["branch"]]


def test_usage_is_summed_and_a_token_budget_holds(project):
    spend = result({"usage": {"input_tokens": 600, "output_tokens": 10, "cost_usd": 0.5}})
    ran = project.run(f"date +%N > other; {spend}", "--max-tokens", "1000")
    assert (ran.code, ran.task("root")["attempts"]) == (1, 2) and "1,000 tokens" in ran.json["reason"]
    assert ran.json["metrics"].items() >= {"input_tokens": 1200, "output_tokens": 20, "cost_usd": 1.0}.items()


def test_with_no_files_every_check_runs_again_at_the_end(project):
    flag, wait = project.notes / "flag", 'until test -f "$NOTES/%s"; do sleep 0.02; done'
    seen = f"test -f {flag} && touch {project.notes}/seen"
    script = f"case $FCAO_TASKS in a) touch {flag};; b) {wait % 'seen'}; rm {flag};; esac"
    undone = f"NOTES={project.notes}; {seen} && while test -f {flag}; do sleep 0.02; done && sleep 0.5"
    plan = [
        {"id": "a", "goal": "Raise it", "check": undone},
        {"id": "b", "goal": "Lower it", "check": "true"},
    ]
    ran = project.run(
        script, plan=plan, checks=None, workspace={"kind": "none"}, sandbox={"writable": str(project.notes)}
    )
    assert ran.code == 1 and ran.task("root")["state"] == "FAILED"


def test_trees_have_the_repositorys_tags(project):
    git(project.root, "tag", "-a", "v1.2", "-m", "Release")
    assert project.run(FIX, "--check", "git describe | grep ^v1.2").code == 0


def test_work_is_judged_although_its_last_call_passed_the_budget(project, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "dummy")
    calls = [ToolCall("write_file", {"path": "answer.txt", "content": "right"})]
    script = in_turn(Reply(calls=calls), Reply.call("fcao_lcc_submit", status="complete", summary="Done"))
    with ScriptedModel(script) as model:
        agents = {"default": {"model": "scripted", "base_url": model.base_url, "api_key_env": "MODEL_KEY"}}
        arguments = {"profile": {"agents": agents}, "check": "sh check.sh", "path": project.root}
        first = fcao.run("Mend it", **arguments).metrics
        assert fcao.run("Mend it", max_tokens=first.input_tokens - 50, **arguments).state == "CLOSED"
