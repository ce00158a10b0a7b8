import os
import signal
import socket
import sys

import psutil
import pytest

from fcao.sandbox.nursery import NURSERY

pytestmark = pytest.mark.anyio


def nurseries():
    return [one for one in psutil.Process().children() if "import nursery" in " ".join(one.cmdline())]


async def use(sandbox):
    async with sandbox:
        assert (await sandbox.run(["true"])).exit_code == 0


async def test_sandboxes_share_one_nursery_which_ends_with_the_last_hold(open_sandbox):
    with NURSERY.held():
        assert not nurseries()
        await use(open_sandbox())
        (first,) = nurseries()
        await use(open_sandbox())
        assert nurseries() == [first]
    assert not first.is_running()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
async def test_sandboxes_work_on_whatever_became_of_the_nursery(open_sandbox, number):
    earlier = open_sandbox()
    await earlier.run(["true"])
    (own,) = nurseries()
    own.send_signal(number)
    while own.status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_STOPPED):
        pass
    await use(open_sandbox())
    await use(earlier)
    assert not nurseries()


async def test_a_command_starts_though_the_nursery_dies_with_its_order_unread(open_sandbox):
    def dying(*fds):
        monkeypatch.undo()
        own.suspend()
        while own.status() != psutil.STATUS_STOPPED:
            pass
        socket.send_fds(NURSERY._process.line, [b"\0"], fds[0])
        own.kill()

    with NURSERY.held():
        await use(open_sandbox())
        (own,) = nurseries()
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.setattr(NURSERY, "fork_warden", dying)
            await use(open_sandbox())


async def test_the_processor_time_of_commands_counts_as_that_of_the_drivers_children(open_sandbox):
    before = sum(os.times()[2:4])
    async with open_sandbox() as sandbox:
        await sandbox.run([sys.executable, "-Sc", "import time\nwhile time.process_time() < 0.3: pass"])
        await sandbox.run(["sleep", "0.1"])
    assert sum(os.times()[2:4]) - before >= 0.28
