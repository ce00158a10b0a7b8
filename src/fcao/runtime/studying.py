"""Reads trees and inventories for the rules, which cannot."""

from functools import lru_cache

import msgspec

from fcao.core.effects import Compare, Dissect
from fcao.core.inventory import Comparison, Ending, Inventory, compare, file_of
from fcao.core.protection import Dissection
from fcao.core.state import State
from fcao.core.verification import CheckOrigin
from fcao.runtime.scrubbing import scrub
from fcao.runtime.services import Services
from fcao.workspace.private import GitWorkspace

_decode_inventory = msgspec.json.Decoder(dict[str, Ending]).decode


class Studies:
    def __init__(self, state: State, services: Services) -> None:
        self._world = state.world
        self._services = services
        # Only the user's checks make a script part of the judge: an agent's may well call what it is to mend.
        planned = (task for task in state.tasks.values() if task.origin is CheckOrigin.NAMED)
        commands = [check.command for check in state.world.checks] + [
            one for task in planned for one in task.spec.check
        ]
        self._commands = tuple(dict.fromkeys(commands))
        self._inventory = lru_cache(maxsize=8)(self._read_inventory)

    def make(self, study: Dissect | Compare) -> Dissection | Comparison:
        """Blocks."""
        if isinstance(study, Compare):
            return compare(self._part(study.before, study.only), self._part(study.after, study.only))
        return scrub(self._services.secrets, self._dissect(study))

    def _dissect(self, study: Dissect) -> Dissection:
        # Imported late: a run that ends before any check passes has no use for its parsers.
        from fcao.checks.protection.dissection import dissect

        workspace, world = self._services.workspace, self._world
        assert isinstance(workspace, GitWorkspace)
        return dissect(
            workspace.repository,
            study.base or world.base.revision,
            study.revision,
            commands=self._commands,
            protect=world.policy.protect,
            amends=study.amends,
        )

    def _part(self, ref: str | None, only: tuple[str, ...]) -> Inventory:
        whole, files = self._inventory(ref) if ref else {}, set(only)
        return {test: ending for test, ending in whole.items() if file_of(test) in files} if only else whole

    def _read_inventory(self, ref: str) -> Inventory:
        return _decode_inventory(self._services.ledger.blobs.get(ref))
