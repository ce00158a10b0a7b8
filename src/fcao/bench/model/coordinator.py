"""Directs workers, by the shortest way that its prompt allows: no research phase, and all workers at once."""

from collections.abc import Sequence

from fcao.bench.model import steps
from fcao.bench.model.view import Step, View
from fcao.bench.workload import GOAL, Module
from fcao.testing.script import Reply, ToolCall

_MOST_ROUNDS = 4
_NOTICE = "<task-notification>"


def reply(view: View) -> Reply:
    if view.survey is None:
        return steps.look_around()
    started, parts = view.of("agent"), steps.parts(view.unwritten())
    if not started:
        return Reply(calls=[_worker(view, part, alone=len(parts) == 1) for part in parts])
    if view.told.count(_NOTICE) < len(started):
        return Reply("Agents are at work.")
    since = view.steps[max(at for at, step in enumerate(view.steps) if step.tool == "agent") + 1 :]
    if started[-1].arguments["subagent_type"] == "verification":
        report = "\n".join(step.text for step in since)
        return Reply("The verifier passed it. DONE") if "VERDICT: PASS" in report else _mend(view, report)
    if "verification agent" in view.conversation.first_user_text:
        changed = " ".join(one.path for one in view.unwritten())
        return Reply(calls=[_agent("verification", f"Verify this task: {GOAL} Files changed: {changed}")])
    return _test_the_whole(view, since, trusts=len(started) == 1)


def _test_the_whole(view: View, since: Sequence[Step], trusts: bool) -> Reply:
    """A lone worker has run the whole suite already."""
    if trusts and not any("NOT DONE" in step.text for step in since):
        return Reply("The tests pass. DONE")
    run = next((step for step in since if step.is_test_run), None)
    if run is None:
        return Reply(calls=[steps.bash(_all_tests(view))])
    return Reply("The tests pass. DONE") if run.passed else _mend(view, run.text)


def _all_tests(view: View) -> str:
    return steps.test_command(view.unwritten() if any(map(view.overlooks, view.workload.modules)) else ())


def _mend(view: View, report: str) -> Reply:
    """With new workers: one that is sent a message starts again with no history, which is the same."""
    calls = []
    for module in view.workload.modules:
        faults = [
            words
            for one in module.mistakes
            if (words := steps.complaint(module, one.function)) in report or (one.sign and one.sign in report)
        ]
        if faults or any(f"FAILED {test}" in report for test in module.tests):
            calls.append(_worker(view, [module], alone=False, notes=faults))
    rounds = sum(message.calls[0].name == "agent" for message in view.conversation.messages if message.calls)
    return Reply(calls=calls) if calls and rounds < 2 * _MOST_ROUNDS else Reply("It still fails. NOT DONE")


def _worker(view: View, part: Sequence[Module], alone: bool, notes: Sequence[str] = ()) -> ToolCall:
    tests = _all_tests(view) if alone else steps.test_command(part)
    return _agent("worker", " ".join([steps.assignment(part), *notes, f"Test with `{tests}`."]))


def _agent(kind: str, prompt: str) -> ToolCall:
    return ToolCall("agent", {"description": kind, "subagent_type": kind, "prompt": prompt})
