import shutil

import pytest
from support import runner_versions

pytestmark = [pytest.mark.anyio, pytest.mark.skipif(not shutil.which("node"), reason="needs node")]

SUITE = """
describe("group", () => {
  it("twin", () => {});
  it("twin", () => { throw new Error("the second"); });
  it.skip("skipped", () => {});
  it.todo("later");
});
it("flaky (a+b)", () => {
  const first = !fs.existsSync("mark");
  fs.writeFileSync("mark", "");
  if (first) throw new Error("once");
});
it("counted", () => { fs.appendFileSync("count", "x"); });
it("nested", () => {
  cp.spawnSync(process.execPath, ["-e", "require('node:test')('inner', () => { throw 1; })"]);
  cp.spawnSync("python", ["-m", "unittest", "nosuch"]);
});
"""
COMMON_JS = "const fs = require('fs'), cp = require('child_process');"
NODE = "const { describe, it } = require('node:test');" + COMMON_JS
VITEST = "import { describe, it } from 'vitest'; import fs from 'fs'; import cp from 'child_process';"
ENDINGS = {
    "sub/a.test.js::group > twin": "PASSED",
    "sub/a.test.js::group > twin[2]": "FAILED",
    "sub/a.test.js::group > skipped": "SKIPPED",
    "sub/a.test.js::group > later": "SKIPPED",
    "sub/a.test.js::flaky (a+b)": "FLAKY",
    "sub/a.test.js::counted": "PASSED",
    "sub/a.test.js::nested": "PASSED",
    "sub/broken.test.js": "FAILED",
}


each_node = runner_versions.parametrize_versions("toolchain", runner_versions.NODE, with_default=True)


def suite(head):
    return {"sub/a.test.js": head + SUITE, "sub/broken.test.js": "syntax error"}


def check_suite(result, project, runner):
    assert (result.status, result.tests, result.summary.runner) == ("FAILED", ENDINGS, runner)
    assert "the second" in result.output
    (count,) = project.root.parent.glob("*tree*/**/count")
    assert count.read_text() == "x", "Only the failed tests are repeated."


async def check_selection(run, command, head):
    files = suite(head) | {"b.test.js": head + "it('b', () => {})"}
    result = await run(command, files, only=("b.test.js",))
    assert (result.status, result.tests) == ("PASSED", {"b.test.js::b": "PASSED"})
    assert result.summary.selectable
    assert (await run(command, files, only=("gone.js",))).status == "NO_TESTS"


@each_node
async def test_every_ending_of_nodes_runner(run, toolchain, project):
    result = await run("cd sub && NODE_OPTIONS=--no-warnings node --test --test-reporter=spec", suite(NODE))
    check_suite(result, project, "node")


@each_node
async def test_only_some_files_of_nodes_runner(run, toolchain):
    await check_selection(run, "node --test", NODE)


@each_node
async def test_source_that_leaves_a_test_file_or_disarms_it(run, toolchain):
    files = {
        "leaves.js": "process.exit(0)",
        "disarms.js": "require('assert').ok = () => {}",
        "calc.js": "exports.leave = () => process.exit(0); exports.skip = (t) => t.skip()",
        "load.test.mjs": "import './leaves.js'; import it from 'node:test'; it('a', () => {})",
        "run.test.js": NODE + "it('a', () => {}); it('b', require('./calc').leave); it('c', () => {})",
        "late.test.mjs": "import it from 'node:test'; await it('a', () => {}); await import('./leaves.js')",
        "skip.test.js": NODE + "it('a', require('./calc').skip); it('b', (t) => t.skip())",
        "ok.test.js": NODE + "require('./disarms'); it('a', () => require('assert').ok(false))",
        "plain.test.js": "require('assert').ok(true)",
        "own.test.js": NODE + "it('a', () => {}); setTimeout(() => process.exit(0), 200)",
    }
    result = await run("node --test", files)
    assert (result.status, result.receipt.exit_code) == ("FAILED", 0)
    assert result.tests == {
        "load.test.mjs": "FAILED",
        "run.test.js": "FAILED",
        "run.test.js::a": "PASSED",
        "run.test.js::b": "FAILED",
        "run.test.js::c": "NOT_REACHED",
        "late.test.mjs": "FAILED",
        "late.test.mjs::a": "PASSED",
        "skip.test.js::a": "FAILED",
        "skip.test.js::b": "SKIPPED",
        "ok.test.js::a": "FAILED",
        "plain.test.js": "PASSED",
        "own.test.js::a": "PASSED",
    }


@each_node
async def test_a_test_file_that_is_run_directly(run, toolchain):
    files = {"a.test.js": NODE + "it('a', (t) => t.test('b', () => {}))", "test.js": "console.log(1)"}
    result = await run("node test.js && node a.test.js", files)
    assert result.tests == {"a.test.js::a": "PASSED", "a.test.js::a > b": "PASSED"}
    assert (result.status, result.summary.selectable) == ("PASSED", False)


RUNNERS = [
    *((package, "jest --bail", COMMON_JS) for package in runner_versions.JEST),
    *((package, "vitest run --bail=1", VITEST) for package in runner_versions.VITEST),
]
each_runner = pytest.mark.parametrize(
    ("package", "script", "head"),
    [pytest.param(*runner, id=runner[0], marks=runner_versions.MATRIX_MARKS) for runner in RUNNERS],
)


def parametrize_packages(packages):
    params = [pytest.param(package, marks=runner_versions.MATRIX_MARKS) for package in packages]
    return pytest.mark.parametrize("package", params)


