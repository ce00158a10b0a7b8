"""One seeded world, through faults and a person's answers, to its end."""

from contextlib import suppress
from functools import partial
from random import Random

from fcao.core import commands
from fcao.core.lifecycle import WorldState
from fcao.core.metrics import measure
from fcao.core.policy import Budget
from fcao.testing.simulator.faults import Faults, FaultySimulation, replayed
from fcao.testing.simulator.invariants import Invariants
from fcao.testing.simulator.random_worlds import Staff, random_tasks, random_world

_ROUNDS_OF_TROUBLE = 5
_MOST_ROUNDS = 40


def trial(seed: int, faults: Faults | None = None) -> FaultySimulation:
    """The world must close once the faults stop. Whatever is raised has the seed as a note."""
    try:
        simulation = _play(seed, faults)
        _audit(simulation)
    except Exception as error:
        error.add_note(f"seed {seed}")
        raise
    return simulation


def _play(seed: int, faults: Faults | None) -> FaultySimulation:
    dice = Random(seed)
    staff = Staff(dice.choice([500, 60_000, 900_000]), lambda: simulation.now_ms)
    invariants = Invariants(lambda revision, task_id: simulation.is_done(revision, task_id))
    simulation: FaultySimulation = FaultySimulation(
        random_world(dice), staff.models(dice), seed, invariants, faults
    )
    simulation.submit(commands.Start(random_tasks(dice, "t", 10) if dice.random() < 0.85 else ()))
    for _ in range(dice.randint(0, 2)):
        simulation.after(dice.uniform(0, 5 * staff.pace_ms), partial(_steer, simulation, dice))
    for number in range(_MOST_ROUNDS):
        staff.behaves = number >= _ROUNDS_OF_TROUBLE
        if simulation.run().lifecycles.world is not WorldState.CLOSED:
            _answer(simulation, dice, is_content=staff.behaves)
        elif staff.behaves or dice.random() < 0.85:
            return simulation
        else:
            _steer(simulation, dice)
            simulation.resume(Budget())
    raise AssertionError(f"the world does not close once the faults stop: {simulation.state.reason}")


def _steer(simulation: FaultySimulation, dice: Random) -> None:
    task_id = dice.choice(list(simulation.state.tasks))
    wishes: list[commands.Command] = [
        commands.Reopen(task_id, "Again"),
        commands.Revoke(task_id),
        commands.Send(task_id, "Mind this"),
        commands.ReportOrphan("a process", "stopped"),
    ]
    is_closed = simulation.state.lifecycles.world is WorldState.CLOSED
    with suppress(commands.RefusalError):
        simulation.submit(wishes[0] if is_closed else dice.choice(wishes))


def _answer(simulation: FaultySimulation, dice: Random, is_content: bool) -> None:
    simulation.now_ms += 3_600_000
    needs_approval = bool(simulation.state.awaits_approval or simulation.state.petitioners)
    if needs_approval:
        simulation.submit(commands.Approve() if is_content or dice.random() < 0.7 else commands.Reject("No"))
    # A hint would send approved work back to its agent.
    simulation.resume(Budget(), None if needs_approval or simulation.state.certificate else "Go on")


def _audit(simulation: FaultySimulation) -> None:
    state = simulation.state
    assert replayed(simulation.events) == state, "the stored events give another state than the driver had"
    told = sum(simulation.tokens_told.values())
    assert (state.spending.total.tokens or 0) == told, "each token that was reported is counted once"
    figures = measure(simulation.events)
    is_true = figures.usage.tokens in (None, told) and figures.time.makespan_ms == state.active_ms
    assert is_true, "the telemetry, from the events alone, agrees with the state"
