"""Changes files of the user's checkout: all of them, or none."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fcao import fault_points
from fcao.errors import FcaoError
from fcao.workspace.checkout import Checkout
from fcao.workspace.files import is_folder, parents_of
from fcao.workspace.git import join_fields
from fcao.workspace.repository import ABSENT, Change, Repository
from fcao.workspace.unfinished import Intent, discard, signature


def in_the_way(root: Path, changes: Sequence[Change]) -> list[str]:
    """What lies where new files must go, and is not itself removed by the change."""
    leaving = {change.path for change in changes if change.new_mode == ABSENT}
    found = []
    for path in (change.path for change in changes if change.old_mode == ABSENT):
        blocker = next((place for place in (*parents_of(path), path) if not is_folder(root / place)), None)
        if blocker is None:
            found += [str(f.relative_to(root)) for f in (root / path).rglob("*") if not is_folder(f)]
        elif os.path.lexists(root / blocker):
            found.append(blocker)
    return [path for path in found if path not in leaving]


@contextmanager
def swapped_files(
    checkout: Checkout,
    repository: Repository,
    tree: str,
    changes: Sequence[Change],
    head: str | None,
    index: list[str],
) -> Iterator[None]:
    """Makes the changed files those of the tree, and puts the old ones back if anything fails.

    The new files are written first, beside the checkout's own, so that only renames remain.
    `head` and `index` are for the `Intent`.
    """
    stage = _create_stage(checkout)
    coming = [change.path for change in changes if change.new_mode != ABSENT]
    leaving = [change.path for change in changes if change.old_mode != ABSENT]
    try:
        with ExitStack() as undo:
            _render(repository, tree, coming, stage / "new")
            for path in set(coming).intersection(leaving):
                _keep_permissions(checkout.root / path, stage / "new" / path)
            signatures = {path: signature(stage / "new" / path) for path in coming}
            Intent(head, index, leaving, signatures).save(stage)
            swap = _Swap(checkout.root, undo.callback)
            for number, path in enumerate(leaving):
                swap.take_out(path, stage / f"old-{number}")
            fault_points.reach("merge:files-out")
            for path in coming:
                swap.put_in(stage / "new" / path, path)
                fault_points.reach("merge:file-in")
            yield
            undo.pop_all()
            swap.prune(leaving)
            discard(stage)
    except OSError as error:
        raise FcaoError(f"Cannot write the result into {checkout.root}: {error}.") from error
    finally:
        # If an old file could not be put back, this is its only copy.
        if not any(stage.glob("old-*")):
            discard(stage)


def _create_stage(checkout: Checkout) -> Path:
    """Create the directory for backups: in the state directory, if files can be renamed into that."""
    state_dir = checkout.make_state_dir()
    checkout.public_dir.mkdir(exist_ok=True)
    stage = Path(tempfile.mkdtemp(prefix="merge-", dir=checkout.public_dir))
    try:
        return stage.rename(state_dir / stage.name)
    except OSError:
        return stage


def _render(repository: Repository, tree: str, paths: list[str], folder: Path) -> None:
    folder.mkdir()
    with repository.index_of(tree) as git:
        git.over(folder).run("checkout-index", "-z", "--stdin", stdin=join_fields(paths))


def _keep_permissions(old: Path, new: Path) -> None:
    """git knows only whether a file is executable. Who may read it is the user's choice."""
    if all(file.is_file() and not file.is_symlink() for file in (old, new)):
        mode = old.stat().st_mode & 0o666
        new.chmod(mode | (mode & 0o444) >> 2 if new.stat().st_mode & 0o100 else mode)


class _Swap:
    def __init__(self, root: Path, on_failure: Callable[[Callable[[], object]], object]) -> None:
        self._root = root
        self._on_failure = on_failure

    def take_out(self, path: str, backup: Path) -> None:
        # A sparse checkout may not have the file.
        if os.path.lexists(self._root / path):
            self._move(self._root / path, backup)

    def put_in(self, source: Path, path: str) -> None:
        for folder in (self._root / parent for parent in parents_of(path)):
            if not folder.exists():
                folder.mkdir()
                self._on_failure(folder.rmdir)
        target = self._root / path
        if is_folder(target):
            for emptied, _, _ in os.walk(target, topdown=False):
                os.rmdir(emptied)
                self._on_failure(Path(emptied).mkdir)
        self._move(source, target)

    def prune(self, paths: list[str]) -> None:
        """Removes the folders that the change emptied, as git does."""
        for folder in sorted({parent for path in paths for parent in parents_of(path)}, reverse=True):
            with suppress(OSError):
                (self._root / folder).rmdir()

    def _move(self, source: Path, target: Path) -> None:
        source.rename(target)
        self._on_failure(lambda: target.rename(source))
