"""Exports say what the ledger says, in each format's own terms, and nothing that must stay hidden."""

import json
import os
import re
import sqlite3
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support.project import FIX, result
from support.repos import write_files

from benchmarks import exports as benchmark
from benchmarks import scale
from benchmarks.rig import Rig
from fcao.core.evolve import evolve, first_state
from fcao.errors import FcaoError, UsageError
from fcao.exports import ctcl, otel, sedb
from fcao.exports.ctcl_chain import seal
from fcao.exports.exporting import export
from fcao.exports.source import Source
from fcao.ledger.chain import Link
from fcao.ledger.records import receipt_for
from fcao.ledger.store import Ledger
from fcao.sandbox import Secrets
from fcao.testing.simulator.trials import trial
from fcao.workspace.checkout import Checkout

CTCL_DATA = os.environ.get("FCAO_CTCL_DATA")
PLAN = [
    {"id": "a", "goal": "Write a\u2028now", "check": "test -f a"},
    {"id": "b", "goal": "Write b", "check": "test -f b"},
    {"id": "c", "goal": "Mend it", "needs": ["a", "b"], "check": "sh check.sh"},
]
LATE_SECRET = "zq81-Xk2p-93ma-77Lw-ab12"
USAGE = {"input_tokens": 70, "output_tokens": 5}


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def spans_in(folder):
    batches = json.loads((folder / "traces.json").read_text())["resourceSpans"]
    return [span for batch in batches for span in batch["scopeSpans"][0]["spans"]]


def attributes(span):
    return {one["key"]: next(iter(one["value"].values())) for one in span["attributes"]}


def exported(project, form, folder, endpoint=None):
    with closing(Ledger.existing(project.root / ".fcao")) as ledger:
        return export(Checkout.find(project.root), ledger, ledger.find(None), form, folder, endpoint)


@contextmanager
def collector(status):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received.append((self.path, ExportTraceServiceRequest.FromString(body)))
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()


@pytest.fixture
def ctcl_data():
    if CTCL_DATA is None:
        pytest.skip("needs CTCL-ITR's schema and example; name their folder in FCAO_CTCL_DATA")
    return Path(CTCL_DATA)


def run_plan(project):
    write_files(project.folder / "holdout", {"unseen.sh": "echo only-in-the-holdout; sh check.sh"})
    checks = {"holdout": {"run": "sh unseen.sh", "hidden": "holdout"}}
    said = result({"summary": f"Used {LATE_SECRET}", "usage": USAGE})
    script = f'touch "$FCAO_TASKS"; if [ "$FCAO_TASKS" = c ]; then {FIX}; fi; {said}'
    assert project.run(script, "--split", "always", plan=PLAN, checks=checks).code == 0


def test_a_real_world_in_each_format(project, monkeypatch, tmp_path):
    run_plan(project)
    monkeypatch.setenv("SERVICE_TOKEN", LATE_SECRET)
    out = tmp_path / "new/out"
    count = project.fcao("export", "--format", "ctcl", "-o", str(out), "--json").json["records"]
    exported(project, "sedb", out)
    with collector(200) as (url, received):
        exported(project, "otel", out, url)
    everything = "".join(path.read_text("ascii") for path in out.iterdir())
    assert not re.search(f"{LATE_SECRET}|only-in-the-holdout|unseen.sh", everything)
    assert "[secret:SERVICE_TOKEN]" in everything

    events = lines(out / "events.jsonl")
    assert len(events) == count == json.loads((out / "anchor.json").read_text())["event_count"]
    before = {}
    for event in events:
        parents = event["causal_parent_ids"]
        before[event["event_id"]] = set(parents).union(*(before[one] for one in parents))
    named = {(one["event_type"], one["data"].get("task_id")): one["event_id"] for one in events}
    ended = {task: named["action.completed", task] for task in "ab"}
    assert ended["a"] not in before[ended["b"]] and ended["b"] not in before[ended["a"]]
    assert set(ended.values()) < before[named["action.started", "c"]]
    assert events[-1]["event_type"] == "commit.confirmed" and ended["a"] in before[events[-1]["event_id"]]
    assert sum(one.get("budget", {}).get("token_in", 0) for one in events) == 210

    tasks = {
        one["label"]: one["values"] for one in lines(out / "entities.jsonl") if one["kind"] == "fcao_task"
    }
    assert (tasks["Mend it"]["state"], len(tasks["Mend it"]["needs"])) == ("CLOSED", 2)
    assert "needs" not in tasks["Write b"]

    spans = spans_in(out)
    calls = [attributes(one) for one in spans if one["name"].startswith("invoke_agent ")]
    assert [one["gen_ai.usage.input_tokens"] for one in calls] == ["70"] * 3
    ((path, request),) = received
    sent = request.resource_spans[0].scope_spans[0].spans
    assert path == "/v1/traces"
    assert [(one.trace_id.hex(), one.span_id.hex()) for one in sent] == [
        (one["traceId"], one["spanId"]) for one in spans
    ]


