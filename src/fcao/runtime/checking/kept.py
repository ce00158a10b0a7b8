"""Receipts that outlive their world, so that the next one need not run a slow suite on its base."""

import hashlib
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from fcao.checks.environment import ProjectEnvironment
from fcao.checks.inventory.hooking import HOOKS
from fcao.core.effects import RunCheck
from fcao.core.inventory import file_of
from fcao.core.verification import CheckStatus, Receipt
from fcao.files import write_atomically
from fcao.ledger.store import Ledger
from fcao.runtime.setup import Setup
from fcao.sandbox.environment import base_environment, from_user
from fcao.workspace.copies import Copies

_FOLDER = "receipts"
_SHORTEST_MS = 1_000
_LIFE_OF_A_FAILURE_SECONDS = 24 * 3600


class _Entry(Struct, frozen=True):
    receipt: Receipt
    issued_at: float
    world_home: str

    @property
    def is_stale(self) -> bool:
        """A failure may be the fault of something outside the tree, such as a database that was down."""
        return not self.receipt.passed and not 0 <= time.time() - self.issued_at < _LIFE_OF_A_FAILURE_SECONDS


class KeptReceipts:
    def __init__(self, ledger: Ledger, setup: Setup) -> None:
        self._blobs = ledger.blobs
        self._setup = setup
        self._folder = ledger.state_dir / _FOLDER
        self._copies = Copies(ledger.checkout_root, setup.profile.workspace.copy)

    def key(self, effect: RunCheck, tree: Path, environment: ProjectEnvironment) -> str:
        """Of all that the outcome is known to depend on. A run of some files has that of the whole run."""
        check, sandbox = effect.check, self._setup.profile.sandbox
        variables: Mapping[str, str] = base_environment() | from_user(sandbox.env) | environment.variables
        parts = (
            effect.revision.tree,
            (check.command, check.hidden, check.report, check.timeout_ms),
            environment.fingerprint,
            self._copies.digest(),
            sorted((name, value.replace(str(tree), "")) for name, value in variables.items()),
            sandbox,
            # Another version of FCAO may name tests otherwise.
            sorted(
                (file.name, file.stat().st_mtime_ns) for file in HOOKS.rglob("*.*") if file.suffix != ".pyc"
            ),
            # A `.fcao` that came in an archive is no folder that this machine's receipts were put in.
            self._folder.parent.stat().st_ino,
        )
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    def find(self, key: str, effect: RunCheck) -> Receipt | None:
        entry = _read(self._folder / key)
        if (
            not entry
            or entry.is_stale
            or entry.world_home == self._setup.home
            or not effect.check.is_first_full_run
        ):
            return None
        receipt = entry.receipt
        texts = (receipt.output_ref, *([receipt.inventory.ref] if receipt.inventory else []))
        if not all(self._blobs.path(text).exists() for text in texts):
            return None
        return replace(receipt, receipt_id=effect.receipt_id, check=effect.check, reused=True)

    def note(self, key: str, receipt: Receipt) -> None:
        """Keeps it if it is worth keeping. Of two that disagree, neither stays."""
        path = self._folder / key
        earlier = _read(path)
        if earlier and not earlier.is_stale and _disagree(earlier.receipt, receipt):
            path.unlink(missing_ok=True)
        elif (
            receipt.check.is_first_full_run
            and _is_conclusive(receipt)
            and receipt.duration_ms >= _SHORTEST_MS
        ):
            entry = _Entry(receipt, time.time(), self._setup.home)
            write_atomically(path, msgspec.json.encode(entry), durably=False)


def drop_useless(ledger: Ledger, likely_bases: Collection[str]) -> None:
    for path in (ledger.state_dir / _FOLDER).glob("[!.]*"):
        entry = _read(path)
        if entry is None or entry.is_stale or entry.receipt.tree not in likely_bases:
            path.unlink(missing_ok=True)


def _read(path: Path) -> _Entry | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=_Entry)
    return None


def _is_conclusive(receipt: Receipt) -> bool:
    return receipt.status in (CheckStatus.PASSED, CheckStatus.FAILED)


def _disagree(kept: Receipt, later: Receipt) -> bool:
    if not _is_conclusive(later):
        return later.status is CheckStatus.FLAKY
    if tests := set(later.check.selected_tests):
        return tests & _failed(kept, ()) != tests & _failed(later, ())
    if only := later.check.only:
        return _failed(kept, only) != _failed(later, only)
    return kept.status is not later.status or _failed(kept, ()) != _failed(later, ())


def _failed(receipt: Receipt, files: Collection[str]) -> set[str]:
    tests = receipt.inventory.failed if receipt.inventory else ()
    return {test for test in tests if not files or file_of(test) in files}
