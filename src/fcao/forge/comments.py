"""The comments on a pull request that ask for work, from people who may write to the repository."""

import re
from collections.abc import Collection, Iterator
from functools import cache

from fcao.core.rounds import Request
from fcao.forge.hub import Hub
from fcao.forge.shapes import Comment
from fcao.text import one_line, printable, shortened

MARK = "<!-- fcao:"
"""In all that FCAO writes. A person's comment with it is left alone too."""
_LONGEST_SHOWN = 500
_LONGEST_HUNK = 1_500
_VOID = ("PENDING", "DISMISSED")
_PRAISE = re.compile(
    r"lgtm|looks good( to me)?|thanks|thank you|approved?|ship it|nice|great|\+1|:[\w+]+:", re.I
)
_FOR_A_BOT = re.compile(r"/[a-z][\w-]*( [^\n]*)?")


class Comments:
    def __init__(self, hub: Hub, number: int) -> None:
        self._hub, self._number = hub, number
        self._of_strangers: set[str] = set()

    def requests(self, taken: Collection[str]) -> list[Request]:
        # Asked anew each time, since access can be withdrawn.
        may_write, found = cache(self._hub.may_write), []
        for key, comment in self._all():
            user = comment.user
            if key in taken or key in self._of_strangers or user is None or not _asks(comment):
                continue
            if user.type == "User" and may_write(user.login):
                found.append(_request(key, user.login, comment))
            else:
                self._of_strangers.add(key)
                self._hub.api.tell(f"A comment by {user.login} is left alone: no person with write access.")
        return found

    def _all(self) -> Iterator[tuple[str, Comment]]:
        """Each kind has its own series of ids."""
        reviews = self._list("pulls", "reviews")
        void = {one.id for one in reviews if one.state in _VOID}
        yield from ((f"review:{one.id}", one) for one in reviews if one.state not in (*_VOID, "APPROVED"))
        inline = self._list("pulls", "comments")
        yield from ((f"inline:{one.id}", one) for one in inline if one.pull_request_review_id not in void)
        yield from ((f"comment:{one.id}", one) for one in self._list("issues", "comments"))

    def _list(self, of: str, what: str) -> list[Comment]:
        pages = self._hub.api.pages(self._hub.path(of, self._number, what), list[Comment])
        return [one for page in pages for one in page]


def _asks(comment: Comment) -> bool:
    body = (comment.body or "").strip()
    if comment.minimized or MARK in body or _FOR_A_BOT.fullmatch(body):
        return False
    return any(map(str.isalnum, _PRAISE.sub("", body)))


def _request(key: str, login: str, comment: Comment) -> Request:
    body = printable(comment.body or "").strip()
    place = f", on {comment.path}{f':{comment.line}' if comment.line else ''}" if comment.path else ""
    line = one_line(body, _LONGEST_SHOWN)
    hunk = comment.diff_hunk and f"It is about the end of:\n{shortened(comment.diff_hunk, _LONGEST_HUNK)}"
    detail = "\n\n".join(filter(None, (f"In full:\n{body}" if body != line else "", hunk)))
    text = f"{line} ({one_line(login + place, 200)}; {key})"
    return Request(key=key, text=text, detail=detail, path=comment.path)
