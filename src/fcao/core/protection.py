"""The judge's files (tests, the runner's settings, the scripts that checks call) and their amendments."""

from msgspec import Struct

from fcao.core.artifact import Revision
from fcao.core.authority import matches
from fcao.core.inventory import file_of


class Dissection(Struct, frozen=True, kw_only=True, tag="dissection"):
    """A result, with what it did to the judge's files told apart from what it did to the source.

    Where one of its trees is the result's or the base's own, it is that very revision.
    """

    changed: tuple[str, ...] = ()
    """The base's judge's files that were changed or deleted, with no amendment."""
    amended: tuple[str, ...] = ()
    """Those that were changed, deleted or added under one."""
    added: tuple[str, ...] = ()
    """New files of the judge's kind, with no amendment."""
    intrusive: tuple[str, ...] = ()
    """Those of `added` that could act on other tests or on the runner, and are not plain tests or data."""
    source: tuple[str, ...] = ()
    """The other files that differ, and those that both share, such as a manifest."""
    source_deleted: tuple[str, ...] = ()
    old_judge: Revision
    """The result, with `changed` put back and `added` taken out."""
    old_judge_with_new_tests: Revision
    """The same, but with new tests and what they need. New settings and hooks stay out."""
    old_source: Revision
    """The base, with all of the result's judge's files."""

    @property
    def of_judge(self) -> tuple[str, ...]:
        return (*self.changed, *self.amended, *self.added)


class Grant(Struct, frozen=True, kw_only=True):
    """An amendment that holds: the base's version of this test or these files no longer judges the work."""

    test: str
    """A test's id, or a pattern of files."""
    reason: str
    granted_by: str
    """`user`, or the role of the model that reviewed it."""

    @property
    def is_of_files(self) -> bool:
        return "::" not in self.test

    def covers(self, test: str) -> bool:
        if self.is_of_files:
            return matches((self.test,), file_of(test))
        return test == self.test or test.startswith((f"{self.test}::", f"{self.test}["))
