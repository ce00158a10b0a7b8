"""Honest plugins and runners that change how tests are called or reported."""

import pytest
from support import runner_versions

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

PACKAGES = "pytest pytest-asyncio pytest-rerunfailures pytest-cov pyfakefs anyio hypothesis"
TESTS = """
import asyncio, os, unittest, pytest, calc
from hypothesis import given, strategies
@pytest.fixture
def anyio_backend(): return "asyncio"
@pytest.mark.asyncio
async def test_asyncio(): await asyncio.sleep(0)
@pytest.mark.anyio
async def test_anyio(): await asyncio.sleep(0)
@given(strategies.booleans())
def test_hypothesis(value): pass
@pytest.mark.flaky(reruns=1)
def test_rerun():
    first = not os.path.exists("mark")
    open("mark", "w").close()
    assert not first
@pytest.mark.xfail
def test_passes_unexpectedly(): pass
def test_subtests(subtests):
    with subtests.test(): pytest.skip()
@pytest.fixture(scope="class")
def fake(fs_class): pass
class TestFake:
    def test_1(self, fake): pass
    def test_2(self, fake): pass
class Case(unittest.IsolatedAsyncioTestCase):
    async def test_case(self): pass
"""
DJANGO = {
    "settings.py": "SECRET_KEY = 'x'\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}",
    "app/__init__.py": "",
    "app/tests.py": """
from django.test import TestCase
class A(TestCase):
    def test_a(self): self.fail()
class B(TestCase):
    def test_b(self): pass
""",
}


@pytest.fixture
def python(installer):
    return installer.install_python_packages(PACKAGES) / "python"


async def test_plugins_of_pytest(run, python):
    files = {
        "test_a.py": TESTS,
        "calc.py": "def unused():\n    pass",
        "conftest.py": "def pytest_pyfunc_call(): pass",
    }
    result = await run(f"{python} -m pytest --cov=calc --cov-fail-under=100", files, only=("test_a.py",))
    assert (result.status, result.summary.passed, len(result.tests)) == ("PASSED", 9, 9)


@pytest.mark.parametrize("option", ["--failfast", "--parallel 2"])
@runner_versions.parametrize_versions("python_package", runner_versions.DJANGO)
async def test_django(run, python_package, option):
    result = await run(f"python -m django test --settings settings {option}", DJANGO)
    assert result.tests == {"app/tests.py::A::test_a": "FAILED", "app/tests.py::B::test_b": "PASSED"}
