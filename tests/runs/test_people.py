"""People as agents: their tasks and reviews wait across drivers, and their word is a claim."""

import json
import os
import pty
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from support.project import FCAO, FIX, wait_until
from support.repos import git

import fcao
from fcao.core.commands import Approve, RefusalError, Reject, Reopen
from fcao.errors import UsageError
from fcao.ledger.store import Ledger
from fcao.runtime.steering import Details, submit

MEND = {"id": "mend", "goal": "Mend it", "agent": "human", "check": "sh check.sh", "scope": ["answer.txt"]}
PATCH = "--- a/answer.txt\n+++ b/answer.txt\n@@ -1 +1 @@\n-wrong\n+right\n"
slow = pytest.mark.slow


def writes(name):
    return {"id": name, "goal": f"Write {name}", "check": f"test -f {name}"}


def answer(project, command, **details):
    with closing(Ledger.existing(project.root / ".fcao")) as ledger:
        submit(ledger, ledger.find(None), command, Details(**details))


def start(project, *tasks, agents=None, risk=None, **profile):
    return fcao.run(
        "Mend the answer",
        path=project.root,
        plan={"tasks": list(tasks)} if tasks else None,
        profile={"checks": {"tests": "sh check.sh"}, "agents": agents or {"worker": "human"}} | profile,
        split="always" if tasks else "auto",
        risk=risk,
    )


def resume(project, **arguments):
    return fcao.resume(path=project.root, **arguments)


def delivered(project, outcome, path):
    assert outcome.state == "CLOSED", outcome.reason
    return git(project.root, "show", f"{outcome.branch}:{path}")


def events(project, kind):
    with closing(Ledger.existing(project.root / ".fcao")) as ledger:
        return [one.receipt.data for one in ledger.links(ledger.find(None)) if one.receipt.event_type == kind]


@pytest.mark.slow
def test_a_task_waits_while_others_finish_and_its_words_reach_the_task_that_needs_it(project):
    plan = [MEND, writes("other"), writes("later") | {"needs": ["mend"]}]
    script = 'cat > "$NOTES/$FCAO_TASKS"; touch "$FCAO_TASKS"'
    ran = project.run(script, "--split", "always", plan=plan, topology={"max_fanout": 1})
    assert (ran.code, ran.json["state"]) == (3, "BLOCKED")
    assert [ran.task(one["id"])["state"] for one in plan] == ["BLOCKED", "CLOSED", "PENDING"]
    (ask,) = ran.json["asks"]
    status = project.fcao("status").out
    assert "Mend it" in status and ask["folder"] in status and ask["approve"] in status

    Path(ask["folder"], "answer.txt").write_text("right\n")
    assert project.fcao("approve", "--say", "It is lower case").code == 0
    ran = project.fcao("resume", "--json")
    assert (project.delivered(ran, "answer.txt"), ran.task("mend")["attempts"]) == ("right", 1)
    assert "mend: It is lower case" in project.note("later")


def test_a_false_claim_comes_back_with_the_evidence_and_nothing_written_is_lost(project):
    folder = Path(start(project, MEND).asks[0].folder)
    (folder / "answer.txt").write_text("nearly\n")
    (folder / "draft.local").write_text("mine")
    answer(project, Approve())
    (ask,) = resume(project).asks
    assert "`sh check.sh`" in ask.text and "nearly" in ask.text and ask.folder == str(folder)

    (again,) = resume(project, hint="Look again").asks
    assert again.text == ask.text and "Look again" in Path(ask.brief).read_text()
    assert len(events(project, "VERIFY_FAIL")) == 1

    with pytest.raises(UsageError, match="does not apply"):
        answer(project, Approve(), patch=PATCH.encode())
    answer(project, Approve(), patch=PATCH.replace("wrong", "nearly").encode())
    assert delivered(project, resume(project), "answer.txt") == "right"
    assert (folder / "draft.local").read_text() == "mine"


