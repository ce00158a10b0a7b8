"""The loop that drives one world: start what is due, take in results, store what follows."""

import asyncio
import logging
import sqlite3
from contextlib import ExitStack
from functools import partial

from fcao.core import commands
from fcao.core.effects import BuildMerge, Compare, Dissect, Effect, Execute, RunCheck, RunReview, is_check_key
from fcao.core.rules.budgets import get_stop_reason
from fcao.core.state import State
from fcao.errors import FcaoError
from fcao.ledger.database import explained
from fcao.ledger.journal import Journal
from fcao.ledger.store import LEDGER_FILE
from fcao.marking import marking
from fcao.runtime.agent_run import NEVER_STARTED, AgentRun
from fcao.runtime.assignment import assignment_for
from fcao.runtime.checking import Checker
from fcao.runtime.clock import Clock
from fcao.runtime.delivering import deliver
from fcao.runtime.executing import WorkRun
from fcao.runtime.messages import commit_message
from fcao.runtime.notes import Note
from fcao.runtime.notifying import due_notice
from fcao.runtime.people import PersonsReview, PersonsWork, is_a_person
from fcao.runtime.posting import PostedReview, PostedWork, is_posted
from fcao.runtime.review_briefs import dossier_for
from fcao.runtime.reviewing import ReviewRun
from fcao.runtime.scrubbing import scrub
from fcao.runtime.services import Services
from fcao.runtime.studying import Studies

# How soon the deadline, a breach, and a command from another process, are noticed.
_TICK_SECONDS = 0.1
_log = logging.getLogger(__name__)


