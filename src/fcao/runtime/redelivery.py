"""Makes `fcao resume` of a closed world mean what its exit code says: the user has the result."""

from fcao.core.lifecycle import WorldState
from fcao.core.state import State
from fcao.ledger.store import Ledger
from fcao.runtime.observer import Observer
from fcao.runtime.setup import Setup
from fcao.runtime.world_files import open_world_files
from fcao.workspace.checkout import Checkout
from fcao.workspace.user_repository import UserRepository


def restore_delivery(checkout: Checkout, ledger: Ledger, state: State, observer: Observer) -> None:
    """Deliver a closed world's result again if its branch was deleted before it was merged.

    Raise FcaoError if the result no longer exists.
    """
    branch = state.delivery.branch if state.delivery else None
    if state.lifecycles.world is not WorldState.CLOSED or branch is None or not checkout.is_repository:
        return
    if UserRepository(checkout.root).commit(f"refs/heads/{branch}"):
        return
    with open_world_files(checkout, Setup.of(ledger, state), state) as files:
        if not (files.workspace.is_delivered(files.result) or files.create_landing(state).is_merged()):
            files.workspace.deliver(files.result)
            observer.notice(f"The branch {branch} was deleted before it was merged, so it is created again.")
