"""Decides, for each changed path, whether it is the judge's or the source's."""

from functools import cached_property, partial

from msgspec.structs import replace

from fcao.checks.protection import names
from fcao.checks.protection.attributes import converted_differently
from fcao.checks.protection.doctests import DOCTEST_SUFFIXES, splice_doctests
from fcao.checks.protection.judge import Judge
from fcao.checks.protection.layout import Layout, is_test_file
from fcao.checks.protection.names import folder_of, name_of
from fcao.checks.protection.plain import (
    SHARING_A_PROCESS,
    gained_reach,
    is_plain,
    only_adds_fixtures,
    only_adds_tests,
)
from fcao.checks.protection.plain_python import is_plain_python
from fcao.checks.protection.ruling import Ruling, after, before, is_new
from fcao.checks.protection.shadows import Shadows
from fcao.checks.protection.shared_files import Splice, splice_for
from fcao.checks.protection.snapshot import LINK, REGULAR, Texts, folders_of
from fcao.core.authority import matches
from fcao.workspace.files import parents_of
from fcao.workspace.repository import ABSENT, Change
from fcao.workspace.staging import Entry


class Sorting:
    def __init__(self, judge: Judge, result: str, changes: list[Change], protect: tuple[str, ...]) -> None:
        self._judge = judge
        self._result = result
        self._changes = changes
        self._protect = protect
        self._texts = Texts(judge.base.repository)
        self._new = [change for change in changes if is_new(change)]
        self._shadows = Shadows(judge, self._new)
        self._new_layout = Layout(folders_of(change.path for change in self._new), judge.layout.projects)

    def rulings(self) -> list[Ruling]:
        read = [change for change in self._changes if self._may_be_read(change)]
        self._texts.load(entry for change in read for entry in (before(change), after(change)))
        rulings = [self._safely_rule(change) for change in self._changes]
        gone = {r.change.path for r in rulings if r.change.new_mode == ABSENT and r.old_judge.mode != ABSENT}
        places = gone | {folder for path in gone for folder in parents_of(path)}
        return [Ruling.judges(r.change) if _is_in_the_way(r.change, gone, places) else r for r in rulings]

    def _may_be_read(self, change: Change) -> bool:
        path = change.path
        is_test = self._judge.is_test_place(path) or is_test_file(path, lambda: "assert")
        is_shared = splice_for(path, self._judge.reach) is not None or self._may_edit_doctests(change)
        return bool(is_test and names.CODE.search(path)) or is_shared

    def _safely_rule(self, change: Change) -> Ruling:
        try:
            return self._rule(change)
        except RecursionError:
            # Only tests and manifests are parsed, and this one is nested too deeply to be understood.
            return Ruling.judges(change)

    def _rule(self, change: Change) -> Ruling:
        path, judge = change.path, self._judge
        if self._protect and matches(self._protect, path):
            return Ruling.judges(change)
        if name_of(path) == "conftest.py":
            return self._conftest(change)
        if judge.is_hook(path) or self._is_path_file(change) or (is_new(change) and change in self._shadows):
            return Ruling.judges(change)
        if name_of(path) == ".gitattributes" and self._converts_judges_files(path):
            return Ruling.judges(change)
        if judge.is_setting(path):
            return self._as_setting(Ruling.judges(change))
        if self._is_test(change):
            return self._new_test(change) if is_new(change) else self._old_test(change)
        splice = splice_for(path, judge.reach) or self._get_doctest_splice(change)
        return self._shared(change, splice) if splice else Ruling.source(change)

    def _get_doctest_splice(self, change: Change) -> Splice | None:
        has_examples = self._may_edit_doctests(change) and ">>>" in self._texts.of(before(change))
        return partial(splice_doctests, change.path) if has_examples else None

    def _may_edit_doctests(self, change: Change) -> bool:
        is_edit = ABSENT not in (change.old_mode, change.new_mode)
        return is_edit and change.path.endswith(DOCTEST_SUFFIXES) and self._judge.runs_doctests

    def _is_path_file(self, change: Change) -> bool:
        """Saved models are called `.pth` too, but are binary."""
        return change.path.endswith(".pth") and "\0" not in self._texts.of(before(change)) + self._texts.of(
            after(change)
        )

    def _is_test(self, change: Change) -> bool:
        path = change.path
        if self._judge.is_test_place(path):
            return True
        if not is_new(change):
            return is_test_file(path, lambda: self._texts.of(before(change)))
        new_folders = (folder for folder in parents_of(path) if folder not in self._judge.base.folders)
        is_in_new_folder = any(map(self._new_layout.is_test_folder, new_folders))
        return is_in_new_folder or is_test_file(path, lambda: self._texts.of(after(change)))

    def _new_test(self, change: Change) -> Ruling:
        path, name = change.path, name_of(change.path)
        text = self._texts.of(after(change)) if names.CODE.search(path) or "." not in name else ""
        splice = splice_for(path, self._judge.reach)
        if splice and self._shared(change, splice).touches_judge:
            return self._as_setting(Ruling.judges(change))
        if name == "__init__.py":
            # It runs before the old tests beside it, and changes how they are imported.
            has_old_tests = folder_of(path) in self._judge.base.folders
            if has_old_tests and not is_plain_python(text):
                return Ruling.judges(change)
            return Ruling.new_tests(change, intrusive=has_old_tests or not is_plain_python(text))
        is_file = change.new_mode != LINK and name not in names.MANIFESTS
        keeps_to_itself = is_file and is_plain(path, text, self._judge.reach.tools)
        may_use_source = path.endswith(SHARING_A_PROCESS) and keeps_to_itself and self._source_gained_reach
        return Ruling.new_tests(change, intrusive=not keeps_to_itself or may_use_source)

    @cached_property
    def _source_gained_reach(self) -> bool:
        """A plain test may be all that sets off new source which changes what the old tests see."""
        modules = [c for c in self._changes if c.path.endswith(SHARING_A_PROCESS) and not self._is_test(c)]
        self._texts.load(entry for change in modules for entry in (before(change), after(change)))
        return any(gained_reach(change.path, *self._both(change)) for change in modules)

    def _old_test(self, change: Change) -> Ruling:
        """A check may name a test that is to be added to an old file."""
        ruling = Ruling.judges(change)
        if change.old_mode != change.new_mode or not names.CODE.search(change.path):
            return ruling
        has_grown = only_adds_tests(change.path, *self._both(change))
        return replace(ruling, with_new_tests=after(change)) if has_grown else ruling

    def _conftest(self, change: Change) -> Ruling:
        """New tests may need new fixtures, which no old test asks for."""
        ruling = Ruling.judges(change)
        if change.new_mode in (ABSENT, LINK) or not only_adds_fixtures(
            *self._both(change), self._old_fixtures
        ):
            return ruling
        return replace(ruling, with_new_tests=after(change))

    @cached_property
    def _old_fixtures(self) -> str:
        base = self._judge.base
        paths = [
            path
            for path in base.files
            if name_of(path) == "conftest.py" or path in self._judge.reach.settings
        ]
        base.load(paths)
        return "\n".join(map(base.text, paths))

    def _as_setting(self, ruling: Ruling) -> Ruling:
        """A project's first tests come with the settings that they need."""
        return replace(ruling, with_new_tests=after(ruling.change)) if self._judge.is_empty else ruling

    def _both(self, change: Change) -> tuple[str, str]:
        return self._texts.of(before(change)), self._texts.of(after(change))

    def _shared(self, change: Change, splice: Splice) -> Ruling:
        is_rust = change.path.endswith(".rs")
        if LINK in (change.old_mode, change.new_mode) and not is_rust:
            return Ruling.judges(change)
        old, new = self._both(change)
        with_old_part = splice(old, new)
        if with_old_part == new:
            return Ruling.source(change)
        if with_old_part == old:
            ruling = Ruling.judges(change)
        else:
            old_judge = self._stored(with_old_part, after(change))
            with_new_part = splice(new, old)
            old_source = (
                after(change) if with_new_part == new else self._stored(with_new_part, before(change))
            )
            ruling = Ruling(change, old_judge, old_judge, old_source, intrusive=is_new(change))
        if is_rust:
            has_grown = "cfg(test)" not in old or only_adds_tests(change.path, with_old_part, new)
            return replace(ruling, with_new_tests=after(change)) if has_grown else ruling
        lenient = splice_for(change.path, self._judge.reach, with_new_tests=True) or splice
        if (with_awaited := lenient(old, new)) != with_old_part:
            ruling = replace(ruling, with_new_tests=self._stored(with_awaited, after(change)))
        return self._as_setting(ruling)

    def _stored(self, text: str, like: Entry) -> Entry:
        return Entry(REGULAR if like.mode == ABSENT else like.mode, self._texts.store(text), like.path)

    def _converts_judges_files(self, attributes: str) -> bool:
        return any(path.startswith(attributes.removesuffix(".gitattributes")) for path in self._converted)

    @cached_property
    def _converted(self) -> list[str]:
        judge, base = self._judge, self._judge.base
        paths = converted_differently(base.repository, base.tree, self._result, list(base.files))
        return [
            path
            for path in paths
            if judge.owns(path)
            or splice_for(path, judge.reach)
            or (self._protect and matches(self._protect, path))
        ]


def _is_in_the_way(change: Change, gone: set[str], places: set[str]) -> bool:
    """A new link or file where a judge's folder was, or a new folder where a judge's file was."""
    return is_new(change) and (change.path in places or not gone.isdisjoint(parents_of(change.path)))
