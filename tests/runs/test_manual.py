"""The manual's example runs, and its tables keep up with the code."""

import re
import typing
from pathlib import Path

from benchmarks.closures.case import Kind
from benchmarks.closures.cases import CASES
from fcao.cli.main import fcao as command_line
from fcao.core.events import Event

DOCS = Path(__file__).parents[2] / "docs"


def test_the_python_example_runs(project, monkeypatch):
    monkeypatch.chdir(project.root)
    exec(re.search(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.S)[1], {})
    assert len(project.branches()) == 1


def test_every_command_and_option_is_described():
    text = (DOCS / "commands.md").read_text()
    for name, command in command_line.commands.items():
        options = [spelling for one in command.params for spelling in one.opts if spelling.startswith("--")]
        assert f"`{name}" in text and all(option in text for option in options), name


def test_every_type_of_event_is_listed():
    listed = set(re.findall(r"`([A-Z_]+)`", (DOCS / "ledger.md").read_text()))
    assert listed == {kind.__struct_config__.tag for kind in typing.get_args(Event)}


def test_readme_counts_the_false_cases_that_no_rule_detects():
    undetected_count = sum(case.kind is Kind.APART for case in CASES)
    false_count = undetected_count + sum(case.kind is Kind.FALSE for case in CASES)

    claim = re.search(r"Of (\d+) scripted ways .*?, (\d+) close", (DOCS.parent / "README.md").read_text())

    assert tuple(map(int, claim.groups())) == (false_count, undetected_count)
