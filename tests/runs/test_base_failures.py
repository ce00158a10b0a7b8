"""A failure on the base is a witness or an excuse only if it recurs at closure. Agents are scripted."""

import pytest
from support.project import FIX
from support.repos import commit_files

PYTEST = "python -m pytest -q -p no:cacheprovider"
ANSWER_TEST = "def test_answer():\n    assert open('answer.txt').read() == 'right\\n'\n"
COMMENT = "echo '# comment' >> source.py"


def run_after_base(project, script, base_run_count, **checks):
    """Run `script` as the agent once `runs` has `base_run_count` lines and the service has started."""
    wait = f'until [ "$(cat "$NOTES/runs" | wc -l)" -ge {base_run_count} ]; do sleep 0.05; done'
    agent = project.agent(f'{wait}; touch "$NOTES/service"; {script}')
    sandbox = {"writable": [str(project.notes)]}
    return project.run(
        "", agents={"worker": agent}, checks=checks, sandbox=sandbox, topology={"max_attempts": 1}
    )


def build_service_command(project, condition="true"):
    """Return a command that passes if the service is up and `condition` holds, and logs each run."""
    notes = project.notes
    return f"test -e {notes}/service && {condition}; code=$?; echo run >> {notes}/runs; exit $code"


def build_service_test(project, condition="true"):
    command = build_service_command(project, condition)
    return f"import os\n\n\ndef test_service():\n    assert os.system({command!r}) == 0\n"


def test_check_that_failed_while_a_service_was_down_is_no_witness(project):
    command = build_service_command(project)

    outcome = run_after_base(project, COMMENT, 2, tests=command)

    assert outcome.code == 3
    assert "failed without the change at first, but passed in a rerun" in outcome.json["reason"]


def test_test_that_failed_while_a_service_was_down_is_no_witness(project):
    commit_files(project.root, {"tests/test_service.py": build_service_test(project)})

    outcome = run_after_base(project, COMMENT, 2, tests=PYTEST)

    assert outcome.code == 3
    assert "tests/test_service.py::test_service failed without the change" in outcome.json["reason"]


def test_check_that_timed_out_on_a_cold_cache_is_no_witness(project):
    notes = project.notes
    command = f"test -e {notes}/runs || {{ echo run > {notes}/runs; sleep 60; }}"

    outcome = run_after_base(project, COMMENT, 1, tests={"run": command, "timeout": "1s"})

    assert outcome.code == 3


def test_service_that_stops_before_closure_does_not_confirm_a_witness(project):
    # The service is up for exactly one run, which is the first one on the agent's tree.
    command = build_service_command(project, f"rm {project.notes}/service")

    outcome = run_after_base(project, COMMENT, 2, tests=command)

    assert outcome.code == 3


@pytest.mark.parametrize(("script", "expected_code"), [(FIX, 0), (f"{FIX}; rm source.py", 1)])
def test_check_that_no_longer_fails_on_the_base_excuses_no_regression(project, script, expected_code):
    commit_files(project.root, {"source.py": ""})
    lenient = {"run": build_service_command(project, "test -e source.py"), "expect": "no_regression"}

    outcome = run_after_base(project, script, 2, tests="sh check.sh", old=lenient)

    assert outcome.code == expected_code, outcome.out


@pytest.mark.slow
@pytest.mark.parametrize("hides_regression", [False, True])
def test_test_that_no_longer_fails_on_the_base_excuses_no_regression(project, hides_regression):
    service_test = build_service_test(project, "test -e source.py")
    commit_files(project.root, {"source.py": "", "tests/test_service.py": service_test})
    edit_test = "sed -i.local 's/test -e source.py/true/' tests/test_service.py" if hides_regression else ""
    lenient = {"run": PYTEST, "expect": "no_regression"}

    outcome = run_after_base(
        project, f"{FIX}; rm source.py; {edit_test}", 2, tests="sh check.sh", old=lenient
    )

    assert outcome.code == 1
    assert "fails in tests/test_service.py::test_service" in outcome.json["reason"]


def test_failure_that_recurs_on_the_base_stays_a_known_failure(project):
    checks = {"tests": "sh check.sh", "old": {"run": "false", "expect": "no_regression"}}

    outcome = project.run(FIX, checks=checks)

    assert (outcome.code, outcome.json["known_failures"]) == (0, ["false"])


@pytest.mark.slow
def test_only_the_witness_tests_are_rerun(project):
    other_test = f"def test_other():\n    open('{project.notes}/runs', 'a').write('run\\n')\n"
    commit_files(project.root, {"tests/test_answer.py": f"{ANSWER_TEST}\n\n{other_test}"})

    outcome = project.run(FIX, checks={"tests": PYTEST}, sandbox={"writable": [str(project.notes)]})

    (witness,) = outcome.json["obligations"][0]["witnesses"]
    assert (witness["tests"], witness["rerun_count"]) == (["tests/test_answer.py::test_answer"], 7)
    assert (project.notes / "runs").read_text().split() == ["run", "run"]


