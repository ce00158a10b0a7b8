"""Puts a statement in a signed DSSE envelope, and takes it out of one whose signature holds."""

import base64
import json
from pathlib import Path

import msgspec
from msgspec import Struct
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import CryptoSigner, Signature

from fcao.certificate.keys import public_key, users_signer
from fcao.certificate.statement import PAYLOAD_TYPE, InvalidCertificateError, Statement

__all__ = ["Signed", "read_signed", "sign", "users_signer"]


class _Signature(Struct, forbid_unknown_fields=True):
    keyid: str
    sig: str


class _Envelope(Struct, forbid_unknown_fields=True, rename="camel"):
    """Stricter than DSSE, which lets anyone add fields and signatures that nobody signed."""

    payload: str
    payload_type: str
    signatures: list[_Signature]


class Signed(Struct, frozen=True):
    statement: Statement
    key_id: str


def sign(statement: Statement, signer: CryptoSigner) -> bytes:
    envelope = Envelope(msgspec.json.encode(statement), PAYLOAD_TYPE, {})
    envelope.sign(signer)
    return json.dumps(envelope.to_dict(), indent=2).encode() + b"\n"


def read_signed(path: Path) -> Signed:
    """The key is the one that the statement carries. Whether to trust it is the caller's question."""
    try:
        return _opened(path.read_bytes())
    except InvalidCertificateError as error:
        raise InvalidCertificateError(f"{path} is not a valid certificate: {error}") from None


def _opened(data: bytes) -> Signed:
    stored = _envelope(data)
    if stored.payload_type != PAYLOAD_TYPE:
        raise InvalidCertificateError(f"its payload type is {stored.payload_type!r}, not {PAYLOAD_TYPE}")
    if len(stored.signatures) != 1:
        raise InvalidCertificateError(f"it has {len(stored.signatures)} signatures, and must have one")
    payload, (signature,) = _decoded(stored.payload, "payload"), stored.signatures
    statement = _statement(payload)
    key = public_key(statement.predicate.seal.public_key.encode())
    if key is None:
        raise InvalidCertificateError("the public key in it cannot be read")
    if key.keyid != signature.keyid:
        raise InvalidCertificateError("its signature's key id is not that of the public key in it")
    signatures = {key.keyid: Signature(key.keyid, _decoded(signature.sig, "signature").hex())}
    try:
        Envelope(payload, PAYLOAD_TYPE, signatures).verify([key], 1)
    except VerificationError:
        raise InvalidCertificateError("its signature does not match: it was changed after signing") from None
    return Signed(statement, key.keyid)


def _envelope(data: bytes) -> _Envelope:
    try:
        # Given bytes, `json` also reads what an editor saved with a byte order mark.
        return msgspec.convert(json.loads(data, object_pairs_hook=_without_repeats), _Envelope)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InvalidCertificateError(f"it is no DSSE envelope: {error}") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Another reader might take the first of two payloads, and this one the second."""
    if len(found := dict(pairs)) != len(pairs):
        raise ValueError("a key is given twice")
    return found


def _decoded(text: str, what: str) -> bytes:
    try:
        data = base64.b64decode(text)
    except ValueError:
        data = None
    # A decoder passes over stray characters and spare bits, so several texts give the same bytes.
    if data is None or base64.b64encode(data).decode() != text:
        raise InvalidCertificateError(f"its {what} is not sound base64")
    return data


def _statement(payload: bytes) -> Statement:
    try:
        return msgspec.json.decode(payload, type=Statement)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InvalidCertificateError(f"its payload is no statement of closure: {error}") from None
