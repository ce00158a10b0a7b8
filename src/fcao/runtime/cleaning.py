"""`fcao clean`: frees the space of worlds whose work the user has. The ledger and certificates stay."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fcao import locks
from fcao.adapters.conversation.offers import offers_folder, telemetry_path
from fcao.adapters.human.desk import desks_folder
from fcao.checks.private import private_folder
from fcao.core.lifecycle import WorldState
from fcao.core.state import State
from fcao.errors import FcaoError
from fcao.files import remove
from fcao.ledger.store import Ledger
from fcao.runtime.checking.kept import drop_useless
from fcao.runtime.clustering import leave_cluster
from fcao.runtime.detaching import log_path
from fcao.runtime.setup import Setup
from fcao.workspace.checkout import Checkout
from fcao.workspace.empty import EmptyWorkspace
from fcao.workspace.git import Git
from fcao.workspace.private import GitWorkspace


@dataclass(frozen=True)
class Cleaned:
    world_id: str
    removed: bool
    kept_because: str | None = None


def follow_lock(state_dir: Path, world_id: str) -> Path:
    """Held by `fcao pr --follow`, which needs the world's work for its next round."""
    return state_dir / f"follow-{world_id}.lock"


def clean(checkout: Checkout, ledger: Ledger, named: str | None) -> Iterator[Cleaned]:
    """A world that is `named`, by its whole id, goes even if its work was never delivered."""
    # A ledger that came with a clone would choose the folders to remove.
    checkout.make_state_dir()
    if named is not None and (meant := ledger.find(named)) != named:
        raise FcaoError(f"this may remove work for good, so give the whole id: `fcao clean {meant}`")
    for world_id in [named] if named else ledger.world_ids():
        is_followed = locks.is_held(follow_lock(checkout.state_dir, world_id))
        claim = None if is_followed else ledger.claim(world_id)
        if claim is None:
            yield Cleaned(
                world_id, False, "its pull request is being followed" if is_followed else "it is running"
            )
            continue
        with claim:
            state = ledger.journal(world_id).state
            setup = Setup.of(ledger, state)
            # What people wrote may never have been handed in, so it goes only when asked for by name.
            if named:
                remove(desks_folder(checkout.state_dir, world_id))
                remove(setup.people_dir)
            if not setup.home_exists and not setup.vault.exists():
                continue
            workspace = setup.workspace(checkout, world_id)
            reason = None if named else _reason_to_keep(state, workspace)
            if reason is None and (left := leave_cluster(setup, checkout.root, workspace, state.base)):
                # One that is named goes all the same, since its cluster may be gone for good.
                reason = None if named else left
            if reason is None:
                remove(setup.vault)
                for place_of in (offers_folder, telemetry_path, log_path):
                    remove(place_of(checkout.state_dir, world_id))
                workspace.remove()
            yield Cleaned(world_id, reason is None, reason)
    if named is None and not any(map(ledger.is_driven, ledger.world_ids())):
        drop_useless(ledger, _likely_bases(checkout, ledger))


def clean_environments(checkout: Checkout, ledger: Ledger) -> bool:
    """Removes the checkout's private environments, if there are any and no world is using them."""
    folder = private_folder(checkout.root)
    if not folder.exists() or any(map(ledger.is_driven, ledger.world_ids())):
        return False
    remove(folder)
    return True


def _likely_bases(checkout: Checkout, ledger: Ledger) -> set[str]:
    """The trees that a next world may start from: those of HEAD, of the branches, and of the latest world."""
    latest = [ledger.journal(ledger.find(None)).state] if ledger.world_ids() else []
    trees = {revision.tree for state in latest for revision in (state.world.base.revision, state.head)}
    if checkout.is_repository:
        git = Git.of_user(checkout.root)
        trees.update(git.run("for-each-ref", "--format=%(tree)", "refs/heads").decode().split())
        trees.update(git.attempt("rev-parse", "--quiet", "--verify", "HEAD^{tree}").stdout.decode().split())
    return trees


def _reason_to_keep(state: State, workspace: GitWorkspace | EmptyWorkspace) -> str | None:
    if state.lifecycles.world is not WorldState.CLOSED:
        return "it is not closed, and can be resumed"
    if isinstance(workspace, EmptyWorkspace):
        return None
    if any(delegation.has_changes for delegation in state.delegations.values()):
        return "it holds the work of deferred tasks"
    if workspace.repository.git_dir.exists() and workspace.changed_files(
        *workspace.get_ignored_change(state.head)
    ):
        return "it holds ignored files that were not delivered (`fcao diff --ignored` shows them)"
    return None if workspace.is_delivered(state.head) else "its result is no longer in your repository"