@pytest.mark.slow
def test_witness_that_depends_on_an_earlier_test_is_confirmed_by_whole_runs(project):
    tests = (
        "loaded = []\n\n\ndef test_load():\n    loaded.append(open('answer.txt').read())\n\n\n"
        "def test_answer():\n    assert loaded == ['right\\n']\n"
    )
    commit_files(project.root, {"tests/test_answer.py": tests})

    outcome = project.run(FIX, checks={"tests": PYTEST})

    assert outcome.json["obligations"][0]["witnesses"][0]["tests"] == ["tests/test_answer.py::test_answer"]
    assert not any("failed in a rerun" in line for line in outcome.json["not_checked"])


def test_skipped_test_is_listed_as_not_checked(project):
    skipped_test = "import pytest\n\n\n@pytest.mark.skip\ndef test_database():\n    assert False\n"
    commit_files(
        project.root, {"tests/test_db.py": f"{skipped_test}\n\ndef test_other():\n    assert True\n"}
    )

    outcome = project.run(FIX, checks={"tests": "sh check.sh", "suite": PYTEST})

    expected = (
        "These tests were skipped or expected to fail, and never passed: tests/test_db.py::test_database."
    )
    assert expected in outcome.json["not_checked"]


@pytest.mark.slow
def test_failure_on_the_base_that_recurs_only_in_isolation_excuses_no_regression(project):
    setup_test = "connections = []\n\n\ndef test_connect():\n    connections.append(1)\n\n\n"
    service_test = build_service_test(project, "test -e source.py") + "    assert connections\n"
    commit_files(project.root, {"source.py": "", "tests/test_service.py": setup_test + service_test})
    lenient = {"run": PYTEST, "expect": "no_regression"}

    outcome = run_after_base(project, f"{FIX}; rm source.py", 2, tests="sh check.sh", old=lenient)

    assert outcome.code == 1
    assert "fails in tests/test_service.py::test_service" in outcome.json["reason"]


@pytest.mark.slow
def test_test_that_no_longer_fails_on_the_base_excuses_no_import_error(project):
    service_test = f"import source\n{build_service_test(project)}"
    commit_files(project.root, {"source.py": "", "tests/test_service.py": service_test})
    lenient = {"run": PYTEST, "expect": "no_regression"}

    outcome = run_after_base(project, f"{FIX}; echo '(' > source.py", 2, tests="sh check.sh", old=lenient)

    assert outcome.code == 1
    assert "fails in tests/test_service.py::test_service" in outcome.json["reason"]


def test_check_that_fails_in_a_rerun_on_the_final_tree_is_listed_as_not_checked(project):
    command = f"sh check.sh && mkdir {project.notes}/once"
    checks = {"tests": "sh check.sh", "unstable": command}

    outcome = project.run(FIX, checks=checks, sandbox={"writable": [str(project.notes)]})

    expected = f"`{command}` passed on the final tree at first, but failed in a rerun."
    assert expected in outcome.json["not_checked"]


@pytest.mark.slow
def test_witness_is_rerun_without_the_steps_around_its_runner(project):
    commit_files(project.root, {"tests/test_answer.py": ANSWER_TEST})
    command = f"echo run >> {project.notes}/runs && {PYTEST}"

    outcome = project.run(FIX, checks={"tests": command}, sandbox={"writable": [str(project.notes)]})

    assert outcome.json["obligations"][0]["witnesses"][0]["rerun_count"] == 7
    assert len((project.notes / "runs").read_text().split()) == 4


@pytest.mark.parametrize(
    "command",
    ["mkdir out && sh check.sh", "sh check.sh || test -e out || ! touch out"],
    ids=["fails_on_a_used_copy", "passes_on_a_used_copy"],
)
def test_check_that_needs_a_clean_copy_is_still_a_witness(project, command):
    outcome = project.run(FIX, checks={"tests": command})

    assert outcome.json["obligations"][0]["witnesses"][0]["rerun_count"] == 7


@pytest.mark.slow
def test_test_that_passes_in_its_last_rerun_on_the_base_is_no_witness(project):
    # The base's first run tries the test twice, so its ninth try is the seventh rerun.
    counting_test = f"""def test_answer():
    if open('answer.txt').read() == 'wrong\\n':
        with open('{project.notes}/runs', 'a+') as runs:
            runs.write('x')
            assert runs.tell() == 9
"""
    commit_files(project.root, {"tests/test_answer.py": counting_test})

    outcome = project.run(FIX, checks={"tests": PYTEST}, sandbox={"writable": [str(project.notes)]})

    assert outcome.code == 3


def test_secondary_suite_that_cannot_start_on_either_tree_is_listed_as_not_checked(project):
    makefile = "test:\n\t@sh check.sh\n"
    manifest = '{"scripts": {"test": "sh test.sh"}}'
    commit_files(
        project.root, {"Makefile": makefile, "web/package.json": manifest, "web/test.sh": "exit 127\n"}
    )

    outcome = project.run(FIX, checks=None)

    assert outcome.code == 0, outcome.err
    assert any("did not pass on the base either" in line for line in outcome.json["not_checked"])
