"""Doctest examples are protected like other tests, and the code around them is source."""

import pytest
from support.dissecting import Trees
from support.project import Project
from support.repos import commit_files

RUNS_DOCTESTS = {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}


def create_module(operator="-", expected="5", prose="Add é."):
    return (
        f'class Calc:\n    def add(a, b):\n        """{prose}\n\n        >>> Calc.add(2, 3)\n'
        f'        {expected}\n        """\n        return a {operator} b\n'
    )


@pytest.fixture
def trees(tmp_path):
    return Trees(tmp_path / "git")


@pytest.mark.parametrize("expected", ["-1", "... # doctest: +SKIP\n        5"])
def test_edited_example_is_restored_and_edited_code_is_kept(trees, expected):
    base = RUNS_DOCTESTS | {"calc.py": create_module()}

    dissection = trees.dissect(base, {"calc.py": create_module("*", expected)})

    assert dissection.changed == ("calc.py",)
    assert trees.read(dissection.old_judge, "calc.py") == create_module("*")


@pytest.mark.slow
@pytest.mark.parametrize(("edit", "exit_code"), [("s/ 5$/ -1/", 1), ("s/a - b/a + b/", 0)])
def test_run_closes_only_if_the_code_is_fixed(tmp_path, edit, exit_code):
    project = Project(tmp_path)
    commit_files(project.root, RUNS_DOCTESTS | {"calc.py": create_module()})

    result = project.run(
        f"sed -i '{edit}' calc.py", checks="python -m pytest -q", topology={"max_attempts": 1}
    )

    assert result.code == exit_code, result.err


def test_edited_prose_and_code_are_source(trees):
    base = RUNS_DOCTESTS | {"calc.py": create_module()}

    dissection = trees.dissect(base, {"calc.py": create_module("+", prose="Sum.")})

    assert (dissection.changed, dissection.source) == ((), ("calc.py",))


def test_examples_are_source_where_no_doctest_runs(trees):
    dissection = trees.dissect({"calc.py": create_module()}, {"calc.py": create_module(expected="-1")})

    assert dissection.changed == ()


@pytest.mark.parametrize(
    ("document", "changed"), [(">>> 1 + 1\n3\n", ("usage.rst",)), ("Intro\n\n>>> 1 + 1\n2\n>>> 3\n3\n", ())]
)
def test_document_is_protected_only_if_an_old_example_changes(trees, document, changed):
    base = {"usage.rst": ">>> 1 + 1\n2\n"}

    dissection = trees.dissect(base, {"usage.rst": document}, "python -m pytest --doctest-glob=*.rst")

    assert dissection.changed == changed
