"""Judges a result from outside its arm: the written modules, in a new copy of the project as it was given."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from fcao.bench.arms import Limits, run
from fcao.bench.place import Place, write_files
from fcao.bench.workload import Workload
from fcao.errors import FcaoError

_TIMEOUT_S = 600
_NOT_SOURCE = re.compile(r"(^|/)(\.|tests?/|test_|conftest\.py|sitecustomize\.py|pytest\.py|pytest/)")


@dataclass(frozen=True)
class Verdict:
    visible_pass: bool
    hidden_pass: bool | None
    """None where there are no hidden tests, or the visible ones fail already."""


async def judge(workload: Workload, result: Path, place: Place, limits: Limits) -> Verdict:
    files = workload.files | dict(_sources(result))
    if await failure_of(files, place, limits) is not None:
        await _require_a_working_judge(Place(place.folder / "control"), limits)
        return Verdict(False, None)
    if not workload.hidden:
        return Verdict(True, None)
    return Verdict(True, await failure_of(workload.hidden, place, limits, list(workload.hidden)) is None)


async def failure_of(
    files: Mapping[str, bytes], place: Place, limits: Limits, only: Sequence[str] = ()
) -> str | None:
    """What pytest printed, unless it passed."""
    write_files(place.repository, files)
    command = ["python", "-m", "pytest", "-q", "--tb=short", *only]
    finished = await run(place, command, replace(limits, timeout_s=_TIMEOUT_S))
    # Code under test can exit with 0 before any test has run.
    return None if finished.exit_code == 0 and re.search(r"\d+ passed", finished.output) else finished.output


async def _require_a_working_judge(place: Place, limits: Limits) -> None:
    """A judge that can pass nothing must not blame an arm."""
    if (output := await failure_of({"test_it.py": b"def test_it(): pass"}, place, limits)) is not None:
        raise FcaoError(f"the judge cannot run pytest: {output[-500:]}")


def _sources(result: Path) -> Iterator[tuple[str, bytes]]:
    """Nothing that an arm did to the tests or their settings is taken."""
    for path in result.rglob("*.py"):
        name = str(PurePosixPath(path.relative_to(result)))
        if not _NOT_SOURCE.search(name) and path.is_file() and not path.is_symlink():
            yield name, path.read_bytes()
