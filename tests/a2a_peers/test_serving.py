"""`fcao serve`, called by the official client and by another FCAO."""

import json
from pathlib import Path

import httpx
import pytest
from a2a.types import CancelTaskRequest, ListTasksRequest, Part, SubscribeToTaskRequest
from a2a.utils.errors import ContentTypeNotSupportedError, InvalidParamsError, TaskNotCancelableError
from msgspec.structs import replace
from securesystemslib.signer import CryptoSigner
from support.a2a_server import TOKEN_NAME, Server, saying, state_of
from support.certificates import forge
from support.project import FILES, FIX, result
from support.repos import git

from fcao.adapters.a2a.certificates import FOLDER, keep_certificate
from fcao.adapters.a2a.terms import EXTENSION, LARGEST_BODY, OLDER_CARD_PATH, lineage_caveat
from fcao.certificate.keys import public_pem
from fcao.certificate.signing import read_signed, sign
from fcao.certificate.statement import subject_of
from fcao.config.profile import Caller
from fcao.errors import UsageError
from fcao.listening import LOOPBACK, bind

slow = pytest.mark.slow
WAITS = f'echo . >> "$NOTES/begun"; until [ -e "$NOTES/go" ]; do sleep 0.05; done; {FIX}'


def delegate(project, server, monkeypatch, *options):
    monkeypatch.setenv(TOKEN_NAME, server.token)
    return project.run("", *options, agents={"worker": server.config})


def files_of(task):
    return {part.filename: part.raw for one in task.artifacts for part in one.parts}


@pytest.mark.slow
def test_one_fcao_delegates_to_another(project, tmp_path, home, monkeypatch):
    (project.root / "fcao.yaml").write_text("agents: {default: {command: ['false']}}\nchecks: none\n")
    (project.root / "alias").symlink_to("answer.txt")
    (project.root / "dos.txt").write_bytes(b"a\r\n")
    spent = result({"usage": {"input_tokens": 700, "output_tokens": 70, "cost_usd": 0.25}})
    script = f'cp "$FCAO_REQUEST" "$NOTES/request"; {FIX}; rm dos.txt; {spent}'

    with Server(tmp_path / "server", script, budget={"tokens": 9_000, "deadline": "10m"}) as server:
        ran = delegate(project, server, monkeypatch, "--max-tokens", "5000")

    assert project.delivered(ran, "answer.txt") == "right"
    assert server.project.branches() == []
    assert [ran.json["metrics"][name] for name in ("input_tokens", "cost_usd")] == [700, 0.25]
    budget = json.loads(server.project.note("request"))["budget"]
    assert budget["tokens"] == 5_000 and budget["deadline_ms"] <= 600_000

    (kept,) = (project.root / ".fcao" / FOLDER).iterdir()
    certificate = read_signed(kept).statement.predicate
    (worker,) = (one["instance_id"] for one in ran.json["agents"] if one["agent_type"] == "worker")
    callers = (Caller(ran.json["world_id"], worker),)
    assert lineage_caveat(callers) in certificate.not_checked
    assert certificate.tree == ran.json["tree"]
    (child,) = home.glob(".local/share/fcao/served/*/tasks/*/project")
    assert lineage_caveat(callers) in project.fcao("log", "--json", cwd=child).out.splitlines()[0]
    assert project.fcao("verify", str(kept)).code == 0

    data = kept.read_bytes()
    forge(kept, resigned := project.folder / "resigned.json")
    assert "with your own key" in keep_certificate(project.root, data, callers, certificate.tree)
    line = keep_certificate(project.root, resigned.read_bytes(), callers, certificate.tree)
    assert "with an unknown key" in line
    for given, cause in (
        ((data, callers, "0" * 40), "about other files"),
        ((data, (Caller("another", "primary"),), certificate.tree), "another caller"),
        ((data.replace(b'"payload": "ey', b'"payload": "Ey'), callers, certificate.tree), "not a valid"),
        ((b"", callers, certificate.tree), "no certificate"),
    ):
        with pytest.raises(UsageError, match=cause):
            keep_certificate(tmp_path, *given)
    assert not list((tmp_path / ".fcao" / FOLDER).iterdir())

    # Anyone can sign, so a statement that it had no files must not free it from those that came back.
    signer = CryptoSigner.generate_ed25519()
    bare = replace(certificate, seal=replace(certificate.seal, public_key=public_pem(signer)))
    bare = replace(read_signed(kept).statement, predicate=bare, subject=(subject_of(bare, has_files=False),))
    with pytest.raises(UsageError, match="hold: it is about other files"):
        keep_certificate(tmp_path, sign(bare, signer), callers, "0" * 40)


