import pytest

from fcao.config.presets import PRESETS, expand
from fcao.config.profile import AdapterKind, AgentConfig, ApiFormat, Price
from fcao.core.identity import Role
from fcao.errors import UsageError

TEAM = """
    agents:
      default: {model: big}
      worker:
        command: my-agent --prompt "{prompt}" 'a b'
        env: MY_KEY
        writable: ~/.mine
      local:
        api_format: OpenAI
        base_url: http://127.0.0.1:8080/v1
        api_key_env: LOCAL_KEY
        price: {input: $0.5, output: 0}
      editor: {adapter: acp, command: [gemini, --acp]}
      twin: {model: careful}
      arbiter: None
      integrator: [local, default]
"""


def models(profile):
    return {role.value: profile.agents[name].model for role, name in profile.roles.items()}


def test_without_agents_every_role_is_openharness(profile_of):
    profile = profile_of("")
    assert profile.agents == {"default": AgentConfig()}
    assert profile.roles == dict.fromkeys(Role, "default")


def test_roles_names_and_ladders(profile_of):
    profile = profile_of(TEAM)
    assert profile.roles == {
        "primary": "default",
        "worker": "worker",
        "twin": "twin",
        "auditor": "default",
        "integrator": "local",
    }
    assert profile.agents["worker"] == AgentConfig(
        adapter=AdapterKind.COMMAND,
        command=("my-agent", "--prompt", "{prompt}", "a b"),
        env=("MY_KEY",),
        writable=("~/.mine",),
    )
    assert profile.agents["local"] == AgentConfig(
        api_format=ApiFormat.OPENAI,
        base_url="http://127.0.0.1:8080/v1",
        api_key_env="LOCAL_KEY",
        price=Price(input=0.5, output=0),
    )
    assert profile.places["agents.worker"] == "p.yaml:4:3"


def test_default_is_none_once_any_agent_is_given(profile_of):
    assert profile_of("agents: {worker: {command: x}}").roles == {Role.WORKER: "worker"}
    profile = profile_of("", functions=["worker"])
    assert profile.roles == {Role.WORKER: "worker"}
    assert profile.agents == {"worker": AgentConfig(adapter=AdapterKind.FUNCTION)}


def test_functions_replace_agents_and_can_be_named(profile_of):
    profile = profile_of("agents: {worker: {command: x}, twin: mine}", functions=["worker", "mine"])
    assert profile.roles == {Role.WORKER: "worker", Role.TWIN: "mine"}
    assert profile.agents == dict.fromkeys(["worker", "mine"], AgentConfig(adapter=AdapterKind.FUNCTION))


def test_arguments_are_kept_exactly(profile_of):
    profile = profile_of("agents: {worker: {command: [true, '', ' a ', 010, '~', '&&']}}")
    assert profile.agents["worker"].command == ("true", "", " a ", "010", "~", "&&")


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_by_option_name_or_key(profile_of, preset):
    expected = expand(AgentConfig(adapter=AdapterKind.COMMAND, preset=preset, model="m"))
    for profile in (
        profile_of("", agent=preset.upper(), model="m"),
        profile_of(f"agents: {{worker: {preset}}}", model="m"),
        profile_of(f"agents: {{default: {{preset: {preset}, model: m}}}}"),
    ):
        assert profile.agents[profile.roles[Role.WORKER]] == expected


def test_the_agent_option_replaces_only_the_default(profile_of):
    profile = profile_of(TEAM + "      auditor: default", agent="local")
    assert [profile.roles[role] for role in ("primary", "auditor", "worker")] == ["local", "local", "worker"]
    assert profile.agents["default"] == profile.agents["local"]


def test_the_model_option_fills_the_default_and_roles_that_name_none(profile_of):
    assert models(profile_of(TEAM, model="m")) == {
        **dict.fromkeys(["primary", "worker", "auditor", "integrator"], "m"),
        "twin": "careful",
    }
    shared = models(profile_of("agents: {default: big, twin: big, big: {model: own}}", model="m"))
    assert (shared["worker"], shared["twin"]) == ("m", "own")


