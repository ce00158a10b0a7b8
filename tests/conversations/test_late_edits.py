"""FCAO cannot end a conversation's sub-agents, so they may write to their trees after a stop."""

from pathlib import Path

import pytest


@pytest.mark.slow
def test_edits_after_a_stop_are_in_the_resumed_tree(talk):
    work_tree = Path(talk.open()["work_tree"])
    (work_tree / "a.txt").write_text("right\n")
    assert not talk("run_stop")["running"]
    (work_tree / "b.txt").write_text("right\n")

    talk("run_resume")
    talk.do(talk("run_follow")["offers"][0])

    assert talk("closure_check")["verdict"] == "CONCUR"
