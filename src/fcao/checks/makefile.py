"""Reading a Makefile's test target. Asking make itself would run the project's code."""

import re
from pathlib import Path

from msgspec import Struct

from fcao.checks.files import read_text

_RULE = re.compile(
    r"^([^\s#:=][^#:=\n]*)::?(?![:=])([^\n]*)((?:\n(?:\t.*|#.*|(?:if|else|endif).*|$))*)", re.MULTILINE
)
_VARIABLE = re.compile(r"^(?:export )?(\w+) *[:?+]*= *(.*)$", re.MULTILINE)
_REFERENCE = re.compile(r"\$[({](\w+)[)}]")


class Target(Struct, frozen=True):
    name: str
    recipe: str
    """All that it runs, with its prerequisites' recipes, and with plain variables filled in."""


def find_test_targets(root: Path) -> list[Target]:
    """Return the usual test target, then any other that neither runs an earlier one nor is run by it."""
    rules = _read_rules(root)
    names: list[str] = []
    for name in ("test", "check", "tests"):
        if name in rules and not any(
            name in _list_reached(earlier, rules) or earlier in _list_reached(name, rules)
            for earlier in names
        ):
            names.append(name)
    return [Target(name, _join_recipes(name, rules)) for name in names]


def read_recipe(root: Path, target: str) -> str:
    """Return all that `target` runs, or the first target if it is empty. Empty if there is no such rule."""
    rules = _read_rules(root)
    target = target or next((name for name in rules if not name.startswith(".")), "")
    return "\n".join(rules[name] for name in _list_reached(target, rules)) if target in rules else ""


def _read_rules(root: Path) -> dict[str, str]:
    texts = (read_text(root, name) for name in ("GNUmakefile", "makefile", "Makefile"))
    text = next(filter(None, texts), "").replace("\r\n", "\n").replace("\\\n", " ")
    if text.startswith("# CMAKE generated file"):
        return {}
    variables = dict(_VARIABLE.findall(text))
    text = _REFERENCE.sub(lambda match: variables.get(match[1], match[1].lower()), text)
    rules: dict[str, str] = {}
    for names, prerequisites, recipe in _RULE.findall(text):
        for name in names.split():
            rules[name] = f"{rules.get(name, '')} {prerequisites.partition('#')[0]}{recipe}"
    return rules


def _list_reached(target: str, rules: dict[str, str]) -> list[str]:
    reached = [target]
    for name in reached:
        first, *recipe = rules[name].split("\n")
        calls = [line for line in recipe if re.search(r"\bmake ", line)]
        reached += [
            word for word in " ".join([first, *calls]).split() if word in rules and word not in reached
        ]
    return reached


def _join_recipes(target: str, rules: dict[str, str]) -> str:
    lines = "\n".join(rules[name] for name in _list_reached(target, rules)).split("\n")
    return "\n".join(
        line for line in lines if not re.match(r"\s*@?(#|echo [^;&|]*$)|.*\binstall\b[^;&]*$", line)
    )
