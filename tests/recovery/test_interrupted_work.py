"""Work that is outside the recorded files when a run stops is there again after `fcao resume`."""

import signal

import pytest
from support.project import FIX

pytestmark = pytest.mark.slow
# The second execution changes nothing, so only the first one's work can pass the check.
STASHING_AGENT = (
    f'test -f "$NOTES/stashed" && exit; {FIX}; echo new > added.txt; git stash -q --include-untracked; '
    '{after_stash} echo yes > "$NOTES/stashed"; sleep 600'
)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_stashed_work_survives_an_interruption(project, signal_number):
    run = project.start(STASHING_AGENT.format(after_stash=""))
    project.note("stashed")
    run.send_signal(signal_number)
    run.communicate(timeout=60)

    result = project.fcao("resume", "--json")

    assert project.delivered(result, "answer.txt") == "right"
    assert project.delivered(result, "added.txt") == "new"


def test_stash_is_not_applied_over_later_edits(project):
    run = project.start(STASHING_AGENT.format(after_stash="echo later > answer.txt;"))
    project.note("stashed")
    run.terminate()
    run.communicate(timeout=60)

    assert project.fcao("diff", "--stat").out.split("|")[0].strip() == "answer.txt"
    assert "+later" in project.fcao("diff").out
