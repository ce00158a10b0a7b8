"""`fcao pr --follow`: answers a pull request's CI and reviews, round by round.

It keeps nothing of its own. Each step reads the ledger, the remote and the forge, so a kill loses nothing.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from msgspec import Struct
from msgspec.structs import replace

from fcao import locks
from fcao.core.commands import Dismiss, OpenRound, Stop
from fcao.core.lifecycle import WorldState
from fcao.core.rounds import Request, Round
from fcao.core.rules.wording import listed
from fcao.core.state import State
from fcao.errors import FcaoError, UsageError
from fcao.forge.comments import Comments
from fcao.forge.jobs import Result
from fcao.forge.mergeability import CONFLICT, apply_conflict, read_jobs
from fcao.forge.publishing import Closure, Publisher, PublishOptions
from fcao.forge.remote import BranchMovedError
from fcao.forge.required_checks import read_required_checks
from fcao.forge.shapes import PullRequest
from fcao.forge.starting import round_on
from fcao.forge.watching import CiWatch, Ending
from fcao.ledger.store import Ledger
from fcao.runtime.cleaning import follow_lock
from fcao.runtime.notifying import Trouble, due_notice
from fcao.runtime.observer import Observer
from fcao.runtime.scrubbing import scrub
from fcao.runtime.secret_files import known_secrets
from fcao.runtime.setup import Setup
from fcao.text import one_line, printable, shortened
from fcao.workspace.checkout import Checkout

NOT_CLOSED = "not_closed"
_LONGEST_DETAIL = 8_000
_MOST_REQUESTS = 30
"""In one round. The rest wait for the next."""
_NEEDS_A_PERSON = ("limit", "red", "unfinished", CONFLICT)
"""Endings that leave the world closed, so that no notice of its own tells of them."""


@dataclass(frozen=True, kw_only=True)
class FollowOptions:
    publishing: PublishOptions
    rounds: int
    every_seconds: float
    linger_seconds: float
    ci_seconds: float
    dismiss: bool
    drive: Callable[[], State]
    """Resumes the world, and returns once it is at rest."""
    observer: Observer


class Followed(Struct, frozen=True):
    world_id: str
    url: str | None
    ending: str
    reason: str
    rounds: int
    commit: str
    """The latest that was merged, which is certified and pushed if the world is closed."""


def follow(
    checkout: Checkout, ledger: Ledger, world_id: str, options: FollowOptions
) -> tuple[Followed, Ending]:
    claim = locks.take(follow_lock(checkout.make_state_dir(), world_id))
    if claim is None:
        raise UsageError(f"the pull request of world {world_id} is being followed already")
    with claim:
        # A detached run is waited for.
        while ledger.is_driven(world_id):
            time.sleep(min(1.0, options.every_seconds))
        follower = _Follower(checkout, ledger, world_id, options)
        ending, state = follower.run(), ledger.journal(world_id).state
    url = follower.pull.html_url if follower.pull else None
    return Followed(world_id, url, ending.name, ending.reason, _rounds_used(state), state.head.commit), ending


def _rounds_used(state: State) -> int:
    """One that only takes in others' commits is free."""
    return sum(bool(one.requests) for one in state.rounds)


def _waits_for_the_user(state: State) -> bool:
    """To resume such a world would hand it fresh attempts, which is the user's to do."""
    is_held_up = state.lifecycles.world is WorldState.BLOCKED and bool(state.schedule.held_up)
    return is_held_up or state.awaits_approval or state.lifecycles.world is WorldState.ESCALATED


def _ended(pull: PullRequest, commit: str) -> Ending | None:
    """`commit` is the world's latest."""
    if pull.ending is None:
        return None
    detail = "" if pull.head.sha == commit else f" at {pull.head.sha[:12]}, not at the world's {commit[:12]}"
    return Ending(pull.ending, f"The pull request was {pull.ending}{detail}")


