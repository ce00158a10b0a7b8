"""A round: a closed world takes up its branch as it now is, with what others ask of it."""

from msgspec import Struct

from fcao.core.artifact import Revision
from fcao.core.plan import ROOT


class Request(Struct, frozen=True, kw_only=True):
    """An obligation from outside. Agents read its text, and no rule does."""

    key: str
    """Names it for good, so that it is taken up once."""
    text: str
    """What the certificate shows."""
    detail: str = ""
    """Only for agents, such as a part of a log."""
    is_failure: bool = False
    """Something ran and failed, where otherwise someone wishes for a change."""
    path: str | None = None
    delegation_id: str = ROOT
    """Who is to answer it. The rules choose that."""


class Round(Struct, frozen=True, kw_only=True):
    start: Revision
    """Its base: the tests and settings in it judge the round's work, whoever wrote them."""
    tip: str
    """The commit that the branch had. `start` is that, or stands on it with work that was certified."""
    by_others: tuple[str, ...] = ()
    """The commits that it takes in, which no agent of this world made."""
    requests: tuple[Request, ...] = ()
