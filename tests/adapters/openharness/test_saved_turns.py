"""Two turns that an agent need not take: reading what its task names, and claiming after its checks."""

import pytest
from support.repos import write_files

from fcao.core.execution import ResultStatus
from fcao.testing.model_server import Reply, ToolCall, in_turn

pytestmark = pytest.mark.anyio


def checks_and_claims(command, status="complete"):
    claim = ToolCall("fcao_lcc_submit", {"status": status, "summary": command})
    return Reply(calls=[ToolCall("bash", {"command": command}), claim])


async def test_a_claim_after_a_failed_check_of_its_turn_is_refused(rig):
    rig.serve(in_turn(checks_and_claims("false"), checks_and_claims("true")))
    result = await rig.run()
    assert (result.status, result.summary, len(rig.model.requests)) == (ResultStatus.COMPLETE, "true", 2)
    assert rig.conversation.tool_results[1].startswith("Not submitted")


async def test_an_agent_may_give_up_in_the_turn_of_a_failed_check(rig):
    rig.serve(in_turn(checks_and_claims("false", "partial")))
    assert ((await rig.run()).status, len(rig.model.requests)) == (ResultStatus.PARTIAL, 1)


async def test_the_first_message_holds_the_named_files_that_are_safe_and_fit(rig, tmp_path):
    rig.secrets.add("a-secret-value-123456")
    files = {"pkg/small.py": "small = 1\n", "large.py": "# large\n" * 5000}
    files["keys.py"] = "key = 'a-secret-value-123456'\nother = 'not known to be one'\n"
    write_files(rig.tree, files | {".local.env": "dotted", "unnamed.py": "unnamed", "data.bin": "bin\0ary"})
    (tmp_path / "outside.txt").write_text("from outside")
    (rig.tree / "link.txt").symlink_to(tmp_path / "outside.txt")
    rig.brief = f"See large.py, pkg/small.py, .local.env, data.bin, link.txt, no.py, {tmp_path}/outside.txt."
    (rig.tree / "up").symlink_to(tmp_path)
    rig.brief += " Also keys.py and up/outside.txt."
    rig.serve(in_turn(Reply("Done.")))
    await rig.run()
    brief, _, shown = rig.conversation.first_user_text.partition("\n# Files that your task names")
    assert brief == rig.brief and "pkg/small.py:\n```\nsmall = 1" in shown
    assert shown.count("```") == 2 and "a-secret-value" not in shown


async def test_the_first_message_holds_the_files_that_a_failure_names(rig):
    rig.feedback = "a.py:2: in two"
    rig.serve(in_turn(Reply("Done.")))
    await rig.run()
    assert "a.py:\n```\none = 1" in rig.conversation.first_user_text
