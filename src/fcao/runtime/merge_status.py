"""Whether the user's current branch has a world's result, for `fcao status` and the report."""

from fcao.core.lifecycle import WorldState
from fcao.core.state import State
from fcao.errors import FcaoError
from fcao.ledger.store import Ledger
from fcao.workspace.checkout import Checkout
from fcao.workspace.git import Git, split_fields


def is_result_merged(checkout: Checkout, ledger: Ledger, state: State) -> bool:
    """Return whether HEAD has the change of the world's branch, by content. False if that is unknown."""
    branch = state.delivery.branch if state.delivery else None
    if state.lifecycles.world is not WorldState.CLOSED or branch is None or not checkout.is_repository:
        return False
    try:
        if (answer := _compare_trees(Git.of_user(checkout.root), state, branch)) is not None:
            return answer
        # Imported late: the usual cases are decided above, and `fcao status` must start quickly.
        from fcao.runtime.setup import Setup
        from fcao.runtime.world_files import open_world_files

        with open_world_files(checkout, Setup.of(ledger, state), state) as files:
            return files.create_landing(state).is_merged()
    except (FcaoError, OSError):
        return False


def _compare_trees(git: Git, state: State, branch: str) -> bool | None:
    """Decide from whole files, with no merge. Return None if that is not enough."""
    base, result = state.first_base.tree, state.head.tree
    names = git.attempt("rev-parse", "HEAD^{tree}", f"refs/heads/{branch}^{{tree}}", "--")
    head, tip = names.stdout.decode().split()[:2] if names.returncode == 0 else (None, None)
    if head is None or tip != result:
        return None
    if head in (base, result):
        return head == result
    changed_paths = _list_changed_paths(git, base, result)
    if changed_paths.isdisjoint(_list_changed_paths(git, base, head)):
        return False
    is_ancestor = git.attempt("merge-base", "--is-ancestor", state.head.commit, "HEAD").returncode == 0
    return True if is_ancestor and changed_paths.isdisjoint(_list_changed_paths(git, result, head)) else None


def _list_changed_paths(git: Git, old_tree: str, new_tree: str) -> set[str]:
    return set(split_fields(git.run("diff-tree", "-r", "-z", "--name-only", old_tree, new_tree)))
