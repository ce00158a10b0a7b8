"""The commands that read a world, merge it and clean up after it."""

import base64
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest
from support.project import FIX
from support.repos import commit_files, git, write_files

from fcao.schemas import SCHEMAS, schema_named

SECOND_TRY = f"if test $FCAO_ATTEMPT = 1; then echo nearly | tee answer.txt; else {FIX}; fi"
TABLES = "world agent task edge delegation estimate artifact lcc verification event closure"


def test_the_demo_closes_and_sends_a_false_done_back(project, tmp_path, home):
    write_files(
        home, {".config/fcao/config.yaml": "agents: {worker: {command: ['false']}}\nchecks: 'false'\n"}
    )
    ran = project.fcao("demo", str(tmp_path / "a demo"), "--json")
    assert (ran.code, ran.json["decision"], ran.task("slugs")["attempts"]) == (0, "SPLIT", 2), ran.err
    assert "scripted" in ran.err and "Sent back" in ran.err and ran.json["metrics"]["input_tokens"] > 0
    again = project.fcao("demo", str(tmp_path / "a demo"))
    assert again.code == 2 and "empty folder" in again.err


@pytest.mark.slow
def test_a_world_reads_the_same_through_every_command(project):
    ran = project.run(SECOND_TRY, plan=[{"id": "a", "goal": "Mend it"}])
    world_id, below = ran.json["world_id"], project.root / "below"
    below.mkdir()
    assert project.fcao("status", world_id[:4], "--json", cwd=below).json == ran.json
    assert f"fcao/{world_id}" in project.fcao("status", "--watch").out
    assert [one["world_id"] for one in project.fcao("list", "--json").json] == [world_id]
    assert world_id in project.fcao("list").out
    assert "-wrong\n+right\n" in project.fcao("diff").out
    assert project.fcao("diff", "--task", "a", "--json").json["files"] == ["answer.txt"]
    story = project.fcao("why", "a").out
    assert all(words in story for words in ("Expected", "Sent back", "| nearly", "attempt 2", "Transcript"))
    assert all(Path(path).exists() for path in project.fcao("why", "a", "--json").json["files"].values())
    assert (project.fcao("why", "ghost").code, project.fcao("status", "ghost").code) == (2, 2)
    assert project.fcao("replay", "--json").json["events"] == len(project.fcao("log").out.splitlines())
    with closing(sqlite3.connect(project.root / ".fcao/ledger.db")) as ledger:
        assert all(ledger.execute(f"SELECT * FROM {table}").fetchall() for table in TABLES.split())
        assert ledger.execute("SELECT state, branch FROM world").fetchall() == [
            ("CLOSED", ran.json["branch"])
        ]


def test_what_a_world_prints_and_stores_fits_the_schemas(project):
    world = project.run(SECOND_TRY, "--split", "always", plan=[{"id": "a", "goal": "Mend it"}]).json
    log = [json.loads(line) for line in project.fcao("log", "--json").out.splitlines()]
    data = {event["event_type"]: event["data"] for event in log}
    statement = json.loads(base64.b64decode(json.loads(Path(world["certificate"]).read_text())["payload"]))
    samples = {
        "outcome": [world],
        "agent-identity": world["agents"],
        "task-node": world["tasks"],
        "event-receipt": log,
        "delegation-contract": [data["DELEGATE"]["contract"]],
        "lcc": [data["LCC"]["lcc"]],
        "closure-certificate": [statement["predicate"]],
    }
    for name, instances in samples.items():
        validator = jsonschema.Draft202012Validator(schema_named(name))
        assert not [error for instance in instances for error in validator.iter_errors(instance)]
        assert not validator.is_valid({"status": 1})
    assert data.keys() >= {
        "WORLD_OPEN",
        "ESTIMATE",
        "CHOOSE_TOPOLOGY",
        "DISPATCH",
        "VERIFY",
        "MERGE",
        "CLOSE",
        "COMMIT",
    }
    assert [event["ctcl"]["causal_parent"] for event in log] == [None] + [
        event["event_id"] for event in log[:-1]
    ]
    assert [event["previous_hash"] for event in log[1:]] == [event["hash"] for event in log[:-1]]


