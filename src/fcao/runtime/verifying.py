"""`fcao verify`: a certificate's signature and consistency, and what this machine knows about it."""

from collections.abc import Sequence
from contextlib import closing
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from fcao.certificate.audit import audit, require_issued, require_no_lost_world
from fcao.certificate.consistency import contradictions
from fcao.certificate.keys import key_id_in, users_key_id
from fcao.certificate.places import certificates_by_world
from fcao.certificate.signing import Signed, read_signed
from fcao.certificate.statement import InvalidCertificateError, Statement, branch_of
from fcao.errors import UsageError
from fcao.ledger.store import LEDGER_FILE, Ledger
from fcao.workspace.checkout import Checkout
from fcao.workspace.user_repository import UserRepository


class Signer(StrEnum):
    GIVEN = "given"
    OWN = "own"
    UNKNOWN = "unknown"


class UnknownSignerError(InvalidCertificateError):
    """The certificate is intact, but its key is not the user's own, and no key was given."""

    def __init__(self, path: Path, key_id: str) -> None:
        super().__init__(
            f"{path} is intact, but its signer is unknown: the key {key_id} is not yours. "
            "Give the signer's public key with --key FILE, or accept any key with --any-signer."
        )
        self.key_id = key_id


class Whereabouts(Struct, frozen=True):
    has_tree: bool
    held_by: tuple[str, ...]
    """Those of HEAD and the world's branches, local or remote, whose tree it is."""
    in_history_of: tuple[str, ...]
    """Those that have the certified commit, and have moved on."""


class Verification(Struct, frozen=True, kw_only=True):
    statement: Statement
    key_id: str
    signer: Signer
    in_ledger: bool
    repository: Whereabouts | None
    """None outside a repository, and for a world with no files."""


def verify(
    path: Path,
    keys: Sequence[Path],
    checkout: Checkout,
    revision: str | None = None,
    *,
    any_signer: bool = False,
) -> Verification:
    """Raise an error that names the cause, unless the certificate at `path` is valid.

    Its signer must be one of `keys` or, with no `keys`, the user's own key; `any_signer` lifts that.
    With `revision`, it must be about that commit's tree.
    """
    given = {key_id_in(key) for key in keys}
    try:
        signed = read_signed(path)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    if given and signed.key_id not in given and not any_signer:
        raise InvalidCertificateError(f"{path} is signed by the key {signed.key_id}, which you did not give")
    statement = signed.statement
    if found := list(contradictions(statement)):
        raise InvalidCertificateError(f"{path} does not bear itself out: {'; '.join(found)}")
    if revision is not None:
        _require_tree_of(revision, checkout, statement, path)
    is_own = signed.key_id == users_key_id()
    has_repository = checkout.is_repository and statement.has_files
    verification = Verification(
        statement=statement,
        key_id=signed.key_id,
        signer=Signer.GIVEN if signed.key_id in given else Signer.OWN if is_own else Signer.UNKNOWN,
        in_ledger=_held_against_ledger(checkout.state_dir, signed, path),
        repository=_whereabouts(UserRepository(checkout.root), statement, path) if has_repository else None,
    )
    if verification.signer is Signer.UNKNOWN and not any_signer:
        raise UnknownSignerError(path, signed.key_id)
    return verification


def _require_tree_of(revision: str, checkout: Checkout, statement: Statement, path: Path) -> None:
    user = UserRepository(checkout.root)
    commit = user.commit(revision) if checkout.is_repository else None
    if commit is None:
        raise UsageError(f"--for {revision}: {checkout.root} has no such commit")
    tree, certified = user.git.line("rev-parse", f"{commit}^{{tree}}"), statement.predicate.tree
    if tree != certified or not statement.has_files:
        raise InvalidCertificateError(f"{path} is about the tree {certified}, and {revision} has {tree}")


def _held_against_ledger(state_dir: Path, signed: Signed, path: Path) -> bool:
    """False where no ledger knows the world."""
    if not (state_dir / LEDGER_FILE).exists():
        return False
    world_id = signed.statement.predicate.world_id
    with closing(Ledger(state_dir)) as ledger:
        known = ledger.world_ids()
        if world_id in known:
            require_issued(ledger, audit(ledger, world_id), signed, path)
        else:
            # Or else a forger need only give the world another name.
            _require_no_other_worlds(ledger, known, signed, path)
            require_no_lost_world(state_dir, known, world_id)
        return world_id in known


def _require_no_other_worlds(ledger: Ledger, known: list[str], signed: Signed, path: Path) -> None:
    anchor, filed = signed.statement.predicate.seal.anchor, certificates_by_world(ledger.state_dir)
    for world_id in known:
        is_filed_there = any(map(path.samefile, filed.get(world_id, ())))
        if is_filed_there or ledger.event_hash(world_id, anchor.event) == anchor.hash:
            raise InvalidCertificateError(f"{path} is that of world {world_id}, under another name")


def _whereabouts(user: UserRepository, statement: Statement, path: Path) -> Whereabouts:
    certificate, git = statement.predicate, user.git

    def tree_of(name: str) -> str:
        return git.line("rev-parse", "--quiet", "--verify", f"{name}^{{tree}}", ok=(0, 1, 128))

    if tree_of(certificate.commit) not in ("", certificate.tree):
        raise InvalidCertificateError(f"{path} names a commit that has another tree than the certified one")
    places = {"HEAD": "HEAD"} | _branches(user, branch_of(certificate))
    held_by = tuple(name for name, ref in places.items() if tree_of(ref) == certificate.tree)
    later = tuple(
        name
        for name, ref in places.items()
        if name not in held_by
        and git.attempt("merge-base", "--is-ancestor", certificate.commit, ref).returncode == 0
    )
    return Whereabouts(tree_of(certificate.tree) == certificate.tree, held_by, later)


def _branches(user: UserRepository, branch: str) -> dict[str, str]:
    """The name is compared here: as a pattern or a revision, git would read more into it."""
    refs = user.git.line("for-each-ref", "--format=%(refname)", "refs/heads/fcao", "refs/remotes").split("\n")
    return {ref.split("/", 2)[2]: ref for ref in refs if ref.endswith(f"/{branch}")}
