"""Holds a world's events, its stored text and its certificates against one another."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, field

from fcao.certificate.places import certificate_path, certificates_by_world
from fcao.certificate.signing import Signed, read_signed
from fcao.certificate.statement import InvalidCertificateError
from fcao.certificate.withholding import redact_certificate
from fcao.core import events
from fcao.core.closure import GlobalClosureCertificate
from fcao.core.state import State
from fcao.ledger.chain import DamagedLedgerError
from fcao.ledger.records import EventReceipt
from fcao.ledger.store import Ledger
from fcao.state_directory.layout import get_usable_path


class Audited(Struct):
    state: State
    certificates: dict[Path, Signed]
    closures: dict[int, GlobalClosureCertificate] = field(default_factory=dict)
    """By the number of the event that holds each."""
    delivered: list[int] = field(default_factory=list)
    """The closures that were committed."""

    def latest(self) -> tuple[Path, Signed]:
        return max(self.certificates.items(), key=lambda item: item[1].statement.predicate.seal.closed_at)


def audit(ledger: Ledger, world_id: str) -> Audited:
    """Raises an error that names the first thing that was changed or is gone."""
    # Read before the events, so that a driver at work cannot anchor one that this has not seen.
    files = {path: read_signed(path) for path in certificates_by_world(ledger.state_dir).get(world_id, ())}
    audited, blobs = Audited(ledger.replay(world_id), files), set[str]()
    for link in ledger.links(world_id):
        blobs.update(_blobs_of(link.receipt))
        if isinstance(link.receipt.data, events.Closed):
            audited.closures[link.seq] = link.receipt.data.certificate
        elif isinstance(link.receipt.data, events.Committed):
            audited.delivered.append(max(audited.closures))
    for path, signed in files.items():
        require_issued(ledger, audited, signed, path)
    _require_certificates(ledger, audited)
    for address in sorted(filter(None, blobs)):
        _require_blob(ledger, world_id, address)
    return audited


def require_issued(ledger: Ledger, audited: Audited, signed: Signed, path: Path) -> None:
    """The certificate must be one that the audited world's own events and signer gave."""
    world_id, certificate = audited.state.world.world_id, signed.statement.predicate
    if ledger.signers(world_id).get(certificate.seal.closed_at, signed.key_id) != signed.key_id:
        raise InvalidCertificateError(f"{path} is signed by another key than world {world_id} was here")
    require_anchored(ledger, signed, path)
    closure = audited.closures.get(certificate.seal.closed_at)
    if closure is None or certificate.unsealed not in (closure, redact_certificate(closure)):
        raise InvalidCertificateError(f"{path} is not what the ledger holds for world {world_id}")


def require_anchored(ledger: Ledger, signed: Signed, path: Path) -> None:
    world_id, anchor = signed.statement.predicate.world_id, signed.statement.predicate.seal.anchor
    last, _ = ledger.last_event(world_id)
    if last < anchor.event:
        raise DamagedLedgerError(world_id, f"it ends at event {last}, and {path} attests {anchor.event}")
    if ledger.event_hash(world_id, anchor.event) != anchor.hash:
        raise DamagedLedgerError(
            world_id, f"the events up to {anchor.event} are not those that {path} attests"
        )


def require_no_lost_world(state_dir: Path, known: list[str], prefix: str | None) -> None:
    """A certificate outlives the events of its world, and so shows that they were removed."""
    if prefix in known:
        return
    for world_id, (path, *_) in certificates_by_world(state_dir).items():
        if world_id not in known and world_id.startswith(prefix or "") and _is_of(world_id, path):
            raise DamagedLedgerError(world_id, f"it has no events, and {path} attests some")


def _is_of(world_id: str, path: Path) -> bool:
    """The user may keep other files in the folder, such as a copy under another name."""
    try:
        return read_signed(path).statement.predicate.world_id == world_id
    except InvalidCertificateError:
        return False


def _require_certificates(ledger: Ledger, audited: Audited) -> None:
    world_id = audited.state.world.world_id
    signers = ledger.signers(world_id)
    if unsigned := set(audited.delivered) - signers.keys():
        raise DamagedLedgerError(world_id, f"the record of who signed event {min(unsigned)} is gone")
    for number, closed_at in enumerate(signers, 1):
        path = certificate_path(ledger.state_dir, world_id, number)
        if not path.exists():
            raise DamagedLedgerError(world_id, f"its certificate {path} is gone")
        signed = audited.certificates.get(path)
        if signed and signed.statement.predicate.seal.closed_at != closed_at:
            raise DamagedLedgerError(world_id, f"{path} is the certificate of another closure")


def _blobs_of(receipt: EventReceipt) -> Iterator[str]:
    yield from (ref.removeprefix("blob://") for ref in receipt.evidence_refs if ref.startswith("blob://"))
    if isinstance(receipt.data, events.WorldOpened):
        yield receipt.data.world.setup_ref
    if isinstance(receipt.data, events.Verified) and receipt.data.receipt.inventory:
        yield receipt.data.receipt.inventory.ref


def _require_blob(ledger: Ledger, world_id: str, address: str) -> None:
    path = get_usable_path(ledger.state_dir, ledger.blobs.path(address))
    if not path.is_file():
        raise DamagedLedgerError(world_id, f"{path}, which an event refers to, is gone")
    if hashlib.sha256(path.read_bytes()).hexdigest() != address:
        raise DamagedLedgerError(world_id, f"{path}, which an event refers to, was changed")
