import subprocess

import pytest

from fcao.config.load_profile import Overrides, load_profile, override_budget
from fcao.config.profile import DEFAULT_BUDGET, Persona, SandboxConfig, WorkspaceConfig, WorkspaceKind
from fcao.core.policy import Budget, Limits, RiskClass, TwinMode
from fcao.core.verification import Check
from fcao.errors import UsageError

EVERY_SECTION = """
    world: {id: nightly-1.2, closure_target: 1.0, commit_risk_class: R3}
    primary: {agent_id: p-1, name: Mizar, role: primary}
    twin: {agent_id: t-1, name: Alcor, role: twin, mode: STRICT}
    topology: {max_fanout: 3, max_depth: 0, max_repartition_per_node: 2, hierarchical_merge_threshold: 7}
    temporal: {envelope_required: true, default_confidence_floor: 0.25, breach_triggers_replan: true}
    budget: {usd: 2.5, tokens: 1000, deadline: 1m}
    protect: [golden/**]
    workspace: {kind: none, setup: npm ci, copy: ./.env.test}
    sandbox: {confine: off, env: CI, writable: ~/.cache/x, readable: [~/.npmrc]}
    verification: {require_lcc: false, local_for: [unit], merge_for: contract, commit_for: [release]}
    state: {backend: pluggable, event_sourcing: true, snapshots: false}
    adapters: {required_interface: [spawn, collect]}
"""
SECRET = "sk-ant-api03-Zq9x_7TTfake0fake-1fakeKEY2fake3fake"


def test_every_section_takes_effect(profile_of):
    profile = profile_of(EVERY_SECTION)
    assert (profile.world_id, profile.commit_risk_class) == ("nightly-1.2", RiskClass.R3)
    assert profile.primary == Persona(agent_id="p-1", name="Mizar")
    assert (profile.twin, profile.twin_mode) == (Persona(agent_id="t-1", name="Alcor"), TwinMode.STRICT)
    assert profile.limits == Limits(
        max_fanout=3, max_depth=0, max_repartition_per_node=2, hierarchical_merge_threshold=7
    )
    assert (profile.budget, profile.usd_budget_is_users) == (
        Budget(usd=2.5, tokens=1000, deadline_ms=60_000),
        True,
    )
    assert profile.protect == ("golden/**",)
    assert profile.workspace == WorkspaceConfig(kind=WorkspaceKind.NONE, setup="npm ci", copy=(".env.test",))
    assert profile.sandbox == SandboxConfig(
        confine=False, env=("CI",), writable=("~/.cache/x",), readable=("~/.npmrc",)
    )
    assert (profile.require_lcc, profile.snapshots) == (False, False)
    assert profile.required_interface == ("spawn", "collect")
    assert profile.placements == {"local": ("unit",), "merge": ("contract",), "commit": ("release",)}


@pytest.mark.parametrize("content", ["", "# nothing\n", "budget:\ntwin: {mode: ''}\nchecks:\nagents: {}\n"])
def test_empty_values_leave_the_defaults(root, profile_of, content):
    profile = profile_of(content)
    assert profile == load_profile(root, None, Overrides())
    assert (profile.budget, profile.usd_budget_is_users) == (DEFAULT_BUDGET, False)
    assert (profile.checks, profile.twin_mode, profile.notes) == (None, TwinMode.SELECTIVE, ())


def test_layers_merge_key_by_key(root, save, own_settings):
    own = own_settings("""
        budget: {usd: 8, tokens: 500, deadline: 3h}
        checks: {lint: ruff check, tests: pytest}
        protect: [LICENSE]
    """)
    save("fcao.yaml", "budget: {usd: 4, tokens: 400}\nchecks:\n  tests: make test\nprotect: [a, '!LICENSE']")
    profile = load_profile(root, None, Overrides(budget=1, twin="Light", risk="r4"))
    assert profile.budget == Budget(usd=1, tokens=400, deadline_ms=3 * 3_600_000)
    assert (profile.twin_mode, profile.commit_risk_class) == (TwinMode.LIGHT, RiskClass.R4)
    assert [check.command for check in profile.checks] == ["ruff check", "make test"]
    assert profile.protect == ("a", "!LICENSE", "LICENSE")
    places = [profile.places[key] for key in ("checks.lint", "checks.tests", "budget.usd")]
    assert places == [f"{own}:3:10", "fcao.yaml:3:3", "--budget"]


