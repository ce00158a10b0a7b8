import pytest
from support import runner_versions

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.usefixtures("toolchain"),
    runner_versions.parametrize_versions("toolchain", runner_versions.PYTHON, with_default=True),
]

CASES = """
import os, unittest, calc
class A(unittest.TestCase):
    def test_0_fails(self): self.fail()
    def test_nested(self):
        class Inner(unittest.TestCase):
            def runTest(self): self.fail()
        assert not unittest.TestSuite([Inner()]).run(unittest.TestResult()).wasSuccessful()
    def test_parts(self):
        for n in (1, 2):
            with self.subTest(n): self.assertEqual(n, 1)
    def test_skips(self): self.skipTest("no")
    def test_source_skips(self): calc.skip()
    @unittest.expectedFailure
    def test_expected(self): self.fail()
    def test_flaky(self):
        first = not os.path.exists("mark")
        open("mark", "w").close()
        assert not first
class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError
    def test_b(self): pass
"""
FINE = "import unittest, calc\nclass C(unittest.TestCase):\n    def test_c(self): pass\n"
SUITE = {
    "calc.py": "import unittest\ndef skip(): raise unittest.SkipTest('not today')",
    "tests/__init__.py": "",
    "tests/test_a.py": CASES,
    "tests/test_broken.py": "syntax error",
    "tests/test_c.py": FINE,
}
ENDINGS = {
    "tests/test_a.py::A::test_0_fails": "FAILED",
    "tests/test_a.py::A::test_nested": "PASSED",
    "tests/test_a.py::A::test_parts": "FAILED",
    "tests/test_a.py::A::test_skips": "SKIPPED",
    "tests/test_a.py::A::test_source_skips": "FAILED",
    "tests/test_a.py::A::test_expected": "SKIPPED",
    "tests/test_a.py::A::test_flaky": "FLAKY",
    "tests/test_a.py::B::test_b": "FAILED",
    "tests/test_broken.py": "FAILED",
    "tests/test_c.py::C::test_c": "PASSED",
}


@pytest.mark.parametrize("arguments", ["", "tests.test_broken tests.test_a tests/test_c.py"])
async def test_every_ending(run, arguments):
    result = await run(f"python -m unittest -f {arguments}", SUITE)
    assert (result.status, result.tests, result.summary.runner) == ("FAILED", ENDINGS, "unittest")


async def test_only_some_files(run):
    command = "python -m unittest tests.test_a tests.test_broken && python -m unittest"
    result = await run(command, SUITE, only=("tests/test_c.py",))
    assert (result.status, result.tests) == ("PASSED", {"tests/test_c.py::C::test_c": "PASSED"})


@pytest.mark.parametrize("leave", ["import os; os._exit(0)", "raise SystemExit(0)"])
async def test_source_that_exits(run, leave):
    result = await run("python -m unittest test_c", {"test_c.py": FINE, "calc.py": leave})
    assert (result.status, result.receipt.exit_code) == ("CUT_SHORT", 0)


async def test_source_that_exits_or_skips_while_it_is_discovered(run):
    files = {"test_c.py": FINE, "calc.py": "import unittest; raise unittest.SkipTest('no')"}
    assert (await run("python -m unittest", files)).tests == {"test_c.py": "FAILED"}


@pytest.mark.parametrize(
    ("file", "change", "status"),
    [
        ("calc.py", "assertEqual = lambda *_: None", "FAILED"),
        ("calc.py", "assertEqual = print", "FAILED"),
        ("tests/test_added.py", "assertEqual = lambda *_: None", "FAILED"),
        ("tests/__init__.py", "assertEqual = lambda *_: None", "PASSED"),
        ("calc.py", "assertSomethingNew = lambda *_: None", "PASSED"),
    ],
)
async def test_who_may_replace_assertions(run, file, change, status):
    files = {"tests/test_c.py": FINE, "tests/__init__.py": "", "calc.py": ""}
    result = await run("python -m unittest", files | {file: f"import unittest; unittest.TestCase.{change}"})
    assert (result.status, result.tests) == (status, {"tests/test_c.py::C::test_c": status})


async def test_a_test_file_that_is_run_directly(run):
    result = await run("python test_c.py", {"test_c.py": FINE + "unittest.main()", "calc.py": ""})
    assert (result.status, result.tests) == ("PASSED", {"test_c.py::C::test_c": "PASSED"})


async def test_the_hook_imports_nothing_from_the_tree(run):
    files = {"test_c.py": FINE, "calc.py": "", "json.py": "raise SystemExit", "_json.py": "raise SystemExit"}
    assert (await run("python -m unittest", files)).tests == {"test_c.py::C::test_c": "PASSED"}