def test_an_agent_merges_with_its_like_and_replaces_another(profile_of, own_settings):
    own_settings("agents: {default: {base_url: 'http://127.0.0.1:1', api_key_env: MINE, model: a}}")
    tuned = profile_of("agents: {default: {model: b}}").agents["default"]
    assert tuned == AgentConfig(base_url="http://127.0.0.1:1", api_key_env="MINE", model="b")
    elsewhere = profile_of("agents: {default: {base_url: 'http://127.0.0.1:2'}}").agents["default"]
    assert elsewhere == AgentConfig(base_url="http://127.0.0.1:2", model="a")
    program = profile_of("agents: {default: {command: x}}").agents["default"]
    assert program == AgentConfig(adapter=AdapterKind.COMMAND, command=("x",))


@pytest.mark.parametrize(
    ("name", "role"), [("wroker", "worker"), ("Default", "default"), ("workers", "worker")]
)
def test_a_misspelt_role_is_pointed_out(profile_of, name, role):
    [note] = profile_of(f"agents: {{{name}: claude, worker2: claude, twin-b: claude, local: claude}}").notes
    assert note.startswith(f"p.yaml:1:10: '{name}' is not a role")
    assert note.endswith(f"did you mean '{role}'?")


def test_a_chain_of_names_works_up_to_the_limit(profile_of):
    chain = "".join(f"  a{number}: a{number + 1}\n" for number in range(98))
    assert profile_of(f"agents:\n  worker: a0\n{chain}  a98: claude").roles == {Role.WORKER: "claude"}
    with pytest.raises(UsageError, match="the limit is 100"):
        profile_of(f"agents:\n  worker: a0\n{chain}  a98: a99\n  a99: claude")


@pytest.mark.parametrize(
    ("agents", "message"),
    [
        ("{worker: locl, local: {model: a}}", "1:10: unknown agent 'locl'; did you mean 'local'?"),
        ("{worker: [claude, zzz]}", "1:27: unknown agent 'zzz'; choose one of"),
        ("{a: b, b: a}", "1:16: these agents name each other: a -> b -> a"),
        ("{default: worker}", "1:10: these agents name each other: default -> worker -> default"),
        ("{worker: {adapter: a2a}}", "1:10: agents.worker: an agent on the a2a adapter needs a `url`"),
        ("{worker: {adapter: function}}", "1:19: agents.worker.adapter: must be one of openharness, command"),
        (
            "{worker: {adapter: command}}",
            "1:10: agents.worker: an agent on the command adapter needs",
        ),
        ("{worker: {adapter: openharness, command: x}}", "1:41: agents.worker.command: the openharness"),
        ("{worker: {preset: clod}}", "1:19: agents.worker.preset: unknown preset 'clod'"),
        ("{worker: {api_key: x}}", "1:19: agents.worker.api_key: unknown key; did you mean 'api_key_env'?"),
        ("{worker: {base_url: localhost}}", "1:19: agents.worker.base_url: must be an http or https address"),
        ("{worker: {command: a 'b}}", "1:19: agents.worker.command: cannot be split"),
        ("{worker: {command: a && b}}", "1:19: agents.worker.command: holds &&, but runs without a shell"),
        ("{worker: {command: [a, {prompt}]}}", "1:32: agents.worker.command[1]: must be a single value"),
        ("{worker: {command: [a, ~]}}", "1:32: agents.worker.command[1]: is empty"),
    ],
)
def test_an_error_names_file_place_and_cause(profile_of, agents, message):
    with pytest.raises(UsageError) as error:
        profile_of(f"agents: {agents}")
    assert str(error.value).startswith(f"p.yaml:{message}")


@pytest.mark.parametrize(
    ("name", "cause"), [("claud", "did you mean 'claude'"), ("none", "stands for no agent")]
)
def test_a_bad_agent_option(profile_of, name, cause):
    with pytest.raises(UsageError, match=f"^--agent: .*{cause}"):
        profile_of("", agent=name)
