"""`fcao pr`: pushes a closed world's branch and certificate, and opens or updates its one pull request."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from msgspec import Struct

from fcao import fault_points
from fcao.certificate import markdown
from fcao.certificate.audit import audit
from fcao.certificate.signing import Signed
from fcao.core.events import WorldOpened
from fcao.core.lifecycle import WorldState
from fcao.core.rules.wording import listed
from fcao.core.state import State
from fcao.errors import FcaoError, UsageError
from fcao.forge.api import Api
from fcao.forge.hub import Hub
from fcao.forge.remote import BranchMovedError, Parcel, Remote, Sighting
from fcao.forge.shapes import PullRequest
from fcao.ledger.store import Ledger
from fcao.locks import exclusively
from fcao.workspace.checkout import Checkout
from fcao.workspace.git import printable, split_fields
from fcao.workspace.user_repository import UserRepository


@dataclass(frozen=True)
class PublishOptions:
    remote: str | None
    base: str | None
    consents: Callable[[str], bool]
    """Whether the user lets their uncommitted work be published, given what it is."""
    tell: Callable[[str], None]


class Published(Struct, frozen=True):
    world_id: str
    url: str
    action: str
    """`opened` or `updated`; or `merged` or `closed`, for one that has ended and was left as it is."""
    remote: str
    branch: str
    commit: str


@dataclass(frozen=True)
class Closure:
    """A world's latest, which was held against its ledger."""

    state: State
    signed: Signed
    parcel: Parcel


def publish(checkout: Checkout, ledger: Ledger, world_id: str, options: PublishOptions) -> Published:
    publisher = Publisher(checkout, ledger, ledger.journal(world_id).state, options)
    closure = publisher.closure()
    publisher.require_certified_branch(closure)
    pull, action = publisher.publish(closure)
    remote, commit = publisher.remote, closure.parcel.commit
    if pull.ending and pull.head.sha != commit and not remote.look(closure.parcel).has_parcel:
        raise FcaoError(
            f"{pull.html_url} was {pull.ending} without the commit {commit[:12]}, so nothing was pushed. "
            "`fcao merge` takes that commit into your branch."
        )
    return Published(world_id, pull.html_url, action, remote.name, remote.branch, commit)


