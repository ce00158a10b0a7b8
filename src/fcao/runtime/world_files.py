"""Opens a world's files for reading or merging, also after `fcao clean` removed its private repository."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from fcao.core.artifact import Base, Revision
from fcao.core.lifecycle import WorldState
from fcao.core.state import State
from fcao.errors import FcaoError
from fcao.files import remove
from fcao.folders import worlds_dir
from fcao.runtime.setup import Setup
from fcao.workspace.checkout import Checkout
from fcao.workspace.landing import Landing
from fcao.workspace.private import GitWorkspace
from fcao.workspace.restoration import restore_from_branch, restore_from_patch


@dataclass(frozen=True)
class WorldFiles:
    setup: Setup
    workspace: GitWorkspace
    base: Base
    result: Revision
    is_temporary: bool = False
    """True if the workspace was rebuilt from the delivered branch or patch, and holds nothing else."""

    def create_landing(self, state: State) -> Landing:
        commits = [merge.revision.commit for merge in state.merges]
        return Landing(self.workspace, self.base, self.result, commits)


@contextmanager
def open_world_files(checkout: Checkout, setup: Setup, state: State) -> Iterator[WorldFiles]:
    """Raise FcaoError if the world has no files, or if neither its work nor its delivery exists any more."""
    base, result, delivery = state.world.base, state.head, state.delivery
    if setup.has_work(state) or delivery is None or state.lifecycles.world is not WorldState.CLOSED:
        yield WorldFiles(setup, setup.git_workspace(checkout, state), base, result)
        return
    home = worlds_dir() / f"restored-{os.urandom(8).hex()}"
    home.mkdir(mode=0o700, parents=True)
    try:
        setup = replace(setup, home=str(home))
        workspace = setup.git_workspace(checkout, state)
        patch_path = delivery.patch and checkout.state_dir / Path(delivery.patch).name
        if patch_path and patch_path.exists():
            base, result = restore_from_patch(workspace, patch_path)
        elif delivery.branch and checkout.is_repository and workspace.user.commit(result.commit):
            restore_from_branch(workspace, base, result)
        else:
            raise FcaoError(
                f"the work of world {state.world.world_id} was removed by `fcao clean`, and its result "
                f"({delivery.patch or f'commit {result.commit[:12]}'}) is no longer in {checkout.root}"
            )
        yield WorldFiles(setup, workspace, base, result, is_temporary=True)
    finally:
        remove(home)