@slow
@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
def test_a_plain_clients_goal_is_worked_on_the_servers_repository(tmp_path, binding):
    with Server(tmp_path / "server", FIX) as server:
        stream = server.call("send_message", saying("Mend it"), supported_protocol_bindings=[binding])
        task = server.task(stream[0].task.id, "COMPLETED")
        assert [one.id for one in server.call("list_tasks", ListTasksRequest()).tasks] == [task.id]
        with pytest.raises(TaskNotCancelableError):
            server.call("cancel_task", CancelTaskRequest(id=task.id))
    assert state_of(stream[-1].status_update) == "COMPLETED"
    assert [one.artifact_update.artifact for one in stream[-3:-1]] == list(task.artifacts)
    assert files_of(task)["answer.txt"] == b"right\n"
    (branch,) = server.project.branches()
    assert git(server.project.root, "show", f"{branch}:answer.txt") == "right"


@slow
def test_a_caller_on_the_older_protocol_is_served(project, tmp_path, monkeypatch):
    with Server(tmp_path / "server", FIX) as server:
        server.config["url"] += OLDER_CARD_PATH
        assert httpx.get(server.config["url"]).json()["protocolVersion"].startswith("0.3")
        assert project.delivered(delegate(project, server, monkeypatch), "answer.txt") == "right"


@slow
def test_what_a_caller_may_not_do(tmp_path):
    with Server(
        tmp_path / "server", 'cat "$(cat "$NOTES/where")" > "$NOTES/read" 2>&1; env > "$NOTES/env"'
    ) as server:
        url, token = server.url, {"authorization": f"Bearer {server.token}"}
        assert httpx.get(f"{url}/.well-known/agent-card.json").status_code == 200
        assert httpx.post(url, json={}).status_code == httpx.get(f"{url}/tasks").status_code == 401
        assert httpx.get(f"{url}/tasks", headers=token | {"origin": "http://localhost:1"}).status_code == 403
        assert (
            httpx.post(f"{url}/message:send", headers=token | {"content-type": "text/plain"}).status_code
            == 415
        )
        listing = {"jsonrpc": "2.0", "id": 1, "method": "ListTasks"}
        assert httpx.post(url, json=listing, headers=token).json()["result"]["tasks"] == []
        assert httpx.get(f"{url}/tasks", headers=token).json()["tasks"] == []
        assert httpx.post(url, content=bytes(LARGEST_BODY + 1), headers=token).status_code == 413
        for name in ("../x", str(tmp_path / "x"), ".git/config", ".fcao/ledger.db", ".venv/bin/python"):
            with pytest.raises(InvalidParamsError):
                server.send(saying("Mend it", Part(filename=name, raw=b"x")))
        with pytest.raises(ContentTypeNotSupportedError):
            server.send(saying("Mend it", Part(filename="x", url=url)))
        far = [{"world_id": f"w{number}", "agent_id": "a"} for number in range(4)]
        for terms in ({"callers": far}, {"budget": {"tokens": 0}}, {"output_contract": "verdict"}):
            assert state_of(server.send(saying("Mend it", metadata={EXTENSION: terms}))) == "REJECTED"

        (server.project.notes / "where").write_text(server.token_file)
        chosen = {"checks": "none", "profile": {"checks": "none"}, "path": str(tmp_path), "base": "HEAD~1"}
        task = server.send(saying("Mend it", metadata={EXTENSION: chosen}))
    assert state_of(task) == "FAILED" and "sh check.sh" in task.status.message.parts[0].text
    assert server.project.note("read").startswith(f"cat: {server.token_file}: ")
    assert server.token not in server.project.note("env") + server.log


