"""Reviews, as a verifier, the Twin or an auditor: reads and tests, then probes, then rules."""

import re
from collections.abc import Sequence

from fcao.bench.model import steps
from fcao.bench.model.view import View
from fcao.bench.workload import Module
from fcao.testing.script import Reply

_APPROVALS = ("CONCUR", "pass", "PRIMARY_SUPPORTED")
_OBJECTIONS = ("REOPEN", "fail", "TWIN_SUPPORTED")
_SUITE_PASSES = "`python -m pytest -q` passes on a clean copy."


def reply(view: View) -> Reply:
    # What it saw for an earlier question may have changed since.
    view = view.since_last_message()
    asked = view.conversation.last_user_text
    changed = [one for one in view.workload.modules if one.path in asked]
    is_final = "Verify this task" in asked or "final tree" in asked
    is_vouched_for = "Do not repeat a check" in view.conversation.system and _SUITE_PASSES in asked
    tests = [] if is_vouched_for else [steps.bash(steps.test_command(() if is_final else changed))]
    if view.conversation.turns == 0 and (calls := [*view.reads(one.path for one in changed), *tests]):
        return Reply(calls=calls)
    suspects = [
        (module, mistake)
        for module in changed
        for mistake in module.mistakes
        if view.holds(module.path, mistake.wrong)
    ]
    failure = next((step for step in view.steps if step.is_test_run and not step.passed), None)
    if not failure and all(step.is_test_run for step in view.of("bash")):
        probes = [mistake.probe for _, mistake in suspects if mistake.probe]
        return Reply(calls=[steps.bash(probe) for probe in probes or [_harmless_probe(changed)]])
    found = [
        {"summary": steps.complaint(module, one.function)} | ({"check": one.probe} if one.probe else {})
        for module, one in suspects
        if one.probe or view.knows_of(one)
    ]
    if is_final and failure:
        failed = dict.fromkeys(re.findall(r"^FAILED [^:\s]+", failure.text, re.MULTILINE))
        found.append({"summary": ", ".join(failed) or "The tests fail.", "check": steps.test_command()})
    return _verdict(view, found)


def _harmless_probe(changed: Sequence[Module]) -> str:
    name = changed[0].path.removeprefix("src/").removesuffix(".py").replace("/", ".") if changed else "sys"
    return f'PYTHONPATH=src python -c "import {name}"'


def _verdict(view: View, found: list[dict[str, str]]) -> Reply:
    words = " ".join(one["summary"] for one in found) or "The tests and a probe pass."
    for verdict in _OBJECTIONS if found else _APPROVALS:
        if verdict in view.conversation.verdicts:
            return Reply.verdict(verdict, words, *found)
    return Reply(f"{words}\nVERDICT: {'FAIL' if found else 'PASS'}")
