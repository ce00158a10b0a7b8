"""Reading a shell command as far as that can be done without running it."""

import re
import shlex

from msgspec import Struct

_TOKEN = re.compile(
    r"""(?P<comment>\#.*)
      | (?P<unclear>\|\||<<|[()`])
      | (?P<redirection>\d*(?:[<>]&|>>|>\||[<>]))
      | (?P<separator>&&|[;|&\n])
      | (?P<word>(?:'[^']*'|"(?:\\[\s\S]|[^"\\])*"|\\[\s\S]|[^\s'"\\;|&<>()`])+)
      | (?P<unbalanced>\S)""",
    re.VERBOSE,
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_KEYWORDS = frozenset({"if", "for", "while", "until", "case", "{", "function", "[["})
_PREFIXES = frozenset({"env", "exec", "time", "nohup", "!"})


class Step(Struct, frozen=True):
    """One simple command, with its quotes removed."""

    variables: tuple[str, ...]
    """The names that are set in front of it."""
    words: tuple[str, ...]


def tokens(command: str) -> list[tuple[str | None, str]]:
    """Each token's kind, as `_TOKEN` names it, and its text."""
    return [(token.lastgroup, token.group()) for token in _TOKEN.finditer(command.replace("\\\n", ""))]


def plain_steps(command: str) -> list[Step]:
    """The simple commands of a plain sequence or pipeline. None at all where the shell may branch."""
    groups: list[list[str]] = [[]]
    redirected = False
    for kind, token in tokens(command):
        if kind in ("unclear", "unbalanced"):
            return []
        if kind == "separator":
            groups.append([])
        elif kind == "word" and not redirected:
            groups[-1].append(token)
        redirected = kind == "redirection"
    if any(group[0] in _KEYWORDS for group in groups if group):
        return []
    return [_step(group) for group in groups if group]


def _step(words: list[str]) -> Step:
    variables = []
    while words and (_ASSIGNMENT.match(words[0]) or words[0] in _PREFIXES):
        variables += [words[0].partition("=")[0]] if "=" in words[0] else []
        words = words[1:]
    return Step(tuple(variables), tuple("".join(shlex.split(word)) for word in words))


def quote_after(start: str, text: str) -> str:
    """Spells `text` so that the shell takes it literally when it follows `start`, inside quotes or not."""
    unclosed = re.sub(r"""^(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^'"\\])*""", "", start, flags=re.DOTALL)
    if unclosed.startswith("'"):
        return text.replace("'", "'\\''")
    if unclosed.startswith('"'):
        return re.sub(r'[$`"\\]', r"\\\g<0>", text)
    return shlex.quote(text)
