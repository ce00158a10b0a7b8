"""`fcao merge`: brings the change on a world's branch into the checkout, beside the user's own work."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from fcao import fault_points
from fcao.core.artifact import Base, Revision
from fcao.errors import FcaoError
from fcao.workspace.branch_change import BranchChange
from fcao.workspace.creation import catch_up
from fcao.workspace.delivery import send_objects
from fcao.workspace.git import printable
from fcao.workspace.landing_plan import LandingPlan, Method, Planner
from fcao.workspace.private import GitWorkspace
from fcao.workspace.swap import swapped_files

__all__ = ["Landing", "LandingPlan"]


class Landing:
    def __init__(
        self, workspace: GitWorkspace, base: Base, result: Revision, world_commits: Sequence[str] = ()
    ) -> None:
        """`result` is the certified revision. `world_commits` are the world's commits before it."""
        self._workspace = workspace
        self._repository = workspace.repository
        self._result = result
        self._planner = Planner(workspace, base, result, (*world_commits, result.commit))

    def read_change(self) -> BranchChange:
        """Return the change that a merge takes."""
        self._update_repository()
        is_repository = self._workspace.checkout.is_repository
        return self._planner.read_change(self._workspace.user.head() if is_repository else None)

    def is_merged(self) -> bool:
        """Return whether HEAD has the change. Uncommitted files do not count."""
        self._update_repository()
        head = self._workspace.user.head() if self._workspace.checkout.is_repository else None
        return head is not None and self._planner.is_merged(head)

    def prepare(self) -> LandingPlan:
        """Changes nothing of the user's. Raises FcaoError, naming conflicts or files in the way."""
        self._update_repository()
        plan = self._planner.plan()
        if plan.already_merged or plan.after == self._result.tree:
            return plan
        return replace(
            plan, unchecked=self._repository.commit(plan.after, plan.parent, "The checkout, once merged")
        )

    def apply(self, plan: LandingPlan) -> str:
        """Carries out the plan, whole or not at all, and says what was done."""
        if self._planner.plan() != plan:
            raise FcaoError(
                f"{self._workspace.checkout.root} or {self._workspace.branch} changed while the merge "
                "was being prepared. Nothing was changed. Merge again."
            )
        if plan.already_merged:
            edited = _join_paths(plan.merge.edited_paths)
            suffix = f", with your later edits to {edited}" if edited else ""
            return f"Your checkout already has this result{suffix}."
        changes = self._repository.changes(plan.before, plan.after)
        commit = self._commit(plan)
        index = [plan.head.tree if plan.head else self._repository.empty_tree, commit.tree] if commit else []
        checkout = self._workspace.checkout
        with swapped_files(checkout, self._repository, plan.after, changes, plan.parent, index):
            if commit:
                self._advance_head(plan.head, commit)
        account = self._account(plan, commit, "1 file" if len(changes) == 1 else f"{len(changes)} files")
        return "\n".join((account, *self._describe_differences(plan)))

    def _update_repository(self) -> None:
        if self._workspace.checkout.is_repository:
            catch_up(self._repository, self._workspace.user)

    def _describe_differences(self, plan: LandingPlan) -> Iterator[str]:
        """Yield a sentence for each way in which the merged change is not the certified one."""
        branch, certified, tip = self._workspace.branch, self._result.commit, plan.tip.commit
        if tip != certified and self._repository.is_ancestor(certified, of=tip):
            count = int(
                self._repository.git.line("rev-list", "--count", "--first-parent", f"{certified}..{tip}")
            )
            commits = "1 commit" if count == 1 else f"{count} commits"
            yield f"This includes {commits} on {branch} that the certificate does not cover."
        elif tip != certified:
            yield f"{branch} was rewritten: this is {tip[:12]}, not the certified commit {certified[:12]}."
        if paths := _join_paths(plan.merge.restored_paths):
            yield f"The change to {paths} had been reverted since an earlier merge, and is applied again."
        if paths := _join_paths(plan.merge.reverted_paths):
            yield f"The change to {paths} was reverted earlier, and stays so. Merge again to restore it."

    def _commit(self, plan: LandingPlan) -> Revision | None:
        if plan.committed is None:
            return None
        commit = plan.tip
        if plan.method is Method.COMMIT:
            commit = self._repository.commit(plan.committed, plan.parent, self._message(plan))
            if self._repository.is_ancestor(self._result.commit, of=plan.tip.commit):
                self._repository.keep(f"landed/{self._result.commit}", commit)
        send_objects(self._repository, self._workspace.user, commit.commit)
        return commit

    def _message(self, plan: LandingPlan) -> str:
        span = (plan.tip.commit, "--not", plan.change.start.commit, plan.merge.base.commit)
        log = self._repository.git.line("log", "--reverse", "--no-merges", "--format=%B%x00", *span)
        messages = [text.strip() for text in log.split("\0")[:-1]]
        if len(messages) == 1:
            return messages[0]
        subjects = (message.partition("\n")[0] for message in messages)
        return f"Apply {self._workspace.branch}\n\n" + "".join(f"- {subject}\n" for subject in subjects)

    def _advance_head(self, head: Revision | None, commit: Revision) -> None:
        git = self._workspace.user.git.configured({"submodule.recurse": "false"})
        old = head.tree if head else self._repository.empty_tree
        with ExitStack() as undo:
            # With two trees, this changes only the entries that differ, and keeps what the user staged.
            git.run("read-tree", "-m", "-i", old, commit.tree)
            undo.callback(git.run, "read-tree", "-m", "-i", commit.tree, old)
            fault_points.reach("merge:index")
            reason = f"fcao: merge {self._workspace.branch}"
            git.run("update-ref", "-m", reason, "HEAD", commit.commit, head.commit if head else "")
            undo.pop_all()
        fault_points.reach("merge:head")
        git.attempt("update-index", "-q", "--refresh")

    def _account(self, plan: LandingPlan, commit: Revision | None, files: str) -> str:
        if commit and plan.method is Method.FAST_FORWARD:
            return f"Fast-forwarded {plan.target} to {commit.commit[:12]}, which changes {files}."
        if commit:
            return f"Committed the change to {files} on {plan.target}, as {commit.commit[:12]}."
        if not self._workspace.checkout.is_repository:
            return f"Changed {files} in {plan.target}."
        return (
            f"Changed {files} in your checkout, and committed nothing on {plan.target}: "
            "the change shares files with your uncommitted work. Commit them when you are ready."
        )


def _join_paths(paths: Sequence[str]) -> str:
    return ", ".join(printable(paths))
