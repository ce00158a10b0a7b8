"""One task's folder: what was ordered, the caller's files as a repository, and how its world is opened."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from fcao.adapters.a2a import files
from fcao.adapters.a2a.terms import lineage_caveat
from fcao.checks.python.interpreter import environments_in
from fcao.errors import UsageError
from fcao.files import remove, write_atomically
from fcao.ledger.store import LEDGER_FILE
from fcao.runtime.cleaning import clean, clean_environments
from fcao.runtime.options import RunOptions
from fcao.serving.lending import for_a_callers_project
from fcao.serving.orders import NO_PROGRAMS, Order, Terms, narrowed
from fcao.serving.premises import Premises
from fcao.tools.worlds import world_in
from fcao.workspace.checkout import Checkout

_BY_A_STRANGER = "The goal came over A2A, from a caller that had the server's token and did not name itself."
_AUTHOR = {"user.name": "FCAO", "user.email": "fcao@localhost"}


def world_id_of(task_id: str) -> str:
    """Known beforehand, so that a server that was killed while it opened a world never opens a second."""
    return f"a2a-{task_id.replace('-', '')[:12]}"


@dataclass(frozen=True)
class Job:
    """Every operation blocks."""

    premises: Premises
    task_id: str

    @property
    def folder(self) -> Path:
        return self.premises.folder / "tasks" / self.task_id

    @property
    def world_id(self) -> str:
        return world_id_of(self.task_id)

    @property
    def checkout(self) -> Checkout:
        return Checkout(self._project, True) if self._project.exists() else self.premises.checkout

    @property
    def _project(self) -> Path:
        return self.folder / "project"

    def set_up(self, order: Order) -> None:
        """Raises `UsageError` for files that cannot be written, and for an environment under any name."""
        write_atomically(self.folder / "order.json", msgspec.json.encode((order.goal, order.terms)))
        if order.brings_project:
            self._project.mkdir()
            files.write_all(self._project, order.files)
            if found := environments_in(self._project):
                raise UsageError(f"{found[0].relative_to(self._project)} {NO_PROGRAMS}")
            git = files.new_repository(self._project / ".git", self._project).configured(_AUTHOR)
            commit = git.line("commit-tree", "-m", "The caller's files", files.tree_of(git))
            git.run("update-ref", "HEAD", commit)

    def options(self) -> RunOptions:
        """A profile among the caller's files is never read, since this one is taken as it is."""
        goal, terms = msgspec.json.decode((self.folder / "order.json").read_bytes(), type=tuple[str, Terms])
        own = self.premises.profile
        profile = replace(
            own, world_id=self.world_id, callers=terms.callers, budget=narrowed(own.budget, terms.budget)
        )
        if self._project.exists():
            profile = for_a_callers_project(profile, self.premises.checkout.root)
        caveat = lineage_caveat(terms.callers) if terms.callers else _BY_A_STRANGER
        return RunOptions(
            path=self.checkout.root, goal=goal, profile=profile, preserve=terms.preserves, caveats=(caveat,)
        )

    def remove(self) -> None:
        """A world in the server's own repository stays, for its owner to clean."""
        checkout = Checkout(self._project, True)
        if (checkout.state_dir / LEDGER_FILE).exists():
            with world_in(checkout, self.world_id) as world:
                if any(one.kept_because for one in clean(checkout, world.ledger, self.world_id)):
                    return
                clean_environments(checkout, world.ledger)
        remove(self.folder)
