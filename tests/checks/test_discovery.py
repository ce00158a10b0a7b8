import json
import shutil
import sys

import pytest

from fcao.checks import discovery
from fcao.checks.discovery import find_checks
from fcao.core.verification import CheckOrigin

PYTEST = "def test_it():\n    assert True\n"
UNITTEST = "import unittest\n\nclass TestIt(unittest.TestCase):\n    def test_it(self):\n        pass\n"
RUN_PYTEST = "python -m pytest -q"


def package(test, **more):
    return {"package.json": json.dumps({"scripts": {"test": test}, **more})}


def commands(project):
    return [check.command for check in find_checks(project.root)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"README.md": ""}, []),
        ({"test_it.py": PYTEST}, [RUN_PYTEST]),
        ({"pyproject.toml": "", "src/a/tests/it_test.py": PYTEST}, [RUN_PYTEST]),
        ({"pyproject.toml": "[tool.pytest.ini_options]"}, [RUN_PYTEST]),
        ({"pyproject.toml": "[project"}, []),
        ({"test_data.py": "ROWS = []"}, []),
        ({".gitignore": "scratch/", "scratch/test_it.py": PYTEST, "node_modules/x/test_it.py": PYTEST}, []),
        ({"test_it.py": UNITTEST}, ["python -m unittest discover"]),
        ({"tests/test_it.py": UNITTEST}, ["python -m unittest discover -s tests"]),
        ({"tests/test_it.py": UNITTEST, "tests/__init__.py": ""}, ["python -m unittest discover"]),
        ({"manage.py": "", "shop/tests.py": UNITTEST}, ["python manage.py test"]),
        (package("jest"), ["npm test"]),
        (package('echo "Error: no test specified" && exit 1'), []),
        (package(["jest"]), []),
        ({"package.json": "[1"}, []),
        (package("jest") | {"pnpm-lock.yaml": ""}, ["pnpm test"]),
        (package("jest", packageManager="yarn@4.1.0"), ["yarn test"]),
        (package("jest") | {"bun.lock": ""}, ["bun run test"]),
        (package("jest --watchAll --coverage"), ["jest --coverage"]),
        (package("jest --watchAll=false"), ["npm test"]),
        (package("vitest watch"), ["vitest"]),
        (package("ng test"), ["ng test --watch=false"]),
        ({"go.mod": "module x"}, ["go test ./..."]),
        ({"Cargo.toml": "[package]"}, ["cargo test"]),
        ({"Cargo.toml": "[workspace]"}, ["cargo test --workspace"]),
        ({"Makefile": "all:\n\tcc x.c\n.PHONY: test\ntest := 1\n"}, []),
        ({"Makefile": "check: all\n\t./run\n"}, ["make check"]),
        ({"Makefile": "test:\n\t./smoke\n", "go.mod": ""}, ["go test ./...", "make test"]),
        ({"Makefile": "test:\n\t$(GO) test ./...\n", "go.mod": ""}, ["make test"]),
        ({"Makefile": "RUN = pytest\ntest: unit\n\nunit:\n\t$(RUN)\n", "test_it.py": PYTEST}, ["make test"]),
        ({"Makefile": "test:\n\t$(MAKE) unit\nunit:\n\tpytest\n", "test_it.py": PYTEST}, ["make test"]),
        (
            {"Makefile": "test:\n\t./smoke\nunit:\n\tpytest\n", "test_it.py": PYTEST},
            [RUN_PYTEST, "make test"],
        ),
        ({"Makefile": "test:\n\ttox\n", "test_it.py": PYTEST}, [RUN_PYTEST]),
        ({"Makefile": "test:\n\tmocha\n"} | package("make test"), ["npm test"]),
    ],
)
def test_finds_each_suite_once(project, files, expected):
    project.write(files)
    assert commands(project) == expected
    assert all(check.origin is CheckOrigin.FOUND for check in find_checks(project.root))


@pytest.mark.anyio
@pytest.mark.parametrize("folder", ["", "tests/", "my tests/unit/"])
async def test_a_found_unittest_command_runs_the_tests(project, folder):
    project.write({"setup.cfg": "", f"{folder}test_it.py": "import it\n" + UNITTEST, "it.py": ""})
    receipt = await project.check(*commands(project))
    assert (receipt.passed, receipt.tests_seen) == (True, 1)


@pytest.mark.anyio
async def test_names_an_interpreter_that_exists(project, tmp_path, monkeypatch):
    project.write({"test_it.py": UNITTEST})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(sys.executable)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert commands(project) == ["python3 -m unittest discover"]
    assert (await project.check(*commands(project))).passed

    project.make_venv()
    assert commands(project) == ["python -m unittest discover"]
    assert (await project.check(*commands(project))).passed


def test_reads_no_file_through_a_link_that_leaves_the_project(project, tmp_path):
    (tmp_path / "outside.json").write_text(package("jest")["package.json"])
    (project.root / "package.json").symlink_to(tmp_path / "outside.json")
    assert commands(project) == []


