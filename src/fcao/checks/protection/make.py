"""Which statements of a Makefile a check depends on. The others are the source's."""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from functools import cached_property, lru_cache

from msgspec import Struct

from fcao.checks.protection.names import sounds_like_check

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
"""In the order in which make looks for them."""
DEFAULT_GOAL = ""

_LINE = r"(?:[^\n\\]|\\(?s:.)|\\\Z)*+(?:\n|\Z)"
_STATEMENT = re.compile(
    rf"(?:(?:export|override) +)*define\b(?s:.*?)\nendef.*\n?"
    rf"|{_LINE}(?:(?:(?:\#.*|(?:ifn?(?:eq|def)|else|endif)\b.*|[ ]*)\r?\n)*+\t{_LINE})*"
)
_ASSIGNMENT = re.compile(
    r"\s*(?:(?:export|override) +)*(?:define +([\w.-]+)|([\w.-]+)\s*[:?+!]*=)(.*)", re.DOTALL
)
_RULE = re.compile(r"([^\s#:=][^#:=\n]*)::?(?![:=])([^\n;]*);?(.*)", re.DOTALL)
_REFERENCE = re.compile(r"\$[({](?:call +)?([\w.-]+)")
_PLAIN_REFERENCE = re.compile(r"(?<!\$)\$[({](\w+)[)}]")
_INCLUDE = re.compile(r"^ *[-s]?include +(.*)", re.MULTILINE)
_RUNS_AS_READ = re.compile(r"\$[({](eval|file|shell)\b|\A[^=]*!=")
_ACTS_UNASKED = re.compile(
    r"\s*((export|override)\b|(\.\w+|SHELL|\w*MAKE\w*|\w*PATH|HOME|CC|CXX|PYTHON\w+|PYTEST_\w+|NODE_\w+)\b)"
)
_BUILD_WORD = re.compile(r"[\w./$(){}%*-]+\.(c|cc|cpp|cxx|h|hpp|s|S|o|a)|-[lLIWO]\S*|-std=\S+|-g|-pthread|\\")
_COMPILES = re.compile(r"(\s*@?(\$[({](CC|CXX)[)}]|cc|gcc|g\+\+|clang|clang\+\+) [^;&|>`\n]*)?\s*")


class _Statement(Struct, frozen=True, dict=True):
    text: str
    variable: str = ""
    value: str = ""
    targets: tuple[str, ...] = ()
    needs: str = ""
    recipe: str = ""

    @cached_property
    def gist(self) -> tuple[str, ...]:
        """Its words, but for the program's own files and the compiler's options in a build list."""
        is_list = (
            self.variable
            or re.search(r"\b(CC|CXX|cc|gcc|clang)\b|g\+\+", self.recipe)
            or not self.recipe.strip()
        )
        lines = (line for line in self.text.splitlines() if not line.startswith("#"))
        words = (word for line in lines for word in (*line.split(), *([] if line.endswith("\\") else ["\n"])))
        kept = (
            word for word in words if not (is_list and _BUILD_WORD.fullmatch(word)) or sounds_like_check(word)
        )
        return tuple(" ".join(kept).strip().split(" "))

    def may_become(self, other: "_Statement") -> bool:
        """A list of tests must not lose a file, whatever the file is called."""
        has_lost = not set(self.value.split()) <= set(other.value.split())
        return self.gist == other.gist and not (has_lost and self._lists_tests)

    @property
    def _lists_tests(self) -> bool:
        return "test" in self.variable.lower() or sounds_like_check(self.variable)

    @property
    def adds_source(self) -> bool:
        """Such as `SOURCES += parse.c`."""
        return "".join(self.gist) == f"{self.variable}+=" and not self._lists_tests

    @cached_property
    def is_object_rule(self) -> bool:
        are_objects = all(name.endswith(".o") and not sounds_like_check(name) for name in self.targets)
        return bool(self.targets) and are_objects and bool(_COMPILES.fullmatch(self.recipe))


def _parse(text: str) -> _Statement:
    joined = re.sub(r"\\\r?\n\s*", " ", text)
    if assignment := _ASSIGNMENT.match(joined):
        return _Statement(text, variable=assignment[1] or assignment[2], value=assignment[3].strip())
    if rule := _RULE.match(joined):
        return _Statement(
            text, targets=tuple(rule[1].split()), needs=rule[2].partition("#")[0], recipe=rule[3]
        )
    return _Statement(text)


