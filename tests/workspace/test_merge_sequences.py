"""Seeded sequences of user actions around `fcao merge`, compared with plain git in a second repository."""

import itertools
import random
import subprocess

import pytest
from support.repos import IDENTITY, git, make_repo

from fcao.errors import FcaoError

FILE_NAMES = ("a.txt", "b.txt")
# Far enough apart that edits to different lines never conflict.
LINE_INDEXES = (0, 4, 8)
FILES = {name: "".join(f"{name} line {index}\n" for index in range(9)) for name in FILE_NAMES}
ACTION_WEIGHTS = {
    "commit_on_main": 3,
    "commit_on_branch": 2,
    "merge": 4,
    "revert": 2,
    "reopen": 3,
    "clean": 0.4,
}
ACTION_COUNT = 12


def try_git(directory, *arguments):
    """Return whether the command succeeded, and leave no conflict behind if it did not."""
    process = subprocess.run(["git", *IDENTITY, *arguments], cwd=directory, capture_output=True)
    if process.returncode:
        git(directory, "reset", "-q", "--hard")
    return process.returncode == 0


def read_tree(directory):
    return git(directory, "rev-parse", "HEAD^{tree}")


class Scenario:
    """Applies each action to `root` through FCAO, and to `reference` through git alone."""

    def __init__(self, start, tmp_path, seed):
        self.random, self.numbers = random.Random(seed), itertools.count()
        self.root, self.reference = make_repo(tmp_path / "root", FILES), tmp_path / "reference"
        git(tmp_path, "clone", "-q", "root", "reference")
        self.world, self.branch_directory = start(self.root), tmp_path / "branch"
        self.can_reopen, self.last_merge, self.revert_commit = True, None, None
        self.reopen()

    def edit(self, *directories):
        number, name = next(self.numbers), self.random.choice(FILE_NAMES)
        index = self.random.choice(LINE_INDEXES)
        for directory in directories:
            lines = (directory / name).read_text().splitlines(keepends=True)
            lines[index] = f"edit {number}\n"
            (directory / name).write_text("".join(lines))

    def commit_on_main(self):
        self.edit(self.root, self.reference)
        for directory in (self.root, self.reference):
            git(directory, "commit", "-qam", "Edit on main")

    def commit_on_branch(self):
        git(self.root, "worktree", "add", "-q", str(self.branch_directory), "fcao/w1")
        self.edit(self.branch_directory)
        git(self.branch_directory, "commit", "-qam", "Edit on the branch")
        git(self.root, "worktree", "remove", str(self.branch_directory))
        self.can_reopen = False

    def reopen(self):
        if self.can_reopen:
            is_undo = self.world.commits and self.random.random() < 0.3
            self.world.workspace.deliver(self.world.merged(self.undo_edits if is_undo else self.edit))

    def undo_edits(self, directory):
        """A later closure may take back what an earlier one did."""
        name = self.random.choice(FILE_NAMES)
        (directory / name).write_text(FILES[name])

    def clean(self):
        self.world.clean()
        self.can_reopen = False

    def revert(self):
        if self.last_merge is None or self.revert_commit is not None:
            return
        squashed_commit, merge_commit = self.last_merge
        if try_git(self.reference, "revert", "--no-edit", "-m", "1", merge_commit):
            git(self.root, "revert", "--no-edit", squashed_commit)
            self.revert_commit = git(self.reference, "rev-parse", "HEAD")
        self.last_merge = None

    def merge(self):
        head, reference_head = (git(one, "rev-parse", "HEAD") for one in (self.root, self.reference))
        old_tree, merge_commit = read_tree(self.root), self.merge_with_git(reference_head)
        if merge_commit is None:
            with pytest.raises(FcaoError, match="conflicts"):
                self.world.land()
        else:
            account = self.world.land()
            assert ("already has" in account) == (read_tree(self.reference) == old_tree), account
            if read_tree(self.reference) != old_tree:
                squashed_commit = git(self.root, "commit-tree", "-m", "Merge", "-p", head, "HEAD^{tree}")
                self.last_merge = (squashed_commit, merge_commit)
        assert read_tree(self.root) == read_tree(self.reference)
        assert git(self.root, "status", "--porcelain") == ""

    def merge_with_git(self, head):
        """Merge as git's manual advises: revert the revert first. Return None after a conflict."""
        git(self.reference, "fetch", "-q", "origin", "fcao/w1")
        is_restored = not self.revert_commit or try_git(
            self.reference, "revert", "--no-edit", self.revert_commit
        )
        if not (is_restored and try_git(self.reference, "merge", "--no-edit", "FETCH_HEAD")):
            git(self.reference, "reset", "-q", "--hard", head)
            return None
        # One commit on `head`, so that `revert` undoes all of this merge.
        parents = ("-p", head, "-p", "FETCH_HEAD")
        commit = git(self.reference, "commit-tree", "-m", "Merge", *parents, "HEAD^{tree}")
        git(self.reference, "reset", "-q", "--hard", commit)
        self.revert_commit = None
        return commit


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 40))]
)
def test_merge_gives_the_same_tree_as_git(start, tmp_path, seed):
    scenario = Scenario(start, tmp_path, seed)
    actions = scenario.random.choices(list(ACTION_WEIGHTS), list(ACTION_WEIGHTS.values()), k=ACTION_COUNT)

    for action in (*actions, "merge"):
        getattr(scenario, action)()
