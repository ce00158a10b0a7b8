"""What can be asked of a world: by the user, or by the runtime with the result of an effect."""

from msgspec import Struct

from fcao.core.artifact import Delivery, MergeOutcome, Revision, Work
from fcao.core.execution import ExecutionResult
from fcao.core.inventory import Comparison
from fcao.core.plan import TaskSpec
from fcao.core.policy import Budget
from fcao.core.protection import Dissection
from fcao.core.rounds import Round
from fcao.core.usage import Usage
from fcao.core.verification import Receipt


class RefusalError(Exception):
    """A command breaks a rule, which the message names. Nothing has changed."""


class Note(Struct, frozen=True):
    text: str
    task_id: str | None = None
    refs: dict[str, str] = {}


class CheckClosure(Struct, frozen=True):
    """Asks whether the world could close now."""


class Repartition(Struct, frozen=True):
    """Asks that the tasks which have not begun be priced again."""


class ByModel(Struct, frozen=True):
    """Asked through a tool, and so with less than the user's rights."""

    command: "Note | Reopen | Resume | Send | Stop"


class Start(Struct, frozen=True):
    tasks: tuple[TaskSpec, ...] = ()
    """The user's plan, if there is one."""


class ReportUsage(Struct, frozen=True):
    request_id: str
    usage: Usage


class ReportThrottle(Struct, frozen=True):
    """A call to a provider failed, and is to be made again."""

    agent_type: str
    cause: str
    calls_at_once: int


class ReportResult(Struct, frozen=True):
    request_id: str
    result: ExecutionResult
    work: Work | None
    """None where no tree could be recorded."""
    transcript_ref: str | None = None
    messages_heard: int = 0
    """How many of its messages reached it, with its brief or while it ran."""


class ReportReview(Struct, frozen=True):
    request_id: str
    result: ExecutionResult
    transcript_ref: str | None = None


class ReportStudy(Struct, frozen=True):
    key: str
    found: Dissection | Comparison


class ReportReceipt(Struct, frozen=True):
    receipt: Receipt


class ReportMerge(Struct, frozen=True):
    key: str
    outcome: MergeOutcome


class ReportDelivery(Struct, frozen=True):
    delivery: Delivery
    certificate: str
    revision: Revision
    """So that the delivery of an earlier closure cannot pass for this one's."""


class ReportTrouble(Struct, frozen=True):
    """An effect could not be carried out. It stays due, for when the world is resumed."""

    cause: str


class ReportLost(Struct, frozen=True):
    """An execution or a review that the state has, and the runtime has not. It follows the `Resume`."""

    request_id: str
    work: Work | None = None
    """What was saved from its tree."""


class ReportOrphan(Struct, frozen=True):
    """Something that the runtime has, and the state has not. It follows the `Resume`."""

    what: str
    action: str
    """What was done about it, such as `stopped` or `saved`."""
    work: Work | None = None


class Slept(Struct, frozen=True):
    """The machine slept for this long since the last event. It comes before any other command."""

    ms: int


class Tick(Struct, frozen=True):
    """Time has passed: the state's `next_alarm_ms` is reached."""


class Stop(Struct, frozen=True):
    reason: str
    driver_is_gone: bool = False
    """So the time since the last event was not spent on work."""


class AwaitPeople(Struct, frozen=True):
    """These reviews wait for a person, and the driver has nothing else under way."""

    request_ids: frozenset[str]


class Resume(Struct, frozen=True):
    budget: Budget
    hint: str | None = None


class Approve(Struct, frozen=True):
    task_id: str | None = None
    """Answer only what is asked about this task."""


class Reject(Struct, frozen=True):
    reason: str
    task_id: str | None = None


class Reopen(Struct, frozen=True):
    task_id: str
    reason: str


class OpenRound(Struct, frozen=True):
    round: Round


class Dismiss(Struct, frozen=True):
    """Drops the requests of the round that is open."""


class Revoke(Struct, frozen=True):
    agent: str
    reason: str = ""


class Send(Struct, frozen=True):
    agent: str
    """Its name or id, or the id of its task."""
    text: str
    is_instruction: bool = True


Command = (
    Start
    | Note
    | CheckClosure
    | Repartition
    | ByModel
    | ReportUsage
    | ReportThrottle
    | ReportResult
    | ReportReview
    | ReportStudy
    | ReportReceipt
    | ReportMerge
    | ReportDelivery
    | ReportTrouble
    | ReportLost
    | ReportOrphan
    | Slept
    | Tick
    | Stop
    | AwaitPeople
    | Resume
    | Approve
    | Reject
    | Reopen
    | OpenRound
    | Dismiss
    | Revoke
    | Send
)
