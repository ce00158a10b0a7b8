"""The keys of a profile. Its reader, its suggestions and its JSON Schema all come from this table."""

from fcao.config.cluster import CLUSTER
from fcao.config.paths import PATHS, PATTERN, PATTERNS
from fcao.config.profile import AdapterKind, ApiFormat, WorkspaceKind
from fcao.config.profile_values import ARGUMENTS, DATA, VARIABLE_NAME, WEB_ADDRESS, WORLD_ID
from fcao.config.reading.scalars import DURATION, FLAG, TEXT, TEXTS, choice, dollars, fraction, whole
from fcao.config.reading.shapes import Either, Key, ListOf, MapOf, Section, TopSection
from fcao.core.identity import Role
from fcao.core.policy import RiskClass, TwinMode
from fcao.core.verification import Expectation

_MAX_AGENTS = 100
_MAX_SERVERS = _MAX_ARGUMENTS = 100
_MAX_CHECKS = 1_000
_NAMEABLE_ADAPTERS = [kind for kind in AdapterKind if kind not in ("function", "conversation")]
_VARIABLES = ListOf(VARIABLE_NAME)
_OPERATIONS = ("spawn", "send", "stop", "status", "collect", "capabilities", "pause", "resume", "stream")

CHECK = Section(
    run=Key(TEXT, "The shell command.", required=True, mistaken_as=("command", "cmd")),
    timeout=Key(DURATION, "How long it may run."),
    expect=Key(choice(Expectation), "What counts as passing."),
    report=Key(PATTERN, "A pattern of the JUnit files that it writes.", mistaken_as=("junit",)),
    kind=Key(TEXT, "What `verification` places it by. Default: integration_contract."),
    hidden=Key(TEXT, "A folder that agents cannot read, laid over the tree while it runs."),
)

MCP_SERVER = Section(
    command=Key(ARGUMENTS, "The program and its arguments, run without a shell.", mistaken_as=("args",)),
    env=Key(_VARIABLES, "Names of the variables that the program gets."),
    writable=Key(TEXTS, "Paths that the program may write to."),
    url=Key(WEB_ADDRESS, "Where it listens, on streamable HTTP."),
    api_key_env=Key(VARIABLE_NAME, "The name of the variable that holds its token.", mistaken_as=("token",)),
)

MCP_GRANT = Section(
    tools=Key(TEXTS, "Patterns of the tools that it may call."),
    resources=Key(TEXTS, "Patterns of the resources that it may read."),
    roles=Key(ListOf(choice(Role)), "The roles in which it has the grant. Default: all but the reviewers'."),
)

AGENT = Section(
    adapter=Key(
        choice(_NAMEABLE_ADAPTERS),
        "How it is run.",
        mistaken_as=("type", "kind"),
    ),
    model=Key(TEXT, "The model's name at its provider."),
    api_format=Key(choice(ApiFormat), "The provider's protocol.", mistaken_as=("provider",)),
    base_url=Key(WEB_ADDRESS, "The provider's address.", mistaken_as=("api_base", "endpoint")),
    api_key_env=Key(
        VARIABLE_NAME, "The name of the variable that holds the key.", mistaken_as=("key", "token")
    ),
    price=Key(
        Section(
            input=Key(dollars(zero=True), "For the prompt.", required=True),
            output=Key(dollars(zero=True), "For the answer.", required=True),
            cached_input=Key(dollars(zero=True), "For the part of a prompt that is read from a cache."),
        ),
        "US dollars per million tokens.",
    ),
    max_turns=Key(whole(1), "Model turns in one execution."),
    preset=Key(TEXT, "A known agent program."),
    command=Key(
        ARGUMENTS, "The program and its arguments, run without a shell.", mistaken_as=("run", "args")
    ),
    env=Key(_VARIABLES, "Names of the variables that it gets.", mistaken_as=("environment",)),
    writable=Key(TEXTS, "Paths outside its work tree that it may write to."),
    url=Key(WEB_ADDRESS, "The address of an A2A agent or an MCP server."),
    tool=Key(TEXT, "The tool of an MCP server that carries out a task."),
    arguments=Key(MapOf(DATA, _MAX_ARGUMENTS), "That tool's arguments, with placeholders such as {prompt}."),
    mcp=Key(
        MapOf(MCP_GRANT, _MAX_SERVERS), "What it may use of each MCP server.", mistaken_as=("mcp_servers",)
    ),
)


def _persona(role: Role) -> dict[str, Key]:
    return {
        "agent_id": Key(TEXT, "Its id in events and certificates."),
        "name": Key(TEXT, "Its name for people."),
        "role": Key(choice([role]), f"Always {role}."),
    }


