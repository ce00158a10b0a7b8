"""The manual's examples work, and its links lead somewhere."""

import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest
from support.project import FIX
from support.repos import commit_files

from fcao.cli.main import fcao as command_line
from fcao.testing.model_server import Reply, ScriptedModel, in_turn

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", page.read_text(), re.S)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists() and (not anchor or anchor in anchors(linked)), target


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES[0].read_text()))
    assert {page.name for page in PAGES[1:]} - linked == set()


@each_page
def test_every_command_that_is_shown_exists_with_its_options(page):
    lines = re.findall(r"^fcao (.*)", "".join(shell_blocks(page)), re.M)
    for line in (*lines, *re.findall(r"`fcao ([a-z][^`]*)`", prose(page))):
        name, *words = shlex.split(line.rstrip("\\"), comments=True)
        command = command_line.commands[name]
        if isinstance(command, click.Group) and words:
            command = command.commands[words[0]]
        known = {"--help", *(spelling for one in command.params for spelling in one.opts)}
        assert {word for word in words if re.fullmatch(r"--?[a-z-]+", word)} <= known, line


def run_block(block, folder):
    done = subprocess.run(["sh", "-ec", block], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_readmes_first_run_works_with_a_provider_on_loopback(project, monkeypatch):
    commit_files(project.root, {"Makefile": "test:\n\tsh check.sh\n"})
    (block,) = [one for one in shell_blocks(PAGES[0]) if "fcao merge" in one]
    block = re.sub(r"^(pipx|export|cd) .*", "", block, flags=re.M)
    with ScriptedModel(in_turn(Reply.call("bash", command=FIX), Reply("Done"))) as model:
        monkeypatch.setenv("OPENAI_API_KEY", "dummy-key-for-loopback")
        monkeypatch.setenv("OPENAI_BASE_URL", model.base_url)
        assert f"at {model.base_url}, on OpenHarness" in run_block(block, project.root)
    assert (project.root / "answer.txt").read_text() == "right\n"


@pytest.mark.slow
def test_the_tour_works(tmp_path):
    (block,) = shell_blocks(PROJECT / "docs" / "concepts.md")
    run_block(block, tmp_path)
    assert "Make the failing tests pass" in (tmp_path / "report.html").read_text()
