"""Runs trials, each with a place, a relay and a judge of its own."""

import asyncio
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from fcao.bench.arms import Ending, Limits, work
from fcao.bench.cases import generate
from fcao.bench.judge import failure_of, judge
from fcao.bench.libraries import Library, blanked
from fcao.bench.load import Load
from fcao.bench.model.server import PacedModel
from fcao.bench.place import Place
from fcao.bench.provider import RealModel
from fcao.bench.relay import Relay, Upstream
from fcao.bench.results import Run, Trial
from fcao.bench.workload import Workload
from fcao.config.profile import ApiFormat
from fcao.errors import FcaoError, UsageError

# A name with a known price and context window, so that no arm takes a path for unknown models.
_SCRIPTED_AS = "gpt-4.1"
_TIMEOUT_S = 3600


@dataclass(frozen=True, kw_only=True)
class Bench:
    real: RealModel | None
    most_tokens: int
    jobs: int = 1
    libraries: Mapping[str, Library] = field(default_factory=dict)

    @property
    def limits(self) -> Limits:
        folders = tuple(library.folder for library in self.libraries.values())
        return Limits(confine=self.real is not None, timeout_s=_TIMEOUT_S, hidden=folders)

    def workload(self, trial: Trial) -> Workload:
        if trial.case in self.libraries:
            return blanked(self.libraries[trial.case], trial.setting, trial.repeat)
        return generate(trial.case, trial.setting, trial.repeat)

    async def run_all(self, trials: Sequence[Trial], keep: Callable[[Run], None]) -> None:
        for library in self.libraries.values():
            await self._require_green(library)
        load, waiting = Load(), iter(trials)

        async def job() -> None:
            for trial in waiting:
                if self.jobs > 1:
                    await load.wait_for_room()
                keep(await self._run(trial, load))

        watching = asyncio.create_task(load.watch())
        try:
            await asyncio.gather(*(job() for _ in range(self.jobs)))
        finally:
            watching.cancel()

    async def _require_green(self, library: Library) -> None:
        with tempfile.TemporaryDirectory(prefix="fcao-bench-") as name:
            output = await failure_of(library.files, Place(Path(name)), self.limits)
        if output is not None:
            raise UsageError(
                f"the tests of {library.folder} fail before anything is blanked:\n{output[-1500:]}"
            )

    async def _run(self, trial: Trial, load: Load) -> Run:
        workload = self.workload(trial)
        with (
            tempfile.TemporaryDirectory(prefix="fcao-bench-", ignore_cleanup_errors=True) as name,
            self._upstream(workload, trial) as upstream,
            Relay(upstream, self.most_tokens) as relay,
        ):
            place = Place(Path(name), relay.password)
            await asyncio.to_thread(
                place.furnish, workload.files, upstream.api_format, relay.base_url, upstream.model
            )
            relay.zero = time.monotonic()
            ending = await work(trial.arm, place, self.limits)
            if not relay.turns:
                raise FcaoError(f"{trial.arm} got no reply from the model: {_trouble(ending, relay)}")
            verdict = await judge(workload, place.repository, Place(place.folder / "judge"), self.limits)
        seconds = ending.finished.duration_ms / 1000
        return Run(
            trial=trial,
            makespan_s=seconds,
            claimed=ending.claimed,
            visible_pass=verdict.visible_pass,
            hidden_pass=verdict.hidden_pass,
            seeded_mistakes=None
            if self.real
            else sum(len(one.mistakes) + one.overlooked for one in workload.modules),
            cost_usd=self.real.cost(relay.turns) if self.real else None,
            saturation=load.saturation(relay.zero, seconds),
            trouble=None if ending.claimed else _trouble(ending, relay),
            telemetry=ending.telemetry,
            turns=sorted(relay.turns, key=lambda turn: turn.start_s),
        )

    @contextmanager
    def _upstream(self, workload: Workload, trial: Trial) -> Iterator[Upstream]:
        if self.real:
            yield self.real.upstream
        else:
            with PacedModel(workload, trial.setting) as model:
                yield Upstream(ApiFormat.OPENAI, model.base_url, _SCRIPTED_AS)


def _trouble(ending: Ending, relay: Relay) -> str:
    finished = ending.finished
    if finished.timed_out:
        return f"it was stopped after {_TIMEOUT_S} seconds"
    return relay.trouble or finished.start_error or finished.output.strip()[-1000:]
