"""From the user's choices to files of results."""

import asyncio
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from fcao.bench import charts, sweeps, tables
from fcao.bench.arms import Arm
from fcao.bench.cases import CASES
from fcao.bench.libraries import Known, Library, read_known, read_library
from fcao.bench.provider import RealModel, expected_turns, real_model
from fcao.bench.results import Results, Run, Trial, read_results
from fcao.bench.running import Bench
from fcao.bench.setting import JUDGED
from fcao.bench.summary import Summary, summarise
from fcao.config.profile import AgentConfig
from fcao.errors import UsageError
from fcao.files import write_atomically

RUNS_FILE = "runs.json"


@dataclass(frozen=True, kw_only=True)
class Choices:
    cases: Sequence[str]
    arms: Sequence[str]
    libraries: Sequence[Path]
    modules: Sequence[str]
    workloads: Path | None
    repeats: int
    jobs: int
    scripted: bool
    delay: float | None
    sweeps: Sequence[str]
    model: str | None
    max_tokens: int


def measure(
    choices: Choices, folder: Path, agree: Callable[[str], None], say: Callable[[str], None]
) -> Results:
    """`agree` is shown the cost of a real model, and raises unless the user accepts it."""
    if (folder / RUNS_FILE).exists():
        raise UsageError(f"{folder} holds results already. Name another with -o, or show them with --from")
    libraries, real = _libraries(choices), _model(choices)
    bench = Bench(real=real, most_tokens=choices.max_tokens, jobs=choices.jobs, libraries=libraries)
    cases = [*dict.fromkeys(choices.cases), *libraries] or [*(sweeps.SWEPT_CASE if choices.sweeps else CASES)]
    arms = [arm for arm in Arm if arm in choices.arms or not choices.arms]
    setting = sweeps.at_delay(JUDGED, choices.delay or JUDGED.turn_s)
    trials = sweeps.trials(cases, arms, choices.repeats, setting, list(dict.fromkeys(choices.sweeps)))
    if real:
        agree(_cost(bench, real, trials))
    else:
        say(f"{len(trials)} runs on a scripted model, {choices.jobs} at a time.")
    folder.mkdir(parents=True, exist_ok=True)
    results = Results(
        model=real.upstream.model if real else None, cores=os.cpu_count() or 1, jobs=choices.jobs
    )

    def keep(run: Run) -> None:
        results.runs.append(run)
        write_atomically(folder / RUNS_FILE, msgspec.json.encode(results))
        done = f"{len(results.runs)}/{len(trials)}"
        ending = "no claim" if not run.claimed else "done" if run.visible_pass else "falsely done"
        say(f"[{done}] {run.trial.case}, {run.trial.arm}: {ending} in {run.makespan_s:.0f} s")

    asyncio.run(bench.run_all(trials, keep))
    return results


def combine(paths: Sequence[Path]) -> Results:
    first, *others = map(read_results, paths)
    for other in others:
        if other.model != first.model:
            raise UsageError("these results are of different models, and cannot be shown together")
        first.runs += other.runs
    trials = {run.trial for run in first.runs}
    if len(trials) < len(first.runs) or len({trial.setting for trial in trials if not trial.sweep}) > 1:
        raise UsageError(
            "these results repeat a run or differ in their setting, and cannot be shown together"
        )
    return first


def publish(results: Results, folder: Path) -> Summary:
    summary = summarise(results)
    write_atomically(folder / "summary.json", msgspec.json.format(msgspec.json.encode(summary)))
    write_atomically(folder / "summary.md", f"{tables.report(summary)}\n".encode())
    charts.draw(summary, folder)
    return summary


def _model(choices: Choices) -> RealModel | None:
    if choices.scripted or choices.delay or choices.sweeps:
        if choices.model:
            raise UsageError(
                "--model cannot go with --scripted, --delay or --sweep, which use the scripted model"
            )
        return None
    real = real_model(AgentConfig(model=choices.model))
    if choices.model and not real:
        raise UsageError(
            "--model needs a provider. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or run `oh setup`"
        )
    return real


def _libraries(choices: Choices) -> dict[str, Library]:
    known = read_known(choices.workloads) if choices.workloads else {}
    folders = [folder.resolve() for folder in choices.libraries]
    if choices.workloads and not folders:
        folders = [beside for name in known if (beside := choices.workloads.resolve().parent / name).is_dir()]
        if not folders:
            raise UsageError(
                f"none of {', '.join(known)} is unpacked beside {choices.workloads}. Give --library DIR"
            )
    found = {one.name: read_library(one, known.get(one.name, Known()), choices.modules) for one in folders}
    if missing := set(choices.modules).difference(*(library.tests for library in found.values())):
        raise UsageError(
            f"no --library has {', '.join(sorted(missing))}, with functions and a test file of its name"
        )
    return found


def _cost(bench: Bench, real: RealModel, trials: Sequence[Trial]) -> str:
    turns = [turn for trial in trials for turn in expected_turns(bench.workload(trial), trial.arm)]
    tokens = sum(turn.input + turn.output for turn in turns)
    price = f"${sum(map(real.pricing, turns)):,.2f}" if real.pricing else "a price that is not known"
    return (
        f"{len(trials)} runs on {real.upstream.model} at {real.upstream.base_url}: about {tokens:,} tokens, "
        f"for {price} before any caching. That is a guess, and may be off severalfold. "
        f"A run is ended at {bench.most_tokens:,} tokens."
    )
