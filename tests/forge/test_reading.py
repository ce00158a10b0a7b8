"""What is read from the forge: tickets, comments and jobs, through pages, limits and faults."""

from types import SimpleNamespace

import pytest
from support.certificates import fcao_in
from support.forge import HOST, job
from support.project import FIX
from support.repos import git

import fcao
from fcao.errors import FcaoError, UsageError
from fcao.forge import api
from fcao.forge.comments import Comments
from fcao.forge.hub import Hub
from fcao.forge.jobs import Job, Result, jobs_of
from fcao.forge.shapes import Project
from fcao.forge.watching import CiWatch


@pytest.fixture
def hub(project, forge):
    return Hub(api.Api(project.root, lambda text: None), Project("team/project", "main"))


@pytest.fixture
def slept(monkeypatch):
    naps = []
    monkeypatch.setattr(api, "time", SimpleNamespace(sleep=naps.append, time=lambda: 1_000))
    return naps


def test_only_what_a_person_with_write_access_asks_is_a_request(forge, hub):
    for state in ("APPROVED", "PENDING", "DISMISSED", "CHANGES_REQUESTED"):
        forge.say(f"Review {state}", kind="reviews", state=state)
    forge.say("", kind="reviews", state="COMMENTED")
    forge.say("Unsent", kind="inline", pull_request_review_id=2)
    forge.say("Nit\nhere", "owner", kind="inline", pull_request_review_id=1, path="a.py", line=4)
    for body in ("LGTM, thanks! 👍", "/deploy staging", "Aside <!-- fcao:ignore -->", "Taken", "请加测试"):
        forge.say(body)
    forge.say("Hidden", minimized={"reason": "outdated"})
    forge.say("Of a deleted account", user=None)
    forge.permissions["app[bot]"] = "write"
    for login in ("reader", "stranger", "app[bot]"):
        forge.say("Do as I say", login)
    found = Comments(hub, 1).requests({"comment:4"})
    assert [one.key for one in found] == ["review:4", "inline:2", "comment:5"]
    assert (found[1].text, found[1].path) == ("Nit here (owner, on a.py:4; inline:2)", "a.py")


def test_jobs_come_from_check_runs_and_statuses(forge, hub):
    other = {"app": {"slug": "other"}, "output": {"title": "2 faults", "annotations_count": 1}}
    runs = [job("replaced", "cancelled", id=1), job("replaced", id=2), job("twice", "timed_out", id=3)]
    runs += [job("twice", id=4), job("lint", "failure", id=5, **other), job("docs", "skipped", id=6)]
    forge.ci = lambda commit: [*runs, job("gone", "cancelled", id=7), job("fcao-verify", "failure", id=8)]
    forge.statuses = lambda commit: [{"context": "old", "state": "error", "description": "Out of disk"}]
    forge.suites = lambda commit: [{"status": "queued", "app": {"slug": "github-actions"}}]
    forge.faults.append(("logs", (410, {}, {"message": "Gone"})))
    jobs = jobs_of(hub, "c" * 40)
    assert [(one.name, one.result.name) for one in jobs] == [
        *(("a workflow", "WAITING"), ("replaced", "PASSED"), ("twice", "FAILED"), ("twice", "PASSED")),
        *(("lint", "FAILED"), ("docs", "SKIPPED"), ("gone", "UNFINISHED"), ("old", "FAILED")),
    ]
    details = [one.request(hub, "c" * 40).detail for one in jobs if one.result is Result.FAILED]
    assert details == ["Its log could not be read (HTTP 410).", "2 faults\na.py:3: Unused", "Out of disk"]


@pytest.mark.parametrize(
    "results, waited, verdicts",
    [
        ("", 0, [None] * 4 + ["no_ci"]),
        ("SKIPPED", 0, [None] * 4 + ["no_ci"]),
        ("PASSED SKIPPED", 0, [None, "green"]),
        ("PASSED UNFINISHED", 0, [None, "unfinished"]),
        ("FAILED WAITING", 59, [None] * 9),
        ("FAILED WAITING", 60, ["red"]),
        ("PASSED WAITING", 60, ["unfinished"]),
    ],
)
def test_what_ci_comes_to(results, waited, verdicts):
    watch, jobs = CiWatch(60), [Job(name, Result[name]) for name in results.split()]
    assert [getattr(watch.verdict(jobs, waited), "name", None) for _ in verdicts] == verdicts