def test_a_chosen_profile_takes_the_place_of_the_repositorys(root, save):
    save("fcao.yaml", "not: [even, valid")
    profile = load_profile(root, {"checks": {"tests": True}, "twin": {"mode": False}}, Overrides())
    assert (profile.checks, profile.twin_mode) == ((Check(name="tests", command="true"),), TwinMode.OFF)
    assert profile.places["checks.tests"] == "profile.checks.tests"


@pytest.mark.parametrize(
    ("typed", "checks"),
    [
        ("none", ()),
        ("None", ()),
        ("", None),
        ("{}", None),
        ("[]", None),
        ("{tests: }", None),
        ("make test", (Check(name="profile-1", command="make test"),)),
        ("[a, true]", (Check(name="profile-1", command="a"), Check(name="profile-2", command="true"))),
        ("{1: 007}", (Check(name="1", command="007"),)),
        ("{t: {run: a, timeout: 15m}}", (Check(name="t", command="a", timeout_ms=900_000),)),
    ],
)
def test_forms_of_checks(profile_of, typed, checks):
    profile = profile_of(f"checks: {typed}")
    assert profile.checks == checks
    assert all(profile.places[f"checks.{check.name}"].startswith("p.yaml:1:") for check in checks or ())


@pytest.mark.parametrize("mode", ["off", "OFF", "Off", "'oFF'"])
def test_twin_mode_off_is_a_mode(profile_of, mode):
    assert profile_of(f"twin: {{mode: {mode}}}").twin_mode is TwinMode.OFF


@pytest.mark.parametrize(
    "deadline", ["90m", "90 minutes", "1h30m", "1H 30M", "1.5 hours", "1 hour and 30 min"]
)
@pytest.mark.parametrize(
    ("usd", "tokens"), [("$5", "20_000_000"), ("5.00 USD", "20,000,000"), ("'5'", "2e7")]
)
def test_amounts_as_people_type_them(profile_of, deadline, usd, tokens):
    profile = profile_of(f"budget:\n  usd: {usd}\n  tokens: {tokens}\n  deadline: {deadline}")
    assert profile.budget == Budget(usd=5, tokens=20_000_000, deadline_ms=5_400_000)


@pytest.mark.parametrize("key", ["usd", "tokens", "deadline"])
@pytest.mark.parametrize(
    "value", [0, -1, float("nan"), float("inf"), True, "lots", "1e999", "0m", [1], 10**400]
)
def test_numbers_out_of_range(root, key, value):
    with pytest.raises(UsageError, match=rf"^profile\.budget\.{key}: "):
        load_profile(root, {"budget": {key: value}}, Overrides())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("topolgy: {}", "1:1: topolgy: unknown key; did you mean 'topology'?"),
        ("max_fanout: 2", "1:1: max_fanout: unknown key; did you mean 'topology.max_fanout'?"),
        ("twin:\n  Mode: off", "2:3: twin.Mode: unknown key; did you mean 'mode'?"),
        (
            "twin: {mode: stirct}",
            "1:8: twin.mode: must be one of OFF, LIGHT, SELECTIVE, STRICT, not 'stirct'",
        ),
        ("twin: {agent_id: primary}", "1:8: twin.agent_id: the Primary and the Twin need different ids"),
        ("budget: 5", "1:1: budget: must be a map"),
        ("budget: {deadline: 20}", "1:10: budget.deadline: '20' is ambiguous; give a unit"),
        ("budget: {deadline: 1h30}", "1:10: budget.deadline: must be a length of time"),
        ("budget: {tokens: 20.000}", "1:10: budget.tokens: 20.000 is ambiguous"),
        ("budget:\n  usd: 1,500", "2:3: budget.usd: '1,500' is ambiguous"),
        ("budget: {usd: .nan}", "1:10: budget.usd: must be an amount of US dollars above 0"),
        ("topology: {max_fanout: 2.5}", "1:12: topology.max_fanout: must be a whole number of at least 1"),
        ("world: {closure_target: 1.5}", "1:9: world.closure_target: must be a number above 0 and at most 1"),
        ("checks: {t: {timeout: 5m}}", "1:10: checks.t.run: is missing"),
        ("state: {event_sourcing: false}", "1:9: state.event_sourcing: this version cannot"),
        ("state: {backend: postgres}", "1:9: state.backend: this version cannot"),
        ("workspace: {copy: ../.env}", "1:13: workspace.copy: '../.env' leaves the repository"),
        ('"\\e[2J": 1', "1:1: ['\\x1b[2J']: unknown key"),
    ],
)
def test_an_error_names_file_place_and_cause(profile_of, content, message):
    with pytest.raises(UsageError) as error:
        profile_of(content)
    assert str(error.value).startswith(f"p.yaml:{message}")


