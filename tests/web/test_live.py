"""`fcao ui` in a real browser."""

import pytest
from playwright.sync_api import expect
from support.project import FIX, result, wait_until

slow = pytest.mark.slow
HELD = 'echo here > "$NOTES/began"; until [ -e "$NOTES/go" ]; do sleep 0.05; done'


def closed(project):
    """Once the driver that the page started has ended too."""
    world = project.fcao("status", "--watch", "--json").json
    assert world["state"] == "CLOSED", world["reason"]
    return world


def enter(page):
    page.click(".world a")
    page.wait_for_selector("#verdict")


def test_a_run_is_followed_and_its_gate_approved_with_no_reload(project, ui, browsing):
    with browsing(ui.door.as_uri(), ui.url) as page:
        expect(page.locator("main")).to_contain_text("No world has been run here yet")
        run = project.start(f"{HELD}; {FIX}", "--risk", "R4")
        try:
            enter(page)
            expect(page.locator("h1")).to_contain_text("At work")
            page.evaluate("window.isSamePage = true")
            page.click("#task-root summary")
        finally:
            (project.notes / "go").touch()
            run.communicate(timeout=90)
        expect(page.locator("h1")).to_contain_text("Waiting for your approval")
        expect(page.locator("#changes .add")).to_have_text("+right")
        expect(page.locator("#task-root summary")).to_be_focused()
        expect(page.locator("#task-root .facts")).to_be_visible()
        assert project.branches() == []
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("h1")).to_contain_text("Done")
        assert page.evaluate("window.isSamePage") and page.context.cookies() == []
    assert project.branches() == [closed(project)["branch"]]


@slow
def test_a_half_typed_answer_outlives_updates_and_reaches_the_agent(project, ui, browsing):
    asks = result({"status": "blocked", "question": "Which word?"})
    script = f"""case $FCAO_TASKS in
        asker) if grep -q 'says: use right'; then {FIX}; else {asks}; fi;;
        *) {HELD}; touch other;; esac"""
    plan = [{"id": "asker", "goal": "Mend"}, {"id": "other", "goal": "Add", "check": "test -f other"}]
    run = project.start(script, "--split", "always", plan=plan, twin={"mode": "off"})
    try:
        with browsing(ui.door.as_uri(), ui.url, viewport={"width": 1000, "height": 500}) as page:
            enter(page)
            box = page.get_by_label("Your answer")
            box.click()
            page.keyboard.type("use ri")
            place = box.bounding_box()
            (project.notes / "go").touch()
            expect(page.locator("h1")).to_contain_text("Waiting for your answer")
            assert page.evaluate("scrollY") > 0 and abs(box.bounding_box()["y"] - place["y"]) < 2
            page.keyboard.type("ght")
            page.keyboard.press("Tab")
            page.keyboard.press("Enter")
            expect(page.locator("h1")).to_contain_text("Done")
    finally:
        (project.notes / "go").touch()
        run.communicate(timeout=90)
    closed(project)


@slow
def test_stop_resume_reject_and_reopen(project, ui, browsing):
    script = f'cat >> "$NOTES/briefs"; {HELD}; {FIX}; echo $$ >> turns'
    run = project.start(script, "--risk", "R4")
    with browsing(ui.door.as_uri(), ui.url) as page:
        headline = expect(page.locator("h1"))
        enter(page)
        project.note("began")
        page.get_by_role("button", name="Stop").click()
        run.communicate(timeout=90)
        assert run.returncode == 130
        (project.notes / "go").touch()
        page.get_by_label("A hint").fill("first hint")
        page.get_by_role("button", name="Resume").click()
        page.get_by_label("Or say what is wrong").fill("too short")
        page.get_by_role("button", name="Reject").click()
        headline.to_contain_text("Not done")
        page.get_by_role("button", name="Resume").click()
        page.get_by_role("button", name="Approve").click()
        headline.to_contain_text("Done")
        page.click("#send-back summary")
        page.get_by_label("What is wrong").fill("once more")
        page.get_by_role("button", name="Reopen").click()
        page.get_by_role("button", name="Approve").click()
        headline.to_contain_text("Done")
        ui.process.terminate()
        expect(page.locator("#offline")).to_contain_text("may be out of date")
        page.goto("about:blank")
        page.logged[:] = [line for line in page.logged if "net::ERR_" not in line]
    closed(project)
    assert all(words in project.note("briefs") for words in ("first hint", "too short", "once more"))


@slow
def test_a_persons_task_and_review_are_answered(project, ui, browsing):
    plan = [{"id": "mend", "goal": "Mend it", "agent": "human", "check": "sh check.sh"}]
    agents = {"worker": project.agent("true"), "twin": "human"}
    waiting = project.run("", "--risk", "R3", "--split", "always", plan=plan, agents=agents)
    with browsing(ui.door.as_uri(), ui.url) as page:
        enter(page)
        while "A review for you" in page.inner_text("#next"):
            page.get_by_role("button", name="Approve").click()
            expect(page.locator("#next")).to_contain_text("A task for you")
        folder = page.locator("#next .places code").last.inner_text()
        assert waiting.code == 3 and folder.startswith(".fcao/people/")
        (project.root / folder / "answer.txt").write_text("right\n")
        page.get_by_role("button", name="It is done").click()

        def approves_until_done():
            for button in page.get_by_role("button", name="Approve").all()[:1]:
                ask = page.get_attribute(".ask", "id")
                button.click()
                expect(page.locator(f"#{ask}")).to_have_count(0)
            return "Done" in page.inner_text("h1")

        wait_until(approves_until_done)
        expect(page.locator("#twin")).to_contain_text("by a person")
    closed(project)


@slow
def test_the_token_can_be_pasted_and_no_page_may_frame_it(project, ui, browsing):
    framing = project.file("framing.html", f'<iframe src="{ui.url}/?token={ui.token}"></iframe>')
    with browsing(ui.url, "file://") as page:
        page.get_by_label("Token").fill(f" {ui.token} ")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_contain_text("Runs")
        assert ["401" in line for line in page.logged] == [True]
        page.goto(f"file://{framing}")
        assert any("frame-ancestors" in line for line in page.logged)
        page.logged.clear()
