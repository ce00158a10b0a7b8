"""What a report says of each kind of world, and what it must not."""

import html
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.project import FIX
from support.repos import git

import fcao
from benchmarks.report import WORLD, large_world
from benchmarks.rig import Rig
from fcao.ledger.store import Ledger
from fcao.web.report import report_of
from fcao.workspace.checkout import Checkout

slow = pytest.mark.slow
MARKUP = "\"'><img/src=x/onerror=alert(1)><script>alert(1)</script>{{7*7}}"
CONTROLS = "\x1b[31m\x07\u202e"
SPELLED = r"\x1b[31m\x07\u202e"
SECRET = "sk-live-Zq83hTn27LpWx0Vb45Kd"


def report(project):
    with closing(Ledger(project.root / ".fcao")) as ledger:
        return report_of(Checkout.find(project.root), ledger, ledger.find(None))


def words(page, section):
    inner = re.search(rf'<section id="{section}">(.*?)</section>', page, re.S)[1]
    return " ".join(
        html.unescape(
            re.sub(r"</?(code|bdi|ins|del)>|(<[^>]+>)", lambda tag: " " * bool(tag[2]), inner)
        ).split()
    )


def hostile_world(project):
    async def agent(request):
        Path(request.workdir, f"<img src=x onerror=alert(1)>{CONTROLS}\n.txt").write_text(MARKUP + CONTROLS)
        Path(request.workdir, "answer.txt").write_text(MARKUP + CONTROLS)
        return MARKUP + CONTROLS

    task = {"id": MARKUP, "goal": MARKUP + CONTROLS, "check": "sh check.sh # </code><img src=x>"}
    profile = {"checks": {"tests": "sh check.sh"}, "topology": {"max_attempts": 1}}
    options = {"plan": {"tasks": [task]}, "profile": profile, "agents": {"worker": agent}, "split": "always"}
    assert fcao.run(MARKUP + CONTROLS, path=project.root, **options).state == "ESCALATED"


def test_everyones_text_stays_text(project):
    hostile_world(project)
    page = report(project)
    assert not re.search("<img|[\x1b\x07\u202e]", page) and page.count("<script") == 1
    for section in ("verdict", "changes", "tasks"):
        assert MARKUP + SPELLED in words(page, section)
    assert MARKUP in words(page, "timeline") and "Not done ESCALATED" in words(page, "verdict")
    assert f"<img src=x onerror=alert(1)>{SPELLED}\\n.txt" in words(page, "changes")
    assert "at work" not in words(page, "tasks").lower() and "root (stopped)" in page
    assert "`sh check.sh" not in words(page, "verdict") and "<code>" not in words(page, "twin")


