"""Exports one world, in the format that is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fcao.errors import UsageError
from fcao.exports import ctcl, sedb
from fcao.exports.source import Source
from fcao.exports.writing import drafting
from fcao.extras import require_extra
from fcao.ledger.store import Ledger
from fcao.runtime.secret_files import known_secrets
from fcao.runtime.setup import Setup
from fcao.workspace.checkout import Checkout


@dataclass(frozen=True)
class Exported:
    world_id: str
    format: str
    records: int
    """How many events, entities or spans."""
    files: list[str]


def export(
    checkout: Checkout,
    ledger: Ledger,
    world_id: str,
    form: str,
    folder: Path | None,
    endpoint: str | None = None,
) -> Exported:
    if endpoint is not None and form != "otel":
        raise UsageError("--endpoint is only for --format otel")
    if folder is None and endpoint is None:
        raise UsageError(
            "say where to write with -o DIR" + ", or where to send with --endpoint" * (form == "otel")
        )
    names, write = _writer(form)
    state = ledger.journal(world_id).state
    source = Source(ledger, state, known_secrets(checkout, Setup.of(ledger, state).profile))
    if folder is None:
        return Exported(world_id, form, _send(source, endpoint), [])
    with drafting(folder, names) as draft:
        records = write(source, draft)
        _send(source, endpoint)
    return Exported(world_id, form, records, [str(folder.absolute() / name) for name in names])


def _writer(form: str) -> tuple[tuple[str, ...], Callable[[Source, Path], int]]:
    if form != "otel":
        return (ctcl.FILES, ctcl.write) if form == "ctcl" else (sedb.FILES, sedb.write)
    # Other libraries bring parts of this namespace too.
    for module in ("opentelemetry", "opentelemetry.sdk", "opentelemetry.exporter"):
        require_extra("otel", module)
    from fcao.exports import otel

    return otel.FILES, otel.write


def _send(source: Source, endpoint: str | None) -> int:
    if endpoint is None:
        return 0
    from fcao.exports import otel

    return otel.send(source, endpoint)