@pytest.mark.parametrize("name", SCHEMAS)
def test_each_schema_is_valid(name):
    jsonschema.Draft202012Validator.check_schema(schema_named(name))


def test_schema_prints_one_or_lists_them(project):
    assert "tasks" in project.fcao("schema", "plan").json["properties"]
    unknown = project.fcao("schema", "paln")
    assert (unknown.code, unknown.out) == (2, "") and "event-receipt" in unknown.err


def test_the_work_of_a_world_that_did_not_close_can_be_read_but_not_merged(project):
    assert project.run("echo nearly > answer.txt").code == 1
    assert "+nearly" in project.fcao("diff").out
    status = project.fcao("status")
    assert status.code == 0 and "| nearly" in status.out
    assert project.fcao("merge").code == 1


def test_merge_works_beside_uncommitted_work_and_only_once(project):
    write_files(project.root, {"draft.txt": "mine"})
    (project.root / "answer.txt").chmod(0o600)
    project.run(FIX)
    assert project.fcao("merge", "--json").json["checked_again"] is False
    assert git(project.root, "show", "HEAD:answer.txt") == "right"
    assert git(project.root, "status", "--porcelain") == "?? draft.txt"
    assert (project.root / "answer.txt").stat().st_mode & 0o777 == 0o600
    assert "already" in project.fcao("merge").out


def test_merge_checks_again_when_the_branch_has_moved(project):
    project.run(FIX)
    moved = commit_files(project.root, {"check.sh": "grep -x other answer.txt\n"})
    refused = project.fcao("merge")
    assert refused.code == 1 and "`sh check.sh` failed" in refused.err
    assert (git(project.root, "rev-parse", "HEAD"), git(project.root, "status", "--porcelain")) == (moved, "")
    commit_files(project.root, {"check.sh": "grep right answer.txt\n"})
    assert project.fcao("merge", "--json").json["checked_again"] is True
    assert git(project.root, "show", "HEAD:answer.txt") == "right"


@pytest.mark.slow
def test_clean_keeps_undelivered_work_unless_it_is_named(project):
    delivered, dropped = (
        project.run(FIX).json,
        project.run(FIX, "--base", "HEAD", world={"id": "dropped"}).json,
    )
    failed = project.run("echo nearly > answer.txt").json["world_id"]
    git(project.root, "branch", "-D", dropped["branch"])
    removed = {one["world_id"]: one["removed"] for one in project.fcao("clean", "--json").json["worlds"]}
    assert removed == {delivered["world_id"]: True, "dropped": False, failed: False}
    assert git(project.root, "show", f"{delivered['branch']}:answer.txt") == "right"
    assert project.fcao("clean", failed[:-1]).code != 0 and "+nearly" in project.fcao("diff").out
    assert project.fcao("clean", failed).code == 0
    assert "was removed" in project.fcao("diff").err and "was removed" in project.fcao("resume").err


def test_clean_removes_the_private_environments(project, home):
    commit_files(project.root, {"package.json": "{}"})
    assert project.run(FIX, workspace={"setup": "mkdir node_modules && touch node_modules/built"}).code == 0
    assert list(home.rglob("built")) and project.fcao("clean", "--json").json["environments_removed"]
    assert list(home.rglob("built")) == []


def test_init_writes_the_found_checks_and_overwrites_nothing(project):
    write_files(project.root, {"Makefile": "test:\n\tsh check.sh\n"})
    assert "make test" in project.fcao("init", "--json").json["checks"].values()
    assert "make test" in (project.root / "fcao.yaml").read_text()
    assert project.fcao("init").code == 2


def test_doctor_names_each_fault_with_its_remedy(project, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", project.file("not a folder", ""))
    sick = project.fcao("doctor", "--json")
    faults = {one["subject"]: one["detail"] for one in sick.json["findings"] if not one["ok"]}
    assert (sick.code, faults.keys()) == (1, {"folders", "provider"})
    monkeypatch.delenv("XDG_DATA_HOME")
    assert "--check" in sick.out and "oh " in faults["provider"]
    profile = project.file("good.json", {"agents": {"default": project.agent("")}, "checks": "sh check.sh"})
    well = project.fcao("doctor", "--profile", profile)
    assert well.code == 0 and all(
        word in well.out for word in ("git", "provider", "sh check.sh", "confinement")
    )
