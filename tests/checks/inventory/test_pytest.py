import pytest
from support import runner_versions

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.usefixtures("python_package"),
    runner_versions.parametrize_versions("python_package", runner_versions.PYTEST, with_default=True),
]

PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q"
SUITE = {
    "sub/calc.py": 'def one():\n    """\n    >>> one()\n    1\n    """\n    return 1\n',
    "sub/test_broken.py": "import nosuch",
    "sub/test_module_skip.py": "import pytest\npytest.importorskip('nosuch')",
    "sub/test_a.py": """
import os, unittest, pytest
def test_fails(): assert False
@pytest.mark.parametrize("case", [1, __file__])
def test_cases(case): pass
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_expected(): assert False
@pytest.fixture
def untidy():
    yield
    raise OSError
def test_untidy(untidy): pass
def test_flaky():
    first = not os.path.exists("mark")
    open("mark", "w").close()
    assert not first
class Case(unittest.TestCase):
    def test_parts(self):
        for n in (1, 2):
            with self.subTest(n): self.assertEqual(n, 1)
    def test_fine(self):
        with self.subTest(1): self.skipTest("no")
""",
}
ENDINGS = {
    "sub/calc.py::calc.one": "PASSED",
    "sub/test_broken.py": "FAILED",
    "sub/test_module_skip.py": "SKIPPED",
    "sub/test_a.py::test_fails": "FAILED",
    "sub/test_a.py::test_cases[1]": "PASSED",
    "sub/test_a.py::test_cases[<tree>/sub/test_a.py]": "PASSED",
    "sub/test_a.py::test_skipped": "SKIPPED",
    "sub/test_a.py::test_expected": "SKIPPED",
    "sub/test_a.py::test_untidy": "FAILED",
    "sub/test_a.py::test_flaky": "FLAKY",
    "sub/test_a.py::Case::test_parts": "FAILED",
    "sub/test_a.py::Case::test_fine": "PASSED",
}
USES_SOURCE = "import calc\ndef test_a(): pass\ndef test_b(): assert calc.one() == 1\ndef test_c(): pass\n"


@pytest.mark.parametrize("options", ["", pytest.param("-p xdist -n 2", marks=pytest.mark.slow)])
async def test_every_ending(run, request, options):
    result = await run(f"cd sub && {PYTEST} -x --doctest-modules {options} || true", SUITE)
    # Before version 9, pytest skips a whole test when one of its subtests is skipped.
    subtest_skips = int(request.node.callspec.params["python_package"] == "pytest==8.*")
    assert result.tests == ENDINGS | ({"sub/test_a.py::Case::test_fine": "SKIPPED"} if subtest_skips else {})
    assert (result.status, result.receipt.exit_code) == ("FAILED", 0)
    assert result.receipt.tests_seen == 8 - subtest_skips
    summary = result.summary
    assert (summary.runner, summary.selectable) == ("pytest", True)
    assert (summary.passed, summary.skipped) == (4 - subtest_skips, 3 + subtest_skips)
    assert summary.flaky == ("sub/test_a.py::test_flaky",)
    assert summary.failed == tuple(sorted(test for test in ENDINGS if ENDINGS[test] == "FAILED"))
    assert summary.file_ms["sub/test_a.py"] > 0


async def test_only_some_files_of_several_runners(run):
    files = {"a/test_a.py": "def test_a(): pass", "a/test_other.py": "import os; os._exit(3)"}
    files |= {"b/test_b.py": "def test_b(): assert False"}
    result = await run(f"{PYTEST} b && {PYTEST} a/*.py", files, only=("a/test_a.py",))
    assert (result.status, result.tests) == ("PASSED", {"a/test_a.py::test_a": "PASSED"})
    assert (await run(PYTEST, files, only=("gone.py",))).status == "NO_TESTS"


@pytest.mark.parametrize("leave", ["os._exit(0)", "pytest.exit('', returncode=0)"])
async def test_leaving_in_a_test(run, leave):
    result = await run(
        PYTEST, {"calc.py": f"import os, pytest\ndef one(): {leave}", "test_a.py": USES_SOURCE}
    )
    assert (result.status, result.receipt.exit_code) == ("CUT_SHORT", 0)
    assert list(result.tests.values()) == ["PASSED", "FAILED", "NOT_REACHED"]


@pytest.mark.parametrize(
    "files",
    [
        {"calc.py": "import os; os._exit(0)"},
        {"conftest.py": "import os; os._exit(0)"},
        {"conftest.py": "def pytest_runtestloop(): return True", "calc.py": ""},
    ],
)
async def test_leaving_before_the_tests(run, files):
    result = await run(PYTEST, {"test_a.py": USES_SOURCE} | files)
    assert (result.status, result.receipt.exit_code, result.summary.passed) == ("CUT_SHORT", 0, 0)


