"""Plays the runtime's part for the pure core. A tree is a set of words, and a check is a rule about one."""

import msgspec

from fcao.core import commands
from fcao.core.artifact import Base, Delivery, MergeOutcome, Revision, Work
from fcao.core.effects import BuildMerge, Dissect, Execute, RunCheck, RunReview
from fcao.core.events import Event
from fcao.core.evolve import evolve, first_state
from fcao.core.execution import ExecutionResult
from fcao.core.identity import Role
from fcao.core.policy import Policy
from fcao.core.protection import Dissection
from fcao.core.review import Review, Verdict
from fcao.core.rules import handle
from fcao.core.rules.opening import open_world
from fcao.core.verification import Check, CheckStatus, Receipt
from fcao.core.world import World
from fcao.testing.simulator.performer import simulate_confirmation

ALL_ROLES = dict.fromkeys((Role.PRIMARY, Role.WORKER, Role.INTEGRATOR), "default")


def words(tree):
    return set(tree.split())


def holds(command, tree):
    """`a` wants the word a, `!a` wants it absent, `a|b` wants either, and `a b` wants both."""

    def term(word):
        return word[1:] not in words(tree) if word.startswith("!") else word in words(tree)

    return all(any(map(term, clause.split("|"))) for clause in command.split())


class ModelWorld:
    """`agent(task_ids, attempt, words)` changes the set of words, and may return an ExecutionResult.

    `reviewer(probe, words)` returns a Verdict, a Review or None.
    """

    def __init__(
        self, agent, tasks=(), checks=(), roles=ALL_ROLES, check_ms=1, reviewer=None, ticket=None, **policy
    ):
        self.reviewer = reviewer
        self.agent, self.check_ms, self.now, self.parents = agent, check_ms, 0, {}
        world = World(
            world_id="w",
            goal="The goal",
            ticket=ticket,
            policy=Policy(**policy),
            checks=tuple(Check(name=command, command=command) for command in checks),
            base=Base(revision=self.commit(set(), None), head=None),
            roles=roles,
        )
        opened = open_world(world, ("primary", "Polaris"), ("twin", "Argus"))
        self.state, self.log = first_state(opened, 0), [(0, opened)]
        self.submit(commands.Start(tuple(tasks)))

    def commit(self, content, parent):
        revision = Revision(f"c{len(self.parents)}", " ".join(sorted(content)))
        self.parents[revision.commit] = parent
        return revision

    def submit(self, command):
        self.now += 10_000
        self.log += [(self.now, event) for event in handle(self.state, command, self.now)]

    def events(self, kind):
        return [event for _, event in self.log if isinstance(event, kind)]

    def run(self, choose=lambda keys: keys[0], after_each=lambda state: None):
        for _ in range(5_000):
            if self.state.at_rest:
                return self.state
            self.submit(self.result_of(choose(list(self.state.due))))
            after_each(self.state)
        raise AssertionError("the world does not end")

    def result_of(self, key):
        effect = self.state.due[key]
        if isinstance(effect, Execute):
            return self.execute(key, self.state.delegations[effect.delegation_id])
        if isinstance(effect, RunCheck):
            return commands.ReportReceipt(self.receipt(effect))
        if isinstance(effect, Dissect):
            same = dict.fromkeys(("old_judge", "old_judge_with_new_tests"), effect.revision)
            base = effect.base or self.state.first_base
            source = tuple(sorted(words(base.tree) ^ words(effect.revision.tree)))
            return commands.ReportStudy(key, Dissection(old_source=base, source=source, **same))
        if isinstance(effect, RunReview):
            answer = self.reviewer(effect.probe, words(effect.probe.revision.tree))
            review = Review(verdict=answer) if isinstance(answer, Verdict) else answer
            return commands.ReportReview(key, ExecutionResult(review=review))
        if isinstance(effect, BuildMerge):
            return commands.ReportMerge(key, self.merge(effect.head, effect.work))
        return commands.ReportDelivery(Delivery(branch="fcao/w"), "certificate", effect.revision)

    def execute(self, key, delegation):
        onto = delegation.onto
        content = self.merged(onto, delegation.work) if delegation.work else words(onto.tree)
        result = self.agent(delegation.asked, delegation.attempts, content) or ExecutionResult()
        changed = tuple(sorted(content ^ words(onto.tree)))
        work = Work(revision=self.commit(content, onto), onto=onto, changed=changed)
        return commands.ReportResult(key, result, work, messages_heard=len(delegation.messages))

    def merged(self, head, work):
        before, after = words(self.parents[work.commit].tree), words(work.tree)
        return (words(head.tree) - (before - after)) | (after - before)

    def merge(self, head, work):
        """Two sides that both add a word ending in `*` conflict."""
        before = words(self.parents[work.commit].tree)
        if both := [word for word in (words(head.tree) & words(work.tree)) - before if word.endswith("*")]:
            return MergeOutcome(revision=None, conflicts=tuple(both))
        return MergeOutcome(revision=self.commit(self.merged(head, work), head))

    def receipt(self, effect):
        passed = holds(effect.check.command, effect.revision.tree)
        return Receipt(
            receipt_id=effect.receipt_id,
            check=effect.check,
            tree=effect.revision.tree,
            environment="model",
            status=CheckStatus.PASSED if passed else CheckStatus.FAILED,
            exit_code=int(not passed),
            tests_seen=1,
            duration_ms=self.check_ms,
            output_sha256="",
            output_ref="",
            confirmation=simulate_confirmation(effect.check, passed=passed),
        )

    def replayed(self):
        """The state, folded again from the events as they would be stored."""
        stored = msgspec.json.decode(msgspec.json.encode(self.log), type=list[tuple[int, Event]])
        state = first_state(stored[0][1], stored[0][0])
        for at_ms, event in stored[1:]:
            evolve(state, event, at_ms)
        return state
