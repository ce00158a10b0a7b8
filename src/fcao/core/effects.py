"""Work that the state asks the runtime to do. Each is due, under its key, until its result is an event."""

from msgspec import Struct

from fcao.core.artifact import Revision
from fcao.core.review import Probe
from fcao.core.verification import Check

DELIVERY_KEY = "deliver"


class Execute(Struct, frozen=True, tag="execute"):
    """Its key is the request's id."""

    delegation_id: str


class RunCheck(Struct, frozen=True, tag="check"):
    check: Check
    revision: Revision
    receipt_id: str


class Dissect(Struct, frozen=True, tag="dissect"):
    revision: Revision
    amends: tuple[str, ...]
    base: Revision | None = None
    """Where it is not the one that the world opened on."""
    round_number: int = 0

    @property
    def key(self) -> str:
        # Within a round, amendments are only added, so their count identifies them.
        base = f":{self.base.tree}" if self.base else ""
        round_suffix = f":{self.round_number}" if self.round_number else ""
        return f"dissect:{self.revision.tree}:{len(self.amends)}{base}{round_suffix}"


class Compare(Struct, frozen=True, tag="compare"):
    before: str | None
    """An inventory's address. None stands for a run that gave none."""
    after: str
    only: tuple[str, ...] = ()
    """Leave out the tests of all other files."""

    @property
    def key(self) -> str:
        return "\0".join((f"compare:{self.before}:{self.after}", *self.only))


class RunReview(Struct, frozen=True, tag="review"):
    """Its key is the request's id."""

    probe: Probe
    agent_id: str


class BuildMerge(Struct, frozen=True, tag="merge"):
    delegation_id: str
    head: Revision
    work: Revision


class Deliver(Struct, frozen=True, tag="deliver"):
    revision: Revision


Effect = Execute | RunCheck | Dissect | Compare | RunReview | BuildMerge | Deliver


def check_key(tree: str, check: Check) -> str:
    return f"check:{tree}:{check.key}"


def is_check_key(key: str) -> bool:
    return key.startswith("check:")


def merge_key(head: Revision, work: Revision) -> str:
    return f"merge:{head.commit}:{work.commit}"
