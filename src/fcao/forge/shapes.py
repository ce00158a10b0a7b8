"""The fields of GitHub's replies that FCAO reads, under GitHub's names."""

from msgspec import UNSET, Struct, UnsetType


class Account(Struct, frozen=True):
    login: str
    type: str = "User"


class Project(Struct, frozen=True):
    full_name: str
    default_branch: str


class Issue(Struct, frozen=True):
    html_url: str
    title: str
    body: str | None = None
    pull_request: object = None


class Head(Struct, frozen=True):
    label: str
    sha: str


class PullRequest(Struct, frozen=True):
    number: int
    html_url: str
    state: str
    head: Head
    body: str | None = None
    merged_at: str | None = None
    base: object = None
    mergeable: bool | UnsetType | None = UNSET
    """None while GitHub computes it. A list of pull requests leaves it unset."""

    @property
    def base_branch(self) -> str | None:
        return self.base.get("ref") if isinstance(self.base, dict) else None

    @property
    def ending(self) -> str | None:
        return None if self.state == "open" else "merged" if self.merged_at else "closed"


class Comment(Struct, frozen=True):
    """A review, a comment on a line, or one in the conversation."""

    id: int
    user: Account | None = None
    body: str | None = None
    state: str | None = None
    pull_request_review_id: int | None = None
    path: str | None = None
    line: int | None = None
    diff_hunk: str = ""
    minimized: object = None


class Permission(Struct, frozen=True):
    permission: str


class App(Struct, frozen=True):
    slug: str = ""


class Output(Struct, frozen=True):
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    annotations_count: int = 0


class CheckRun(Struct, frozen=True):
    id: int
    name: str
    status: str
    conclusion: str | None = None
    output: Output = Output()
    app: App | None = None


class CheckRuns(Struct, frozen=True):
    check_runs: list[CheckRun]


class CheckSuite(Struct, frozen=True):
    id: int = 0
    latest_check_runs_count: int | None = None
    status: str | None = None
    conclusion: str | None = None
    app: App | None = None


class CheckSuites(Struct, frozen=True):
    check_suites: list[CheckSuite]


class Annotation(Struct, frozen=True):
    path: str
    start_line: int
    annotation_level: str | None = None
    message: str | None = None


class Status(Struct, frozen=True):
    context: str
    state: str
    description: str | None = None


class Statuses(Struct, frozen=True):
    statuses: list[Status]


class RequiredContexts(Struct, frozen=True):
    enforcement_level: str | None = None
    contexts: tuple[str, ...] = ()


class Protection(Struct, frozen=True):
    required_status_checks: RequiredContexts | None = None


class Branch(Struct, frozen=True):
    protection: Protection | None = None


class RequiredCheck(Struct, frozen=True):
    context: str


class RuleParameters(Struct, frozen=True):
    required_status_checks: tuple[RequiredCheck, ...] = ()


class Rule(Struct, frozen=True):
    parameters: RuleParameters | None = None
