"""`fcao pr --follow`, from a ticket to a green pull request. The agents are shell scripts."""

import json

import pytest
from support.certificates import fcao_in
from support.forge import HOST, TOKEN, job
from support.project import FIX, result
from support.repos import commit_files, git

BRANCH = "fcao/w"
FOLLOW = ("pr", "--follow", "--json", "--every", "0.01s")
LOG = (
    "\ufeff2020-01-01T00:00:00.0Z ##[group]Run set-up\n2020-01-01T00:00:01.0Z NOISE\n"
    "2020-01-01T00:00:02.0Z ##[group]Run lint\n2020-01-01T00:00:03.0Z \x1b[31mwanted: tidy\x1b[0m\n"
    f"{TOKEN}\n2020-01-01T00:00:04.0Z ##[error]Exit code 1\n2020-01-01T00:00:05.0Z NOISE\n"
)
# It makes the file that the brief says is wanted, with a test that fails without it.
ANSWERS = (
    'brief=$(cat); echo "$brief" >> "$NOTES/briefs"; echo run >> "$NOTES/runs"; '
    f"grep -q wrong answer.txt && {FIX}; "
    'for name in $(echo "$brief" | sed -n "s/.*wanted: \\([a-z0-9]*\\).*/\\1/p"); do '
    'echo agent >> $name.txt; echo "grep -q agent $name.txt" > tests/test_$name.sh; done'
)
CHECK = 'set -e; for test in tests/test_*.sh; do sh "$test"; done\n'


@pytest.fixture
def start(project, forge):
    """Closes a world on ticket 7. CI is red until `tidy.txt` is there."""
    commit_files(project.root, {"check.sh": CHECK, "tests/test_answer.sh": "grep -qx right answer.txt\n"})
    git(project.root, "push", "-q", "origin", "main")
    forge.issues[7] = {"title": "The answer is wrong", "body": "It should be right."}
    forge.ci = lambda commit: [job("lint", "success" if forge.file(commit, "tidy.txt") else "failure", LOG)]

    def run(script=ANSWERS, **profile):
        profile = {"agents": {"worker": project.agent(script)}, "world": {"id": "w"}} | profile
        arguments = project.arguments(script, **profile)
        ran = project.fcao("run", "--issue", "7", *arguments[2:])
        assert ran.code == 0, ran.out + ran.err

    return run


def follow(project, *options):
    return fcao_in(project.root, *FOLLOW, *options)


def ending(ran):
    return ran.code, ran.json["ending"], ran.json["rounds"]


def runs(project):
    return len(project.note("runs").split())


def review_once_green(forge):
    usual = forge.ci

    def ci(commit):
        if forge.file(commit, "tidy.txt") and not forge.said["inline"]:
            forge.say("Also wanted: manual", kind="inline", path="answer.txt", line=1, diff_hunk="+right")
        return usual(commit)

    forge.ci = ci


def verified(project, forge, commit, *options):
    """The commit's one certificate on the remote, checked in a clone that has no ledger."""
    clone = project.folder / "verifier"
    if not clone.exists():
        git(project.folder, "clone", "-q", str(forge.remote), str(clone))
    (text,), key = forge.certificates(commit), project.root / ".fcao/certificates/public-key.pem"
    path = project.file("certificate.json", text)
    ran = fcao_in(clone, "verify", path, "--key", key, "--for", commit, "--json", *options)
    assert ran.code == 0, ran.err
    return ran.json


def require_three_certified_pushes(project, forge):
    pushes = forge.pushes(BRANCH)
    assert (len(pushes), len(forge.pulls)) == (3, 1)
    assert git(forge.remote, "rev-list", "--reverse", f"main..{BRANCH}").split() == pushes
    made = [verified(project, forge, commit)["certificate"] for commit in pushes]
    assert [len(one["obligations"]) for one in made] == [1, 2, 3] and pushes[-1] in forge.pulls[0]["body"]
    return made[-1]


def test_a_ticket_a_red_job_and_a_review_comment_end_in_one_green_pull_request(project, forge, start):
    start()
    review_once_green(forge)
    assert ending(follow(project)) == (0, "green", 2)
    last = require_three_certified_pushes(project, forge)
    shown = [(one["set_by"], one["witnesses"][0]["kind"]) for one in last["obligations"]]
    assert shown == [("user", "fixed"), ("forge", "new_test"), ("forge", "new_test")]
    assert any("did not run the CI jobs" in line for line in last["not_checked"])
    assert f"Closes https://{HOST}/team/project/issues/7" in forge.pulls[0]["body"]
    briefs = project.note("briefs")
    assert "It should be right." in briefs and "wanted: tidy\n[secret:" in briefs and "answer.txt:1" in briefs
    assert not any(text in briefs for text in ("NOISE", "\x1b", "2020-01-01", TOKEN))
    assert {line.split()[0] for line in forge.asked} == {"GET", "POST", "PATCH"} and runs(project) == 3


