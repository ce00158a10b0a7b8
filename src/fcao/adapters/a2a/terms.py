"""FCAO's extension of A2A: what its two ends say beyond the protocol. A plain peer needs none of it."""

from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct, Value

from fcao.adapters.results import stated_usage
from fcao.config.profile import Caller
from fcao.core.usage import Usage

EXTENSION = "urn:fcao:delegation:v1"
"""A card lists it, and metadata holds its fields under it."""
CERTIFICATE_TYPE = "application/vnd.dsse.envelope.v1+json"
OLDER_CARD_PATH = "/.well-known/agent.json"
USAGE_NAMES = {
    "inputTokens": "input_tokens",
    "outputTokens": "output_tokens",
    "cachedTokens": "cached_tokens",
    "costUsd": "cost_usd",
}
"""A task's running total, among its metadata."""
MOST_FILES = 10_000
MOST_BYTES = 32 << 20
"""Of the files in one direction."""
LARGEST_BODY = 64 << 20


def plain(value: Struct | Value) -> Any:
    return _with_integers(MessageToDict(value))


def terms_in(metadata: Struct) -> dict[str, Any]:
    found = plain(metadata.fields[EXTENSION]) if EXTENSION in metadata.fields else None
    return found if isinstance(found, dict) else {}


def usage_in(metadata: Struct) -> Usage:
    terms = terms_in(metadata)
    return stated_usage({"usage": {name: terms.get(key) for key, name in USAGE_NAMES.items()}})


def lineage_caveat(callers: tuple[Caller, ...]) -> str:
    """It stands in the delegated world's first event, and in its certificate, where the caller looks."""
    chain = ", for ".join(f"agent {one.agent_id} of world {one.world_id}" for one in reversed(callers))
    return (
        f"The goal and the files came over A2A from {chain}; the server has only the caller's word for that."
    )


def _with_integers(value: Any) -> Any:
    """Protocol buffers hold every JSON number as a float."""
    if isinstance(value, dict):
        return {key: _with_integers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_integers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
