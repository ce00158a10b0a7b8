"""A profile, after its files and options are laid over one another."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

from fcao.core.identity import Role
from fcao.core.policy import Budget, Limits, RiskClass, TwinMode
from fcao.core.verification import Check, CheckStage

DEFAULT_BUDGET = Budget(usd=10.0, tokens=20_000_000, deadline_ms=2 * 3_600_000)


DEFAULT_STALL_MS = 10 * 60_000


class AdapterKind(StrEnum):
    OPENHARNESS = "openharness"
    COMMAND = "command"
    ACP = "acp"
    A2A = "a2a"
    MCP = "mcp"
    HUMAN = "human"
    FUNCTION = "function"
    """Given through the Python API; a file cannot name it."""
    CONVERSATION = "conversation"
    """The conversation that opened the world through a tool; a file cannot name it."""


class ApiFormat(StrEnum):
    OPENAI = "openai"
    ANTHROPIC = "anthropic"


class Price(Struct, frozen=True, kw_only=True):
    """US dollars per million tokens."""

    input: float
    output: float
    cached_input: float | None = None

    def cost(self, input_tokens: int, output_tokens: int, cached_tokens: int) -> float:
        """`input_tokens` counts the cached ones too."""
        cached = min(cached_tokens, input_tokens)
        cached_price = self.input if self.cached_input is None else self.cached_input
        return (
            (input_tokens - cached) * self.input + cached * cached_price + output_tokens * self.output
        ) / 1e6


class McpServer(Struct, frozen=True, kw_only=True):
    """A `command`, with its `env` and `writable`, or a `url`, with the name of its token."""

    command: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    url: str | None = None
    api_key_env: str | None = None


class McpGrant(Struct, frozen=True, kw_only=True):
    server: McpServer
    tools: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    """Both are patterns. One that starts with `!` takes away."""
    roles: tuple[Role, ...] = (Role.PRIMARY, Role.WORKER, Role.INTEGRATOR)


class AgentConfig(Struct, frozen=True, kw_only=True):
    adapter: AdapterKind = AdapterKind.OPENHARNESS
    model: str | None = None
    api_format: ApiFormat | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    price: Price | None = None
    max_turns: int = 200
    preset: str | None = None
    """A known agent program, which gives the command, variables and folders."""
    command: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    """Names of the variables that its processes get from the user's environment."""
    writable: tuple[str, ...] = ()
    """Paths outside its work tree that it may write to. They may start with `~`."""
    url: str | None = None
    """Where an A2A agent or an MCP server listens. `api_key_env` names its token."""
    tool: str | None = None
    """The tool of an MCP server that carries out a task."""
    arguments: dict[str, Any] = {}
    """That tool's arguments, with placeholders."""
    mcp: dict[str, McpGrant] = {}
    """What it may use of each MCP server, by the server's name."""


class WorkspaceKind(StrEnum):
    GIT = "git"
    NONE = "none"


class WorkspaceConfig(Struct, frozen=True, kw_only=True):
    kind: WorkspaceKind = WorkspaceKind.GIT
    setup: str | None = None
    """The shell command that builds a private environment."""
    copy: tuple[str, ...] = ()
    """Ignored files of the checkout that every work tree gets a copy of."""


class SandboxConfig(Struct, frozen=True, kw_only=True):
    confine: bool = True
    env: tuple[str, ...] = ()
    """Names of further variables that every agent and check gets."""
    writable: tuple[str, ...] = ()
    """Further paths that every agent and check may write to."""
    readable: tuple[str, ...] = ()
    """Paths that are hidden by default, and that every agent and check may read."""


class ClusterConfig(Struct, frozen=True, kw_only=True):
    address: str
    git: str
    namespace: str = "default"
    task_queue: str = "fcao"
    tls: bool | None = None
    """None: on, unless the address is this machine's and no TLS file is named."""
    tls_ca: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    api_key_env: str | None = None
    send: tuple[str, ...] = ()
    """Those files of `workspace.copy` that may leave this machine."""
    lost_after: int = 30_000
    save_every: int = 15_000
    """Both in ms."""


class Persona(Struct, frozen=True, kw_only=True):
    agent_id: str
    name: str


class Caller(Struct, frozen=True):
    """An agent of another world, which handed its task to `fcao serve`."""

    world_id: str
    agent_id: str


class Profile(Struct, frozen=True, kw_only=True):
    world_id: str | None = None
    closure_target: float = 1.0
    commit_risk_class: RiskClass = RiskClass.R2
    primary: Persona = Persona(agent_id="primary", name="Polaris")
    twin: Persona = Persona(agent_id="twin", name="Argus")
    twin_mode: TwinMode = TwinMode.SELECTIVE
    max_audits: int = 8
    """How many audits the Twin may choose to make."""
    limits: Limits = Limits()
    budget: Budget = DEFAULT_BUDGET
    usd_budget_is_users: bool = False
    """The user set the money budget, so it must be possible to hold it."""
    checks: tuple[Check, ...] | None = None
    """None: find them from the project. Empty: `checks: none`. Here `hidden` is still the folder's path."""
    protect: tuple[str, ...] = ()
    notify: tuple[str, ...] = ()
    """A program and its arguments."""
    workspace: WorkspaceConfig = WorkspaceConfig()
    sandbox: SandboxConfig = SandboxConfig()
    cluster: ClusterConfig | None = None
    """None: all runs on this machine."""
    agents: dict[str, AgentConfig] = {}
    """Every agent that a role or a task may name."""
    roles: dict[Role, str] = {}
    """The name of each role's agent. A role that is `none` is absent."""
    ladders: dict[str, tuple[str, ...]] = {}
    """The agents of each role or name that lists several."""
    stall_after_ms: int | None = None
    breach_triggers_replan: bool = True
    confidence_floor: float = 0.0
    placements: dict[CheckStage, tuple[str, ...]] = {}
    """The kinds, or names, of the checks that run at each stage."""
    check_kinds: dict[str, str] = {}
    """By the check's name."""
    require_lcc: bool = True
    snapshots: bool = True
    required_interface: tuple[str, ...] = ()
    """Operations that every adapter in use must have."""
    callers: tuple[Caller, ...] = ()
    """Who delegated this world, the first caller first. No file sets it."""
    notes: tuple[str, ...] = ()
    """What to tell the user about keys that were read and have no effect in this version."""
    places: dict[str, str] = {}
    """Where each key was set, for messages: "checks.tests" gives "fcao.yaml:7:3"."""
