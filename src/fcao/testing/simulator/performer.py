"""Works out the result of each effect, and how long it takes, as the runtime would find them."""

from dataclasses import dataclass
from itertools import islice
from random import Random

from fcao.core import commands
from fcao.core.artifact import Delivery, MergeOutcome, Revision, Work
from fcao.core.delegation import Delegation
from fcao.core.effects import BuildMerge, Compare, Dissect, Effect, Execute, RunCheck, RunReview
from fcao.core.inventory import Comparison
from fcao.core.plan import ROOT
from fcao.core.protection import Dissection
from fcao.core.state import State
from fcao.core.verification import CONFIRMATION_RUN_COUNT, Check, CheckStatus, ConfirmationResult, Receipt
from fcao.testing.simulator.models import Job, Models
from fcao.testing.simulator.repository import Repository


@dataclass(frozen=True)
class Performed:
    duration_ms: float | None
    result: commands.Command


def simulate_confirmation(check: Check, *, passed: bool) -> ConfirmationResult | None:
    """Return the result of `check.confirmation` for a check whose outcome never varies."""
    if check.confirmation is None:
        return None
    if passed == check.confirmation.expect_pass:
        return ConfirmationResult(CONFIRMATION_RUN_COUNT, check.confirmation.tests, ())
    return ConfirmationResult(1, (), check.confirmation.tests)


class Performer:
    """A task's check passes where the task is done, and any other check where the whole goal is."""

    def __init__(self, state: State, models: Models) -> None:
        self.state, self._models = state, models
        self._repository = Repository(state.base)
        self._have_worked: set[str] = set()
        self._conflicts_met: dict[str, int] = {}
        self._tasks_seen = 0
        self._checked_by: dict[str, list[str]] = {}
        self._parts: dict[str, dict[int, list[str]]] = {}
        """Each way in which a task was divided. Any will do, so a tree that passed never fails later."""
        self._done_without_files: set[str] = set()

    def perform(self, key: str, effect: Effect, dice: Random) -> Performed:
        self._note_new_tasks()
        if isinstance(effect, Execute):
            return self._execute(key, self.state.delegations[effect.delegation_id], dice)
        if isinstance(effect, RunReview):
            act = self._models.reviewer(effect.probe, dice)
            return Performed(act.duration_ms, commands.ReportReview(key, act.result))
        if isinstance(effect, RunCheck):
            return self._check(effect, dice)
        if isinstance(effect, BuildMerge):
            return Performed(
                self._models.merge_ms(dice), commands.ReportMerge(key, self._merge(effect, dice))
            )
        if isinstance(effect, Dissect):
            own, base = effect.revision, self.state.base
            parts = Dissection(old_judge=own, old_judge_with_new_tests=own, old_source=effect.base or base)
            return Performed(0, commands.ReportStudy(key, parts))
        if isinstance(effect, Compare):
            return Performed(0, commands.ReportStudy(key, Comparison()))
        delivery = Delivery(branch=f"fcao/{self.state.world.world_id}")
        return Performed(0, commands.ReportDelivery(delivery, effect.revision.commit, effect.revision))

    def _note_new_tasks(self) -> None:
        tasks = self.state.tasks
        for task in islice(reversed(tasks.values()), len(tasks) - self._tasks_seen):
            for command in task.spec.check:
                self._checked_by.setdefault(command, []).append(task.spec.id)
            if task.parent_id and task.spec.mandatory:
                self._parts.setdefault(task.parent_id, {}).setdefault(len(tasks), []).append(task.spec.id)
        self._tasks_seen = len(tasks)

    def is_done(self, revision: Revision, task_id: str) -> bool:
        if task_id in self._done_without_files or self._repository.is_done(revision, task_id):
            return True
        divisions = self._parts.get(task_id, {}).values()
        return any(all(self.is_done(revision, part) for part in parts) for parts in divisions)

    def _execute(self, key: str, delegation: Delegation, dice: Random) -> Performed:
        onto, earlier = delegation.onto, delegation.work
        assert onto is not None
        job = self._job(delegation, [onto, *filter(None, [earlier])])
        act = self._models.agent(job, dice)
        work = Work(revision=onto, onto=onto)
        if not self.state.world.has_files:
            self._done_without_files.update(act.done)
            name = f"{onto.tree}-{key}"
            work = Work(revision=Revision(name, name), onto=onto)
        elif act.edits or delegation.has_changes:
            # Scopes are patterns, so a path is made up only where any path is allowed.
            changed = () if delegation.contract.authority.scopes else (f"simulated/{delegation.id}",)
            revision = self._repository.commit(onto, earlier, act.done, job.tasks)
            work = Work(revision=revision, onto=onto, changed=changed, added=changed)
        return Performed(
            act.duration_ms, commands.ReportResult(key, act.result, work, None, len(delegation.messages))
        )

    def _job(self, delegation: Delegation, trees: list[Revision]) -> Job:
        agent = self.state.holder(delegation)
        # Like a real agent, it also turns to whatever the checks that sent it back are about.
        failed = delegation.feedback.receipts if delegation.feedback else ()
        shown = [task_id for one in failed for task_id in self._checked_by.get(one.check.command, [ROOT])]
        tasks = tuple(self.state.tasks[one].spec for one in dict.fromkeys((*delegation.asked, *shown)))
        job = Job(
            agent=agent,
            tasks=tasks,
            undone=tuple(task for task in tasks if not any(self.is_done(tree, task.id) for tree in trees)),
            attempt=delegation.attempts,
            is_fresh=agent.instance_id not in self._have_worked,
            may_propose=delegation.contract.authority.subdelegate and not delegation.has_proposed,
            after_conflict=delegation.conflicts > self._conflicts_met.get(delegation.id, 0),
        )
        self._have_worked.add(agent.instance_id)
        self._conflicts_met[delegation.id] = delegation.conflicts
        return job

    def _check(self, effect: RunCheck, dice: Random) -> Performed:
        duration_ms = self._models.check_ms(effect.check, dice)
        wanted = self._checked_by.get(effect.check.command, [ROOT])
        passed = all(self.is_done(effect.revision, task_id) for task_id in wanted)
        receipt = Receipt(
            receipt_id=effect.receipt_id,
            check=effect.check,
            tree=effect.revision.tree,
            environment="simulated",
            status=CheckStatus.PASSED if passed else CheckStatus.FAILED,
            exit_code=int(not passed),
            tests_seen=None,
            duration_ms=round(duration_ms),
            output_sha256="",
            output_ref="",
            confirmation=simulate_confirmation(effect.check, passed=passed),
        )
        return Performed(duration_ms, commands.ReportReceipt(receipt))

    def _merge(self, effect: BuildMerge, dice: Random) -> MergeOutcome:
        if rate := self._models.conflict_rate:
            for own, other in self._repository.meetings(effect.head, effect.work):
                if dice.random() < rate(own, other):
                    return MergeOutcome(revision=None, conflicts=(f"simulated/{other.id}",))
        return MergeOutcome(revision=self._repository.merge(effect.head, effect.work))
