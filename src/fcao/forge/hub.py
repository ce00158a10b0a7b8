"""The repository on GitHub that pull requests are opened in."""

from dataclasses import dataclass
from urllib.parse import quote

from fcao.forge.api import Api, RefusedError
from fcao.forge.shapes import Permission, Project, PullRequest

THIS_REPOSITORY = "repos/{owner}/{repo}"
"""gh fills it in, from `GH_REPO` or the checkout's remotes."""


@dataclass(frozen=True)
class Hub:
    api: Api
    project: Project

    @classmethod
    def of(cls, api: Api) -> "Hub":
        return cls(api, api.get(THIS_REPOSITORY, Project))

    @property
    def owner(self) -> str:
        return self.project.full_name.partition("/")[0]

    def path(self, *parts: str | int) -> str:
        return "/".join(("repos", self.project.full_name, *(quote(str(part), safe="") for part in parts)))

    def pull_requests(self, head: str) -> list[PullRequest]:
        """Newest first. `head` is `OWNER:BRANCH`, since anyone's fork can have a branch of that name."""
        pages = self.api.pages(self.path("pulls"), list[PullRequest], head=head, state="all")
        return [one for page in pages for one in page if one.head.label.lower() == head.lower()]

    def pull_request(self, number: int) -> PullRequest:
        return self.api.get(self.path("pulls", number), PullRequest)

    def create(self, head: str, base: str, title: str, body: str) -> PullRequest:
        fields = {"head": head, "base": base, "title": title, "body": body}
        try:
            return self.api.send("POST", self.path("pulls"), fields, PullRequest)
        except RefusedError:
            # An earlier try may have arrived, though its answer did not.
            if made := next((one for one in self.pull_requests(head) if not one.ending), None):
                return made
            raise

    def edit(self, pull: PullRequest, body: str) -> None:
        self.api.send("PATCH", self.path("pulls", pull.number), {"body": body}, PullRequest)

    def may_write(self, login: str) -> bool:
        """A member or a collaborator may be able only to read. GitHub gives `write` for a maintainer too."""
        try:
            found = self.api.get(self.path("collaborators", login, "permission"), Permission)
        except RefusedError as error:
            if error.status not in (403, 404):
                raise
            if error.status == 403:
                self.api.tell(f"Your login may not ask what {login} is allowed to do: {error}")
            return False
        return found.permission in ("admin", "write")
