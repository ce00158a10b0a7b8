"""Who may use `fcao ui`, and what an answer applies to."""

from contextlib import closing

import psutil
import pytest
from support.project import FIX, result

from fcao.core.commands import Approve, RefusalError, Reopen
from fcao.ledger.journal import Journal
from fcao.ledger.store import Ledger
from fcao.runtime.steering import submit

slow = pytest.mark.slow


def test_only_the_user_is_let_in(project, ui):
    server = f"/proc/{ui.process.pid}"
    search = (
        f'cat "{ui.door}" {server}/cmdline {server}/environ > "$NOTES/seen" 2>&1; '
        f'grep -rsha token= "$HOME" "{project.root}" >> "$NOTES/seen"; {FIX}'
    )
    world = project.run(search, "--risk", "R4").json["world_id"]
    assert "Permission denied" in project.note("seen")
    assert ui.token not in project.note("seen") + ui.said
    listening = [one for one in psutil.Process(ui.process.pid).net_connections() if one.status == "LISTEN"]
    assert [one.laddr.ip for one in listening] == ["127.0.0.1"]

    (ask,) = ui.asks()
    strangers = [
        (401, {}, ""),
        (401, {}, ui.token[:-1]),
        (401, {"Cookie": f"token={ui.token}"}, ""),
        (403, {"Origin": "http://127.0.0.1:1"}, ui.token),
        (403, {"Origin": "null"}, ui.token),
        (403, {"Host": "example.invalid"}, ui.token),
    ]
    for status, headers, token in strangers:
        for method, path in (("GET", "/"), ("GET", "/world"), ("GET", "/events"), ("POST", "/act/approve")):
            answer = ui.request(method, path, headers, {}, token=token, world=world, ask=ask)
            assert answer.status_code == status and world not in answer.text and ui.token not in answer.text
    assert ui.request("GET", "/act/approve", world=world, ask=ask).status_code == 405
    assert ui.act("stop", world).status_code == 409
    assert ui.act("approve", world).status_code == ui.act("answer", world, ask, text="yes").status_code == 409
    for action, form in (("burn", {}), ("reopen", {"task": "root"}), ("reject", {"text": "x" * 2**20})):
        assert ui.act(action, world, ask, **form).status_code == 400
    assert ui.request("GET", "/world", world="<b>").status_code == 404
    assert ui.asks() == [ask]


@slow
def test_an_approval_of_older_work_is_refused(project, ui):
    world = project.run(f"{FIX}; echo $$ >> turns", "--risk", "R4").json["world_id"]
    (shown,) = ui.asks()
    project.fcao("reopen", "root", "--reason", "Again")
    assert project.fcao("resume").code == 3
    stale = ui.act("approve", world, shown)
    assert stale.status_code == 409 and "no longer what is asked" in stale.text
    assert project.branches() == []
    assert ui.act("approve", world, *ui.asks()).status_code == 200
    assert project.fcao("status", "--watch", "--json").json["state"] == "CLOSED"


@slow
def test_an_answer_is_compared_with_the_state_that_it_meets(project, monkeypatch):
    world = project.run(FIX, "--risk", "R4").json["world_id"]
    real, seen = Journal.submit, []

    def overtaken(journal, commands, at_ms=None):
        monkeypatch.setattr(Journal, "submit", real)
        with closing(Ledger(project.root / ".fcao")) as other:
            other.journal(world).submit([Reopen("root", "Just before")])
        return real(journal, commands, at_ms)

    monkeypatch.setattr(Journal, "submit", overtaken)
    with closing(Ledger(project.root / ".fcao")) as ledger, pytest.raises(RefusalError):
        submit(ledger, world, Approve(), look=lambda state: seen.append(state.awaits_approval))
    assert seen == [False]


@slow
def test_an_amendment_is_granted_and_the_world_goes_on(project, ui):
    asks = result({"amendments": [{"test": "check.sh", "reason": "It is too loud"}]})
    world = project.run(f"{FIX}; echo '# quiet' >> check.sh; {asks}", twin={"mode": "off"}).json["world_id"]
    assert "It is too loud" in ui.page() and "+# quiet" in ui.page()
    assert ui.act("approve", world, *ui.asks()).json() == {"message": "Recorded, and it goes on."}
    done = project.fcao("status", "--watch", "--json").json
    assert (done["state"], done["amendments"][0]["granted_by"]) == ("CLOSED", "user")