@pytest.mark.parametrize("role", ["twin", pytest.param("auditor", marks=slow)])
def test_a_review_waits_and_a_finding_with_a_check_becomes_an_obligation(project, role):
    worker = project.agent(f'{FIX}; if [ "$FCAO_ATTEMPT" != 1 ]; then touch proof; fi')
    outcome = start(project, agents={"primary": worker, role: "human"}, risk="R3")
    (ask,) = outcome.asks
    assert (outcome.state, outcome.interrupted, ask.role) == ("BLOCKED", False, role)
    assert Path(ask.folder, "answer.txt").read_text() == "right\n"
    assert resume(project).asks == (ask,)
    assert (len(events(project, "BLOCK")), events(project, "STOP")) == (2, [])

    answer(project, Reject("No proof"), check="test -f proof")
    assert Path(resume(project).asks[0].folder, "proof").exists()
    answer(project, Approve(), say="Good")
    outcome = resume(project)
    assert delivered(project, outcome, "proof") == ""
    assert "No proof" in [one.text for one in outcome.obligations]
    assert [one.review.reason for one in events(project, "REVIEW")] == ["No proof", "Good"]


@slow
def test_a_plan_that_is_all_for_people_needs_no_provider(project):
    def run(*tasks):
        return project.fcao("run", "--json", "--plan", project.file("plan.json", {"tasks": tasks}))

    refused = run(MEND, writes("other"))
    assert refused.code == 2 and "no model provider" in refused.err
    ran = run(MEND)
    assert ran.code == 3 and "rules alone" in ran.err
    answer(project, Approve(), patch=PATCH.encode())
    assert project.delivered(project.fcao("resume", "--json"), "answer.txt") == "right"


@slow
def test_a_waiting_review_does_not_hide_a_task_that_failed(project):
    plan = MEND | {"agent": "quick", "risk": "R3"}, writes("other")
    agents = {"worker": project.agent("true"), "quick": project.agent(FIX), "auditor": "human"}
    outcome = start(project, *plan, agents=agents, topology={"max_attempts": 1})
    assert outcome.state == "ESCALATED" and "Task other is not done" in outcome.reason
    assert [one.task_id for one in outcome.asks] == ["mend"]


@slow
def test_a_person_settles_a_dispute_as_the_arbiter(project):
    twin = project.agent("""echo '{"verdict": "CHALLENGE", "reason": "Ugly"}' > "$FCAO_RESULT" """)
    agents = {"primary": project.agent(FIX), "twin": twin, "arbiter": "human"}
    ran = project.run("", "--risk", "R3", agents=agents)
    assert (ran.code, ran.json["state"], ran.json["asks"][0]["role"]) == (3, "BLOCKED", "arbiter")
    assert "--reason is empty" in project.fcao("reject").err
    assert project.fcao("approve", "--json").json["reason"] == "The answer is recorded"
    assert project.delivered(project.fcao("resume", "--json"), "answer.txt") == "right"


@slow
def test_a_person_is_not_asked_for_advice_that_nothing_waits_for(project):
    worker = project.agent(f'if [ "$FCAO_ATTEMPT" = 3 ]; then {FIX}; fi')
    outcome = start(project, agents={"primary": worker, "twin": "human"}, risk="R3")
    assert [one.probe.occasion for one in events(project, "PROBE")] == ["failure", "closure"]
    assert len(outcome.asks) == 1


@slow
def test_words_alone_close_a_task_with_no_check_and_are_delivered(project):
    choice = {"id": "choice", "goal": "Which word?", "agent": "human"}
    mend = {"id": "mend", "goal": "Mend it", "needs": ["choice"], "check": "sh check.sh"}
    worker = project.agent("sed -n 's/^- choice: //p' > answer.txt")
    (ask,) = start(project, choice, mend, agents={"worker": worker}).asks
    answer(project, Approve(), say="right")
    assert delivered(project, resume(project), ask.record).endswith("right")

    answer(project, Reopen("choice", "Why?"))
    assert "Why?" in resume(project).asks[0].text
    answer(project, Approve(), say="It is the check's")
    assert 'the instruction "Why?"' in resume(project).reason
    answer(project, Approve())
    assert delivered(project, resume(project), ask.record).endswith(
        "right\n\n# Answered\n\nIt is the check's"
    )


