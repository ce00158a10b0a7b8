"""What the checks reach in the base, and where a command is being read."""

import re
from collections import defaultdict

from msgspec import Struct, field

from fcao.checks.protection.names import folder_of
from fcao.checks.protection.snapshot import Snapshot, join


class Reach(Struct):
    scripts: set[str] = field(default_factory=set)
    """Scripts, tests and expected outputs. One that the base lacks is still to be written."""
    settings: set[str] = field(default_factory=set)
    """Files that are given to a runner as settings or plugins, or that would take a Makefile's place."""
    tools: set[str] = field(default_factory=set)
    test_places: set[str] = field(default_factory=set)
    """Folders and patterns that a test runner is pointed at."""
    import_roots: set[str] = field(default_factory=set)
    program_folders: set[str] = field(default_factory=set)
    package_scripts: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    make_goals: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    make_variables: set[str] = field(default_factory=set)
    awaited: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By file, those of its package scripts and make goals that are still to be written."""
    has_recipes: bool = False
    """Whether the base has a package script or make goal that a check runs."""


class Place(Struct, frozen=True):
    folder: str = ""
    caller: str = ""
    """The script that is being read. Without one, an exit status is the check's own."""

    def find(self, word: str, base: Snapshot) -> str:
        """A path after a variable is tried from the folders that scripts usually keep in one."""
        path = re.sub(r"^.*\$(\{[^}]*\}|\w+)/?", "", word)
        home = folder_of(self.caller)
        if path != word:
            starts = [home, folder_of(home), self.folder, ""]
        else:
            starts = [self.folder, home, ""] if self.caller else [self.folder]
        found = (join(start, path) for start in starts)
        return next((p for p in found if p in base.files or p in base.folders), join(self.folder, path))