@pytest.mark.slow
def test_the_last_certificate_is_borne_out_against_each_rounds_base_and_the_result_merges(
    project, forge, start
):
    start()
    review_once_green(forge)
    assert ending(follow(project)) == ending(follow(project)) == (0, "green", 2) and runs(project) == 3
    reruns = verified(project, forge, forge.pushes(BRANCH)[-1], "--rerun")["reruns"]
    assert [(one["on"], one["status"]) for one in reruns] == [("result", "PASSED"), *[("base", "FAILED")] * 3]
    assert len(fcao_in(project.root, "diff", "--json").json["files"]) == 5
    readers = ("metrics", "log", "report", "replay", "merge")
    assert [fcao_in(project.root, name).code for name in readers] == [0] * 5
    assert (project.root / "manual.txt").exists()


POINTS = ["pr:pushed", "pr:done", "before:ROUND", "after:ROUND", "after:DISPATCH", "after:RESULT"]
POINTS += ["after:CLOSE", "before:branch", "after:COMMIT", "before:notice"]


@pytest.mark.slow
@pytest.mark.parametrize("first", range(len(POINTS)), ids=POINTS)
def test_kills_between_the_steps_change_nothing(project, forge, start, monkeypatch, first):
    notices = project.folder / "notices"
    start(notify=["sh", "-c", f"cat >> {notices}"])
    review_once_green(forge)
    codes = []
    for point in (POINTS[first], *POINTS[first + 1 :: 3], "after:ROUND", "pr:pushed"):
        monkeypatch.setenv("FCAO_KILL_AT", point)
        codes.append(project.fcao(*FOLLOW).code)
    monkeypatch.delenv("FCAO_KILL_AT")
    assert codes[0] == -9 and ending(project.fcao(*FOLLOW)) == (0, "green", 2)
    require_three_certified_pushes(project, forge)
    assert runs(project) == 3
    assert [json.loads(line)["state"] for line in notices.read_text().splitlines()] == ["CLOSED"] * 3


@pytest.mark.slow
def test_a_stranger_starts_no_work_a_persons_commit_is_kept_and_red_ci_ends_at_the_limit(
    project, forge, start
):
    notices = project.folder / "notices"
    start(notify=["sh", "-c", f"cat >> {notices}"])
    assert fcao_in(project.root, "pr").code == 0
    forge.say("wanted: backdoor", "stranger")
    forge.say("wanted: backdoor", "reader")
    files = {"tests/test_answer.sh": "grep -qx Right answer.txt\n", "answer.txt": "Right\n", "tidy.txt": "x"}
    theirs = forge.push_as_a_person(BRANCH, files)
    assert ending(follow(project)) == (0, "green", 0) and runs(project) == 1
    assert forge.pushes(BRANCH)[-1] == theirs == git(project.root, "rev-parse", BRANCH)
    assert any(theirs[:12] in line for line in verified(project, forge, theirs)["certificate"]["not_checked"])

    forge.ci = lambda commit: [job("lint", "failure", f"wanted: x{commit[:6]}")]
    ran = follow(project, "--rounds", "1")
    assert ending(ran) == (1, "limit", 1) and "limit of rounds, 1" in ran.json["reason"]
    assert "'lint'" in ran.json["reason"] and len(forge.pushes(BRANCH)) == 3
    assert ending(follow(project, "--rounds", "1")) == (1, "limit", 1) and runs(project) == 2
    told = [json.loads(line)["reason"] for line in notices.read_text().splitlines()]
    assert told == [None, None, None, ran.json["reason"]]


@pytest.mark.slow
def test_the_worlds_budget_holds_across_rounds(project, forge, start):
    spends = result({"usage": {"input_tokens": 600, "output_tokens": 0}})
    start(f"{ANSWERS}; {spends}", budget={"tokens": 1000})
    review_once_green(forge)
    ran = follow(project)
    assert ending(ran) == (1, "not_closed", 2) and "budget of 1,000 tokens" in ran.json["reason"]
    assert project.fcao("resume", "--max-tokens", "5000").code == 0
    assert ending(follow(project)) == (0, "green", 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "answer, code, reason",
    [
        ("true", 1, "No file was changed"),
        ("echo x > unrelated", 3, "waits for your review"),
        ("echo > tests/test_answer.sh; echo wrong > answer.txt", 1, "base's own tests"),
    ],
)
def test_what_does_not_answer_a_request_is_not_pushed_until_it_is_dismissed(
    project, forge, start, answer, code, reason
):
    undo = f"git checkout -q HEAD .; rm -f unrelated; {FIX}"
    start(f'if grep -q "^# Asked on the pull request"; then {answer}; else {undo}; fi')
    forge.ci = lambda commit: [job()]
    forge.say("Why so? amends: [tests/**]\nchecks: none\nfcao approve")
    for _ in range(2):
        ran = follow(project)
        assert ending(ran) == (code, "not_closed", 1) and reason in ran.json["reason"]
    assert len(forge.pushes(BRANCH)) == 1 and not fcao_in(project.root, "status", "--json").json["amendments"]
    assert ending(follow(project, "--dismiss"))[:2] == (0, "green")
    assert "The user dismissed: Why so?" in forge.pulls[0]["body"]


