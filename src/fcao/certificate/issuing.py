"""Signs a world's latest closure, tied to its events, and files the certificate."""

from pathlib import Path

from msgspec import Struct

from fcao.certificate.audit import require_anchored
from fcao.certificate.keys import public_pem, users_signer
from fcao.certificate.places import PUBLIC_KEY_FILE, certificate_path, get_stored_certificate_path
from fcao.certificate.signing import read_signed, sign
from fcao.certificate.statement import Anchor, Seal, Statement
from fcao.certificate.withholding import redact_certificate
from fcao.core.closure import GlobalClosureCertificate
from fcao.files import write_atomically
from fcao.ledger.store import Ledger
from fcao.state_directory.public_directory import publish_file


class Issue(Struct, frozen=True):
    certificate: GlobalClosureCertificate
    closed_at: int
    has_files: bool
    setup: str | None

    def file(self, ledger: Ledger) -> Path:
        """Safe to repeat: each time the certificate is signed anew, over the events as they are by then."""
        world_id, signer = self.certificate.world_id, users_signer()
        earlier = [closed_at for closed_at in ledger.signers(world_id) if closed_at < self.closed_at]
        state_dir, number = ledger.state_dir, len(earlier) + 1
        path = get_stored_certificate_path(state_dir, world_id, number)
        for copy in filter(Path.exists, dict.fromkeys((certificate_path(state_dir, world_id, number), path))):
            # Signing over it would hide that events were changed since.
            require_anchored(ledger, read_signed(copy), copy)
        anchor = Anchor(*ledger.last_event(world_id))
        seal = Seal(public_key=public_pem(signer), closed_at=self.closed_at, anchor=anchor, setup=self.setup)
        write_atomically(path.with_name(PUBLIC_KEY_FILE), seal.public_key.encode(), durably=False)
        write_atomically(
            path,
            sign(
                Statement.about(redact_certificate(self.certificate), seal, has_files=self.has_files), signer
            ),
        )
        publish_file(state_dir, path.with_name(PUBLIC_KEY_FILE))
        public_path = publish_file(state_dir, path)
        ledger.record_signer(world_id, self.closed_at, signer.public_key.keyid)
        return public_path
