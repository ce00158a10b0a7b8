"""Supported runners that run where their hook fails, or is hard to reach."""

import json
import shutil

import pytest

pytestmark = pytest.mark.anyio
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs node")

PYTHON_TEST = {"test_a.py": "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"}
JUNIT = '<testsuite><testcase classname="cart" name="totals"/></testsuite>'


def write_future_runner(project, name, output):
    """Install a runner with a known package name and none of the internals that its hook uses."""
    project.write(
        {
            "package.json": "{}",
            f"node_modules/{name}/package.json": json.dumps({"name": name, "version": "99.1.0"}),
            f"node_modules/{name}/bin/{name}": f"console.log({json.dumps(output)})",
        }
    )
    return f"node node_modules/{name}/bin/{name}"


@needs_node
@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("vitest", "      Tests  2 passed (2)"),
        ("jest", "Tests:       2 passed, 2 total"),
        ("mocha", "  2 passing (3ms)"),
        ("vitest", "a summary in a new format"),
    ],
)
async def test_runner_whose_hook_fails_does_not_pass(run, project, name, output):
    result = await run(write_future_runner(project, name, output))

    assert (result.status, result.receipt.exit_code) == ("CUT_SHORT", 0)
    assert f"fcao: {name.title()} 99.1.0 gave no test inventory" in result.output
    assert "`report` key" in result.output


@needs_node
async def test_inventory_of_another_runner_does_not_hide_a_hook_failure(run, project):
    command = write_future_runner(project, "jest", "Tests:       2 passed, 2 total")

    result = await run(f"python -m unittest && {command}", PYTHON_TEST)

    assert (result.status, result.tests) == ("CUT_SHORT", {"test_a.py::A::test_a": "PASSED"})


@needs_node
async def test_junit_report_replaces_a_failed_hook(run, project):
    command = write_future_runner(project, "vitest", "      Tests  1 passed (1)")

    result = await run(f"{command} && cp junit.txt out.report", {"junit.txt": JUNIT}, report="out.report")

    assert (result.status, result.tests) == ("PASSED", {"cart::totals": "PASSED"})


@needs_node
@pytest.mark.parametrize("arguments", ["--version", "list", "bench"])
async def test_runner_that_is_not_asked_to_run_tests_passes(run, project, arguments):
    command = write_future_runner(project, "vitest", "99.1.0")
    assert (await run(f"{command} {arguments}")).status == "PASSED"


async def test_runner_in_an_emptied_environment_passes_on_its_exit_status(run):
    result = await run('env -i PATH="$PATH" python -m unittest', PYTHON_TEST)
    assert (result.status, result.tests, result.receipt.tests_seen) == ("PASSED", None, 1)


@pytest.mark.slow
async def test_runner_under_tox_gives_an_inventory(run, installer):
    tox = installer.install_python_packages("tox") / "tox"
    config = "[testenv]\nskip_install = true\nset_env = PYTHONPATH = more\ncommands = python -m unittest\n"
    files = {
        "tox.ini": config,
        "more/helper.py": "",
        "test_a.py": "import helper\n" + PYTHON_TEST["test_a.py"],
    }

    result = await run(f'VIRTUALENV_OVERRIDE_APP_DATA="$TMPDIR/data" {tox} -q -e py', files)

    assert (result.status, result.tests) == ("PASSED", {"test_a.py::A::test_a": "PASSED"})
