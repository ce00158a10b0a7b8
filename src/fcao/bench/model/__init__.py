"""One scripted model for all arms. It has the answer key, and otherwise only what a request holds."""

from fcao.bench.model import coordinator, engineer, reviewer
from fcao.bench.model.view import View
from fcao.bench.setting import Setting
from fcao.bench.workload import Workload
from fcao.testing.script import Conversation, Reply


def answer(workload: Workload, setting: Setting, conversation: Conversation) -> Reply:
    """It plays the part that its prompt gives it."""
    view = View(workload, setting, conversation)
    if conversation.verdicts or "You are a verification specialist" in conversation.system:
        return reviewer.reply(view)
    if "You are a **coordinator**" in conversation.system:
        return coordinator.reply(view)
    return engineer.reply(view)
