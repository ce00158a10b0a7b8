"""All the git work of a task, in FCAO's pooled trees and in a fresh `git worktree`.

Both get a tree, record one edited and one new file, give the tree back, and merge onto a head that has moved
meanwhile. Only FCAO syncs its commits to disk, and looks for secrets and conflict markers.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.large_repository import make_repository
from fcao.sandbox import Secrets
from fcao.workspace.checkout import Checkout
from fcao.workspace.private import GitWorkspace

TARGET = 0.25
AT_ONCE = 2
_IDENTITY = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0")


def work_in(tree: Path, task: int) -> None:
    (tree / f"package0/module0/file{task}.txt").write_text(f"Edited by task {task}\n")
    (tree / f"package0/new{task}.txt").write_text(f"Written by task {task}\n")


def git(folder: Path, *arguments: str | Path) -> str:
    done = subprocess.run(["git", *_IDENTITY, *arguments], cwd=folder, check=True, capture_output=True)
    return done.stdout.decode().strip()


def in_fresh_worktrees(root: Path, rounds: list[range]) -> Iterator[str]:
    """Yields the head after each round."""
    head = git(root, "rev-parse", "HEAD")
    for tasks in rounds:
        trees = {task: root.parent / f"worktree{task}" for task in tasks}
        for tree in trees.values():
            git(root, "worktree", "add", "-qb", tree.name, tree, head)
        for task, tree in trees.items():
            work_in(tree, task)
            git(tree, "add", "-A")
            git(tree, "commit", "-qm", "Work")
            git(root, "worktree", "remove", tree)
            git(root, "merge", "-q", "--no-edit", tree.name)
        yield (head := git(root, "rev-parse", "HEAD"))


def in_pooled_trees(workspace: GitWorkspace, rounds: list[range]) -> Iterator[str]:
    head = workspace.start(None).revision
    for tasks in rounds:
        trees = {task: workspace.lease(f"agent-{task}", head, None) for task in tasks}
        for task, tree in trees.items():
            work_in(tree.path, task)
            work = workspace.record(tree, "Work")
            workspace.release(tree)
            merged = workspace.merge(head, work.revision, "Work").revision
            assert merged is not None
            head = merged
        # Removing the pool is part of the work.
        if tasks is rounds[-1]:
            workspace.close()
        yield head.tree


def timed(steps: Iterator[str]) -> tuple[float, float, str]:
    """Wall and processor milliseconds of the next step, with its processes, and what it gave."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    result = next(steps)
    return (time.perf_counter() - wall) * 1000, (sum(os.times()[:4]) - cpu) * 1000, result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=5_000)
    parser.add_argument("--tasks", type=int, default=32, choices=range(6, 51, AT_ONCE))
    given = parser.parse_args()
    rounds = [range(first, first + AT_ONCE) for first in range(0, given.tasks, AT_ONCE)]
    with tempfile.TemporaryDirectory(prefix="git-work-") as folder:
        root, path = Path(folder, "repository"), os.environ["PATH"]
        os.environ.clear()
        os.environ.update(HOME=f"{folder}/home", PATH=path, GIT_CONFIG_NOSYSTEM="1")
        make_repository(root, given.files, dict(os.environ))
        os.sync()
        secrets = Secrets()
        secrets.add("dummy-key-0123456789abcdef")
        workspace = GitWorkspace(Checkout.find(root), "w", Path(folder, "world"), secrets=secrets)
        ours, theirs = in_pooled_trees(workspace, rounds), in_fresh_worktrees(root, rounds)
        # In turns, so that noise hits both.
        pooled, fresh = zip(*((timed(ours), timed(theirs)) for _ in rounds), strict=True)
        if pooled[-1][2] != git(root, "rev-parse", "HEAD^{tree}"):
            raise RuntimeError("The two ways ended with different trees")
    print(f"{given.files:,} files; {given.tasks} tasks, {AT_ONCE} at a time; ms per task")
    print(f"{'':<50}{'FCAO':>8}{'worktree':>10}{'ratio':>7}")
    ratios = []
    for name, part in (
        ("With a warm pool", slice(1, -1)),
        ("With making and removing the pool", slice(None)),
    ):
        for column, clock in enumerate(("wall", "processor")):
            own, other = (sum(float(one[column]) for one in side[part]) for side in (pooled, fresh))
            tasks = len(rounds[part]) * AT_ONCE
            ratios.append(own / other)
            print(f"{f'{name}, {clock}':<50}{own / tasks:8.0f}{other / tasks:10.0f}{ratios[-1]:7.2f}")
    print(f"Target, at most {TARGET} in the first row: {'met' if ratios[0] <= TARGET else 'missed'}")
    return int(ratios[0] > TARGET)


if __name__ == "__main__":
    sys.exit(main())