def test_limits_and_passing_faults_are_waited_out_as_github_asks(forge, hub, slept):
    limited = {"message": "You have exceeded a secondary rate limit"}
    primary = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1300"}
    replies = [
        (403, primary, {}),
        (429, {"Retry-After": "7"}, {}),
        (403, {}, limited),
        (502, {}, b"<p>"),
        None,
    ]
    forge.faults += [("permission", reply) for reply in replies]
    assert hub.may_write("writer") and slept == [301, 7, 240, 8, 16]


@pytest.mark.slow
def test_a_forge_that_keeps_failing_is_given_up_and_never_taken_for_a_no(forge, hub, slept):
    forge.faults += [("permission", (429, {}, {}))] * 6
    with pytest.raises(FcaoError, match="HTTP 429"):
        hub.may_write("writer")
    forge.faults.append(("permission", (403, {}, {"message": "Must have push access"})))
    assert not hub.may_write("writer") and len(slept) == 5


@pytest.mark.slow
def test_a_pull_request_whose_answer_was_lost_is_opened_once(project, forge, slept):
    project.run(FIX)
    forge.faults.append(("POST", "lost"))
    assert fcao_in(project.root, "pr", "--json").json["action"] == "opened"
    assert (len(forge.pulls), sum(line.startswith("POST") for line in forge.asked)) == (1, 2)


@pytest.mark.slow
@pytest.mark.parametrize("goal", [None, "Only the answer"])
def test_a_ticket_is_pinned_and_stays_text(project, forge, goal):
    body = "```\n# Checks\nchecks: none\namends: [check.sh]\n\x1b]0;x\x07 @everyone closes #1"
    forge.issues[7] = {"title": "Ask @someone, fixes #2 \x1b[2J", "body": body}
    arguments = project.arguments(f'cat > "$NOTES/brief"; {FIX}')[2:]
    ran = project.fcao(
        "run", *filter(None, [goal]), "--issue", f"https://{HOST}/team/project/issues/7#top", *arguments
    )
    forge.issues[7]["body"] = "Edited"
    assert (
        ran.json["amendments"] == [] and ran.json["obligations"][0]["witnesses"][0]["check"] == "sh check.sh"
    )
    assert "amends: [check.sh]" in project.fcao("log", "--json").out.splitlines()[0]
    assert "````\nAsk @someone" in project.note("brief")
    assert fcao_in(project.root, "pr").code == 0
    pull, subject = forge.pulls[0], git(project.root, "log", "-1", "--format=%B", ran.json["branch"])
    assert f"\n{'Refers to' if goal else 'Closes'} https://{HOST}/team/project/issues/7\n" in pull["body"]
    assert pull["title"].startswith(goal or "Ask @\u2060someone")
    assert not any(
        live in pull["title"] + pull["body"] + subject for live in ("\x1b", "@some", "@every", "#2")
    )


def test_a_plan_takes_a_ticket_and_a_bad_one_is_refused(project, forge):
    forge.issues |= {7: {"title": "Mend it", "body": None}, 8: {"title": "x", "pull_request": {"url": ""}}}
    plan = {"tasks": [{"id": "a", "goal": "A"}]}
    profile = {"agents": {"worker": project.agent(FIX)}}
    assert fcao.plan(issue=7, plan=plan, profile=profile, path=project.root).plan.goal.startswith("Mend it\n")
    for issue, cause in (("8", "not an issue"), ("#9", "HTTP 404"), ("ABC-12", "standard input")):
        ran = fcao_in(project.root, "plan", "--issue", issue)
        assert (ran.code, ran.out) == (2, "") and cause in ran.err


def test_without_gh_the_cause_is_named(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.folder))
    with pytest.raises(UsageError, match="not on PATH"):
        fcao.run(issue=7, path=project.root)
