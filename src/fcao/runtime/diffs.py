"""`fcao diff`: the change of a world or of one task. For a closed world it is what `fcao merge` takes."""

from dataclasses import dataclass

from fcao.core.lifecycle import WorldState
from fcao.core.outcome import best_revision, latest_change
from fcao.core.state import State
from fcao.errors import FcaoError, UsageError
from fcao.ledger.store import Ledger
from fcao.runtime.setup import Setup
from fcao.runtime.world_files import open_world_files
from fcao.workspace.checkout import Checkout


@dataclass(frozen=True)
class Diff:
    base: str
    tree: str
    files: list[str]
    patch: bytes
    notice: str | None


def read_diff(
    checkout: Checkout, ledger: Ledger, state: State, task_id: str | None, *, stat: bool, ignored: bool
) -> Diff:
    world_id, notice = state.world.world_id, None
    if task_id is not None and task_id not in state.tasks:
        raise UsageError(f"--task: world {world_id} has no task {task_id!r}")
    if ignored and task_id is not None:
        raise UsageError("--ignored shows the files of all tasks, and cannot be combined with --task")
    with open_world_files(checkout, Setup.of(ledger, state), state) as files:
        workspace = files.workspace
        if ignored:
            if files.is_temporary:
                raise FcaoError(f"the files of world {world_id} were removed by `fcao clean`")
            before, after = workspace.get_ignored_change(state.head)
        elif task_id is not None:
            before, after = latest_change(state, task_id)
            if (
                files.is_temporary
                and workspace.repository.git.attempt("cat-file", "-e", after.tree).returncode
            ):
                raise FcaoError(f"the work of task {task_id!r} was removed by `fcao clean`")
        elif state.lifecycles.world is not WorldState.CLOSED:
            before, after = state.first_base, best_revision(state)
        else:
            change = files.create_landing(state).read_change()
            before, after = change.start, change.tip
            if after.commit != files.result.commit:
                notice = (
                    f"This is {workspace.branch} as it is now ({after.commit[:12]}), "
                    f"not the certified commit {files.result.commit[:12]}."
                )
        changed_files, patch = (
            workspace.changed_files(before, after),
            workspace.diff(before, after, stat=stat),
        )
        return Diff(before.commit, after.tree, changed_files, patch, notice)