@pytest.mark.parametrize(
    "secret", [SECRET, "gsk_fake0fake1fake2fake3fake4fake5", "AIzaSyFakeFakeFake0_fakeFAKE-fakeFake12"]
)
@pytest.mark.parametrize(
    "agent",
    [
        "{api_key_env: %s}",
        "{api_key: %s}",
        "{api_key:%s}",
        "{env: [KEY=%s]}",
        "{env: {KEY: %s}}",
        "{api_format: %s}",
        "{base_url: 'https://me:%s@127.0.0.1'}",
        "{api_key_env: '%s}",
        "%s",
    ],
)
def test_a_pasted_key_is_never_shown(profile_of, agent, secret):
    with pytest.raises(UsageError, match=r"^p\.yaml:") as error:
        profile_of(f"agents:\n  default: {agent % secret}")
    assert "fake" not in str(error.value).lower()


@pytest.mark.parametrize(
    "world_id", ["../x", "a/b", "-x", ".x", "a b", "a..b", "a.lock", "a.", "a@{1}", "x" * 101]
)
def test_an_unsafe_world_id(profile_of, world_id):
    with pytest.raises(UsageError, match="cannot name a folder and a git branch"):
        profile_of(f"world: {{id: '{world_id}'}}")


@pytest.mark.parametrize("world_id", ["007", "v1.10", "世界_1"])
def test_git_takes_a_safe_world_id(profile_of, world_id):
    assert profile_of(f"world: {{id: {world_id}}}").world_id == world_id
    subprocess.run(["git", "check-ref-format", f"refs/heads/fcao/{world_id}"], check=True)


def test_keys_that_take_effect_need_no_note(profile_of):
    profile = profile_of("""
        world: {closure_target: 0.8}
        temporal: {stall_after: 10m}
        notify: my-notifier --urgent
        checks: {legacy: {run: make, expect: no_regression}}
        agents: {default: openharness, integrator: [default, claude]}
    """)
    assert (profile.notes, profile.notify) == ((), ("my-notifier", "--urgent"))
    assert (profile.stall_after_ms, profile.ladders) == (600_000, {"integrator": ("openharness", "claude")})


def test_a_misnamed_profile_is_pointed_out(root, save):
    save("fcao.yml", "budget: {usd: 1}")
    assert load_profile(root, None, Overrides()).notes[0].startswith("fcao.yml is not read")


def test_options_on_resume_change_only_what_they_name():
    budget = Budget(usd=3, tokens=100, deadline_ms=5)
    assert override_budget(budget, Overrides(deadline="2s")) == Budget(usd=3, tokens=100, deadline_ms=2000)
    with pytest.raises(UsageError, match=r"^--max-tokens: must be a whole number of at least 1"):
        override_budget(budget, Overrides(max_tokens=0))


def test_a_checks_expectation_and_report_and_the_twins_audits(profile_of):
    profile = profile_of("""
        twin: {max_audits: 0}
        checks: {legacy: {run: make, expect: No_Regression, report: ./out/*.xml}, plain: {run: make a}}
    """)
    assert [(check.expect, check.report) for check in profile.checks] == [
        ("no_regression", "out/*.xml"),
        ("pass", None),
    ]
    assert (profile.max_audits, profile_of("{}").max_audits) == (0, 8)
