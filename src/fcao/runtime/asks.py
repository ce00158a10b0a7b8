"""What a world asks of the people who are its agents, and what they are to type."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from fcao.adapters.human.desk import Answer, Desk, Folder, Question, desks_folder
from fcao.core.effects import RunReview
from fcao.core.identity import AgentIdentity
from fcao.core.lifecycle import WorldState
from fcao.core.outcome import CARRY_ON, Ask, Outcome, outcome_of
from fcao.core.plan import ROOT, TaskSpec
from fcao.core.review import VERDICTS_OF
from fcao.core.state import State
from fcao.state_directory.layout import get_usable_path
from fcao.workspace.files import folder_name

_TO_ANSWER = "Answer with `fcao approve` or `fcao reject`, then run `fcao resume` if no driver is running."


def record_of_words(tasks: Sequence[TaskSpec], claims_only: bool) -> str | None:
    """The file that takes an answer in words alone, since no task closes that leaves nothing in the tree."""
    if claims_only or any(task.check or task.scope or task.id == ROOT for task in tasks):
        return None
    return f"fcao-answers/{folder_name(tasks[0].id)}.md"


def open_asks(state_dir: Path, state: State) -> Iterator[tuple[Ask, Desk]]:
    world_id = state.world.world_id
    if not desks_folder(state_dir, world_id).exists():
        return
    for delegation in map(state.delegations.__getitem__, state.schedule.held_up):
        agent = state.holder(delegation)
        desk = Desk.for_work(state_dir, world_id, agent.instance_id)
        # An answer may itself be a question, which is then one like any agent's.
        if (
            delegation.question
            and (asked := desk.read(Question))
            and not _was_heard(desk, state, delegation.id)
        ):
            yield _ask(state_dir, state, delegation.id, agent, asked, desk), desk
    for review in (effect for effect in state.due.values() if isinstance(effect, RunReview)):
        attempt = state.oversight.opinions[review.probe.key].bad_answers + 1
        desk = Desk.for_review(state_dir, world_id, review.probe, attempt)
        if (asked := desk.read(Question)) and not desk.read(Answer):
            reviewer = state.agents[review.agent_id]
            yield _ask(state_dir, state, review.probe.delegation_id, reviewer, asked, desk), desk


def _was_heard(desk: Desk, state: State, delegation_id: str) -> bool:
    answer = desk.read(Answer)
    return answer is not None and answer.message_number < state.delegations[delegation_id].messages_heard


def _ask(
    state_dir: Path, state: State, task_id: str, agent: AgentIdentity, asked: Question, desk: Desk
) -> Ask:
    folder, is_review = desk.read(Folder), agent.role in VERDICTS_OF
    tasks = [state.tasks[one].spec for one in state.delegations[task_id].asked]
    which = f"{shlex.quote(state.world.world_id)} --task {shlex.quote(task_id)}"
    return Ask(
        task_id=task_id,
        role=agent.role,
        text=asked.text,
        brief=str(get_usable_path(state_dir, desk.brief)),
        folder=str(get_usable_path(state_dir, Path(folder.path))) if folder else None,
        record=record_of_words(tasks, state.policy.claims_only) if folder and not is_review else None,
        approve=f"fcao approve {which} [--say TEXT]" + " [--patch FILE]" * bool(folder and not is_review),
        reject=f"fcao reject {which} --reason TEXT" + " [--check CMD]" * is_review,
    )


def outcome_with_asks(state_dir: Path, state: State) -> Outcome:
    outcome = outcome_of(state)
    if not desks_folder(state_dir, outcome.world_id).exists():
        return outcome
    asks = tuple(ask for ask, _ in open_asks(state_dir, state))
    steps = [_TO_ANSWER] if asks else []
    if outcome.state is not WorldState.BLOCKED:
        if outcome.next_step and not (asks and outcome.next_step == CARRY_ON):
            steps.append(outcome.next_step)
        return replace(outcome, asks=asks, next_step=" ".join(steps) or None)
    others = list(_other_questions(state, {ask.task_id for ask in asks}))
    if others:
        steps.append(outcome.next_step or "")
    reasons = [*(f"Task {ask.task_id} waits for a person." for ask in asks), *others]
    return replace(
        outcome,
        asks=asks,
        reason="\n".join(reasons) or "The answer is recorded",
        next_step=" ".join(steps) or CARRY_ON,
    )


def _other_questions(state: State, asked_of_people: set[str]) -> Iterator[str]:
    for one in map(state.delegations.__getitem__, state.schedule.held_up):
        if one.petition:
            yield one.petition.text
        elif one.question and one.id not in asked_of_people:
            yield f"{state.holder(one).ephemeral_name} ({one.id}) asks: {one.question}"