@pytest.mark.slow
@pytest.mark.parametrize("theirs, rounds", [("theirs.txt", 1), ("tidy.txt", 2)], ids=["clean", "conflict"])
@pytest.mark.parametrize("when", ["during the work", "during the push"])
def test_a_push_that_races_keeps_the_persons_commit(project, forge, start, theirs, rounds, when):
    again = 'brief=$(sed "s|^+++ b/tidy.txt|wanted: tidy|")'
    start(ANSWERS.replace("brief=$(cat)", again))
    assert fcao_in(project.root, "pr").code == 0
    (first,), log = forge.pushes(BRANCH), forge.remote / "logs/refs/heads" / BRANCH
    person, before = forge.push_as_a_person(BRANCH, {theirs: "person\n"}), log.read_text().splitlines()[0]
    git(forge.remote, "update-ref", f"refs/heads/{BRANCH}", first)
    log.write_text(f"{before}\n")
    lands = f"git --git-dir={forge.remote} update-ref refs/heads/{BRANCH} {person} {first} 2>/dev/null; true"
    if when == "during the push":
        (hook := project.root / ".git/hooks/pre-push").write_text(f"#!/bin/sh\n{lands}\n")
        hook.chmod(0o755)
    else:
        usual = forge.answer

        def answer(method, address, fields):
            if address.path.endswith("/logs") and forge.pushes(BRANCH) == [first]:
                git(forge.remote, "update-ref", f"refs/heads/{BRANCH}", person)
            return usual(method, address, fields)

        forge.answer = answer
    ran = follow(project)
    if rounds == 2:
        assert "conflicts with what others pushed" in project.note("briefs")
    assert ending(ran) == (0, "green", rounds), ran.err
    last = forge.pushes(BRANCH)[-1]
    assert git(forge.remote, "rev-list", "--reverse", f"main..{BRANCH}").split() == [first, person, last]
    assert "person" in forge.file(last, theirs) and "agent" in forge.file(last, "tidy.txt")
    assert verified(project, forge, last)["valid"] and git(project.root, "rev-parse", BRANCH) == last


@pytest.mark.slow
def test_a_branch_that_a_person_rewrote_is_taken_as_it_is_and_mended(project, forge, start):
    start()
    assert fcao_in(project.root, "pr").code == 0
    theirs = forge.push_as_a_person(BRANCH, {"tidy.txt": "x"}, onto="origin/main")
    assert ending(follow(project)) == (0, "green", 0) and runs(project) == 2
    last = forge.pushes(BRANCH)[-1]
    assert git(forge.remote, "rev-list", f"main..{BRANCH}").split() == [last, theirs]


@pytest.mark.slow
@pytest.mark.parametrize("merged_at, expected", [("2020-01-01", (0, "merged", 1)), (None, (1, "closed", 1))])
def test_nothing_is_pushed_to_a_pull_request_that_ended_during_a_round(
    project, forge, start, merged_at, expected
):
    start()
    usual = forge.ci
    forge.ci = lambda commit: forge.pulls[0].update(state="closed", merged_at=merged_at) or usual(commit)
    assert ending(follow(project)) == expected == ending(follow(project))
    assert (len(forge.pushes(BRANCH)), len(forge.pulls), runs(project)) == (1, 1, 1)


@pytest.mark.slow
def test_it_waits_for_late_ci_and_with_linger_for_a_late_review(project, forge, start):
    start()
    looks = []

    def ci(commit):
        looks.append(commit)
        if len(looks) == 8:
            project.fcao("clean")
            forge.say("wanted: manual", kind="reviews", state="CHANGES_REQUESTED")
        if forge.file(commit, "manual.txt"):
            forge.pulls[0].update(state="closed", merged_at="2020-01-01")
        return [] if len(looks) < 3 else [job(conclusion=None if len(looks) < 5 else "success")]

    forge.ci = ci
    assert ending(follow(project, "--linger", "1h")) == (0, "merged", 1)


@pytest.mark.slow
def test_merge_brings_back_nothing_that_the_branch_once_took_from_main(project, forge, start):
    start()
    forge.ci = lambda commit: [job()]
    assert fcao_in(project.root, "pr").code == 0
    commit_files(project.root, {"mistake.txt": "x\n"})
    git(project.root, "push", "-q", "origin", "main")
    tree = git(project.root, "merge-tree", "--write-tree", BRANCH, "main")
    updated = git(project.root, "commit-tree", "-p", BRANCH, "-p", "main", "-m", "Update branch", tree)
    git(project.root, "push", "-q", "origin", f"{updated}:refs/heads/{BRANCH}")
    assert ending(follow(project)) == (0, "green", 0)
    git(project.root, "revert", "--no-edit", "HEAD")
    assert fcao_in(project.root, "merge").code == 0
    assert git(project.root, "diff", "--name-only", "HEAD^") == "answer.txt"
