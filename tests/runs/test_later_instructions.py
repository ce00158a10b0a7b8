"""What agents and reviewers are told of later instructions and ignored files. All are scripted."""

import pytest
from support.project import FIX, result

SAVE_PROMPT = 'cat "$FCAO_REQUEST" >> "$NOTES/$FCAO_ROLE"'


def create_agents(project, script):
    twin = f"{SAVE_PROMPT}; {result({'verdict': 'CONCUR'})}"
    return {"worker": project.agent(script), "twin": project.agent(twin)}


def test_reason_of_reopen_reaches_the_twin_and_the_certificate(project):
    project.run("", agents=create_agents(project, f"{FIX}; echo line >> notes.txt"))
    project.fcao("reopen", "root", "--reason", "Rename the notes")

    outcome = project.fcao("resume", "--json")

    assert "the later one applies.\\n\\n- Rename the notes" in project.note("twin")
    assert (
        "Rename the notes (reopen on root, by the user)"
        in project.fcao("verify", outcome.json["certificate"]).out
    )


def test_message_reaches_the_twin(project):
    question = result({"status": "blocked", "question": "Which name?"})
    project.run("", agents=create_agents(project, f"{FIX}; test -e asked || {question}; touch asked"))
    project.fcao("send", "root", "Call it total")

    assert project.fcao("resume").code == 0
    assert "- Call it total" in project.note("twin")


@pytest.mark.parametrize("adds_file", [False, True])
def test_agent_is_told_once_about_new_ignored_files(project, adds_file):
    add = 'grep -q "ignore rule.*guide.local" "$FCAO_REQUEST" && git add -f guide.local' if adds_file else ""
    script = f'echo run >> "$NOTES/runs"; {FIX}; echo text > guide.local\n{add}\ntrue'

    outcome = project.run(script, topology={"max_attempts": 1})

    assert (outcome.code, project.note("runs").split()) == (0, ["run", "run"])
    assert any("guide.local" in line for line in outcome.json["not_checked"]) is not adds_file


@pytest.mark.slow
def test_reopened_agent_gets_its_ignored_file_back_and_is_told_about_a_new_one(project):
    second_script = 'cat "$FCAO_REQUEST" >> "$NOTES/prompts"; cp first.local notes.txt; touch second.local'
    project.run(
        f'if test -e "$NOTES/reopened"; then {second_script}; else {FIX}; echo text > first.local; fi'
    )
    project.fcao("reopen", "root", "--reason", "Extend the notes")
    (project.notes / "reopened").touch()

    project.fcao("resume")

    assert "second.local" in project.note("prompts")
    assert "first.local, second.local" in project.fcao("status").out


@pytest.mark.parametrize(("check", "expected_code"), [("test -e guide.local", 1), ("true", 3)])
def test_run_that_does_not_close_names_its_ignored_files(project, check, expected_code):
    outcome = project.run(f"{FIX}; touch guide.local", checks={"tests": check}, topology={"max_attempts": 1})

    assert outcome.code == expected_code
    assert "were not checked or delivered: guide.local" in outcome.json["reason"]