def test_a_closed_world_with_odd_files_before_and_after_cleaning(project, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", SECRET)
    (project.root / "settings").write_text(f"key = {SECRET}\n")
    for name in ("old", "plain"):
        (project.root / name).write_text(f"the text of {name}\n")
    git(project.root, "add", ".")
    git(project.root, "commit", "-m", "More")
    odd = "rm settings; mv old new; ln -sf new plain; printf '\\0\\1' > blob"
    ran = project.run(f"{FIX}; {odd}; seq 200000 > big; printf '%05000d' 1 > wide")
    assert ran.code == 0, ran.err
    page = report(project)
    assert SECRET not in page and str(project.folder) not in page and len(page) < 200_000
    assert re.findall(r'<section id="(\w+)"', page)[:3] == ["verdict", "evidence", "changes"]
    assert "Done CLOSED" in words(page, "verdict") and "Tokens and money are not known" in words(
        page, "verdict"
    )
    assert "$0" not in page and "Scripted" not in page
    assert "sh check.sh failed on the base, and passes now" in words(page, "evidence")
    assert all(gap.replace("`", "") in words(page, "evidence") for gap in ran.json["not_checked"])
    changes = words(page, "changes")
    for said in (
        *(
            "7 files, +200,003 −3",
            "blob new binary or very large",
            "old → new +0 −0",
            "198,501 lines left out",
        ),
        *(
            "-key = [secret:SHOP_API_KEY]",
            "[4,001 characters left out]",
            "-wrong +right",
            "-the text of plain",
        ),
    ):
        assert said in changes
    assert "Read and merge" in words(page, "verdict")
    assert project.fcao("clean").code == 0
    assert words(report(project), "changes") == changes


@slow
def test_a_merged_result_needs_nobody(project):
    world_id = project.run(FIX).json["world_id"]
    for command in ("merge", "clean"):
        assert project.fcao(command, world_id).code == 0
        verdict = words(report(project), "verdict")
        assert "What needs me? Nothing" in verdict and "fcao merge" not in verdict


@slow
def test_a_hidden_checks_output_stays_out(project):
    (project.folder / "holdout").mkdir()
    (project.folder / "holdout" / "judge.sh").write_text("echo the-hidden-answer; false")
    checks = {"holdout": {"run": "sh judge.sh", "hidden": str(project.folder / "holdout")}}
    ran = project.run(FIX, checks=checks, topology={"max_attempts": 1})
    page = report(project)
    assert ran.code == 1 and "the-hidden-answer" not in page and "The check is hidden" in page
    project.fcao("clean", ran.json["world_id"])
    page = report(project)
    assert "was removed" in words(page, "changes") and "only a new run" in words(page, "verdict")


@slow
def test_worlds_that_run_were_killed_or_have_no_files(project):
    run = project.start('echo here > "$NOTES/began"; sleep 60')
    project.note("began")
    assert "At work" in words(report(project), "verdict")
    run.kill()
    run.communicate()
    assert "No driver is running it" in words(report(project), "verdict")
    assert project.run("echo The answer is 42", workspace={"kind": "none"}, checks="none").code == 0
    page = report(project)
    assert "0 of 1 checked 1 rests on a claim alone" in words(page, "verdict")
    assert "has no files" in words(page, "changes") and "The answer is 42" in words(page, "tasks")


@slow
@pytest.mark.damages_ledger
def test_a_ledger_that_lost_its_end_gets_no_report(project):
    project.run(FIX)
    with closing(sqlite3.connect(project.root / ".fcao/ledger.db", isolation_level=None)) as database:
        for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            database.execute(f"DROP TRIGGER {name}")
        database.execute("DELETE FROM event WHERE seq > 10")
    refused = project.fcao("report")
    assert refused.code == 1 and "is damaged" in refused.err


@slow
def test_the_command_and_the_demos_label(project):
    assert project.fcao("report").code == 2
    assert project.fcao("demo", str(project.folder / "blog")).code == 0
    here = {"cwd": project.folder / "blog"}
    written = Path(project.fcao("report", **here).out.strip()).read_text()
    assert "Scripted model" in written and written == project.fcao("report", "-o", "-", **here).out
    assert "3 agents, chosen" in words(written, "quote") and "Work on slugs Atlas" in words(
        written, "lineage"
    )
    refused = project.fcao("report", "-o", "no/such/folder.html", **here)
    assert refused.code == 2 and "no/such/folder.html" in refused.err


@slow
def test_in_a_browser_nothing_runs_and_nothing_can_be_asked_for(project, browsing):
    hostile_world(project)
    with browsing(Path(project.file("report.html", report(project))).as_uri()) as page:
        assert page.inner_text(".goal") == MARKUP + SPELLED and page.locator("img").count() == 0
        assert page.locator(".box text:not(.mark)").nth(2).text_content() == f"{MARKUP[:16]}…"
        assert page.evaluate("fetch('data:,').then(() => 'sent', () => 'refused')") == "refused"
        assert all("Content Security Policy" in line for line in page.logged)
        page.logged.clear()


@slow
def test_a_large_world_fits_a_narrow_window_and_steps_by_keyboard(tmp_path, browsing):
    rig, file = Rig(tmp_path, {"file": "text\n"}), tmp_path / "report.html"
    large_world(rig, 200)
    assert rig.start("report", WORLD, "-o", str(file)).wait() == 0
    with browsing(file.as_uri(), viewport={"width": 360, "height": 700}, color_scheme="dark") as page:
        assert page.locator(".box").count() == 201
        page.get_by_label("Earlier version").focus()
        for _ in page.locator("#versions p").all():
            page.keyboard.press("Enter")
        expect(page.locator("#versions p:visible")).to_contain_text("Version 1 of")
        assert page.locator(".box:not(.to-come)").count() == 1
        page.get_by_label("Later version").press("Enter")
        assert page.locator(".box.changed").count() == 200
        page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
