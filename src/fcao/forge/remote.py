"""The world's branch on the user's git remote, and the certificates that lie beside it."""

import re
import time
from dataclasses import dataclass

from fcao.core.rules.wording import listed
from fcao.errors import FcaoError, UsageError
from fcao.forge import programs
from fcao.workspace.user_repository import UserRepository

CERTIFICATES = "refs/fcao/certificates"
_OWNER_IN_ADDRESS = re.compile(r"(?:[a-z+]+://[^/]+/|[^/]+:)([^/]+)/[^/]+/?")
_SECONDS_PER_CALL = 1_800
_TRIES = 4
_PASSING = re.compile(
    r"timed out|could not resolve|connection (reset|refused|closed)|couldn't connect|early EOF|hung up"
    r"|unexpected disconnect|error: (429|5\d\d)|HTTP (429|5\d\d)|internal server error",
    re.IGNORECASE,
)
# With a fixed author and date, the same certificate always gives the same commit.
_SAME_EACH_TIME = {
    f"GIT_{who}_{part}": value
    for who in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "FCAO"), ("EMAIL", "fcao@localhost"), ("DATE", "2000-01-01T00:00:00Z"))
}


class BranchMovedError(FcaoError):
    """Someone else pushed first."""


@dataclass(frozen=True)
class Parcel:
    """A certified commit, and a commit that holds nothing but its certificate."""

    commit: str
    tree: str
    certificate: bytes
    wrapper: str

    @classmethod
    def of(cls, user: UserRepository, commit: str, tree: str, certificate: bytes) -> "Parcel":
        git = user.git.using(**_SAME_EACH_TIME)
        blob = git.line("hash-object", "-w", "--stdin", stdin=certificate)
        folder = git.line("mktree", stdin=f"100644 blob {blob}\tcertificate.json\n".encode())
        wrapper = git.line("commit-tree", "-m", f"Certificate of the tree {tree}", folder)
        return cls(commit, tree, certificate, wrapper)

    @property
    def ref(self) -> str:
        """A tree may be certified more than once, and no ref is ever overwritten."""
        return f"{CERTIFICATES}/{self.tree}/{self.wrapper}"


@dataclass(frozen=True)
class Sighting:
    tip: str | None
    has_parcel: bool
    """The two go in one push, so the branch has had the certified commit."""


@dataclass(frozen=True)
class Remote:
    user: UserRepository
    name: str
    branch: str

    @classmethod
    def chosen(cls, user: UserRepository, named: str | None, branch: str) -> "Remote":
        remotes = user.git.line("remote").split()
        usual = remotes[0] if len(remotes) == 1 else "origin"
        name = named or user.settings().get("remote.pushdefault", usual)
        if not remotes:
            raise UsageError(
                f"{user.root} has no remote to push to; add one with `git remote add origin URL`"
            )
        if name not in remotes:
            raise UsageError(f"there is no remote {name!r}; choose one of {listed(remotes)} with --remote")
        return cls(user, name, branch)

    @property
    def fork_owner(self) -> str | None:
        """Where remotes have several owners, the pull request may be in another's, and must name ours."""
        settings, names = self.user.settings(), self.user.git.line("remote").split()
        found = {name: _OWNER_IN_ADDRESS.fullmatch(settings.get(f"remote.{name}.url", "")) for name in names}
        owners = {name: match[1] for name, match in found.items() if match}
        return owners.get(self.name) if len({owner.lower() for owner in owners.values()}) > 1 else None

    def look(self, parcel: Parcel) -> Sighting:
        listing = self._git("ls-remote", "--", self._source, self._ref, parcel.ref)
        refs = {ref: commit for commit, ref in map(str.split, listing.splitlines())}
        return Sighting(refs.get(self._ref), parcel.ref in refs)

    def fetch(self, tip: str) -> None:
        if not self.user.commit(tip):
            quietly = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
            self._git("fetch", *quietly, "--", self._source, self._ref)
        if not self.user.commit(tip):
            raise BranchMovedError(f"{self.branch} on {self.name} was rewritten while it was fetched")

    def push(self, parcel: Parcel, seen: Sighting) -> None:
        """Never forced, and by the commit's name, so that only what was certified can go."""
        refs = (f"{parcel.commit}:{self._ref}", f"{parcel.wrapper}:{parcel.ref}")
        try:
            self._git("push", "--atomic", "--no-follow-tags", "--", self.name, *refs)
        except FcaoError as error:
            if self.look(parcel).tip != seen.tip:
                raise BranchMovedError(str(error)) from None
            raise

    @property
    def _ref(self) -> str:
        return f"refs/heads/{self.branch}"

    @property
    def _source(self) -> str:
        """A remote may be read at one address, and pushed to at another."""
        return self.user.settings().get(f"remote.{self.name}.pushurl", self.name)

    def _git(self, *arguments: str) -> str:
        failures = 0
        while (done := programs.run(self.user.root, "git", *arguments, seconds=_SECONDS_PER_CALL)).returncode:
            failures += 1
            if failures == _TRIES or not _PASSING.search(programs.complaint(done)):
                raise FcaoError(f"`git {arguments[0]}` failed: {programs.complaint(done)}")
            time.sleep(2**failures)
        return done.stdout.decode(errors="replace")
