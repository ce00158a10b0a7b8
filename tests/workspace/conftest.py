import itertools

import pytest
from support.checkout_state import working_files
from support.repos import git, make_repo, write_files

from fcao.workspace.checkout import Checkout
from fcao.workspace.landing import Landing
from fcao.workspace.private import GitWorkspace
from fcao.workspace.restoration import restore_from_branch

LINES = "".join(f"line {number}\n" for number in range(12))


class World:
    """A started workspace, with the steps that the runtime takes."""

    def __init__(self, root, name, home, base_ref, options):
        self.reopen = lambda: GitWorkspace(Checkout.find(root), name, home, **options)
        self.home = home
        self.workspace = self.reopen()
        self.base = self.workspace.start(base_ref)
        self.head = self.base.revision
        self.commits = []

    def lease(self, name="agent", earlier=None):
        return self.workspace.lease(name, self.head, earlier)

    def work(self, action, earlier=None):
        """`action` is files to write, or a function of the tree's path."""
        tree = self.lease(earlier=earlier)
        action(tree.path) if callable(action) else write_files(tree.path, action)
        work = self.workspace.record(tree, "Work")
        self.workspace.release(tree)
        return work

    def merged(self, action, message="Do the task"):
        self.head = self.workspace.merge(self.head, self.work(action).revision, message).revision
        self.commits.append(self.head.commit)
        return self.head

    def files(self, revision=None):
        """What a clean copy holds."""
        tree = self.workspace.clean_copy(revision or self.head)
        files = working_files(tree.path)
        self.workspace.release(tree)
        return files

    def texts(self, revision=None):
        return {path: content.decode() for path, (_, content) in self.files(revision).items()}

    def git(self, *arguments):
        return git(self.workspace.repository.git_dir, *arguments)

    def clean(self):
        """Leave only what `fcao merge` rebuilds after `fcao clean`."""
        self.workspace.remove()
        restore_from_branch(self.reopen(), self.base, self.head)

    def landing(self):
        return Landing(self.reopen(), self.base, self.head, self.commits)

    def land(self):
        landing = self.landing()
        return landing.apply(landing.prepare())


@pytest.fixture
def start(tmp_path):
    numbers = itertools.count(1)

    def start(root, base_ref=None, **options):
        name = f"w{next(numbers)}"
        return World(root, name, tmp_path / "data: é" / name, base_ref, options)

    return start


@pytest.fixture
def repo(tmp_path):
    files = {"a.txt": LINES, "src/b.txt": "b\n", "src/deep/c.txt": "c\n", ".gitignore": "*.log\n"}
    return make_repo(tmp_path / "my 100% 项目", files)


@pytest.fixture
def world(start, repo):
    return start(repo)


@pytest.fixture
def trap(tmp_path):
    """A program that must never run. The test fails if it did."""
    program = tmp_path / "trap"
    program.write_text(f'#!/bin/sh\necho "$0 $*" >> {tmp_path}/sprung\nexit 1\n')
    program.chmod(0o755)
    yield program
    assert not (tmp_path / "sprung").exists(), (tmp_path / "sprung").read_text()