def _section(about: str, **keys: Key) -> Key:
    return Key(Section(**keys), about)


PROFILE = TopSection(
    world=_section(
        "The world as a whole.",
        id=Key(WORLD_ID, "Names the world and its branch."),
        closure_target=Key(fraction(zero=False), "The share of mandatory tasks that must close."),
        commit_risk_class=Key(
            choice(RiskClass), "The gate that the result must pass.", mistaken_as=("risk",)
        ),
    ),
    primary=_section("Who the Primary is.", **_persona(Role.PRIMARY)),
    twin=_section(
        "Who the Twin is, and how closely it looks.",
        # Older YAML libraries turn `off` into false before a dict or a saved file gets here.
        mode=Key(choice(TwinMode, false=TwinMode.OFF), "How much the Twin reviews."),
        max_audits=Key(whole(0), "How many audits the Twin may choose to make."),
        **_persona(Role.TWIN),
    ),
    topology=_section(
        "Limits on dividing the work.",
        max_fanout=Key(whole(1), "Children of one parent that run at once."),
        max_depth=Key(whole(0), "Levels of children below the Primary."),
        max_agents=Key(whole(1), "Children that the whole world starts."),
        max_attempts=Key(whole(1), "Failed attempts at one task before it is given up."),
        max_repartition_per_node=Key(whole(0), "How often one task may be divided anew."),
        hierarchical_merge_threshold=Key(whole(1), "Branches above which merging is done in levels."),
    ),
    temporal=_section(
        "What estimates of time govern.",
        stall_after=Key(DURATION, "How long an agent may show no sign of life."),
        envelope_required=Key(FLAG, "Every task must have an estimate."),
        default_confidence_floor=Key(fraction(zero=True), "The least confidence of a usable estimate."),
        breach_triggers_replan=Key(FLAG, "A late task is planned anew."),
    ),
    budget=_section(
        "What a world may spend.",
        usd=Key(dollars(zero=False), "Money, in US dollars.", mistaken_as=("dollars", "cost")),
        tokens=Key(whole(1), "Input and output tokens together."),
        deadline=Key(DURATION, "Time while it runs.", mistaken_as=("timeout", "time")),
    ),
    checks=Key(
        Either(MapOf(Either(CHECK, TEXT), _MAX_CHECKS), ListOf(TEXT, _MAX_CHECKS)),
        "Commands that must pass on the final tree, or `none`. Default: found from the project.",
        mistaken_as=("tests",),
    ),
    protect=Key(PATTERNS, "Files that no task may change, unless it amends them."),
    workspace=_section(
        "Where agents work.",
        kind=Key(choice(WorkspaceKind), "`none` is for work with no files."),
        setup=Key(TEXT, "The shell command that builds a private environment."),
        copy=Key(PATHS, "Ignored files that every work tree gets a copy of."),
    ),
    sandbox=_section(
        "How agents and checks are confined.",
        confine=Key(FLAG, "False runs them with all of the user's rights.", mistaken_as=("enabled",)),
        env=Key(_VARIABLES, "Names of further variables that they get."),
        writable=Key(TEXTS, "Further paths that they may write to."),
        readable=Key(TEXTS, "Paths that are hidden by default, and that they may read."),
    ),
    cluster=Key(CLUSTER, "Workers on other machines, which run the agents and the checks."),
    agents=Key(
        MapOf(Either(AGENT, ListOf(Either(AGENT, TEXT))), _MAX_AGENTS),
        "By role or name: settings, the name of another agent or a preset, `none`, or a list of these.",
    ),
    mcp_servers=Key(
        MapOf(MCP_SERVER, _MAX_SERVERS), "Servers that agents can be granted, by name.", mistaken_as=("mcp",)
    ),
    notify=Key(ARGUMENTS, "A program that gets the world's JSON on standard input."),
    verification=_section(
        "When kinds of check run.",
        require_lcc=Key(FLAG, "Write a local closure certificate for an agent that stops without one."),
        local_for=Key(TEXTS, "Kinds of check to run on each task's work."),
        merge_for=Key(TEXTS, "Kinds of check to run on each merge."),
        commit_for=Key(TEXTS, "Kinds of check to run before delivery."),
    ),
    state=_section(
        "How a world is stored.",
        backend=Key(TEXT, "`sqlite`, or `pluggable`, which means the same."),
        event_sourcing=Key(FLAG, "Always true."),
        snapshots=Key(FLAG, "Keep snapshots beside the events."),
    ),
    adapters=_section(
        "What is asked of adapters.",
        required_interface=Key(
            ListOf(choice(_OPERATIONS)), "Operations that every adapter in use must have."
        ),
    ),
)