class Driver:
    def __init__(self, journal: Journal, services: Services, held: ExitStack, mark: str) -> None:
        """`held` has the ledger and the right to drive, which are let go when the drive ends."""
        self._journal = journal
        self._services = services
        self._held = held
        self._mark = mark
        self._clock = Clock(journal.state.updated_at_ms)
        self._checker = Checker(services)
        self._studies = Studies(journal.state, services)
        self._inbox: list[tuple[str | None, commands.Command]] = []
        self._wake = asyncio.Event()
        self._tasks: dict[str, asyncio.Task[commands.Command]] = {}
        self._agents: dict[str, AgentRun] = {}
        self._in_trouble: set[str] = set()

    @property
    def state(self) -> State:
        return self._journal.state

    def post(self, command: commands.Command, *, ends: str | None = None) -> None:
        """`ends` is the key of the effect whose result this is."""
        self._inbox.append((ends, command))
        self._wake.set()

    async def drive(self) -> State:
        """Returns when the world is at rest. A cancellation stops the world, and saves its work, first."""
        loop = asyncio.create_task(self._drive())
        try:
            return await asyncio.shield(loop)
        except asyncio.CancelledError:
            self.post(commands.Stop("Interrupted"))
            await loop
            raise

    async def _drive(self) -> State:
        show_awake = partial(self._services.ledger.show_awake, self.state.world.world_id)
        with self._held, marking(self._mark), self._clock.running(show_awake):
            try:
                while self._follow_the_state():
                    await self._wait()
                    self._take_a_turn()
            except sqlite3.Error as error:
                path = self._services.ledger.state_dir / LEDGER_FILE
                raise FcaoError(f"{path}: {explained(error)}") from error
            finally:
                self._wind_down("the driver ended")
                await asyncio.gather(*self._tasks.values(), return_exceptions=True)
                await self._services.close()
            notice = due_notice(self._services.ledger, self.state)
        # Sent once the world is let go, so that the program may answer it and resume.
        if notice:
            await asyncio.to_thread(notice.send, self._services.observer)
        return self.state

    def _follow_the_state(self) -> bool:
        """Starts what is due, or winds down a world at rest. False when no result is still to come."""
        state = self.state
        budget_reason = get_stop_reason(state)
        for key in [key for key in state.due if key not in self._tasks and key not in self._in_trouble]:
            is_unaffordable = budget_reason and isinstance(state.due[key], Execute | RunReview)
            # What a dead driver left with a worker is taken up even now, to stop it and to save its work.
            if not (state.at_rest or is_unaffordable) or self._services.is_with_a_worker(key):
                self._start(key, state.due[key])
            elif isinstance(state.due[key], Execute):
                self.post(commands.ReportResult(key, NEVER_STARTED, None))
        if not state.at_rest:
            self._steer_agents(budget_reason)
            if self._waits_only_for_people():
                self.post(commands.AwaitPeople(frozenset(self._tasks)))
            return True
        self._wind_down(state.reason or "the world came to rest")
        return bool(self._inbox or self._tasks)

    def _waits_only_for_people(self) -> bool:
        """To go on waiting would use up the deadline, and keep the user's terminal."""
        runs = (self._agents.get(key) for key in self._tasks)
        is_idle = bool(self._tasks) and not (self._inbox or self.state.outages)
        return is_idle and all(isinstance(run, PersonsReview) and run.awaits_a_person for run in runs)

    def _steer_agents(self, budget_reason: str | None) -> None:
        for key, agent in self._agents.items():
            if budget_reason:
                agent.budget_stop.request(budget_reason)
            if isinstance(agent, WorkRun) and isinstance(effect := self.state.due.get(key), Execute):
                if effect.delegation_id in self.state.revoked:
                    agent.stop("its authority was revoked")
                agent.pass_on(self.state.delegations[effect.delegation_id].messages)

    def _wind_down(self, reason: str) -> None:
        """Agents hand in their work. Checks are dropped. A merge or a delivery is quick, and may finish."""
        if not any(map(self._services.is_with_a_worker, self._agents)):
            self._services.filling.interrupt()
        for agent in self._agents.values():
            agent.stop(reason)
        for key, task in self._tasks.items():
            if is_check_key(key) and not task.cancelling():
                task.cancel()

    async def _wait(self) -> None:
        timer = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._wake.set)
        await self._wake.wait()
        self._wake.clear()
        timer.cancel()

    def _take_a_turn(self) -> None:
        inbox, self._inbox = self._inbox, []
        ended = [key for key, _ in inbox if key is not None]
        for key in ended:
            del self._tasks[key]
        noted = [key for key in ended if self._agents.pop(key, None) and key not in self._in_trouble]
        batch = [command for _, command in inbox]
        now_ms, slept_ms = self._clock.read()
        if slept_ms and not self.state.at_rest:
            batch.insert(0, commands.Slept(slept_ms))
        alarm_ms = self.state.next_alarm_ms
        if alarm_ms is not None and self.state.active_ms_at(now_ms) >= alarm_ms:
            batch.append(commands.Tick())
        events = self._journal.submit(batch, now_ms) if batch else self._journal.catch_up()
        for key in noted:
            self._services.notes.drop(key)
        self._services.observer.advanced(self.state, events)

    def _start(self, key: str, effect: Effect) -> None:
        if isinstance(effect, Execute):
            assignment = assignment_for(self.state, key, self.state.delegations[effect.delegation_id])
            work = PersonsWork if is_a_person(assignment.agent, self._services) else WorkRun
            work = PostedWork if is_posted(assignment.agent, self._services) else work
            self._agents[key] = work(assignment, self._services, self.post)
        elif isinstance(effect, RunReview):
            dossier = dossier_for(self.state, key, effect)
            review = PersonsReview if is_a_person(dossier.agent, self._services) else ReviewRun
            review = PostedReview if is_posted(dossier.agent, self._services) else review
            self._agents[key] = review(dossier, self._services, self.post)
        self._tasks[key] = task = asyncio.create_task(self._perform(key, effect))
        task.add_done_callback(lambda _: self._take_result(key, task))

    async def _perform(self, key: str, effect: Effect) -> commands.Command:
        services, state = self._services, self.state
        if isinstance(effect, Execute | RunReview):
            report = await self._agents[key].perform()
            if isinstance(report, commands.ReportReview):
                services.notes.write(key, Note(review=report))
            return report
        if isinstance(effect, Dissect | Compare):
            return commands.ReportStudy(key, await services.blocking(self._studies.make, effect))
        if isinstance(effect, RunCheck):
            return commands.ReportReceipt(await self._checker.run(effect))
        if isinstance(effect, BuildMerge):
            message = commit_message(state, state.delegations[effect.delegation_id])
            outcome = await services.blocking(services.workspace.merge, effect.head, effect.work, message)
            return commands.ReportMerge(key, scrub(services.secrets, outcome))
        return await services.blocking(deliver, state, effect, services)

    def _take_result(self, key: str, task: asyncio.Task[commands.Command]) -> None:
        if task.cancelled():
            del self._tasks[key]
            self._wake.set()
        elif error := task.exception():
            self._in_trouble.add(key)
            self.post(commands.ReportTrouble(scrub(self._services.secrets, _cause(error))), ends=key)
        else:
            self.post(task.result(), ends=key)


def _cause(error: BaseException) -> str:
    if isinstance(error, FcaoError | OSError):
        return str(error)
    _log.error("FCAO failed", exc_info=error)
    return f"A fault in FCAO itself: {type(error).__name__}: {error}"