class _Follower:
    def __init__(self, checkout: Checkout, ledger: Ledger, world_id: str, options: FollowOptions) -> None:
        self._checkout, self._ledger, self._options = checkout, ledger, options
        self._journal = ledger.journal(world_id)
        self._setup = Setup.of(ledger, self._journal.state)
        self._setup.require_work(self._journal.state)
        self._publisher = Publisher(checkout, ledger, self._journal.state, options.publishing)
        self._tell = options.publishing.tell
        self.pull: PullRequest | None = None

    def run(self) -> Ending:
        is_dismissed = self._dismiss_if_asked()
        # A kill may have come between an event and its notice.
        if not is_dismissed:
            self._notify()
        ending = self._close(must=is_dismissed)
        while ending is None:
            try:
                ending = self._publish_and_watch() or self._close()
            except BranchMovedError as error:
                self._tell(str(error))
        if self.pull and ending.name in _NEEDS_A_PERSON:
            step = f"See {self.pull.html_url}, then run `fcao pr --follow` again."
            self._notify(Trouble(ending.name, ending.reason, step))
        return ending

    def _notify(self, trouble: Trouble | None = None) -> None:
        if notice := due_notice(self._ledger, self._journal.state, trouble):
            notice.send(self._options.observer)

    def _dismiss_if_asked(self) -> bool:
        if self._options.dismiss:
            gone = [] if self._journal.state.certificate else [Stop("No driver is running it", True)]
            self._journal.submit(gone)
            self._journal.submit([Dismiss()])
        return self._options.dismiss

    def _close(self, *, must: bool = False) -> Ending | None:
        self._journal.catch_up()
        state = self._journal.state
        if state.lifecycles.world is WorldState.CLOSED:
            return None
        self.pull = self._publisher.pull_request(state)
        if self.pull and (ending := _ended(self.pull, state.head.commit)):
            return ending
        if must or not _waits_for_the_user(state):
            state = self._options.drive()
        is_closed = state.lifecycles.world is WorldState.CLOSED
        return None if is_closed else Ending(NOT_CLOSED, state.reason or "The world is not closed")

    def _publish_and_watch(self) -> Ending | None:
        """None once the world has more to do."""
        publisher, closure = self._publisher, self._publisher.closure()
        self.pull = self.pull or publisher.pull_request(closure.state, publisher.remote.look(closure.parcel))
        if self.pull is None:
            publisher.require_certified_branch(closure)
        try:
            self.pull, _ = publisher.publish(closure)
        except BranchMovedError as error:
            if self.pull is None:
                raise FcaoError(str(error)) from None
            return self._take_in(closure, Comments(publisher.hub, self.pull.number))
        if not self.pull.ending:
            self._tell(f"{self.pull.html_url} is at {closure.parcel.commit[:12]}, with its certificate")
            publisher.report_local_commits(closure)
        return _ended(self.pull, closure.parcel.commit) or self._watch(closure, self.pull.number)

    def _watch(self, closure: Closure, number: int) -> Ending | None:
        hub, options, commit = self._publisher.hub, self._options, closure.parcel.commit
        comments, ci, taken = Comments(hub, number), CiWatch(options.ci_seconds), closure.state.request_keys
        here = Round(start=closure.state.head, tip=commit)
        began = unsettled_at = time.monotonic()
        get_required_checks = cache(partial(read_required_checks, hub))
        while True:
            pull = hub.pull_request(number)
            if ending := _ended(pull, commit):
                return ending
            self._journal.catch_up()
            if self._journal.state.certificate != closure.state.certificate:
                return Ending(NOT_CLOSED, "The world was reopened by another command")
            if self._publisher.remote.look(closure.parcel).tip not in (commit, None):
                return self._take_in(closure, comments)
            # Comments and failures get rounds of their own, so that no witness of one passes for the other.
            if asked := comments.requests(taken):
                return self._open(here, asked)
            jobs = read_jobs(
                hub, pull, commit, get_required_checks(pull.base_branch) if pull.base_branch else ()
            )
            ending = apply_conflict(ci.verdict(jobs, time.monotonic() - began), pull, commit)
            red = [job for job in jobs if job.result is Result.FAILED and job.key(commit) not in taken]
            if ending and red:
                return self._open(here, [job.request(hub, commit) for job in red[:_MOST_REQUESTS]])
            if ending is None:
                unsettled_at = time.monotonic()
            elif time.monotonic() - unsettled_at >= options.linger_seconds:
                return ending
            time.sleep(options.every_seconds)

    def _take_in(self, closure: Closure, comments: Comments) -> Ending | None:
        remote, state = self._publisher.remote, closure.state
        seen = remote.look(closure.parcel)
        if seen.tip is None or seen.tip == state.head.commit:
            return None
        remote.fetch(seen.tip)
        workspace = self._setup.git_workspace(self._checkout, state)
        start = round_on(workspace, state, seen.tip, was_pushed=seen.has_parcel)
        has_room = _rounds_used(state) < self._options.rounds
        return self._open(
            start, [*start.requests, *(comments.requests(state.request_keys) if has_room else ())]
        )

    def _open(self, start: Round, requests: Sequence[Request]) -> Ending | None:
        self._journal.catch_up()
        limit = self._options.rounds
        if requests and _rounds_used(self._journal.state) >= limit:
            left = listed([one_line(one.text, 150) for one in requests])
            return Ending("limit", f"The limit of rounds, {limit}, is reached (--rounds). Still open: {left}")
        secrets = known_secrets(self._checkout, self._setup.profile)
        # Masked before it is cut, or a part of a secret could be left.
        masked = (
            scrub(secrets, replace(one, detail=printable(one.detail))) for one in requests[:_MOST_REQUESTS]
        )
        fit = tuple(replace(one, detail=shortened(one.detail, _LONGEST_DETAIL)) for one in masked)
        events = self._journal.submit([OpenRound(replace(start, requests=fit))])
        self._options.observer.advanced(self._journal.state, events)
        return None
