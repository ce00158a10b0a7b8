"""Reads what a remote task returned. A plain agent that knows nothing of FCAO can give all of it."""

import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from a2a.types import Artifact, Part, TaskState, TaskStatus
from msgspec.structs import replace

from fcao.adapters.a2a.files import File, checked_path, require_room
from fcao.adapters.a2a.parts import content_of, files_in, text_in
from fcao.adapters.a2a.terms import CERTIFICATE_TYPE, plain
from fcao.adapters.fields import texts_of
from fcao.adapters.results import parse_result
from fcao.adapters.reviews import is_review, no_verdict, parse_last_words, parse_review
from fcao.core.execution import AgentDecision, ExecutionRequest, ExecutionResult, ResultStatus
from fcao.errors import UsageError

_PATCH_TYPES = ("text/x-diff", "text/x-patch")
_PATCH_NAME = "changes.patch"
_FENCED_DIFF = re.compile(r"^(`{3,})(?:diff|patch)\n(.*?)^\1$", re.DOTALL | re.MULTILINE)
_FENCED_JSON = re.compile(r"\s*```(?:json)?(.*)```\s*", re.DOTALL)
_GIT_DIFF = ("diff --git ", "--- a/", "--- /dev/null")


@dataclass
class Answer:
    changes: dict[str, File | None] = field(default_factory=dict)
    patches: list[bytes] = field(default_factory=list)
    certificate: bytes = b""
    texts: list[str] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)
    """The result that it states, in the form of a command agent's."""

    @classmethod
    def of(cls, artifacts: Iterable[Artifact], last_words: Collection[Part]) -> "Answer":
        """Later parts outweigh earlier ones. Raises `UsageError`."""
        answer = cls()
        for artifact in artifacts:
            answer._add(artifact.parts, artifact.name, between="")
        answer._add(last_words, "", between="\n")
        require_room(len(answer.changes), sum(len(one.content) for one in answer.changes.values() if one))
        return answer

    def patches_to_apply(self) -> list[bytes]:
        """A diff among its words counts only where it returned nothing else, or it would apply twice."""
        if self.patches or any(self.changes.values()):
            return self.patches
        for text in reversed(self.texts):
            fenced = [body for _, body in _FENCED_DIFF.findall(text)]
            if found := [text] if text.startswith(_GIT_DIFF) else fenced:
                return [patch.encode() for patch in found]
        return []

    def _add(self, parts: Collection[Part], name: str, between: str) -> None:
        kinds = [(_kind(part, name), part) for part in parts]
        if patch := b"".join(content_of(part) for kind, part in kinds if kind == "patch"):
            self.patches.append(patch)
        if signed := b"".join(content_of(part) for kind, part in kinds if kind == "certificate"):
            self.certificate = signed
        rest = [part for kind, part in kinds if kind is None]
        stated = [plain(part.data) for part in rest if part.HasField("data")]
        if (text := text_in(rest, between)).strip():
            self.texts.append(text)
            stated.insert(0, _json_in(text))
        for fields in (one for one in stated if isinstance(one, dict)):
            self.changes |= {
                checked_path(path.rstrip("/")): None for path in texts_of(fields.pop("deleted", ()))
            }
            self.fields |= fields
        # An address with no filename is a reference, like a link in its words.
        self.changes |= files_in((part for part in rest if part.filename or not part.HasField("url")), name)


def _kind(part: Part, name: str) -> str | None:
    if part.media_type == CERTIFICATE_TYPE:
        return "certificate"
    # A project may have patches among its own files, and those say whether they are executable.
    is_patch = part.media_type.partition(";")[0] in _PATCH_TYPES or (part.filename or name) == _PATCH_NAME
    return "patch" if is_patch and "executable" not in part.metadata.fields else None


def _json_in(text: str) -> object:
    fenced = _FENCED_JSON.fullmatch(text)
    with suppress(ValueError, RecursionError):
        return json.loads(fenced[1] if fenced else text)
    return None


def result_of(request: ExecutionRequest, status: TaskStatus, answer: Answer) -> ExecutionResult:
    """The task's state outweighs whatever its parts claim. Raises `UsageError`."""
    said = "\n".join(answer.texts).strip()
    reason = text_in(status.message.parts).strip() or said or "it gave no reason"
    if status.state == TaskState.TASK_STATE_AUTH_REQUIRED:
        return ExecutionResult(status=ResultStatus.UNAVAILABLE, summary=f"it needs a login: {reason}")
    if status.state in (TaskState.TASK_STATE_FAILED, TaskState.TASK_STATE_CANCELED):
        how = "failed" if status.state == TaskState.TASK_STATE_FAILED else "was cancelled over there"
        return ExecutionResult(status=ResultStatus.FAILED, summary=f"its remote task {how}: {reason}")
    if is_review(request):
        is_complete = status.state == TaskState.TASK_STATE_COMPLETED
        return _review(request, answer, reason) if is_complete else no_verdict(reason)
    if status.state == TaskState.TASK_STATE_REJECTED:
        return parse_result({"decision": AgentDecision.REFUSE.value, "reason": reason})
    if status.state == TaskState.TASK_STATE_INPUT_REQUIRED:
        result = parse_result({"question": reason, **answer.fields, "status": "blocked"})
    else:
        result = parse_result(answer.fields) if answer.fields else ExecutionResult()
    return replace(result, summary=result.summary or said)


def _review(request: ExecutionRequest, answer: Answer, words: str) -> ExecutionResult:
    try:
        return (
            parse_review(answer.fields, request.role)
            if answer.fields
            else parse_last_words(words, request.role)
        )
    except UsageError as error:
        return no_verdict(error)
