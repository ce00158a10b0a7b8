"""The programs that a shell text may start, whichever way it branches, and whose output it examines."""

import re
import shlex

from msgspec import Struct, field

from fcao.checks.protection.names import name_of
from fcao.checks.protection.tools import EXAMINERS
from fcao.checks.shell import tokens

_NOT_CODE = re.compile(r"^[ \t]*#.*|(?<!<)<<-?[ ]*['\"]?(\w+)['\"]?(?=\s)(?s:.*?)\n\s*\1$", re.MULTILINE)
_SUBSTITUTION = re.compile(r"""[$<]\(((?:'[^'\n]*'|"(?:[^"$\n]|\$(?!\())*+"|[^()])*+)\)|`([^`]*)`""")
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?[-=]([^}]*))?\}")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_LEADING = frozenset({
    "if", "then", "elif", "else", "while", "until", "do", "{", "}", "!", "export", "local", "readonly",
    "exec", "fi", "done", "esac",
})  # fmt: skip
_WRAPPERS = frozenset({
    "env", "time", "nohup", "nice", "command", "timeout", "xvfb-run", "xargs", "npx", "bunx", "uvx",
    "cross-env", "c8", "nyc", "valgrind",
})  # fmt: skip
_LAUNCHERS = frozenset({
    "uv run", "poetry run", "pdm run", "pipenv run", "hatch run", "pipx run", "bundle exec", "npm exec",
    "pnpm exec", "yarn exec",
})  # fmt: skip
_VALUED_OPTIONS = frozenset({
    "--with", "--group", "--extra", "--python", "--package", "--from", "--project", "--reporter", "-u", "-s",
})  # fmt: skip
_PASS_THROUGH = frozenset({"tee", "cat", "tail", "head"})


class Call(Struct):
    words: list[str] = field(default_factory=list)
    """The program and its arguments, without wrappers such as `env` and `uv run`."""
    wrappers: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    inputs: list[str] = field(default_factory=list)
    is_examined: bool = False
    """What counts is its output or its effects, and not its exit status."""
    hands_over: bool = False
    """It is the last one in a script that examines nothing itself."""
    is_fed: bool = False
    ending: str = ""

    @property
    def program(self) -> str:
        return name_of(self.words[0]) if self.words else ""


def calls_in(text: str, *, is_one_check: bool) -> list[Call]:
    """In one check, unlike a long script, a later `grep` or `diff` examines whatever ran before it."""
    text = _NOT_CODE.sub("", text.replace("\r\n", "\n").replace("\\\n", " "))
    inner: list[str] = []
    while found := _SUBSTITUTION.findall(text):
        inner += ["".join(groups) for groups in found]
        text = _SUBSTITUTION.sub("$_", text)
    variables: dict[str, str] = {}
    calls = _split(text, variables)
    _mark_roles(calls, is_one_check)
    substituted = [call for part in inner for call in _split(part, variables)]
    for call in substituted:
        call.is_examined = True
    return calls + substituted


def _mark_roles(calls: list[Call], is_one_check: bool) -> None:
    following, is_examined_later = Call(), False
    for call in reversed(calls):
        is_piped = call.ending == "|" and (following.program not in _PASS_THROUGH or following.is_examined)
        call.is_examined = is_piped or call.ending == "&" or is_examined_later
        # Examining one program's output says nothing of the programs before that one.
        examines_files = call.program in EXAMINERS and not call.is_fed and "$_" not in call.words
        following, is_examined_later = call, is_examined_later or (is_one_check and examines_files)
    if calls and EXAMINERS.isdisjoint(call.program for call in calls):
        calls[-1].hands_over = "$@" in calls[-1].words or len(calls[-1].words) <= 2


def _split(text: str, variables: dict[str, str]) -> list[Call]:
    def filled(found: re.Match[str]) -> str:
        return variables.get(found[1] or found[2], found[3] or found[0])

    calls, redirection = [Call()], ""
    for kind, token in tokens(text):
        if kind == "word" and redirection in ("", "<"):
            word = _VARIABLE.sub(filled, _unquoted(token))
            (calls[-1].inputs if redirection else calls[-1].words).append(word)
        elif kind in ("separator", "unclear") and token != "<<":
            calls[-1].ending = token
            _unwrap(calls[-1])
            variables |= {name: value for name, value in calls[-1].variables.items() if len(value) < 1000}
            calls.append(Call(is_fed=token == "|"))
        redirection = token if kind == "redirection" else ""
    _unwrap(calls[-1])
    return [call for call in calls if call.words or call.variables]


def _unquoted(token: str) -> str:
    return "".join(shlex.split(token)) if re.search(r"""['"\\]""", token) else token


def _unwrap(call: Call) -> None:
    words = call.words
    while words:
        if assignment := _ASSIGNMENT.fullmatch(words[0]):
            call.variables[assignment[1]] = assignment[2]
        elif " ".join(words[:2]) in _LAUNCHERS:
            call.wrappers.append(words.pop(0))
        elif name_of(words[0]) in _WRAPPERS:
            call.wrappers.append(name_of(words[0]))
        elif call.wrappers and words[0] in _VALUED_OPTIONS:
            del words[1:2]
        elif words[0] not in _LEADING and not (call.wrappers and re.match(r"-|[\d.]+[smh]?$", words[0])):
            break
        del words[0]
    # `$PYTHON verify.py` and `$RUNNER verify.py` both run the script.
    if len(words) > 1 and re.fullmatch(r"\$\{?\w+\}?", words[0]):
        words[0] = "sh" if words[1].endswith(".sh") else "python"
    if len(words) == 1 and words[0].startswith("$") and "/" not in words[0]:
        words.clear()
