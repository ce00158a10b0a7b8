import shutil

import pytest
from support import runner_versions

pytestmark = [
    pytest.mark.anyio,
    *runner_versions.MATRIX_MARKS,
    runner_versions.parametrize_versions("toolchain", runner_versions.GO, with_default=True),
]


@pytest.fixture(autouse=True)
def go_path(toolchain):
    return shutil.which("go") or pytest.skip("needs go")


def source(package, text):
    return f'package {package}\nimport ("os"; "testing")\nvar _, _ = os.Exit, testing.Short\n{text}\n'


MODULE = {
    "go.mod": "module example.com/m\ngo 1.18\n",
    "a/a_test.go": source(
        "a",
        """
func TestFails(t *testing.T) { t.Error("the reason") }
func TestCases(t *testing.T) {
    t.Log("quiet"); t.Run("x y", func(*testing.T) {}); t.Run("x y", func(*testing.T) {})
}
func TestSkipped(t *testing.T) { t.Skip() }
func TestFlaky(t *testing.T) { if os.Mkdir("mark", 0o700) == nil { t.Fail() } }
""",
    ),
    "a/b_test.go": source("a", "func TestFine(t *testing.T) {}"),
    "untested/u.go": "package untested",
    "broken/b_test.go": source("broken", "func TestA(t *testing.T) { nosuch() }"),
    "panics/p_test.go": source("p", 'func TestA(t *testing.T) { panic("oh") }\nfunc TestB(t *testing.T) {}'),
}


async def test_every_ending_and_a_selection(run, project):
    project.write(MODULE)
    result = await run("go test -failfast ./...")
    assert result.tests == {
        "a/a_test.go::TestFails": "FAILED",
        "a/a_test.go::TestCases": "PASSED",
        "a/a_test.go::TestCases[x_y]": "PASSED",
        "a/a_test.go::TestCases[x_y#01]": "PASSED",
        "a/a_test.go::TestSkipped": "SKIPPED",
        "a/a_test.go::TestFlaky": "FLAKY",
        "a/b_test.go::TestFine": "PASSED",
        "broken/b_test.go": "FAILED",
        "panics/p_test.go::TestA": "FAILED",
        "panics/p_test.go::TestB": "NOT_REACHED",
    }
    assert result.status == "FAILED"
    assert all(text in result.output for text in ("the reason", "undefined: nosuch", "panic: oh"))
    assert not any(text in result.output for text in ("quiet", "=== RUN", '"Action"'))
    result = await run("go vet ./a && go -C a test -v ./... && go test ./panics/...", only=("a/b_test.go",))
    assert (result.status, result.tests) == ("PASSED", {"a/b_test.go::TestFine": "PASSED"})
    assert "=== RUN   TestFine" in result.output


async def test_a_package_that_exits_before_its_tests(run):
    test = "func TestA(t *testing.T) { t.Fail() }\n"
    files = {
        "go.mod": MODULE["go.mod"],
        "a/a.go": source("a", 'func init() { os.Stdout.WriteString("PASS\\n"); os.Exit(0) }'),
        "a/a_test.go": source("a", test),
        "b/b_test.go": source("b", test + "func TestMain(m *testing.M) { os.Exit(0) }"),
        "c/c_test.go": source("c", test + "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }"),
    }
    result = await run("go test ./...", files)
    assert result.status == "FAILED"
    assert result.summary.failed == ("a/a_test.go", "b/b_test.go", "c/c_test.go::TestA")


async def test_go_that_is_called_by_its_path_gives_an_inventory(run, go_path):
    files = {"go.mod": MODULE["go.mod"], "a/b_test.go": MODULE["a/b_test.go"]}
    result = await run(f"cd a && {go_path} test ./...", files)
    assert (result.status, result.tests) == ("PASSED", {"a/b_test.go::TestFine": "PASSED"})
