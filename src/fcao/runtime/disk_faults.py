"""Decides whether a check or an agent failed for lack of disk space, which says nothing about the work.

Output alone is no proof, since a test may print the same message. A fault is confirmed by a measurement.
One that is only suspected stops a run once, and is the work's own failure if it recurs after a resume.
"""

import hashlib
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from fcao import folders
from fcao.core.execution import ExecutionResult, ResultStatus
from fcao.errors import find_storage_error
from fcao.files import write_atomically
from fcao.marking import marked
from fcao.runtime.disk_monitor import AMPLE_BYTES, DiskMonitor
from fcao.runtime.setup import Setup


@dataclass(frozen=True)
class DiskFault:
    evidence: str
    is_confirmed: bool

    def describe(self, subject: str) -> str:
        if self.is_confirmed:
            return f"No space left for {subject}: {self.evidence}. This costs no attempt"
        return (
            f"Probably no space left for {subject}: {self.evidence}. This costs no attempt, "
            "but after `fcao resume` the same failure may count, so free space first"
        )


def create_disk_monitor(setup: Setup, writable: Iterable[str] = ()) -> DiskMonitor:
    """Return a monitor of the work trees, the temporary directory, the caches and all `writable` paths."""
    grants = (Path(grant).expanduser() for grant in (*setup.profile.sandbox.writable, *writable))
    paths = (Path(setup.home), Path(tempfile.gettempdir()), folders.environments_dir(), setup.vault)
    return DiskMonitor([*paths, *filter(Path.is_absolute, grants)])


def diagnose_failure(monitor: DiskMonitor, output: str) -> DiskFault | None:
    """Return the disk fault that explains a failed run, which printed `output`. Blocks."""
    if evidence := monitor.find_full() or monitor.find_unwritable():
        return DiskFault(evidence, is_confirmed=True)
    message = find_storage_error(output)
    if evidence := monitor.find_depleted():
        return DiskFault(evidence, is_confirmed=message is not None)
    if message is None:
        return None
    if evidence := monitor.find_low():
        return DiskFault(f"it printed {message!r}, and {evidence}", is_confirmed=False)
    # No sample shows a user's quota, but an allocation does.
    if "quot" in message.lower() and (evidence := monitor.find_unwritable(AMPLE_BYTES)):
        return DiskFault(f"it printed {message!r}, and {evidence}", is_confirmed=False)
    return None


def should_stop(fault: DiskFault, setup: Setup, subject_key: str) -> bool:
    """Return whether `fault` stops the run: if it is confirmed, or no earlier driver stopped for it."""
    if fault.is_confirmed:
        return True
    # Outside the world's directory, which a cluster's worker creates anew for each driver.
    name = hashlib.sha256(ascii((setup.base_tree or setup.home, subject_key)).encode()).hexdigest()
    marker = platformdirs.user_cache_path("fcao") / "disk-warnings" / name
    driver_id = ascii((setup.home, marked())).encode()
    if not marker.exists():
        write_atomically(marker, driver_id, durably=False)
    return marker.read_bytes() == driver_id


def excuse_result(result: ExecutionResult, monitor: DiskMonitor, setup: Setup) -> ExecutionResult:
    """Return `result`, or one that stops the run at no attempt if the agent ran out of space. Blocks."""
    fault = diagnose_failure(monitor, f"{result.summary}\n{result.transcript}")
    if fault is None or not should_stop(fault, setup, "agent"):
        return result
    return ExecutionResult(
        status=ResultStatus.UNAVAILABLE,
        summary=fault.describe("the agent"),
        usage=result.usage,
        transcript=result.transcript,
    )


def needs_diagnosis(result: ExecutionResult, monitor: DiskMonitor) -> bool:
    """A claim or a verdict is doubted too if a write failed, since a file may be truncated."""
    if result.status in (ResultStatus.STOPPED, ResultStatus.UNAVAILABLE):
        return False
    if result.status is not ResultStatus.COMPLETE and not result.subtasks:
        return True
    was_short = monitor.find_full() or monitor.find_depleted()
    has_message = was_short and find_storage_error(f"{result.summary}\n{result.transcript}")
    return bool(has_message or monitor.find_still_full())
