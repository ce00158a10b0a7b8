"""What the user is told when a supported runner gives no inventory."""

import json
import shutil

import pytest
from support.project import FIX
from support.repos import write_files


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_hook_failure_on_the_base_stops_the_run_without_blaming_the_agent(project):
    package = project.folder / "vitest"
    manifest = json.dumps({"name": "vitest", "version": "99.0.0"})
    write_files(package, {"package.json": manifest, "vitest.mjs": "console.log('      Tests  1 passed (1)')"})

    stopped = project.run(FIX, checks={"tests": f"node {package}/vitest.mjs && sh check.sh"})

    assert (stopped.code, project.branches()) == (1, [])
    assert "Vitest 99.0.0 gave no test inventory" in stopped.json["reason"]
    assert "Sent back" not in stopped.err

    write_files(package, {"package.json": "{}", "vitest.mjs": ""})
    assert project.delivered(project.fcao("resume", "--json"), "answer.txt") == "right"


def test_runner_that_no_hook_reaches_is_listed_as_not_checked(project):
    test = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
    write_files(project.root, {"test_a.py": test})

    closed = project.run(FIX, checks={"tests": 'env -i PATH="$PATH" python -m unittest && sh check.sh'})

    assert closed.code == 0
    (note,) = [note for note in closed.json["not_checked"] if "gave no test inventory" in note]
    assert note.startswith("unittest") and "`report` key" in note
