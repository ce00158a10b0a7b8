"""What a leased tree started from. It is kept on disk, so that the next driver can record the tree."""

import json
from pathlib import Path

from msgspec import Struct

from fcao.core.artifact import Revision
from fcao.files import write_atomically
from fcao.workspace.manifest import Listing
from fcao.workspace.slot import Slot

LEASE_FILE = "lease.json"


class Lease(Struct, frozen=True):
    slot: Slot
    onto: Revision
    given: str
    """The tree that the agent was given: `onto`, with any earlier work."""

    @property
    def saved(self) -> str:
        """The tree that was last recorded, or else given. A power cut can leave the file empty."""
        return (self._saved_file.exists() and self._saved_file.read_text()) or self.given

    def note_saved(self, tree: str) -> None:
        write_atomically(self._saved_file, tree.encode(), durably=False)

    def begin(self) -> None:
        state = [self.onto.commit, self.onto.tree, self.given, self.slot.listings]
        write_atomically(self.slot.place / LEASE_FILE, json.dumps(state).encode(), durably=False)

    def end(self) -> None:
        (self.slot.place / LEASE_FILE).unlink(missing_ok=True)
        self._saved_file.unlink(missing_ok=True)

    @classmethod
    def load(cls, slot: Slot) -> "Lease | None":
        try:
            commit, tree, given, listings = json.loads((slot.place / LEASE_FILE).read_bytes())
        except (FileNotFoundError, ValueError):  # A power cut can leave it empty.
            return None
        slot.listings = {folder: Listing(*listing) for folder, listing in listings.items()}
        return cls(slot, Revision(commit, tree), given)

    @property
    def _saved_file(self) -> Path:
        return self.slot.place / "saved"
