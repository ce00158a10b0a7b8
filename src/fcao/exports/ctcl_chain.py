"""CTCL-ITR's hash chain over the lines of a file of events, and its anchor."""

import json
from collections.abc import Iterable
from hashlib import sha256
from typing import BinaryIO

from fcao.exports.writing import json_line

_DOMAIN = b"CTCL-ITR/ATL/CHAIN/v0.2.2\0"
_PROFILE = {"schema_version": "0.2.2", "hash_algorithm": "sha256", "record_encoding": "atl-jsonl-record-v1"}


def seal(lines: Iterable[bytes], chain: BinaryIO) -> bytes:
    """Writes one link for each line to `chain`, and returns the anchor."""
    previous: bytes | None = None
    anchor: dict[str, object] = dict(_PROFILE)
    for count, line in enumerate(lines, 1):
        event, digest = json.loads(line), sha256(line.rstrip(b"\r\n")).digest()
        link = sha256(_DOMAIN + (previous or bytes(32)) + digest).digest()
        digests = {
            "record_digest": _named(digest),
            "previous_chain_digest": previous and _named(previous),
            "chain_digest": _named(link),
        }
        identity = {name: event[name] for name in ("run_id", "ledger_seq", "event_id")}
        chain.write(json_line(_PROFILE | identity | digests) + b"\n")
        anchor.setdefault("first_event_id", event["event_id"])
        anchor |= {"run_id": event["run_id"], "last_event_id": event["event_id"], "event_count": count}
        anchor["final_chain_digest"], previous = _named(link), link
    return json.dumps(anchor, indent=2, sort_keys=True).encode() + b"\n"


def _named(digest: bytes) -> str:
    return f"sha256:{digest.hex()}"