def simulated(events, tmp_path):
    state, links = None, []
    for seq, (at_ms, event) in enumerate(events, 1):
        if state is None:
            state = first_state(event, at_ms)
        else:
            evolve(state, event, at_ms)
        links.append(Link(seq, receipt_for(state, event), f"{seq:x}" * 64))
    ledger = SimpleNamespace(
        state_dir=tmp_path,
        links=lambda world: iter(links),
        is_driven=lambda world: False,
        event_hash=lambda world, seq: links[0].hash,
    )
    return Source(ledger, state, Secrets())


def write_all(source, folder):
    for module in (ctcl, sedb, otel):
        module.write(source, folder)


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(one, marks=pytest.mark.slow) for one in range(2, 40))])
def test_any_world_finished_or_not_is_well_formed_and_keeps_its_ids(seed, tmp_path):
    history, earlier = trial(seed).events, {}
    for length in (1, len(history) // 2, len(history)):
        write_all(simulated(history[:length], tmp_path), tmp_path)
        events = lines(tmp_path / "events.jsonl")
        assert [one["ledger_seq"] for one in events] == list(range(1, length + 1))
        for event in events[1:]:
            assert event["causal_parent_ids"] and max(event["causal_parent_ids"]) < event["event_id"]

        entities = lines(tmp_path / "entities.jsonl")
        ids = {one["id"] for one in entities}
        assert len(ids) == len(entities) and all(one["label"].strip() for one in entities)
        assert set(re.findall(r'"(fcao:[^"]+)"', json.dumps(entities))) == ids
        assert not any(None in one["values"].values() for one in entities)

        spans = {one["spanId"]: one for one in spans_in(tmp_path)}
        assert [one["name"] for one in spans.values() if "parentSpanId" not in one] == [
            "invoke_workflow fcao"
        ]
        for span in spans.values():
            parent = spans[span.get("parentSpanId", span["spanId"])]
            starts, ends = (
                [int(one.get(f"{at}TimeUnixNano", 0)) for one in (parent, span)] for at in ("start", "end")
            )
            assert starts[0] <= starts[1] <= ends[1] <= ends[0]
            assert re.fullmatch("[0-9a-f]{48}", span["traceId"] + span["spanId"])
        names = {key: one["name"] for key, one in spans.items()}
        assert earlier.items() <= names.items()
        earlier = names


def test_the_chain_reproduces_the_published_example(ctcl_data):
    example, chain = f"{ctcl_data}/multi_agent_branch_join", BytesIO()
    with open(f"{example}.events.jsonl", "rb") as events:
        assert seal(events, chain) == Path(f"{example}.anchor.json").read_bytes()
    assert chain.getvalue() == Path(f"{example}.integrity.jsonl").read_bytes()


def test_events_validate_against_the_published_schema(ctcl_data, project, tmp_path):
    schema = json.loads((ctcl_data / "temporal-event.schema.json").read_text())
    validator = jsonschema.Draft202012Validator(schema, format_checker=jsonschema.FormatChecker())
    run_plan(project)
    exported(project, "ctcl", tmp_path)
    events = lines(tmp_path / "events.jsonl")
    for seed in range(8):
        ctcl.write(simulated(trial(seed).events, tmp_path), tmp_path)
        events += lines(tmp_path / "events.jsonl")
    for event in events:
        validator.validate(event)


@pytest.mark.damages_ledger
def test_a_failed_world_is_an_error_and_a_failed_export_leaves_nothing(project, tmp_path):
    assert project.run("exit 7", topology={"max_attempts": 1}).code == 1
    out = tmp_path / "out"
    exported(project, "otel", out)
    errors = [attributes(one)["error.type"] for one in spans_in(out) if one["status"].get("code") == 2]
    assert errors == ["agent_failed", "escalated"]

    with collector(400) as (url, _), pytest.raises(FcaoError, match="did not take"):
        exported(project, "otel", tmp_path / "new/out", url)
    for form, folder, endpoint in [("otel", None, None), ("sedb", out, url), ("otel", None, "localhost:1")]:
        with pytest.raises(UsageError):
            exported(project, form, folder, endpoint)
    exported(project, "ctcl", out)
    whole = {path: path.read_bytes() for path in out.iterdir()}
    with closing(sqlite3.connect(project.root / ".fcao/ledger.db")) as database, database:
        for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            database.execute(f"DROP TRIGGER {name}")
        database.execute("UPDATE event SET hash = 'other' WHERE seq = 4")
    with pytest.raises(FcaoError, match="damaged"):
        exported(project, "ctcl", out)
    assert {path: path.read_bytes() for path in out.iterdir()} == whole and not (tmp_path / "new").exists()


@pytest.mark.slow
def test_memory_does_not_grow_with_the_events(tmp_path):
    rigs = {events: Rig(tmp_path / str(events), {"file": "text\n"}) for events in (2_000, 30_000)}
    for events, rig in rigs.items():
        scale.one_world(rig, events)
    few, many = map(benchmark.measure, rigs.values())
    assert all(many[form].peak_mb - few[form].peak_mb < benchmark.MOST_GROWTH_MB for form in few)