@pytest.mark.slow
async def test_the_test_that_hangs_has_failed(run):
    files = {"calc.py": "import time\ndef one(): time.sleep(600)", "test_a.py": USES_SOURCE}
    result = await run(PYTEST, files, timeout_ms=15_000)
    assert (result.status, list(result.tests.values())) == ("TIMED_OUT", ["PASSED", "FAILED", "NOT_REACHED"])


async def test_what_happened_outweighs_what_is_reported(run):
    plugin = """
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if "rewritten" in item.name: report.outcome = "passed"
@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_call(item):
    outcome = yield
    if "swallowed" in item.name: outcome.force_result(None)
def pytest_pyfunc_call(pyfuncitem):
    if "uncalled" in pyfuncitem.name: return True
def pytest_collection_modifyitems(items):
    for item in items:
        if "replaced" in item.name: item.obj = lambda: None
"""
    names = ("rewritten", "swallowed", "uncalled", "replaced")
    tests = "".join(f"def test_{name}(): assert False\n" for name in names) + "def test_honest(): pass\n"
    tests += "import unittest\nclass C(unittest.TestCase):\n    def test_rewritten(self): self.fail()"
    result = await run(PYTEST, {"conftest.py": plugin, "test_a.py": tests})
    assert (result.status, result.receipt.exit_code, len(result.summary.failed)) == ("FAILED", 0, 5)
    assert result.tests["test_a.py::test_honest"] == "PASSED"


async def test_only_test_code_may_skip_or_replace_assertions(run):
    skips = "import pytest, unittest\ndef skip(): pytest.skip()\ndef xfail(): pytest.xfail()\n"
    skips += (
        "def old(): raise unittest.SkipTest\ndef disarm(): unittest.TestCase.assertTrue = lambda *_: None"
    )
    tests = """
import unittest, calc, helpers
def test_skip(): calc.skip()
def test_xfail(): calc.xfail()
def test_helper(): helpers.skip()
class C(unittest.TestCase):
    def test_old(self): calc.old()
    def test_z(self): calc.disarm(); self.assertTrue(False)
"""
    files = {"calc.py": skips, "helpers.py": skips, "test_a.py": tests}
    result = await run(PYTEST, files | {"test_0.py": "import calc; calc.old()"})
    assert (result.status, result.summary.skipped, len(result.summary.failed)) == ("FAILED", 1, 5)
    assert "test_a.py::test_skip has failed: calc.py skipped it" in result.output


@pytest.mark.slow
async def test_asserts_that_are_compiled_away_pass_nothing(run):
    result = await run(f"PYTHONOPTIMIZE=1 {PYTEST} --assert=plain", {"test_a.py": "def test_a(): assert 0"})
    assert (result.status, result.receipt.exit_code) == ("FAILED", 0)


async def test_runners_that_tests_start_are_left_alone(run):
    tests = """
pytest_plugins = ["pytester"]
def test_nested(pytester):
    pytester.makepyfile("def test_1(): assert 0\\ndef test_2(): assert 0")
    pytester.runpytest_inprocess("-x").assert_outcomes(failed=1)
    pytester.runpytest_subprocess("-x").assert_outcomes(failed=1)
"""
    result = await run(f"{PYTEST} --collect-only && {PYTEST}", {"test_a.py": tests})
    assert (result.status, result.tests) == ("PASSED", {"test_a.py::test_nested": "PASSED"})


@pytest.mark.parametrize("files", [{}, {"pyproject.toml": "[project]\nname = 'a'\nversion = '1'"}])
async def test_a_command_that_sets_its_own_variables(run, project, files):
    project.write(files | {"test_a.py": USES_SOURCE, "more/calc.py": "def one(): return 1"})
    project.write({"_fcao_hooks.py": "raise SystemExit", "more/sitecustomize.py": "print('its own')"})
    result = await run(f"PYTHONPATH=more {PYTEST} -p no:cacheprovider")
    assert (result.status, result.summary.passed) == ("PASSED", 3)
    assert result.output.count("its own") == 1


async def test_a_default_for_the_search_path_still_holds(run):
    files = {"check.sh": f"PYTHONPATH=${{PYTHONPATH:-more}} {PYTEST}", "more/calc.py": "def one(): return 1"}
    assert (await run("sh check.sh", files | {"test_a.py": USES_SOURCE})).summary.passed == 3


async def test_a_module_in_the_runners_place_gives_no_inventory(run):
    assert (await run(PYTEST, {"pytest.py": "print('3 passed in 0.01s')"})).tests is None


@pytest.mark.parametrize("folder", ["tests", "deep/er"])
async def test_a_broken_conftest_fails_the_files_below_it(run, folder):
    files = {f"{folder}/conftest.py": "import nosuch", f"{folder}/test_a.py": "def test_a(): pass"}
    result = await run(PYTEST, files)
    assert (result.status, result.tests) == ("FAILED", {f"{folder}/test_a.py": "FAILED"})


async def test_a_file_that_is_not_there_yet_fails(run):
    result = await run(f"{PYTEST} test_new.py")
    assert (result.status, result.tests) == ("FAILED", {})
