"""Where a round starts: on the branch as it now is, with any certified work that never got there."""

from fcao.core.artifact import Revision
from fcao.core.rounds import Request, Round
from fcao.core.rules.wording import listed
from fcao.core.state import State
from fcao.workspace.creation import catch_up, hold_objects
from fcao.workspace.delivery import SUPERSEDED
from fcao.workspace.git import printable
from fcao.workspace.private import GitWorkspace
from fcao.workspace.repository import Repository

_MOST_COMMITS = 50


def round_on(workspace: GitWorkspace, state: State, tip: str, *, was_pushed: bool) -> Round:
    """The user's repository has `tip`. With `was_pushed`, whoever took FCAO's commit out meant to."""
    repository, ours = workspace.repository, state.head
    catch_up(repository, workspace.user)
    hold_objects(repository, workspace.user, tip)
    theirs = repository.keep("others", repository.revision(tip))
    _let_the_branch_move(workspace, ours, tip)
    listing = ("rev-list", "--first-parent", f"--max-count={_MOST_COMMITS}", tip, "--not", ours.commit)
    by_others = tuple(repository.git.line(*listing).split()) or (tip,)
    if was_pushed or repository.is_ancestor(ours.commit, of=tip):
        return Round(start=theirs, tip=tip, by_others=by_others)
    before = repository.revision(_last_pushed(repository, state, tip))
    merged = repository.replay(before.tree, ours.tree, onto=theirs.tree)
    if not merged.clean:
        again = Request(
            key=f"conflict:{ours.commit}:{tip}",
            text=f"Make the change of {ours.commit[:12]} again, which conflicts with what others pushed, in "
            + listed(printable(merged.conflicts)),
            detail="\n".join((*(one.text for one in state.requests), _patch(workspace, before, ours))),
        )
        return Round(start=theirs, tip=tip, by_others=by_others, requests=(again,))
    if merged.tree != theirs.tree:
        message = repository.git.line("log", "-1", "--format=%B", ours.commit)
        theirs = repository.keep("merged", repository.commit(merged.tree, tip, message))
    return Round(start=theirs, tip=tip, by_others=by_others)


def _let_the_branch_move(workspace: GitWorkspace, ours: Revision, tip: str) -> None:
    """Unless the user has work on it that the remote lacks."""
    repository, local = workspace.repository, workspace.user.commit(f"refs/heads/{workspace.branch}")
    if local and (local == ours.commit or repository.is_ancestor(local, of=tip)):
        repository.keep(SUPERSEDED, repository.revision(local))


def _last_pushed(repository: Repository, state: State, tip: str) -> str:
    shared = repository.git.line("merge-base", state.head.commit, tip, ok=(0, 1)) or state.first_base.commit
    # After a rebase the two share less than the branch had when the round began.
    had = state.rounds[-1].tip if state.rounds else shared
    return shared if repository.is_ancestor(had, of=shared) else had


def _patch(workspace: GitWorkspace, before: Revision, after: Revision) -> str:
    return workspace.diff(before, after).decode(errors="replace")
