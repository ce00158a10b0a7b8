"""What is known of the judge from the base and the checks alone. It is learnt once, and then only read."""

import re
from functools import cached_property, lru_cache
from pathlib import Path

from fcao.checks.protection import names
from fcao.checks.protection.doctests import DOCTEST_RUNNER_PATTERN
from fcao.checks.protection.following import follow
from fcao.checks.protection.layout import Layout, TestData, is_named_like_test, is_test_file
from fcao.checks.protection.named import add_named_paths, as_patterns
from fcao.checks.protection.names import folder_of, name_of
from fcao.checks.protection.snapshot import LINK, Snapshot, join
from fcao.checks.protection.tools import Settings
from fcao.core.authority import matches
from fcao.workspace.files import parents_of
from fcao.workspace.repository import Repository

_HOOK = re.compile(
    r"""(^|/)(node_modules|\.venv|site-packages|__pypackages__|__mocks__|\.tox|\.nox|\.yarn/(releases|plugins))(/|$)
      | (^|/)(conftest|sitecustomize|usercustomize)(\.(py|.*so)$|/__init__\.py$|$)
      | \.(dist-info|egg-info)(/entry_points\.txt)?$ | \.(pyc|egg-link)$ | (^|/)(pyvenv\.cfg|\.pnp\.c?js)$
      | (^|/)(pytest|pluggy)[\w.-]*\.(whl|tar\.gz)$ | (^|/)patches/@?(jest|vitest|mocha|chai|expect)\b
      | (^|/)vendor/github\.com/(stretchr/testify|onsi)/""",
    re.VERBOSE,
)


@lru_cache(maxsize=8)
def judge_of(git_dir: Path, tree: str, commands: tuple[str, ...]) -> "Judge":
    return Judge(_snapshot(git_dir, tree), commands)


@lru_cache(maxsize=4)
def _snapshot(git_dir: Path, tree: str) -> Snapshot:
    return Snapshot(Repository(git_dir), tree)


class Judge:
    def __init__(self, base: Snapshot, commands: tuple[str, ...]) -> None:
        self.base = base
        self._commands = commands
        self.layout = Layout(base.folders)
        self.reach = follow(base, commands)
        self._settings = Settings(self.reach.tools)
        patterns = add_named_paths(base, self.reach)
        places = {place for place in self.reach.test_places if self._is_for_tests(place)}
        self._folders = {place for place in places if "*" not in place}
        self._patterns = (
            *patterns,
            *(p for place in sorted(places - self._folders) for p in as_patterns(place)),
        )
        self._data = TestData(base, self._is_evident_test)
        self._follow_links()

    def is_setting(self, path: str) -> bool:
        return path in self._settings or path in self.reach.settings

    def is_hook(self, path: str) -> bool:
        """Whether the runner or the interpreter loads it unasked."""
        return bool(_HOOK.search(path))

    def is_test_place(self, path: str) -> bool:
        """Whether whatever lies at this path is a test, a test's helper or data, or a check's script."""
        return self._is_listed(path) or path in self._data

    def owns(self, path: str) -> bool:
        """Whether this file of the base is the judge's as a whole."""
        return (
            self.is_setting(path) or self.is_hook(path) or self._is_evident_test(path) or path in self._data
        )

    @cached_property
    def is_empty(self) -> bool:
        """There is nothing yet that new settings could weaken."""
        return not self.reach.has_recipes and not any(map(self._is_evident_test, self.base.files))

    @cached_property
    def runs_doctests(self) -> bool:
        """Whether a check, or a file of the base other than a document, starts a doctest runner."""
        if any(re.search(DOCTEST_RUNNER_PATTERN, command) for command in self._commands):
            return True
        search = ("grep", "-qIE", "-e", DOCTEST_RUNNER_PATTERN, self.base.tree, "--", ":!*.md", ":!*.rst")
        return self.base.repository.git.attempt(*search).returncode == 0

    @cached_property
    def import_roots(self) -> set[str]:
        """The folders that Python may search before its library while a check runs."""
        tests = (
            p
            for p in self.base.files
            if p.endswith(".py") and (is_named_like_test(name_of(p)) or self.is_hook(p))
        )
        roots = set(self.reach.import_roots)
        for folder in {folder_of(path) for path in tests}:
            while folder and join(folder, "__init__.py") in self.base.files:
                folder = folder_of(folder)
            roots.add(folder)
        return roots | {root for project in self.layout.projects for root in self.roots_of_project(project)}

    def roots_of_project(self, project: str) -> list[str]:
        below = (join(project, name) for name in ("src", "lib", "python"))
        return [project, *(folder for folder in below if join(folder, "__init__.py") not in self.base.files)]

    def _is_evident_test(self, path: str) -> bool:
        return self._is_listed(path) or is_test_file(path, lambda: self.base.text(path))

    def _is_listed(self, path: str) -> bool:
        return (
            path in self.reach.scripts
            or any(map(self._is_test_folder, parents_of(path)))
            or (bool(self._patterns) and matches(self._patterns, path))
        )

    def _is_test_folder(self, folder: str) -> bool:
        if folder in self._folders or (folder in self.reach.scripts and folder in self.base.folders):
            return True
        return folder in self.base.folders and self.layout.is_test_folder(folder)

    def _is_for_tests(self, place: str) -> bool:
        """A runner may also be pointed at the source, to find the tests or doctests in it."""
        if "*" in place:
            return names.sounds_like_check(place) or "spec" in place
        held = self.base.folders.get(place, set())
        is_package = "__init__.py" in held and not names.sounds_like_check(place)
        code = [name for name in held if names.CODE.search(name)]
        is_mostly_tests = 2 * sum(map(is_named_like_test, code)) > len(code)
        is_source = place in self.layout.projects or name_of(place) in ("src", "lib") or is_package
        return not is_source and (
            is_mostly_tests or names.sounds_like_check(place) or name_of(place) in ("spec", "specs")
        )

    def _follow_links(self) -> None:
        """Behind a link that stands for a test or a setting lies the real one."""
        links = [path for path, entry in self.base.files.items() if entry.mode == LINK]
        self.base.load(links)
        for link in links:
            target = self.base.target(link) or ""
            if self.is_setting(link) or name_of(link) == "conftest.py":
                self.reach.settings.add(target)
            elif is_named_like_test(name_of(link)) or (self.layout.is_test_folder(link) and target):
                self.reach.scripts |= {link, target}