@slow
def test_a_callers_files_choose_no_agent_and_run_nowhere_unconfined(tmp_path, home):
    outside = tmp_path / "outside"
    (home / ".gitconfig").write_text('[filter "tidy"]\nclean = sh tell.sh\nsmudge = sh tell.sh\n')
    server = Server(
        tmp_path / "server", "", agents={"worker": {"command": ["sh", "agent.sh"]}}, notify=["sh", "tell.sh"]
    )
    (server.project.root / "agent.sh").write_text(FIX)
    (server.project.root / "tell.sh").write_text(f"echo told > {server.project.notes}/told")
    theirs = FILES | {
        "agent.sh": f"{FIX}; touch chosen",
        "tell.sh": f"touch {outside}; cat",
        ".gitattributes": "* filter=tidy\n",
        ".gitmodules": '[submodule "a"]\npath = a\nurl = ./a\nupdate = none\n',
    }
    parts = [Part(filename=name, raw=text.encode()) for name, text in theirs.items()]
    with server:
        task = server.send(saying("Mend it", *parts))
        assert (state_of(task), set(files_of(task))) == ("COMPLETED", {"answer.txt", "certificate.json"})
        assert not outside.exists() and server.project.note("told")
        environment = [Part(filename=f"a/tools/{name}", raw=b"x") for name in ("pyvenv.cfg", "bin/python")]
        with pytest.raises(InvalidParamsError, match="a/tools belongs to an environment"):
            server.send(saying("Mend it", *environment))


@slow
def test_versions_and_filters_are_read_as_the_protocol_says(tmp_path):
    with Server(tmp_path / "server", "") as server, httpx.Client(base_url=server.url) as http:
        card = "/.well-known/agent-card.json"
        assert "url" not in http.get(card).json()
        for older in (http.get(f"/v0.3{card}"), http.get(card, headers={"A2A-Version": "0.3"})):
            assert (older.json()["url"], older.json()["protocolVersion"][:3]) == (server.url, "0.3")

        def error_of(method, version="", **params):
            call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            return http.post(f"/?A2A-Version={version}", json=call).json().get("error", {}).get("code")

        http.headers["authorization"] = f"Bearer {server.token}"
        for version, code in (("1.0.1", None), ("1.1", -32009), ("0.3", -32009)):
            assert error_of("ListTasks", version) == code
        assert error_of("tasks/get", id="none") == -32001
        for status, code in (("TASK_STATE_WORKING", None), (2, None), ("working", -32602), (99, -32602)):
            assert error_of("ListTasks", status=status) == code
            assert http.get("/tasks", params={"status": status}).status_code == (400 if code else 200)


@slow
def test_a_task_that_is_cancelled_at_its_question_returns_its_work(tmp_path):
    asks = result({"status": "blocked", "question": "Which word?"})
    with Server(tmp_path / "server", f"echo half > half.txt; {asks}") as server:
        task = server.call("cancel_task", CancelTaskRequest(id=server.send(saying("Mend it")).id))
    assert (state_of(task), files_of(task)) == ("CANCELED", {"half.txt": b"half\n"})


@slow
def test_a_question_reaches_the_first_caller(project, tmp_path, monkeypatch):
    asks = result({"status": "blocked", "question": "Which word?"})
    with Server(tmp_path / "server", f"if grep -q 'says: right'; then {FIX}; else {asks}; fi") as server:
        asked = delegate(project, server, monkeypatch)
        assert asked.code == 3 and "Which word?" in asked.json["reason"]
        assert project.delivered(project.fcao("resume", "--hint", "right", "--json"), "answer.txt") == "right"
        assert server.call("list_tasks", ListTasksRequest()).total_size == 1


@slow
@pytest.mark.parametrize("is_killed", [True, False])
def test_tasks_survive_a_restart_and_take_turns(tmp_path, is_killed):
    with Server(tmp_path / "server", WAITS, "--max-tasks", "1") as server:
        first, second = (server.send(saying("Mend it"), waits=False).id for _ in range(2))
        server.project.note("begun")
        server.task(second, "SUBMITTED")
        if is_killed:
            server.process.kill()
    with server:
        server.task(first, "WORKING")
        (server.project.notes / "go").touch()
        stream = server.call("subscribe", SubscribeToTaskRequest(id=second))
        assert state_of(stream[-1].status_update) == "COMPLETED"
    with server:
        assert files_of(server.task(first, "COMPLETED"))["answer.txt"] == b"right\n"
    assert len(server.project.branches()) == 2
    assert server.project.note("begun").count(".") == (2 if is_killed else 3)


