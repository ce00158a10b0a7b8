"""A world's telemetry, as people read it."""

from collections.abc import Iterator

from fcao.core.metrics.telemetry import Calibration, Cost, Step, Telemetry
from fcao.telling.figures import columns, duration, money

_MOST_STEPS = 20
_UNKNOWN = "not known"


def lines(world: Telemetry) -> Iterator[str]:
    yield from columns([("World", world.world_id), *spent_rows(world), *quality_rows(world)])
    if world.critical_path:
        yield "\nCritical path"
        yield from _path(world.critical_path)


def spent_rows(world: Telemetry) -> Iterator[tuple[str, str]]:
    time, usage, work = world.time, world.usage, world.work
    checks, integration, size = world.verification, world.integration, world.artifact_size
    yield "Makespan", f"{duration(time.makespan_ms)}, of {duration(time.wall_ms)} by the clock"
    yield (
        "Agents' time",
        _parts(
            time.aggregate_ms,
            {"Primary": time.primary_ms, "Twin": time.twin_ms, "children": time.children_ms},
        ),
    )
    yield (
        "Tasks' waits",
        _parts(time.wait_ms, {wait.removeprefix("wait "): ms for wait, ms in time.waits.items()}),
    )
    kinds = ("useful", "invalidated", "duplicated", "unintegrable", "undecided")
    yield "Work", _parts(work.executed_ms, {kind: getattr(work, f"{kind}_ms") for kind in kinds})
    tokens = (
        _UNKNOWN
        if usage.tokens is None
        else f"{_count(usage.input_tokens)} in, {_count(usage.output_tokens)} out"
    )
    yield "Tokens", tokens
    yield "Tool calls", _count(usage.tool_calls)
    yield "Cost", _UNKNOWN if usage.cost_usd is None else money(usage.cost_usd)
    yield (
        "Counts",
        ", ".join(f"{name} {getattr(world.counts, name):,}" for name in world.counts.__struct_fields__),
    )
    yield "Artifact size", f"merges {size.merges:,}, files changed {size.files_changed:,}"
    yield (
        "Verification",
        f"checks {duration(checks.checks_ms)} ({checks.checks_run:,} run); reviews {_cost(checks.reviews)}",
    )
    merges = f"merging {duration(integration.merging_ms)}; checks {duration(integration.checking_ms)}"
    yield "Integration", f"{merges}; repairs {_cost(integration.repairs)}"


def quality_rows(world: Telemetry) -> Iterator[tuple[str, str]]:
    closure, twin = world.closure, world.twin
    yield "Useful work", _share(world.useful_work_ratio)
    yield "Checks recomputed", _share(world.verification_recompute_ratio)
    refuted = f"{closure.claims_refuted} of {closure.claims} claims refuted"
    reopened = f"{closure.closures_reopened} of {closure.closures} closures reopened"
    yield "False closures", f"{_share(world.false_closure_rate)}: {refuted}, {reopened}"
    yield "Late rework", _cost(world.late_rework)
    yield "Envelopes", _calibration(world.estimate_calibration)
    value = twin.estimated_marginal_value_ms
    avoided = (
        f"failures caught {twin.failures_caught}, rework avoided {duration(twin.estimated_avoided_rework_ms)}"
    )
    yield "Twin's value", f"{'-' * (value < 0)}{duration(abs(value))}, an estimate: {avoided}"


def _calibration(found: Calibration) -> str:
    if not found.judged:
        return "none could be judged"
    held = found.judged - found.below - found.above
    return f"{held} of {found.judged} held; {found.below} ran shorter, {found.above} longer"


def _path(steps: list[Step]) -> Iterator[str]:
    longest = set(sorted(steps, key=lambda step: step.duration_ms)[-_MOST_STEPS:])
    rows = [
        (duration(step.start_ms), step.task_id, step.activity, duration(step.duration_ms))
        for step in steps
        if step in longest
    ]
    yield from columns([("From", "Task", "Step", "Took"), *rows])
    if len(steps) > _MOST_STEPS:
        yield f"and {len(steps) - _MOST_STEPS:,} shorter steps; --json lists them all"


def _parts(total_ms: int, parts: dict[str, int]) -> str:
    named = ", ".join(f"{name} {duration(ms)}" for name, ms in parts.items() if ms)
    return f"{duration(total_ms)}: {named}" if named else "none"


def _cost(cost: Cost) -> str:
    tokens, usd = cost.tokens and f"{cost.tokens:,} tokens", cost.usd and money(cost.usd)
    return (
        ", ".join(part for part in (cost.ms and duration(cost.ms), tokens, usd) if isinstance(part, str))
        or "none"
    )


def _count(number: int | None) -> str:
    return _UNKNOWN if number is None else f"{number:,}"


def _share(share: float | None) -> str:
    return _UNKNOWN if share is None else f"{share:.0%}"