@slow
@pytest.mark.parametrize("kind", ["task", "review"])
def test_a_running_driver_takes_up_an_answer(project, kind):
    first = {"task": MEND, "review": MEND | {"agent": "quick", "risk": "R3"}}[kind]
    waits = project.agent('until [ -f "$NOTES/go" ]; do sleep 0.05; done; touch other')
    agents = {"worker": waits, "quick": project.agent(FIX), "auditor": "human"}
    driver = project.start("", "--split", "always", plan=[first, writes("other")], agents=agents)
    try:
        wait_until(lambda: list(project.root.glob(".fcao/people/*/*/question.json")))
        wait_until(lambda: project.fcao("status", "--json").json["asks"])
        patch = ["--patch", "-"] if kind == "task" else []
        assert project.fcao("approve", *patch, stdin=PATCH).code == 0
        wait_until(lambda: project.fcao("status", "--json").task("mend")["state"] == "CLOSED")
        assert driver.poll() is None
    finally:
        (project.notes / "go").touch()
        out, _ = driver.communicate(timeout=60)
    # Work of that risk is reviewed once more, at closure.
    assert json.loads(out)["state"] == {"task": "CLOSED", "review": "BLOCKED"}[kind]


@slow
def test_a_killed_driver_loses_neither_the_question_nor_the_files(project):
    script = '[ -f "$NOTES/go" ] || sleep 600; touch other'
    driver = project.start(script, "--split", "always", plan=[MEND, writes("other")])
    try:
        wait_until(lambda: list(project.root.glob(".fcao/people/*/*/question.json")))
        wait_until(lambda: project.fcao("status", "--json").json["asks"])
    finally:
        driver.kill()
        driver.communicate()
    Path(project.fcao("status", "--json").json["asks"][0]["folder"], "answer.txt").write_text("right\n")
    (project.notes / "go").touch()
    assert project.fcao("approve").code == 0
    assert project.delivered(project.fcao("resume", "--json"), "answer.txt") == "right"


@slow
def test_a_conflict_comes_back_in_a_new_folder_and_costs_no_attempt(project):
    other = {"id": "other", "goal": "Change it too", "check": "grep -q other answer.txt || sh check.sh"}
    (first,) = start(project, MEND, other, agents={"worker": project.agent("echo other > answer.txt")}).asks
    answer(project, Approve(), patch=PATCH.encode())
    (second,) = resume(project).asks
    assert "conflicts" in second.text and "<<<<<<<" in Path(second.folder, "answer.txt").read_text()
    assert Path(first.folder, "answer.txt").read_text() == "right\n"
    Path(second.folder, "answer.txt").write_text("right\n")
    answer(project, Approve())
    assert delivered(project, resume(project), "answer.txt") == "right"
    assert not events(project, "VERIFY_FAIL")


@slow
def test_one_word_answers_one_task_and_a_refusal_ends_it_with_the_work_kept(project):
    asks = start(project, MEND, writes("other")).asks
    with pytest.raises(RefusalError, match="name one with"):
        answer(project, Approve())
    Path(next(one.folder for one in asks if one.task_id == "mend"), "answer.txt").write_text("half\n")
    answer(project, Reject("Not mine", "mend"))
    outcome = resume(project)
    assert outcome.state == "ESCALATED" and "Not mine" in outcome.reason
    assert [one.task_id for one in outcome.asks] == ["other"]
    assert "+half" in project.fcao("diff", "--task", "mend").out


@slow
def test_a_person_can_propose_subtasks_and_a_bad_result_is_refused_at_once(project):
    start(project, agents={"primary": "human", "worker": project.agent(FIX)})
    assert project.fcao("approve", "--result", project.file("bad.json", {"status": "so-so"})).code == 2
    assert project.fcao("approve", "--result", project.file("bad.json", "[")).code == 2
    proposal = {"subtasks": [{"id": "a", "goal": "Mend it", "check": "sh check.sh"}]}
    assert project.fcao("approve", "--result", project.file("good.json", proposal)).code == 0
    assert "a" in [one.id for one in resume(project).tasks]


@slow
def test_clean_removes_a_persons_folder_only_by_the_worlds_name(project):
    folder = Path(start(project, MEND).asks[0].folder)
    answer(project, Approve(), patch=PATCH.encode())
    world_id = resume(project).world_id
    assert project.fcao("clean").code == 0 and folder.exists()
    assert project.fcao("clean", world_id).code == 0 and not folder.exists()


@slow
def test_a_terminal_is_asked(project):
    Path(start(project, MEND).asks[0].folder, "answer.txt").write_text("right\n")
    ours, theirs = pty.openpty()
    os.write(ours, b"y\nMended\n")
    done = subprocess.run(
        [*FCAO, "resume"], cwd=project.root, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, timeout=60
    )
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 0 and events(project, "RESULT")[-1].summary == "Mended"
