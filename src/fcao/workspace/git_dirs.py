"""Writes git directories: the world's own, and one for each work tree. It takes no git process."""

import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from fcao.files import remove, write_atomically
from fcao.workspace.git import QUIET_SETTINGS
from fcao.workspace.litter import PACKAGE_DIRECTORY_NAMES
from fcao.workspace.settings import config_text

TREE_SETTINGS = {"core.filemode": "true", "core.symlinks": "true"}
"""Work trees are in FCAO's folder, whatever the file system of the checkout lacks."""
SHARED_FILES = ("shallow", "info/exclude", "info/attributes")
SPARSE_PATTERNS = "info/sparse-checkout"
TAGS = "packed-refs"
_ALTERNATES = "objects/info/alternates"
_BRANCH = "refs/heads/work"


def make_git_dir(git_dir: Path, object_format: str, settings: Mapping[str, str]) -> None:
    if object_format != "sha1":
        settings = {"core.repositoryformatversion": "1", "extensions.objectformat": object_format, **settings}
    _make_skeleton(git_dir, os.fsencode(config_text(settings)))


def copy_files(source: Path, target: Path, names: Iterable[str]) -> None:
    for name in names:
        if (source / name).is_file():
            shutil.copyfile(source / name, target / name)


def add_alternate(git_dir: Path, objects: Path) -> None:
    """Lets a repository read the objects of another."""
    line = os.fsencode(objects) + b"\n"
    with (git_dir / _ALTERNATES).open("a+b") as alternates:
        alternates.seek(0)
        if line not in alternates.readlines():
            alternates.write(line)


def make_tree_git_dir(git_dir: Path, shared: Path, head: str) -> None:
    """A repository for an agent: the world's objects and settings, and one branch of its own."""
    remove(git_dir)
    own = config_text({**QUIET_SETTINGS, **TREE_SETTINGS, "core.bare": "false"})
    _make_skeleton(git_dir, (shared / "config").read_bytes() + own.encode())
    # Git LFS does not follow alternates of alternates, so the shared ones are listed again.
    copy_files(shared, git_dir, (*SHARED_FILES, SPARSE_PATTERNS, TAGS, _ALTERNATES))
    add_alternate(git_dir, shared / "objects")
    # With these rules, an installed package is in the index only after `git add -f` or `git mv`.
    with (git_dir / "info/exclude").open("a") as rules:
        rules.writelines(f"\n{name}\n" for name in PACKAGE_DIRECTORY_NAMES)
    (git_dir / _BRANCH).write_text(f"{head}\n")


def link_git_dir(work_tree: Path, git_dir: Path) -> None:
    remove(work_tree / ".git")
    (work_tree / ".git").write_bytes(b"gitdir: " + os.fsencode(git_dir) + b"\n")


def stop_search_at(folder: Path) -> None:
    """In a tree below that has lost its `.git`, git now fails rather than find an outer repository."""
    write_atomically(folder / ".git", b"gitdir: this-work-tree-has-lost-its-repository\n", durably=False)


def _make_skeleton(git_dir: Path, config: bytes) -> None:
    for folder in ("objects/info", "refs/heads", "info"):
        os.makedirs(git_dir / folder, exist_ok=True)
    (git_dir / "HEAD").write_text(f"ref: {_BRANCH}\n")
    (git_dir / "config").write_bytes(config)