class Makefile:
    def __init__(self, text: str) -> None:
        self.statements = [_parse(found) for found in _STATEMENT.findall(text) if found]
        self._values = {"MAKE": "make", "CURDIR": "."}
        for statement in self.statements:
            earlier = self._values.get(statement.variable, "") if "+=" in statement.text else ""
            self._values[statement.variable] = f"{earlier} {statement.value.partition('#')[0]}".strip()
        self.includes = [name for line in _INCLUDE.findall(text) for name in self.expand(line).split()]

        self._rules: dict[str, list[_Statement]] = {}
        for statement in self.statements:
            for target in self.expand(" ".join(statement.targets)).split():
                self._rules.setdefault(target, []).append(statement)
        self.targets = self._rules.keys()

    def expand(self, text: str) -> str:
        """Fills in plain variables, a few levels deep. Others become the shell's."""
        for _ in range(4):
            text = _PLAIN_REFERENCE.sub(lambda m: self._values.get(m[1], f"${m[1]}"), text[:100_000])
        return text

    def reached(self, goals: Collection[str]) -> set[str]:
        """The goals, and the targets that they need."""
        first = next((name for name in self._rules if not re.match(r"\.[A-Z]|.*%", name)), "")
        reached = new = {goal or self._values.get(".DEFAULT_GOAL") or first for goal in goals}
        while new:
            rules = (rule for target in new for rule in self._rules.get(target, ()))
            new = {name for rule in rules for name in self.expand(rule.needs).split()} - reached
            reached = reached | new
        return reached

    def recipes(self, targets: Collection[str]) -> Iterator[tuple[str, str]]:
        """Each of these targets, with its recipe as a shell text."""
        for target in sorted(targets):
            for rule in self._rules.get(target, ()):
                first = next(iter(self.expand(rule.needs).split()), "")
                recipe = self.expand(rule.recipe).replace("$<", first).replace("$$", "$")
                yield target, re.sub(r"(?m)^\s*[@+-]+", "", recipe)

    def judges(self, goals: Collection[str], used: Collection[str]) -> list[_Statement]:
        """The statements that may bear on the goals. `used` are variables that other files refer to."""
        found = self._bearing(goals, used)
        return [statement for statement in self.statements if statement in found]

    def variables(self, goals: Collection[str]) -> set[str]:
        return _variables_in(self._bearing(goals, ()))

    def _bearing(self, goals: Collection[str], used: Collection[str]) -> set[_Statement]:
        targets = self.reached(goals) | {*MAKEFILES, *self.includes}
        rules = (rule for target in targets for rule in self._rules.get(target, ()))
        found = self._unasked | {rule for rule in rules if not rule.is_object_rule}
        while True:
            names = _variables_in(found).union(used)
            if (more := found | {s for s in self._assignments if s.variable in names}) == found:
                return found
            found = more

    @cached_property
    def _assignments(self) -> list[_Statement]:
        return [
            statement for statement in self.statements if statement.variable and not statement.adds_source
        ]

    @cached_property
    def _unasked(self) -> set[_Statement]:
        """Those that take effect whatever the goal is."""
        found = set(filter(self._acts_unasked, self.statements))
        exports_all = any(re.fullmatch(r"export|\.EXPORT_ALL_VARIABLES:", s.text.strip()) for s in found)
        return found.union(self._assignments) if exports_all else found

    def _acts_unasked(self, statement: _Statement) -> bool:
        if _RUNS_AS_READ.search(statement.needs if statement.targets else statement.text):
            return True
        if statement.variable:
            return bool(_ACTS_UNASKED.match(statement.text))
        if statement.targets == (".PHONY",) or statement.is_object_rule:
            return False
        # Special targets, patterns and computed names may apply to anything.
        names = self.expand(" ".join(statement.targets)).split()
        is_general = any(re.search(r"^\.[A-Z_]+$|^\.\w+\.\w+$|[%$]", name) for name in names)
        return is_general if statement.targets else statement.gist != ("",)


@lru_cache(maxsize=16)
def read_makefile(text: str) -> Makefile:
    return Makefile(text)


def _variables_in(statements: set[_Statement]) -> set[str]:
    text = "".join(statement.text for statement in statements)
    return {*_REFERENCE.findall(text), *re.findall(r"\b(?:ifn?def|export) +(\w+)", text)}


def splice_makefile(judge: str, rest: str, goals: Collection[str], used: Collection[str]) -> str:
    """The `rest`, with the statements that bear on the goals as `judge` has them."""
    old, new = read_makefile(judge), read_makefile(rest)
    theirs, ours = old.judges(goals, used), new.judges(goals, used)
    phony = [_phony(makefile) & old.reached(goals) for makefile in (old, new)]
    if len(theirs) == len(ours) and all(map(_Statement.may_become, theirs, ours)) and phony[0] <= phony[1]:
        return rest
    # Order matters to make, so the judge's file is the frame, and takes over only the grown build lists.
    matcher = SequenceMatcher(None, [s.gist for s in theirs], [s.gist for s in ours], autojunk=False)
    pairs = (
        (theirs[a + n], ours[b + n]) for a, b, size in matcher.get_matching_blocks() for n in range(size)
    )
    grown = {id(before): after for before, after in pairs if before.may_become(after)}
    kept = [grown.get(id(statement), statement) for statement in old.statements]
    for statement in new.statements:
        places = [index for index, each in enumerate(kept) if each.variable == statement.variable]
        if statement.adds_source and places and statement not in kept:
            kept.insert(places[-1] + 1, statement)
        elif statement.is_object_rule and old.targets.isdisjoint(statement.targets):
            kept.append(statement)
    if kept == old.statements:
        return judge
    return "".join(statement.text.removesuffix("\n") + "\n" for statement in kept)


def _phony(makefile: Makefile) -> set[str]:
    return {name for s in makefile.statements if s.targets == (".PHONY",) for name in s.needs.split()}
