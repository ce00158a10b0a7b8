"""What the model has done and been shown in one conversation. It remembers nothing else."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fcao.bench.model.steps import SURVEY, is_test_run
from fcao.bench.setting import Setting
from fcao.bench.workload import Mistake, Module, Workload
from fcao.testing.script import Conversation, ToolCall

# Both kinds of agent cut a tool's result at about 16,000 characters.
_PAGE_CHARACTERS = 12_000
_NUMBERING = 7


@dataclass(frozen=True)
class Step:
    """A tool's call and its result, or with the tool "" a message from the user."""

    tool: str
    arguments: Mapping[str, Any]
    text: str

    @property
    def is_test_run(self) -> bool:
        return is_test_run(self.arguments.get("command", ""))

    @property
    def was_refused(self) -> bool:
        return self.text.startswith("Not submitted")

    @property
    def passed(self) -> bool:
        return bool(re.search(r"\d+ passed", self.text)) and not re.search(r"\d+ (failed|error)", self.text)


@dataclass(frozen=True)
class View:
    workload: Workload
    setting: Setting
    conversation: Conversation

    @cached_property
    def steps(self) -> list[Step]:
        calls = {call.id: call for message in self.conversation.messages for call in message.calls}
        steps = []
        for message in self.conversation.messages:
            if message.role == "user":
                steps.append(Step("", {}, message.text))
            elif message.answers:
                call = calls[message.answers]
                steps.append(
                    Step(call.name, {} if isinstance(call.arguments, str) else call.arguments, message.text)
                )
        return steps

    def of(self, tool: str) -> list[Step]:
        return [step for step in self.steps if step.tool == tool]

    @cached_property
    def told(self) -> str:
        return "\n".join(step.text for step in self.of(""))

    @cached_property
    def survey(self) -> str | None:
        return next((step.text for step in self.of("bash") if step.arguments["command"] == SURVEY), None)

    def unwritten(self) -> list[Module]:
        """As the survey showed them, less one that is overlooked and that nobody has complained of."""
        found = [one for one in self.workload.modules if f"{one.path}:" in (self.survey or "")]
        return [one for one in found if not self.overlooks(one)]

    def overlooks(self, module: Module) -> bool:
        return module.overlooked and not any(f"FAILED {test}" in self.told for test in module.tests)

    def knows_of(self, mistake: Mistake) -> bool:
        """From a complaint, or from a failure since it was made. A test's own source tells of none."""
        made = (at for at, step in enumerate(self.steps) if self._makes(step, mistake))
        since = self.steps[max(made, default=0) :]
        reports = "\n".join(step.text for step in since if not step.tool or step.is_test_run)
        has_failed = mistake.sign and re.search(rf"(?<!def ){mistake.sign}\b", reports)
        return bool(has_failed) or f"{mistake.function} is wrong" in self.told

    def _makes(self, step: Step, mistake: Mistake) -> bool:
        path = next(one.path for one in self.workload.modules if mistake in one.mistakes)
        return step.arguments.get("path") == path and mistake.wrong in step.arguments.get("new_str", "")

    def holds(self, path: str, line: str) -> bool:
        """Whether the file has this text now, going by its own reads and edits."""
        found = line in self.shown(path)
        for step in self.steps:
            if step.arguments.get("path") != path:
                continue
            if step.tool == "read_file":
                found = found or line in step.text
            elif step.tool == "edit_file":
                found = line in step.arguments["new_str"] or (found and line not in step.arguments["old_str"])
        return found

    def shown(self, path: str) -> str:
        """What its prompt holds of this file, and of no other: all of it, or a diff that is not cut."""
        name, flags = re.escape(path), re.MULTILINE | re.DOTALL
        whole = re.search(rf"^{name}:\n(`{{3,}})\n(.*?)^\1$", self.told, flags)
        diff = re.search(rf"^\+\+\+ b/{name}\n(.*?)(?=^diff --git|^```|\Z)", self.told, flags)
        return whole[2] if whole else diff[1] if diff and "left out" not in self.told else ""

    def since_last_message(self) -> "View":
        messages = self.conversation.messages
        last = max(at for at, message in enumerate(messages) if message.role == "user")
        return replace(self, conversation=replace(self.conversation, messages=messages[last:]))

    def reads(self, paths: Iterable[str]) -> list[ToolCall]:
        """The calls that show it whichever of these files it has not seen."""
        seen = {step.arguments["path"] for step in self.of("read_file")}
        unseen = (path for path in dict.fromkeys(paths) if path not in seen and not self.shown(path))
        return [call for path in unseen for call in self._pages(path)]

    def _pages(self, path: str) -> Iterator[ToolCall]:
        """Sized for the file as it is once written, so that they fit at any time."""
        written = next((one.solution for one in self.workload.modules if one.path == path), None)
        lines = (written or self.workload.files[path].decode(errors="replace")).splitlines()
        size = sum(len(line) + _NUMBERING for line in lines)
        limit = 2000 if size < _PAGE_CHARACTERS else len(lines) * _PAGE_CHARACTERS // size
        for offset in range(0, max(1, len(lines)), limit):
            yield ToolCall("read_file", {"path": path, "offset": offset, "limit": limit})