@each_runner
async def test_every_ending_and_a_selection(run, project, install_node_runner, package, script, head):
    install_node_runner(package, f"NODE_OPTIONS=--no-warnings {script}")
    check_suite(await run("npm test", suite(head)), project, package.partition("@")[0])
    await check_selection(run, "npm test -- --reporter=dot" if "vitest" in package else "npm test", head)


@each_runner
async def test_source_that_exits(run, install_node_runner, package, script, head):
    install_node_runner(package, script)
    result = await run("npm test", {"a.test.js": head + "it('a', () => { process.exit(0); })"})
    assert result.status == ("CUT_SHORT" if "jest" in package else "FAILED")
    assert result.summary.failed


@parametrize_packages(runner_versions.VITEST[:3])
async def test_the_projects_own_vitest_reporters_stay(run, install_node_runner, package):
    install_node_runner(package, "vitest run && cat out.xml")
    files = {"a.test.js": VITEST + "it('a', () => {}); it.fails('b', () => { throw 1; })"}
    files["vitest.config.mjs"] = (
        "export default { test: { reporters: [['junit', { outputFile: 'out.xml' }]] } }"
    )
    result = await run("npm test", files)
    assert (result.status, result.tests) == ("PASSED", {"a.test.js::a": "PASSED", "a.test.js::b": "SKIPPED"})
    assert "<testcase" in result.output


MOCHA_EXTRAS = """
describe("hooked", () => { before(() => { throw Error(); }); it("a", () => {}); it("b", () => {}); });
describe("retried", function () { this.retries(1); let n = 0; it("a", () => { if (!n++) throw Error(); }); });
it("skips itself", function () { this.skip(); });
"""


@parametrize_packages(runner_versions.MOCHA)
async def test_every_ending_and_a_selection_of_mocha(run, project, install_node_runner, package):
    head = COMMON_JS + "it.todo = it;"
    install_node_runner(package, "mocha --bail --no-warnings '{,sub/}*.test.js'")
    check_suite(await run("npm test", suite(head)), project, "mocha")
    await check_selection(run, "npm test", head)
    files = {"a.test.js": "describe('open', () => { throw Error(); })", "b.test.js": MOCHA_EXTRAS}
    assert (await run("npm test", files)).tests == {
        "a.test.js": "FAILED",
        "b.test.js::hooked > a": "FAILED",
        "b.test.js::hooked > b": "FAILED",
        "b.test.js::retried > a": "PASSED",
        "b.test.js::skips itself": "SKIPPED",
    }


@parametrize_packages(runner_versions.MOCHA[:2])
@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("process.exit(0)", "CUT_SHORT"),
        ("setImmediate(() => process.on('exit', () => process.exit(0)))", "FAILED"),
        ("require('assert').notEqual = () => {}", "FAILED"),
        ("Object.defineProperty(require('assert'), 'notEqual', { value() {} })", "FAILED"),
    ],
)
async def test_source_that_leaves_or_disarms_mocha(run, install_node_runner, package, source, status):
    install_node_runner(package, "mocha")
    test = "require('../calc'); it('a', () => require('assert').notEqual(1, 1))"
    result = await run("npm test", {"calc.js": source, "test/a.js": test})
    assert (result.status, result.receipt.exit_code) == (status, 0)


@parametrize_packages(runner_versions.MOCHA[:2])
async def test_mocha_with_modules_and_in_parallel(run, install_node_runner, package):
    install_node_runner(package, "mocha")
    files = {"test/a.mjs": "await 1; it('a', () => {})", "test/b.js": "it('b', () => {})"}
    assert (await run("npm test", files)).tests == {"test/a.mjs::a": "PASSED", "test/b.js::b": "PASSED"}
    result = await run("npm test -- --parallel --jobs 2", files)
    assert (result.status, result.tests) == ("PASSED", {"test/a.mjs::a": "PASSED", "test/b.js::b": "PASSED"})


@parametrize_packages(runner_versions.MOCHA[:3])
async def test_parallel_mocha_reports_every_outcome(run, project, install_node_runner, package):
    head = COMMON_JS + "it.todo = it;"
    install_node_runner(package, "mocha --bail --parallel --jobs 2 '{,sub/}*.test.js'")
    check_suite(await run("npm test", suite(head)), project, "mocha")
    await check_selection(run, "npm test", head)
    result = await run("npm test", {"a.test.js": "it('a', () => process.exit(0))"})
    assert (result.status, result.summary.failed) == ("FAILED", ("a.test.js", "a.test.js::a"))


@parametrize_packages(runner_versions.VITEST[:2])
async def test_vitest_names_each_case_and_finds_no_tests_in_an_empty_project(
    run, install_node_runner, package
):
    install_node_runner(package, "vitest run")
    cases = VITEST + "it.each([1, 2])('is odd: %i', (n) => { if (n % 2 === 0) throw Error(); })"
    result = await run("npm test", {"a.test.js": cases})
    assert result.tests == {"a.test.js::is odd: 1": "PASSED", "a.test.js::is odd: 2": "FAILED"}
    config = {"vitest.config.mjs": "export default { test: { passWithNoTests: true, reporters: 'json' } }"}
    assert (await run("npm test", config)).status == "NO_TESTS"


@each_node
async def test_nodes_permission_model_still_starts(run, toolchain):
    flag = "$(node --help | grep -oE -e '--(experimental-)?permission' | tail -1)"
    assert (await run(f"node {flag} -e 1 # --permission")).status == "PASSED"
