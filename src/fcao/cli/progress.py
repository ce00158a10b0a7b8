"""A run's progress as plain lines on standard error."""

import os
import sys
from collections.abc import Iterator, Sequence
from itertools import islice

from fcao.cli.output import say, silence
from fcao.cli.waiting import SECONDS_OF_SILENCE_IN_A_LOG
from fcao.core import events
from fcao.core.effects import Execute, RunCheck, RunReview
from fcao.core.protection import Dissection
from fcao.core.rules.wording import listed
from fcao.core.state import State
from fcao.ledger.journal import now_ms
from fcao.runtime.observer import Observer
from fcao.telling.narration import MILESTONES, Narrator, subject_of
from fcao.text import one_line

_LONGEST_LINE = 240
_STUDIES_LOOKED_AT = 20


class Progress(Observer):
    def __init__(self) -> None:
        self._narrator: Narrator | None = None

    def __enter__(self) -> None:
        """The world is being driven from here on."""

    def __exit__(self, *_: object) -> None:
        pass

    def notice(self, text: str) -> None:
        self.write(text)

    def advanced(self, state: State, events: Sequence[events.Event]) -> None:
        if self._narrator is None:
            self._narrator = Narrator({one.id: state.holder(one) for one in state.delegations.values()})
        told = [(event, self._narrator.tell(event)) for event in events]
        if lines := [_line(state, event, text) for event, text in told if _is_news(state, event)]:
            self.write("\n".join(lines))
        self.show_life(state)

    def show_life(self, state: State) -> None:
        """A log that stays silent looks like a hang, to people and to CI."""
        if silence.seconds() >= SECONDS_OF_SILENCE_IN_A_LOG and not state.at_rest:
            doing = listed([*_agents_at_work(state), *checks_at_work(state)]) or "waiting"
            self.write(_timed(state.active_ms_at(now_ms()), f"Still at work: {doing}"))

    def write(self, text: str) -> None:
        say(text)


def progress_for_this_terminal() -> Progress:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        return Progress()
    from fcao.cli.live import LiveProgress

    return LiveProgress()


def checks_at_work(state: State) -> list[str]:
    """Those that wait for their turn too."""
    due = (effect for effect in state.due.values() if isinstance(effect, RunCheck))
    return [f"`{one.check.command}`{' on the base' * (one.revision == state.base)}" for one in due]


def _agents_at_work(state: State) -> Iterator[str]:
    for effect in state.due.values():
        if isinstance(effect, Execute):
            holder = state.holder(state.delegations[effect.delegation_id])
            yield f"{holder.ephemeral_name} on {effect.delegation_id}"
        elif isinstance(effect, RunReview):
            yield f"{state.agents[effect.agent_id].ephemeral_name} on a review"


def _is_news(state: State, event: events.Event) -> bool:
    # Work that passed may have to wait for a run on the base, and that should not look like a hang.
    if isinstance(event, events.VerifyRequested) and event.delegation_id and event.revision == state.base:
        return state.delegations[event.delegation_id].has_changes
    return isinstance(event, MILESTONES)


def _line(state: State, event: events.Event, text: str) -> str:
    subject = subject_of(event)
    if isinstance(event, events.Verified):
        subject = _name_of_tree(state, event.receipt.tree)
    if isinstance(event, events.VerifyRequested):
        text = "Waits for the same check on the base, to compare the two"
    return _timed(state.active_ms, f"{subject}: {text}" if subject else text)


def _timed(at_ms: int, text: str) -> str:
    return f"{at_ms / 1000:7.1f}s  {one_line(text, _LONGEST_LINE)}"


def _name_of_tree(state: State, tree: str) -> str:
    """For the trees on which a failure is no news, or is not the work's as it stands."""
    if tree == state.base.tree:
        return "base"
    for key, found in islice(reversed(state.studies.items()), _STUDIES_LOOKED_AT):
        if isinstance(found, Dissection) and tree not in key:
            if tree == found.old_source.tree:
                return "the base's source under the new tests"
            if tree in (found.old_judge.tree, found.old_judge_with_new_tests.tree):
                return "the work under the base's tests"
    return ""
