"""The driver's loop, on a virtual clock."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from heapq import heappop, heappush
from itertools import count
from random import Random

from msgspec.structs import asdict

from fcao.core import commands
from fcao.core.artifact import Base, Revision
from fcao.core.effects import Execute, RunCheck, RunReview
from fcao.core.events import Event
from fcao.core.evolve import evolve, first_state
from fcao.core.execution import ExecutionResult, ResultStatus
from fcao.core.identity import Role
from fcao.core.plan import TaskSpec
from fcao.core.policy import Policy
from fcao.core.rules import handle
from fcao.core.rules.budgets import get_stop_reason
from fcao.core.rules.opening import open_world
from fcao.core.state import State
from fcao.core.usage import Usage
from fcao.core.verification import Check
from fcao.core.world import World
from fcao.testing.simulator.models import Models
from fcao.testing.simulator.performer import Performed, Performer

Invariant = Callable[[State, Event], None]
WORKING_ROLES = (Role.PRIMARY, Role.WORKER, Role.INTEGRATOR)
MOST_EVENTS = 2_000_000


class StuckError(Exception):
    """The world is not at rest, and nothing will ever happen in it; or it goes on without end."""


@dataclass(frozen=True, eq=False)
class Flight:
    """An effect that is being carried out."""

    key: str
    started_ms: int
    performed: Performed
    checked_tree: str | None


def simulated_world(
    policy: Policy | None = None, checks: Iterable[str] = ("goal",), roles: Iterable[Role] = WORKING_ROLES
) -> World:
    return World(
        world_id="simulated",
        goal="A simulated goal",
        policy=policy or Policy(),
        checks=tuple(Check(name=command, command=command) for command in checks),
        base=Base(revision=Revision("base", "base"), head=None),
        roles=dict.fromkeys(roles, "default"),
    )


class Simulation:
    def __init__(
        self, world: World, models: Models | None = None, seed: int = 0, invariant: Invariant | None = None
    ) -> None:
        opened = open_world(world, ("primary", "Polaris"), ("twin", "Argus"))
        self.state = first_state(opened, 0)
        self.events: list[tuple[int, Event]] = [(0, opened)]
        """Each with its time."""
        self.now_ms = 0
        self._models, self._seed, self._invariant = models or Models(), seed, invariant
        self._performer = Performer(self.state, self._models)
        self._agenda: list[tuple[int, int, Callable[[], None]]] = []
        self._order = count()
        self._started: set[str] = set()
        self._flights: dict[str, Flight] = {}
        self._trees_in_check: set[str] = set()

    def submit(self, command: commands.Command) -> None:
        """Decides it now, as for a user. Raises `RefusalError`."""
        for event in handle(self.state, command, self.now_ms):
            self._record(event)

    def impose(self, events: Iterable[Event]) -> None:
        """Applies the events of a rule that no command leads to, such as another topology than the best."""
        for event in events:
            evolve(self.state, event, self.now_ms)
            self._record(event)
        self.submit(commands.Tick())

    def after(self, delay_ms: float, action: Callable[[], None]) -> None:
        heappush(self._agenda, (self.now_ms + round(delay_ms), next(self._order), action))

    def is_done(self, revision: Revision, task_id: str) -> bool:
        """The truth, which the core never sees."""
        return self._performer.is_done(revision, task_id)

    def run(self) -> State:
        """Until the world is at rest. It may be resumed, and run again."""
        while not self.state.at_rest:
            self._start_what_is_due()
            self._take_a_turn()
        self._wind_down()
        return self.state

    def _record(self, event: Event) -> None:
        self.events.append((self.now_ms, event))
        if self._invariant:
            self._invariant(self.state, event)

    def _take_a_turn(self) -> None:
        # Where every result was lost, breaches alone would go on for ever.
        can_change = self._agenda or self.state.outages or self.state.budget.deadline_ms is not None
        if can_change and (limit := self.state.next_alarm_ms) is not None:
            left_ms = max(0, limit - self.state.active_ms_at(self.now_ms))
            if not self._agenda or self._agenda[0][0] > self.now_ms + left_ms:
                self.after(left_ms, partial(self.submit, commands.Tick()))
        if not self._agenda or len(self.events) > MOST_EVENTS:
            raise StuckError(f"after {len(self.events)} events, these are still due: {list(self.state.due)}")
        at_ms, _, action = heappop(self._agenda)
        self.now_ms = max(self.now_ms, at_ms)
        action()

    def _start_what_is_due(self) -> None:
        self._started &= self.state.due.keys()
        self._stop_the_revoked()
        is_budget_spent = get_stop_reason(self.state) is not None
        for key, effect in self.state.due.items():
            if is_budget_spent and isinstance(effect, Execute | RunReview):
                if key in self._flights or (isinstance(effect, Execute) and key not in self._started):
                    self.after(0, partial(self._stop_agent, key))
                continue
            tree = effect.revision.tree if isinstance(effect, RunCheck) else None
            if key in self._started or (tree is not None and not self._take_check_slot(tree)):
                continue
            # An effect has dice of its own, so that a change elsewhere does not change its luck.
            dice = Random(f"{self._seed}:{key}")
            flight = Flight(key, self.now_ms, self._performer.perform(key, effect, dice), tree)
            self._started.add(key)
            self._flights[key] = flight
            if flight.performed.duration_ms is None and isinstance(effect, Execute):
                self.after(
                    self._models.stall_after_ms, partial(self._cut_short, flight, ResultStatus.STALLED)
                )
            if flight.performed.duration_ms is not None:
                self.after(flight.performed.duration_ms, partial(self._land, flight, dice))
                if isinstance(effect, Execute | RunReview):
                    self.after(self._models.report_every_ms, partial(self._report_usage, flight))

    def _take_check_slot(self, tree: str) -> bool:
        """One tree's checks take turns, as they do in the runtime."""
        if tree in self._trees_in_check or len(self._trees_in_check) >= self._models.check_slots:
            return False
        self._trees_in_check.add(tree)
        return True

    def _stop_the_revoked(self) -> None:
        for key, flight in self._flights.items() if self.state.revoked else ():
            effect = self.state.due.get(key)
            if isinstance(effect, Execute) and effect.delegation_id in self.state.revoked:
                self.after(0, partial(self._cut_short, flight, ResultStatus.STOPPED))

    def _cut_short(self, flight: Flight, status: ResultStatus) -> None:
        """An agent that stalls has done, by then, all that it will do."""
        whole = flight.performed.result
        if self._flights.get(flight.key) is flight and isinstance(whole, commands.ReportResult):
            del self._flights[flight.key]
            result = ExecutionResult(status=status, summary=status.value, usage=self._spent_so_far(flight))
            self.submit(
                commands.ReportResult(
                    flight.key, result, whole.work if status is ResultStatus.STALLED else None
                )
            )

    def _land(self, flight: Flight, dice: Random) -> None:
        if self._flights.get(flight.key) is flight:
            self._ground(flight)
            for delay_ms in self._models.delays_ms(flight.performed.result, dice):
                self.after(delay_ms, partial(self._deliver, flight))

    def _ground(self, flight: Flight) -> None:
        del self._flights[flight.key]
        self._trees_in_check -= {flight.checked_tree}

    def _deliver(self, flight: Flight) -> None:
        # The same key may fall due again at once, as for a check that is to be repeated.
        if flight.key not in self._flights:
            self._started.discard(flight.key)
        self.submit(flight.performed.result)

    def _report_usage(self, flight: Flight) -> None:
        if self._flights.get(flight.key) is flight:
            self.submit(commands.ReportUsage(flight.key, self._spent_so_far(flight)))
            self.after(self._models.report_every_ms, partial(self._report_usage, flight))

    def _spent_so_far(self, flight: Flight | None) -> Usage:
        result = flight.performed.result if flight else None
        if not (flight and isinstance(result, commands.ReportResult | commands.ReportReview)):
            return Usage(input_tokens=0, output_tokens=0, cost_usd=0.0)
        share = min(1, (self.now_ms - flight.started_ms) / (flight.performed.duration_ms or float("inf")))
        whole = asdict(result.result.usage)
        return Usage(**{name: None if one is None else type(one)(one * share) for name, one in whole.items()})

    def _wind_down(self) -> None:
        """Agents are stopped, with no work to show. All else is dropped, and starts anew on a resume."""
        for key in list(self.state.due):
            self._stop_agent(key)
        self._forget_flights()

    def _stop_agent(self, key: str) -> None:
        """Report the execution or review `key` as stopped. A review that never started stays due."""
        effect = self.state.due.get(key)
        if not isinstance(effect, Execute | RunReview):
            return
        flight = self._flights.pop(key, None)
        stopped = ExecutionResult(
            status=ResultStatus.STOPPED, summary="stopped", usage=self._spent_so_far(flight)
        )
        if isinstance(effect, Execute):
            self.submit(commands.ReportResult(key, stopped, None))
        elif flight:
            self.submit(commands.ReportReview(key, stopped))

    def _forget_flights(self) -> None:
        for held in (self._started, self._flights, self._trees_in_check):
            held.clear()


def simulate(
    tasks: Sequence[TaskSpec] = (),
    *,
    world: World | None = None,
    models: Models | None = None,
    seed: int = 0,
    invariant: Invariant | None = None,
) -> Simulation:
    """Works a plan, or with no tasks a bare goal, until the world is at rest."""
    simulation = Simulation(world or simulated_world(), models, seed, invariant)
    simulation.submit(commands.Start(tuple(tasks)))
    simulation.run()
    return simulation
