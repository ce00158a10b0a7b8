"""The docs and the JSON Schemas agree with the reader."""

import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from fcao.config.load_plan import load_plan
from fcao.config.load_profile import Overrides, load_profile
from fcao.config.plan_keys import PLAN, TASK
from fcao.config.profile_keys import AGENT, CHECK, PROFILE
from fcao.config.reading.shapes import Section
from fcao.config.schemas import plan_schema, profile_schema
from fcao.errors import UsageError

DOCS = Path(__file__).parents[2] / "docs"
SCHEMAS = {"plan": plan_schema(), "profile": profile_schema()}


def page(name):
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def examples(kind):
    """From every page. A plan is known by its tasks."""
    pages = (path.read_text(encoding="utf-8") for path in sorted(DOCS.glob("*.md")))
    blocks = [block for text in pages for block in re.findall(r"```yaml\n(.*?)```", text, re.S)]
    found = [one for one in blocks if bool(re.search("^tasks:", one, re.M)) == (kind == "plan")]
    assert found
    return found


def is_valid(name, text):
    return Draft202012Validator(SCHEMAS[name]).is_valid(yaml.safe_load(text))


@pytest.mark.parametrize("example", examples("plan"), ids=lambda text: text[:30])
def test_plan_examples_load(save, example):
    assert load_plan(save("plan.yaml", example), ["editor", "human"]).plan.tasks
    assert is_valid("plan", example)


@pytest.mark.parametrize("example", examples("profile"), ids=lambda text: text[:30])
def test_profile_examples_load(profile_of, example):
    assert profile_of(example).notes == ()
    assert is_valid("profile", example)


def test_every_key_is_documented():
    profile_keys = [*AGENT.keys, *CHECK.keys]
    for name, key in PROFILE.keys.items():
        is_section = isinstance(key.shape, Section)
        profile_keys += [f"{name}.{inner}" for inner in key.shape.keys] if is_section else [name]
    assert [key for key in profile_keys if f"`{key}`" not in page("profile")] == []
    assert [key for key in [*PLAN.keys, *TASK.keys] if f"`{key}`" not in page("plan")] == []


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_schemas_are_schemas(name):
    Draft202012Validator.check_schema(SCHEMAS[name])


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("profile", "twin: {mode: off}", "twin: {mode: lax}"),
        ("profile", "topology: {max_depth: 0}", "topology: {max_fanout: 0}"),
        ("profile", "budget: {deadline: 20 minutes}", "budget: {deadline: 20}"),
        ("profile", "checks: none", "checks: {t: {timeout: 5m}}"),
        ("profile", "agents: {worker: [a, {model: m}]}", "agents: {worker: {modle: m}}"),
        ("plan", "tasks: [{id: 1, goal: a, needs: }]", "tasks: [{id: 1}]"),
        ("plan", "$schema: plan.json", "schema: plan.json"),
    ],
)
def test_the_schemas_tell_good_from_bad(name, good, bad):
    assert is_valid(name, good)
    assert not is_valid(name, bad)


WORDS = ["none", "default", "worker", "claude", "a", "command", "acp", "5m", "R3", "!", "..", "[", "", "-1"]
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=2),
    max_leaves=3,
)


def roughly(section):
    values = {
        name: roughly(key.shape) if isinstance(key.shape, Section) else ANYTHING
        for name, key in section.keys.items()
    }
    entry = st.one_of([st.tuples(st.just(name), value) for name, value in values.items()])
    return st.lists(entry, max_size=2).map(dict)


AGENTS = st.dictionaries(st.sampled_from(WORDS), roughly(AGENT) | ANYTHING, max_size=3)


@settings(max_examples=200)
@given(profile=roughly(PROFILE) | st.fixed_dictionaries({"agents": AGENTS}))
def test_any_profile_loads_or_is_refused_with_a_place(profile):
    try:
        loaded = load_profile(Path(), profile, Overrides())
    except UsageError as error:
        assert str(error).startswith("profile")
    else:
        assert set(loaded.roles.values()) <= set(loaded.agents)


@settings(max_examples=200)
@given(task=roughly(TASK))
def test_any_task_loads_or_is_refused_with_a_place(task):
    try:
        loaded = load_plan({"tasks": [{"id": "t", "goal": "g", **task}]}, ["a"])
    except UsageError as error:
        assert str(error).startswith("plan.tasks[0]")
    else:
        assert len(loaded.plan.tasks) == 1