def test_a_nested_project_is_tested_in_its_own_environment(project):
    project.write({"backend/pyproject.toml": "", "backend/tests/test_a.py": "def test_a(): pass"})
    project.make_venv("backend/.venv")
    assert commands(project) == ["(cd ./backend && .venv/bin/python -m pytest -q)"]


CMAKE = {"CMakeLists.txt": "project(a C)\nenable_testing()\nadd_test(NAME a COMMAND a)"}
DEMO = {"Makefile": "test:\n\t./demo\n"}
GO_MODULE = {"api/go.mod": "module api", "api/a_test.go": ""}


def nest(directory, files):
    return {f"{directory}/{name}": text for name, text in files.items()}


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Return a directory that is all of PATH. Discovery only looks for its programs."""
    directory = tmp_path / "bin"
    directory.mkdir()
    for name in ("make", "cmake", "meson", "go", "cargo", "python", "npm", "jest"):
        (directory / name).touch(0o755)
    monkeypatch.setenv("PATH", str(directory))
    return directory


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (CMAKE | DEMO, {"cmake": "no_regression", "make": "pass"}),
        (CMAKE | {"Makefile": "test:\n\tcd build && ctest\n"}, {"make": "pass"}),
        (CMAKE | {"Makefile": "# CMAKE generated file\ntest:\n\tctest\n"}, {"cmake": "pass"}),
        (CMAKE | {"test_it.py": PYTEST}, {"python": "pass", "cmake": "no_regression"}),
        (
            {"CMakeLists.txt": "include(CTest)", "t/CMakeLists.txt": "gtest_discover_tests(a)"},
            {"cmake": "pass"},
        ),
        ({"CMakeLists.txt": "enable_testing()\n# add_test(NAME a COMMAND a)"}, {}),
        ({"meson.build": "test('a', a)"} | DEMO, {"meson": "no_regression", "make": "pass"}),
        (
            {"Makefile": "test:\n\t./demo\ncheck:\n\ttests/run\n"},
            {"make": "pass", "make-check": "no_regression"},
        ),
        ({"Makefile": "test:\n\t./demo\ncheck: test\n\tlint tests\n"}, {"make": "pass"}),
        (GO_MODULE | {"go.mod": ""}, {"go": "pass", "go-api": "no_regression"}),
        (GO_MODULE | {"Makefile": "test:\n\tcd api && go test ./...\n"}, {"make": "pass"}),
        (GO_MODULE | nest("apps/web", package("jest")), {"go-api": "pass", "node-apps-web": "pass"}),
        (package("jest", workspaces=["web"]) | nest("web", package("jest")), {"node": "pass"}),
        (package(None, workspaces=["web"]) | nest("web", package("jest")), {"node-web": "pass"}),
        ({"Cargo.toml": "[workspace]", "a/Cargo.toml": ""}, {"rust": "pass"}),
        (nest("examples", GO_MODULE) | nest("tests/data", CMAKE), {}),
    ],
)
def test_one_suite_does_not_hide_another(project, programs, files, expected):
    project.write(files)
    assert {check.name: check.expect for check in find_checks(project.root)} == expected


def test_suites_that_cannot_run_are_named(project, programs):
    (programs / "cmake").unlink()
    project.write(CMAKE | DEMO | nest("web", package("jest", devDependencies={"jest": "30"})))

    assert commands(project) == ["make test"]
    assert [sentence.partition(". ")[0] for sentence in discovery.describe_omitted_suites(project.root)] == [
        "FCAO adds no check for the cmake tests: cmake was not found",
        "FCAO adds no check for the node tests in web: its packages are not installed",
    ]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (package("ava"), ["ava was not found"]),
        (package("jest") | {"pnpm-lock.yaml": ""}, ["pnpm was not found"]),
        (package("ava") | {"node_modules/.bin/ava": ""}, []),
        (package("ava") | {"../node_modules/.bin/ava": ""}, []),
    ],
)
def test_node_subproject_without_its_program_gets_no_check(project, programs, files, expected):
    project.write(DEMO | nest("web", files))
    for program in project.root.glob("**/.bin/*"):
        program.chmod(0o755)

    sentences = discovery.describe_omitted_suites(project.root)

    assert [sentence.partition(": ")[2].partition(". ")[0] for sentence in sentences] == expected
    assert ("(cd ./web && npm test)" in commands(project)) == (not expected)


@pytest.mark.anyio
@pytest.mark.skipif(not (shutil.which("cmake") and shutil.which("make")), reason="needs cmake and make")
async def test_ctest_suite_is_enabled_and_gives_an_inventory(project):
    build_file = """cmake_minimum_required(VERSION 3.21)
project(shop NONE)
option(SHOP_BUILD_TESTS "Build the tests" OFF)
if(SHOP_BUILD_TESTS)
  enable_testing()
  add_test(NAME totals COMMAND true)
  add_test(NAME refunds COMMAND false)
endif()
"""
    project.write({"CMakeLists.txt": build_file} | DEMO)

    receipt = await project.check(commands(project)[0])

    assert receipt.inventory is not None
    assert (receipt.inventory.passed, receipt.inventory.failed) == (1, ("refunds::refunds",))
