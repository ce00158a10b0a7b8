"""Checks and keeps the certificate that another FCAO returns. It closes nothing here."""

import hashlib
from pathlib import Path

from fcao.adapters.a2a.terms import lineage_caveat
from fcao.config.profile import Caller
from fcao.errors import UsageError
from fcao.files import write_atomically
from fcao.state_directory.layout import PUBLIC_DIRECTORY_NAME, locate_state_directory
from fcao.state_directory.public_directory import publish_file

FOLDER = Path("certificates", "delegated")


def keep_certificate(root: Path, data: bytes, callers: tuple[Caller, ...], tree: str) -> str:
    """`tree` is that of the files as they came back. Returns a line for people, and raises `UsageError`."""
    from fcao.certificate.consistency import contradictions
    from fcao.certificate.keys import users_key_id
    from fcao.certificate.signing import read_signed
    from fcao.certificate.statement import InvalidCertificateError

    if not data:
        raise UsageError("it says that it is an FCAO, and returned no certificate")
    name = FOLDER / f"{hashlib.sha256(data).hexdigest()[:16]}.json"
    state_dir = locate_state_directory(root)
    write_atomically(state_dir / name, data)
    try:
        signed = read_signed(state_dir / name)
        certificate = signed.statement.predicate
        faults = list(contradictions(signed.statement))
        if lineage_caveat(callers) not in certificate.not_checked:
            faults.append("it was issued to another caller")
        if not signed.statement.has_files or certificate.tree != tree:
            faults.append("it is about other files than those that came back")
        if faults:
            raise InvalidCertificateError("; ".join(faults))
    except InvalidCertificateError as error:
        (state_dir / name).unlink()
        raise UsageError(f"its certificate does not hold: {error}") from None
    publish_file(state_dir, state_dir / name)
    public_path = PUBLIC_DIRECTORY_NAME / name
    signer = "your own key" if signed.key_id == users_key_id() else "an unknown key"
    return f"World {certificate.world_id} certified it with {signer}, {signed.key_id[:12]}: {public_path}"
