"""The directory that the user works in. Every command imports this, so it stays light."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from fcao.errors import FcaoError, UsageError
from fcao.state_directory import layout, migration, public_directory

STATE_DIR = layout.PUBLIC_DIRECTORY_NAME


class Checkout(Struct, frozen=True):
    root: Path
    is_repository: bool

    @classmethod
    def find(cls, start: Path) -> "Checkout":
        """Return the top of the git work tree, or else the nearest directory with `.fcao/`, or else `start`.

        In a repository that has state, this also migrates it and restores `.fcao/`.
        """
        start = start.resolve()
        if not start.is_dir():
            raise UsageError(f"{start} is not a folder.")
        folders = (start, *start.parents)
        for folder in folders:
            if (folder / ".git").is_file() or (folder / ".git" / "HEAD").exists():
                checkout = cls(folder, is_repository=True)
                checkout._update_state_dir()
                return checkout
        return cls(next((f for f in folders if (f / STATE_DIR).is_dir()), start), is_repository=False)

    @property
    def state_dir(self) -> Path:
        """The directory of the ledger. In a repository, `git clean` cannot reach it."""
        return layout.locate_state_directory(self.root)

    @property
    def public_dir(self) -> Path:
        return self.root / STATE_DIR

    def make_state_dir(self) -> Path:
        """Create the state directory and `.fcao/`. A `.fcao` that came with a clone could redirect writes."""
        public_dir = self.public_dir
        if public_dir.is_symlink():
            raise UsageError(f"{public_dir} is a symbolic link. FCAO writes files there: remove the link.")
        if public_dir.exists() and self._is_tracked(STATE_DIR):
            raise UsageError(
                f"{public_dir} is tracked by git, but FCAO writes files there. "
                f"Remove it with `git rm -r {STATE_DIR}`."
            )
        state_dir = self.state_dir
        try:
            if state_dir == public_dir:
                public_directory.create_public_directory(public_dir)
                public_directory.remove_links(public_dir)
            else:
                state_dir.mkdir(exist_ok=True)
                public_directory.record_checkout_root(state_dir, self.root)
                with suppress(OSError):
                    public_directory.restore_public_directory(state_dir, public_dir)
        except OSError as error:
            raise UsageError(f"Cannot create {state_dir}, for FCAO's state: {error.strerror}.") from error
        return state_dir

    def _update_state_dir(self) -> None:
        git_dir, public_dir = layout.find_git_directory(self.root), self.public_dir
        if git_dir is None:
            return
        state_dir, is_link = git_dir / layout.STATE_DIRECTORY_NAME, public_dir.is_symlink()
        if not is_link and migration.needs_migration(public_dir, state_dir):
            paths = (STATE_DIR, migration.get_copy_source(public_dir).name)
            if self._is_untracked(*paths):
                migration.migrate_state(public_dir, state_dir)
        if not state_dir.is_dir():
            return
        if not is_link and layout.is_regular_file(public_dir / layout.LEDGER_FILE):
            self._reject_second_ledger(state_dir)
        # No command depends on `.fcao/`, so a failure to restore it is not an error.
        with suppress(OSError):
            public_directory.record_checkout_root(state_dir, self.root)
            is_outdated = not is_link and not public_directory.is_up_to_date(state_dir, public_dir)
            if is_outdated and self._is_untracked(STATE_DIR):
                public_directory.restore_public_directory(state_dir, public_dir)

    def _reject_second_ledger(self, state_dir: Path) -> None:
        if self._is_untracked(STATE_DIR):
            raise UsageError(
                f"{self.public_dir} holds a ledger of its own, but this checkout's state is in {state_dir}. "
                "Move one of the two directories away; FCAO then uses the other."
            )

    def _is_untracked(self, *paths: str) -> bool:
        """False also if git cannot be run, in which case the state is read where it is."""
        try:
            return not self._is_tracked(*paths)
        except FcaoError:
            return False

    def _is_tracked(self, *paths: str) -> bool:
        from fcao.workspace.git import Git

        return self.is_repository and bool(Git.of_user(self.root).run("ls-files", "--", *paths))
