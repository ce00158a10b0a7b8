"""What a driver and a worker tell each other. Parcels go by git, and Temporal carries only their ids."""

from importlib.metadata import version
from typing import Annotated

from msgspec import Meta, Struct

from fcao.config.profile import ClusterConfig, Profile
from fcao.core.artifact import Revision, Work
from fcao.core.effects import RunCheck
from fcao.core.execution import ExecutionRequest, ExecutionResult
from fcao.core.usage import Usage
from fcao.core.verification import Receipt

VERSION = version("fcao-openharness")
AGENT_ACTIVITY, CHECK_ACTIVITY = "fcao-agent", "fcao-check"
REMOTE_UNAVAILABLE = "RemoteUnavailable"
"""The type of an activity's failure when its worker could not fetch the job."""
JOB_REF = "0"
"""In a job's folder of refs. Each worker that takes the job writes to the next number."""

Commit = Annotated[str, Meta(pattern=r"\A[0-9a-f]{40}([0-9a-f]{24})?\Z")]
_Name = Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]
Files = dict[str, bytes]


def queue_of(activity: str, config: ClusterConfig) -> str:
    """Checks have a queue of their own, so that none waits for an agent to finish."""
    return config.task_queue + "-checks" * (activity == CHECK_ACTIVITY)


def heartbeat_seconds(config: ClusterConfig) -> float:
    return min(1.0, config.lost_after / 4000)


class Ticket(Struct, frozen=True, kw_only=True):
    """An activity's input."""

    version: str
    run: _Name
    """Stands for the world."""
    name: _Name
    world: Commit
    job: Commit

    @property
    def world_folder(self) -> str:
        return f"{self.run}/{self.world}"

    @property
    def folder(self) -> str:
        return f"{self.run}/{self.name}"


class Beat(Struct, kw_only=True):
    """A heartbeat."""

    worker: str
    usage: Usage = Usage()
    """Of the job, on all the workers that have had it."""
    activity: str = ""
    saved: Commit | None = None
    send_error: str | None = None
    """Why the worker's final answer is still unsent."""
    throttles: int = 0
    last_throttle: tuple[str, int] | None = None


class WorldParcel(Struct, frozen=True, kw_only=True):
    profile: Profile
    """Only the keys that a worker acts on."""
    origins: Annotated[tuple[str, ...], Meta(min_length=1)]
    """The path of the driver's checkout, and the same from `~` if it lies there."""
    base: Revision | None
    """None for a world with no files."""
    copies: Files
    programs: tuple[str, ...]
    """Those of the copies that are executable."""
    cuts: tuple[Commit, ...] = ()
    """Where the history that is sent ends early. With any, all code of the world travels enclosed."""
    tags: dict[str, Commit] = {}
    """By their names under `refs`."""
    exclude_rules: bytes = b""
    """The user's ignore rules that no commit holds. A worker applies them as `info/exclude`."""


class AgentJob(Struct, frozen=True, kw_only=True):
    request: ExecutionRequest
    onto: Revision
    earlier: Revision | None
    memory: Files
    ignored_ref: Commit | None = None
    """The commit that stores the ignored files of `earlier`."""


class CheckJob(Struct, frozen=True, kw_only=True):
    effect: RunCheck


class Answer(Struct, frozen=True, kw_only=True):
    job: Commit
    worker: str


class AgentAnswer(Answer, frozen=True, kw_only=True):
    work: Work | None
    """None for a reviewer, and where there are no files."""
    usage: Usage
    memory: Files
    result: ExecutionResult | None = None
    """None while the agent is still at work."""


class CheckAnswer(Answer, frozen=True, kw_only=True):
    receipt: Receipt
    output: str
    inventory: str | None
