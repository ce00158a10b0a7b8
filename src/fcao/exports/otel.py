"""A world's spans through OpenTelemetry's SDK: to a file of OTLP/JSON, or to an OTLP/HTTP endpoint."""

from base64 import b64decode
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.util import BoundedList
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

from fcao.errors import FcaoError, UsageError
from fcao.exports.source import Source
from fcao.exports.spans import MOST_NOTES, Span, spans
from fcao.exports.writing import json_line

FILES = ("traces.json",)
_SPANS_PER_BATCH = 256
_NS_PER_MS = 1_000_000
# Not `Resource.create`, which would add whatever the environment says.
_RESOURCE = Resource({"service.name": "fcao"})
_SCOPE = InstrumentationScope("fcao")


def write(source: Source, folder: Path) -> int:
    count = 0
    with (folder / FILES[0]).open("wb") as file:
        file.write(b'{"resourceSpans":[')
        for batch in _batches(source):
            file.write(b"," * bool(count) + json_line(_as_otlp_json(batch)))
            count += len(batch)
        file.write(b"]}\n")
    return count


def send(source: Source, endpoint: str) -> int:
    exporter, count = OTLPSpanExporter(endpoint=_url_for_traces(endpoint)), 0
    try:
        for batch in _batches(source):
            if exporter.export(batch) is not SpanExportResult.SUCCESS:
                raise FcaoError(
                    f"the endpoint did not take the trace; it had taken {count} spans before that"
                )
            count += len(batch)
    finally:
        exporter.shutdown()  # type: ignore[no-untyped-call]
    return count


def _url_for_traces(endpoint: str) -> str:
    try:
        url = urlsplit(endpoint)
        is_sound = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise UsageError("--endpoint: give an http or https address, such as http://localhost:4318")
    return endpoint if url.path.strip("/") else url._replace(path="/v1/traces").geturl()


def _batches(source: Source) -> Iterator[list[ReadableSpan]]:
    # The first event's hash tells worlds of the same name apart, and never changes.
    seed = source.ledger.event_hash(source.world_id, 1) or ""
    finished = (_readable(seed, span) for span in spans(source))
    while batch := list(islice(finished, _SPANS_PER_BATCH)):
        yield batch


def _readable(seed: str, span: Span) -> ReadableSpan:
    notes = [Event(name, {"fcao.text": text}, at_ms * _NS_PER_MS) for at_ms, name, text in span.notes]
    events = BoundedList.from_seq(MOST_NOTES, notes)
    events.dropped = span.dropped_notes
    return ReadableSpan(
        span.name,
        _context(seed, span.number),
        _context(seed, span.parent) if span.parent else None,
        _RESOURCE,
        cast(Any, span.attributes | ({"error.type": span.error} if span.error else {})),
        events,
        status=Status(StatusCode.ERROR, span.error) if span.error else Status(),
        start_time=span.start_ms * _NS_PER_MS,
        end_time=span.end_ms * _NS_PER_MS,
        instrumentation_scope=_SCOPE,
    )


def _context(seed: str, number: int) -> SpanContext:
    span_id = int.from_bytes(sha256(f"{seed}:{number}".encode()).digest()[:8])
    return SpanContext(int(seed[:32], 16), span_id, False, TraceFlags(TraceFlags.SAMPLED))


def _as_otlp_json(batch: list[ReadableSpan]) -> object:
    """OTLP/JSON is protobuf's JSON, except that ids are hex and not base64, and enums are numbers."""
    (encoded,) = MessageToDict(encode_spans(batch), use_integers_for_enums=True)["resourceSpans"]
    for span in encoded["scopeSpans"][0]["spans"]:
        for name in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[name] = b64decode(span[name]).hex()
    return encoded
