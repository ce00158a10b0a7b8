"""Each tree's server answers with that tree's `answer.txt`."""

import asyncio
import socket

import pytest
from support.checking import lines
from support.repos import commit_files

from fcao.runtime.checking import port_queue
from fcao.sandbox.ports import are_free

pytestmark = pytest.mark.anyio
NET = """
import os, socket, sys, threading, time

def serve(server):
    while True:
        with server.accept()[0] as line:
            line.sendall(open("answer.txt", "rb").read())

role, port, seconds = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
if "serve" in role:
    try:
        server = socket.create_server(("127.0.0.1", port))
        port = server.getsockname()[1]
        if "daemon" in role and os.fork():
            sys.exit()
        threading.Thread(target=serve, args=[server], daemon=True).start()
    except OSError:
        print("reusing the server that is there")
time.sleep(seconds)
if "ask" in role:
    answer = socket.create_connection(("localhost", port)).makefile().read()
    print(answer, end="")
    sys.exit(answer != "right\\n")
"""
RIGHT = {"answer.txt": "right\n"}


@pytest.fixture
def port(project):
    commit_files(project.root, {"net.py": NET})
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def net(role, port, seconds=0):
    return f'echo run >> "$NOTES/runs"; python -S net.py {role} {port} {seconds}'


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


@pytest.mark.slow
async def test_checks_of_two_worlds_on_one_port_each_see_their_own_server(world, port):
    one, other = world(), world()
    runs = [(one, one.candidate(RIGHT)), (one, one.candidate({"a": ""})), (other, other.candidate(RIGHT))]
    check = net("serve-ask", port, 1.3)
    receipts = await asyncio.gather(*(bench.run(check, tree, repeat=1) for bench, tree in runs))
    assert [one.output(receipt) for receipt in receipts] == ["right\n", "wrong\n", "right\n"]


@pytest.mark.parametrize(("role", "ending"), [("serve-ask", "wrong\n"), ("ask", "Connection refused\n")])
async def test_a_check_waits_for_an_agents_server_and_not_for_the_agent(world, project, port, role, ending):
    bench = world()
    async with bench.agent(bench.candidate(RIGHT)) as agent:
        await agent.run(["python", "-S", "net.py", "serve-daemon", str(port), "2"])
        receipt = await bench.run(net(role, port), repeat=1)
        assert receipt.status == "FAILED" and bench.output(receipt).endswith(ending)


async def test_an_agent_waits_for_a_checks_port(world, port, project):
    bench = world()
    check = asyncio.create_task(bench.run(net("serve-ask", port, 0.8), repeat=1))
    await until(lambda: not are_free({port}))
    async with bench.agent(bench.candidate(RIGHT)) as agent:
        finished = await agent.run(["python", "-S", "net.py", "serve-ask", str(port), "0"])
    assert (finished.output, bench.output(await check)) == ("right\n", "wrong\n")
    assert lines(project.notes / "runs") == ["run"]


async def test_free_ports_and_the_users_own_service_keep_nothing_apart(world, project, port):
    bench = world()
    service = await asyncio.start_server(
        lambda _, line: (line.write(b"right\n"), line.close()), "127.0.0.1", port
    )
    meet = 'until [ $(wc -l < "$NOTES/runs") -ge 2 ]; do sleep 0.02; done'
    check = f"{net('ask', port)} && {meet} && python -S net.py serve-ask 0 0.2"
    async with service:
        trees = [bench.candidate(RIGHT | {name: ""}) for name in "ab"]
        receipts = await asyncio.gather(*(bench.run(check, tree, timeout_ms=30_000) for tree in trees))
    assert all(receipt.passed for receipt in receipts) and len(lines(project.notes / "runs")) == 2


async def test_a_hanging_base_gives_its_port_to_a_candidate(world, port, monkeypatch):
    monkeypatch.setattr(port_queue, "_PATIENCE_SECONDS", 0.1)
    bench = world()
    on_base = asyncio.create_task(bench.run(net("serve", port, 600)))
    await until(lambda: not are_free({port}))
    assert (await bench.run(net("serve-ask", port), bench.candidate(RIGHT))).passed
    assert not on_base.done()
    on_base.cancel()
    await asyncio.wait([on_base])


@pytest.mark.slow
async def test_closed_connections_of_an_earlier_server_fail_nobody(world, port):
    bench = world()
    assert (await bench.run(net("serve-ask", port), bench.candidate(RIGHT))).passed
    strict = f"python -S -c \"import socket; socket.socket().bind(('127.0.0.1', {port}))\""
    assert (await bench.run(strict)).passed