class Publisher:
    def __init__(self, checkout: Checkout, ledger: Ledger, state: State, options: PublishOptions) -> None:
        # A ledger that came with a clone would choose what to push.
        checkout.make_state_dir()
        self._ledger, self._options, self._world_id = ledger, options, state.world.world_id
        if state.delivery is None:
            _require_closed(state)
        if state.delivery is None or state.delivery.branch is None:
            raise FcaoError(f"world {self._world_id} delivered no branch, so there is nothing to push")
        self._user = UserRepository(checkout.root)
        self.remote = Remote.chosen(self._user, options.remote, state.delivery.branch)
        # Asked before any push, so that nothing is published where gh is not logged in.
        self.hub = Hub.of(Api(checkout.root, options.tell))
        self._head = f"{self.remote.fork_owner or self.hub.owner}:{self.remote.branch}"

    def closure(self) -> Closure:
        audited = audit(self._ledger, self._world_id)
        _require_closed(audited.state)
        path, signed = audited.latest()
        about = signed.statement.predicate
        return Closure(
            audited.state, signed, Parcel.of(self._user, about.commit, about.tree, path.read_bytes())
        )

    def require_certified_branch(self, closure: Closure) -> None:
        branch, commit = self.remote.branch, closure.parcel.commit
        if self._user.commit(f"refs/heads/{branch}") != commit:
            raise FcaoError(
                f"the branch {branch} is no longer the certified commit, so nothing was pushed. Keep any "
                f"other work on a branch of its own; then `git branch -f {branch} {commit}` puts it back."
            )

    def report_local_commits(self, closure: Closure) -> None:
        """Say so if the user's local branch has commits that the pushed one lacks."""
        branch = self.remote.branch
        tip = self._user.commit(f"refs/heads/{branch}")
        if tip and not self._is_ancestor(tip, closure.parcel.commit):
            self._options.tell(
                f"Your local {branch} ({tip[:12]}) has commits that are not in the pull request. "
                "Push them, and `fcao pr --follow` checks and certifies them."
            )

    def pull_request(self, state: State, seen: Sighting | None = None) -> PullRequest | None:
        """The open one, or else one of this world's that has ended. An older world may have had its id."""
        found = self.hub.pull_requests(self._head)
        was_published = bool(state.rounds or (seen and seen.has_parcel))
        ended = (one for one in found if was_published or one.head.sha == state.head.commit)
        return next((one for one in found if not one.ending), None) or next(ended, None)

    def publish(self, closure: Closure) -> tuple[PullRequest, str]:
        """With what was done, as in `Published`."""
        # Two at once would both find no pull request.
        with exclusively(self._ledger.state_dir / "pr.lock"):
            seen = self.remote.look(closure.parcel)
            pull = self.pull_request(closure.state, seen)
            if pull and pull.ending:
                return pull, pull.ending
            self._push(closure, seen)
            fault_points.reach("pr:pushed")
            done = self._describe(closure, pull), "updated" if pull else "opened"
        fault_points.reach("pr:done")
        return done

    def _push(self, closure: Closure, seen: Sighting) -> None:
        parcel, remote = closure.parcel, self.remote
        if seen.tip == parcel.commit and seen.has_parcel:
            return
        if self._has_moved(closure, seen):
            raise BranchMovedError(
                f"others have changed {remote.branch} on {remote.name}, so nothing was pushed. "
                "Where it has a pull request, `fcao pr --follow` takes their commits in."
            )
        _require_consent(_uncommitted_in(self._user, self._ledger, parcel.commit, remote.name), self._options)
        remote.push(parcel, seen)

    def _has_moved(self, closure: Closure, seen: Sighting) -> bool:
        """Also backward, where a push would go through and bring back what someone took out."""
        commit, rounds = closure.parcel.commit, closure.state.rounds
        if seen.tip is None or seen.tip == commit:
            return False
        is_onward = not rounds or self._is_ancestor(rounds[-1].tip, seen.tip)
        return seen.has_parcel or not (is_onward and self._is_ancestor(seen.tip, commit))

    def _describe(self, closure: Closure, pull: PullRequest | None) -> PullRequest:
        certificate, state = closure.signed.statement.predicate, closure.state
        # Read again, since a push takes a while and people may write around FCAO's part.
        earlier = (self.hub.pull_request(pull.number).body or "") if pull else ""
        envelope, key_id = json.dumps(json.loads(closure.parcel.certificate)), closure.signed.key_id
        links = markdown.Links(closure.parcel.ref, state.world.ticket)
        body = markdown.body(certificate, key_id, envelope, links, earlier)
        if pull is None:
            base = self._options.base or self._starting_branch(state) or self.hub.project.default_branch
            return self.hub.create(self._head, base, markdown.title(certificate), body)
        if body.splitlines() != earlier.splitlines():
            self.hub.edit(pull, body)
        return pull

    def _starting_branch(self, state: State) -> str | None:
        """The user's current branch, if the world started from it and the remote has it and is no fork."""
        current, start, remote = self._user.branch(), state.world.base.head, self.remote
        if current in (None, remote.branch) or start is None or remote.fork_owner:
            return None
        is_there = self._user.commit(f"refs/remotes/{remote.name}/{current}")
        return current if is_there and self._is_ancestor(start, "HEAD") else None

    def _is_ancestor(self, commit: str, of: str) -> bool:
        return self._user.git.attempt("merge-base", "--is-ancestor", commit, of).returncode == 0


def _require_closed(state: State) -> None:
    if state.lifecycles.world is not WorldState.CLOSED:
        raise FcaoError(
            f"world {state.world.world_id} is {state.lifecycles.world}; only a closed one gets a pull request"
        )


def _uncommitted_in(user: UserRepository, ledger: Ledger, commit: str, remote: str) -> list[str]:
    """Files of the user's that a push would publish. A world may stand on an earlier one's branch."""
    new = user.git.line("rev-list", commit, "--not", f"--remotes={remote}").split()
    bases = (ledger.last_of(world_id, WorldOpened)[1].world.base for world_id in ledger.world_ids())
    held = {base.revision.commit for base in bases if base.uncommitted}.intersection(new)
    listing = ("diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only")
    return list(printable(path for one in held for path in split_fields(user.git.run(*listing, one))))


def _require_consent(files: list[str], options: PublishOptions) -> None:
    warning = f"The branch holds work that you had not committed when a world opened, in: {listed(files)}."
    if files and not options.consents(warning):
        raise UsageError(f"{warning} Nothing was pushed; --publish-uncommitted allows it.")
