"""Files that travel between machines: which names are allowed, and reading and writing them in one folder."""

import os
import re
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fcao.adapters.a2a.terms import MOST_BYTES, MOST_FILES
from fcao.adapters.fields import shown
from fcao.errors import UsageError
from fcao.workspace.checkout import STATE_DIR
from fcao.workspace.files import is_folder, parents_of
from fcao.workspace.git import Git, printable

_UNSEEN = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
"""HFS+ ignores these in a name."""
_AS_THEY_ARE = "* -text -filter -ident -working-tree-encoding\n"


@dataclass(frozen=True)
class File:
    content: bytes
    """Of a link, its target."""
    executable: bool | None = None
    """None leaves it as it was."""
    is_link: bool = False


Changes = Mapping[str, File | None]
"""None deletes."""


def checked_path(name: str) -> str:
    """Raises `UsageError` unless it names a place among a project's files."""
    path = name.removeprefix("./")
    if not may_travel(path):
        raise UsageError(f"{shown(name)} is not a path inside the project")
    return path


def may_travel(path: str) -> bool:
    """The protocol's names are UTF-8."""
    return "\0" not in path and printable([path]) == (path,) and all(map(_is_plain, path.split("/")))


def _is_plain(name: str) -> bool:
    return _UNSEEN.sub("", name).casefold() not in ("", ".", "..", ".git", STATE_DIR)


def stays_inside(path: str, link: File) -> bool:
    """It may climb only at its start, since `..` after another link could lead anywhere."""
    names = [name for name in os.fsdecode(link.content).removesuffix("/").split("/") if name != "."]
    climbs = next((index for index, name in enumerate(names) if name != ".."), len(names))
    return b"\0" not in link.content and climbs <= path.count("/") and all(map(_is_plain, names[climbs:]))


def require_room(count: int, size: int) -> None:
    if count > MOST_FILES:
        raise UsageError(f"there are {count:,} files, and the limit is {MOST_FILES:,}")
    if size > MOST_BYTES:
        raise UsageError(f"the files hold {size:,} bytes, and the limit is {MOST_BYTES >> 20} MiB")


def read(folder: Path, path: str) -> File | None:
    """None unless a file or a link is there. No link is followed."""
    if not all(is_folder(folder / parent) for parent in parents_of(path)) or not os.path.lexists(
        folder / path
    ):
        return None
    mode = (folder / path).lstat().st_mode
    if stat.S_ISLNK(mode):
        return File(os.fsencode(os.readlink(folder / path)), False, is_link=True)
    return File((folder / path).read_bytes(), bool(mode & stat.S_IXUSR)) if stat.S_ISREG(mode) else None


def read_all(folder: Path, paths: Iterable[str]) -> dict[str, File]:
    """Too much is refused before any of it is read."""
    present = [path for path in paths if os.path.lexists(folder / path)]
    require_room(len(present), sum((folder / path).lstat().st_size for path in present))
    return {path: file for path in present if (file := read(folder, path))}


def paths_in(folder: Path) -> list[str]:
    return [str(path.relative_to(folder)) for path in folder.rglob("*") if not is_folder(path)]


def write_all(folder: Path, changes: Changes) -> None:
    """Raises `UsageError`. Deletions come first, since a folder may take a file's place."""
    for path, file in sorted(changes.items(), key=lambda change: change[1] is not None):
        try:
            _require_real_parents(folder, checked_path(path))
            _write(folder, path, file) if file else _delete(folder, path)
        except OSError as error:
            raise UsageError(f"{shown(path)} cannot be written: {error.strerror}") from None


def _require_real_parents(folder: Path, path: str) -> None:
    if link := next((parent for parent in parents_of(path) if (folder / parent).is_symlink()), None):
        raise UsageError(f"{shown(path)} lies behind the link {shown(link)}")


def _write(folder: Path, path: str, file: File) -> None:
    target = folder / path
    if file.is_link and not (stays_inside(path, file) and _leads_inside(folder, target, file)):
        raise UsageError(f"{shown(path)} is a link that leads out of the project")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    if file.is_link:
        target.symlink_to(os.fsdecode(file.content))
    else:
        target.write_bytes(file.content)
        target.chmod(0o755 if file.executable else 0o644)


def _leads_inside(folder: Path, link: Path, file: File) -> bool:
    """It may lead to a link that the project already had."""
    return Path(os.path.realpath(link.parent / os.fsdecode(file.content))).is_relative_to(folder.resolve())


def _delete(folder: Path, path: str) -> None:
    (folder / path).unlink(missing_ok=True)
    with suppress(OSError):
        for parent in reversed(parents_of(path)):
            (folder / parent).rmdir()


def new_repository(git_dir: Path, folder: Path) -> Git:
    """One that stores the folder's files byte for byte, so that both ends get the same tree from them."""
    git_dir.mkdir(parents=True, exist_ok=True)
    git = Git.private(git_dir).over(folder)
    git.run("init", "--quiet", "--template=", "--initial-branch=main")
    (git_dir / "info").mkdir(exist_ok=True)
    (git_dir / "info" / "attributes").write_text(_AS_THEY_ARE)
    return git


def tree_of(git: Git) -> str:
    git.run("add", "--all", "--force")
    return git.line("write-tree")
