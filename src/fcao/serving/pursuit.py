"""Sees one task's world to its rest, in a thread: opens or resumes it, passes messages on, and stops it."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from threading import Event

from fcao.core import events
from fcao.core.commands import ByModel, RefusalError, Send, Stop
from fcao.core.plan import ROOT
from fcao.core.rules.recovering import MOST_LOSSES_IN_A_ROW
from fcao.errors import FcaoError
from fcao.ledger.store import LEDGER_FILE, Ledger
from fcao.runtime.detaching import detach
from fcao.runtime.options import ResumeOptions
from fcao.serving import news
from fcao.serving.jobs import Job
from fcao.serving.news import News
from fcao.tools.worlds import OpenWorld, storable, world_in

_SECONDS_PER_LOOK = 0.2
_SECONDS_PER_HEARTBEAT = 5
"""The world watches its own agents for stalls, so a caller is told that it lives."""


class Pursuit:
    def __init__(self, job: Job, server_ends: Event, tell: Callable[[News], object]) -> None:
        self.inbox: deque[str] = deque()
        self.cancelled = Event()
        self._job = job
        self._server_ends = server_ends
        self._tell = tell
        self._deaths = 0

    def run(self) -> News | None:
        """None if it was called off before it had a world, or the server ended. Its next start carries on."""
        job = self._job
        if is_new := not self._is_open():
            if self._is_called_off:
                return None
            detach(job.options())
        with world_in(job.checkout, job.world_id) as world:
            if not is_new and world.state.at_rest:
                # Its driver is about to end, if it has not.
                self._follow(world)
            if not is_new and world.state.stopped and not world.is_driven:
                self._resume(world)
            self._follow(world)
            while not self._is_called_off and self._can_go_on(world):
                self._resume(world)
                self._follow(world)
            if self._server_ends.is_set() and not self.cancelled.is_set():
                return None
            return news.at_the_end(job.checkout, world, is_cancelled=self.cancelled.is_set())

    @property
    def _is_called_off(self) -> bool:
        return self.cancelled.is_set() or self._server_ends.is_set()

    def _is_open(self) -> bool:
        state_dir, world_id = self._job.checkout.state_dir, self._job.world_id
        if not (state_dir / LEDGER_FILE).exists():
            return False
        with closing(Ledger(state_dir)) as ledger:
            while world_id in ledger.opening():
                time.sleep(_SECONDS_PER_LOOK)
            return world_id in ledger.world_ids()

    def _can_go_on(self, world: OpenWorld) -> bool:
        """Its driver died, or its question has an answer."""
        if world.state.at_rest:
            return news.is_waiting(world.state) and self._pass_on(world)
        self._deaths += 1
        if self._deaths > MOST_LOSSES_IN_A_ROW:
            raise FcaoError(f"The driver of world {world.id} ended {self._deaths} times before its work did")
        return True

    def _pass_on(self, world: OpenWorld) -> bool:
        """Whether it answered a question. A caller has a model's rights, so its word passes no gate."""
        words = storable("\n".join(self.inbox.popleft() for _ in range(len(self.inbox))))
        happened: list[events.Event] = []
        for task_id in (news.questions(world.state) or [ROOT]) if words else ():
            # Work that is finished takes no more messages.
            with suppress(RefusalError):
                happened += world.submit(ByModel(Send(task_id, words)))
        return any(isinstance(event, events.Retried) for event in happened)

    def _resume(self, world: OpenWorld) -> None:
        if not self._is_called_off:
            detach(ResumeOptions(path=self._job.checkout.root, world=world.id, by_model=True))

    def _follow(self, world: OpenWorld) -> None:
        told, told_at = None, 0.0
        world.wait(0)
        while world.is_driven:
            if not world.state.at_rest:
                self._steer(world)
                now = news.under_way(world.state)
                if now != told or time.monotonic() - told_at > _SECONDS_PER_HEARTBEAT:
                    told, told_at = now, time.monotonic()
                    self._tell(now)
            world.wait(_SECONDS_PER_LOOK)
        world.wait(0)

    def _steer(self, world: OpenWorld) -> None:
        if self._is_called_off:
            reason = "The caller cancelled the task" if self.cancelled.is_set() else "The server was stopped"
            world.submit(ByModel(Stop(reason)))
        else:
            self._pass_on(world)
