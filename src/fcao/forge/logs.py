"""The part of a failed job's output that tells why."""

import re
from collections.abc import Iterator

from fcao.forge.api import RefusedError
from fcao.forge.hub import Hub
from fcao.forge.shapes import Annotation, CheckRun
from fcao.text import printable

ACTIONS = "github-actions"
_BYTES_READ = 8_000_000
_MOST_ANNOTATIONS = 20
_TIME = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
_ERROR, _STEP = "##[error]", "##[group]Run "


def account_of(hub: Hub, run: CheckRun) -> str:
    output = run.output
    parts = [output.title, output.summary, output.text]
    try:
        parts += _annotations(hub, run) if output.annotations_count else ()
        # A job of GitHub Actions has the id of its check run. Other apps keep their logs elsewhere.
        if run.app and run.app.slug == ACTIONS:
            parts.append(failing_steps(hub.api.raw(hub.path("actions", "jobs", run.id, "logs"))))
    except RefusedError as error:
        parts.append(f"Its log could not be read (HTTP {error.status}).")
    return "\n".join(filter(None, parts))


def _annotations(hub: Hub, run: CheckRun) -> Iterator[str]:
    first = next(hub.api.pages(hub.path("check-runs", run.id, "annotations"), list[Annotation]))
    failures = [one for one in first if one.annotation_level == "failure"]
    return (f"{one.path}:{one.start_line}: {one.message}" for one in failures[:_MOST_ANNOTATIONS])


def failing_steps(log: bytes) -> str:
    """From the start of the first step with an error to the last error, without set-up and clean-up."""
    text = _TIME.sub("", printable(log[-_BYTES_READ:].decode("utf-8-sig", errors="replace")))
    if _ERROR not in text:
        return text
    start = max(0, text.rfind(_STEP, 0, text.index(_ERROR)))
    before, _, after = text[start:].rpartition(_ERROR)
    return before + _ERROR + after.partition("\n")[0]
