"""Does the work: looks around, reads all at once, edits in as few replies as fit, tests, and mends."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from fcao.bench.model import steps
from fcao.bench.model.view import View
from fcao.bench.workload import Module
from fcao.testing.script import Reply, ToolCall

_PROPOSE, _SUBMIT = "fcao_topology_propose", "fcao_lcc_submit"


def reply(view: View) -> Reply:
    given = steps.assigned(view.told, view.workload.modules)
    if not given and view.survey is None:
        return steps.look_around()
    mine = given or _of_whole_goal(view)
    if not given and (proposal := _proposal(view, view.unwritten())):
        return proposal
    if reads := view.reads(path for one in mine for path in (one.path, *one.tests, *one.imports)):
        return Reply(calls=reads)
    if edits := _as_many_as_fit(view, [edit for one in mine for edit in _edits(view, one)]):
        return Reply(calls=edits)
    done = [
        step for step in view.steps if step.tool in ("bash", "edit_file", _SUBMIT) and not step.was_refused
    ]
    if done and done[-1].is_test_run:
        return _finish(view, mine, done[-1].passed)
    may_finish_too = "in the same turn as your last checks" in view.conversation.system
    finishing = _finish(view, mine, passed=True).calls if may_finish_too else ()
    return Reply(calls=[steps.bash(_tests(view, mine, bool(given))), *finishing])


def _of_whole_goal(view: View) -> list[Module]:
    unwritten = view.unwritten()
    return [one for one in view.workload.modules if one in unwritten or any(map(view.knows_of, one.mistakes))]


def _proposal(view: View, modules: Sequence[Module]) -> Reply | None:
    parts = steps.parts(modules)
    if len(parts) < 2 or _PROPOSE not in view.conversation.tools or view.of(_PROPOSE) or view.of("edit_file"):
        return None
    return Reply.call(_PROPOSE, subtasks=[_subtask(view, part) for part in parts])


def _subtask(view: View, part: Sequence[Module]) -> dict[str, object]:
    guess_ms = (view.workload.guess_s or 0) * 1000 * len(part)
    return {
        "id": PurePosixPath(part[0].path).stem,
        "goal": steps.assignment(part),
        "scope": [one.path for one in part],
        "check": [steps.test_command(part)],
    } | ({"expected": {"lower_ms": int(guess_ms / 1.5), "upper_ms": int(guess_ms * 1.5)}} if guess_ms else {})


def _edits(view: View, module: Module) -> Iterator[ToolCall]:
    def edit(old: str, new: str) -> ToolCall:
        return ToolCall("edit_file", {"path": module.path, "old_str": old, "new_str": new})

    for blank in module.blanks:
        if view.holds(module.path, blank.marker):
            body = blank.body
            for mistake in module.mistakes:
                if mistake.function == blank.function:
                    body = body.replace(mistake.right, mistake.wrong)
            yield edit(blank.marker, body)
    for mistake in module.mistakes:
        if view.holds(module.path, mistake.wrong) and view.knows_of(mistake):
            yield edit(mistake.wrong, mistake.right)


def _as_many_as_fit(view: View, edits: list[ToolCall]) -> list[ToolCall]:
    room = view.setting.reply_tokens * 4
    for count, edit in enumerate(edits):
        room -= len(edit.arguments_json)
        if room < 0:
            return edits[: max(1, count)]
    return edits


def _tests(view: View, mine: Sequence[Module], was_given: bool) -> str:
    is_narrow = was_given or any(map(view.overlooks, view.workload.modules))
    command = steps.test_command(mine if is_narrow else ())
    if asked := re.search(r"Test with `(.+?)`", view.told):
        command = asked[1]
    if "then commit your changes" in view.conversation.system:
        # In the same turn, so that this duty costs its worker none.
        command += f" && git commit -m 'Write the functions' {' '.join(one.path for one in mine)}"
    return command


def _finish(view: View, mine: Sequence[Module], passed: bool) -> Reply:
    names = ", ".join(one.path for one in mine) or "nothing"
    words = f"I wrote {names}. The tests {'pass. DONE' if passed else 'fail. NOT DONE'}"
    if _SUBMIT in view.conversation.tools:
        return Reply.call(_SUBMIT, status="complete" if passed else "partial", summary=words)
    return Reply(words)