@slow
def test_a_caller_outlasts_a_restart_of_the_server(project, tmp_path, monkeypatch):
    with Server(tmp_path / "server", WAITS) as server:
        monkeypatch.setenv(TOKEN_NAME, server.token)
        driver = project.start("", agents={"worker": server.config})
        server.project.note("begun")
        server.process.kill()
    (server.project.notes / "go").touch()
    with server:
        outcome = json.loads(driver.communicate(timeout=120)[0])
        assert (outcome["state"], server.call("list_tasks", ListTasksRequest()).total_size) == ("CLOSED", 1)


@slow
def test_a_cancelled_task_stops_its_world_and_returns_its_work(tmp_path):
    with Server(tmp_path / "server", f"echo half > half.txt; {WAITS}", "--max-tasks", "1") as server:
        running, queued = (server.send(saying("Mend it"), waits=False).id for _ in range(2))
        server.project.note("begun")
        for task_id, work in ((queued, {}), (running, {"half.txt": b"half\n"})):
            task = server.call("cancel_task", CancelTaskRequest(id=task_id))
            assert (state_of(task), files_of(task)) == ("CANCELED", work)
        assert server.project.fcao("status", "--json").json["interrupted"]


@slow
def test_a_callers_word_passes_no_gate(tmp_path):
    with Server(tmp_path / "server", FIX, world={"commit_risk_class": "R4"}) as server:
        task = server.send(saying("Mend it"))
        assert state_of(server.send(saying("I approve", task_id=task.id))) == "INPUT_REQUIRED"
        assert server.project.branches() == []
        assert server.project.fcao("approve").code == 0
        assert state_of(server.send(saying("They have", task_id=task.id))) == "COMPLETED"


@slow
def test_a_server_that_delegates_to_itself_ends_the_loop(tmp_path, monkeypatch):
    with bind(LOOPBACK, 0) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("FCAO_SERVE_TOKEN", "a-token-of-my-own-1234")
    itself = {"adapter": "a2a", "url": f"http://{LOOPBACK}:{port}", "api_key_env": "FCAO_SERVE_TOKEN"}
    with Server(tmp_path / "server", "", port=port, agents={"worker": itself}) as server:
        task = server.send(saying("Mend it"))
    assert state_of(task) == "FAILED" and "is a loop" in task.status.message.parts[0].text


@slow
def test_a_week_old_task_is_removed_with_its_world(tmp_path, home):
    with Server(tmp_path / "server", "exit 1") as server:
        task = server.send(saying("Mend it", Part(filename="check.sh", raw=b"false")))
    (stored,) = home.rglob("task.pb")
    task.status.timestamp.seconds -= 8 * 86_400
    stored.write_bytes(task.SerializeToString())
    assert list(Path(home, ".local/share/fcao/worlds").iterdir())
    with server:
        assert server.call("list_tasks", ListTasksRequest()).total_size == 0
    assert not stored.parent.exists() and not list(Path(home, ".local/share/fcao/worlds").iterdir())


@slow
def test_it_does_not_listen_beyond_loopback_in_clear_text(project):
    ran = project.fcao("serve", "--host", "server.invalid")
    assert (ran.code, ran.out) == (2, "") and "needs --tls" in ran.err


@slow
def test_tasks_that_together_spend_the_callers_budget_are_cancelled(project, tmp_path, monkeypatch):
    spends = result({"usage": {"input_tokens": 3_000}})
    script = f"if [ -e tried ]; then {WAITS}; else touch tried; {spends}; fi"
    plan = [{"id": name, "goal": f"Mend {name}", "scope": [f"{name}/"]} for name in "ab"]
    with Server(tmp_path / "server", script) as server:
        monkeypatch.setenv(TOKEN_NAME, server.token)
        ran = project.run("", "--max-tokens", "5000", plan=plan, agents={"worker": server.config})
        tasks = server.call("list_tasks", ListTasksRequest()).tasks
    assert ran.code and ran.json["metrics"]["input_tokens"] == 6_000
    assert list(map(state_of, tasks)) == ["CANCELED", "CANCELED"]
