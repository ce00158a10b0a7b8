"""Extracts the words that may be paths from commands, scripts and settings, without running them."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from fcao.checks.shell import tokens

_PATH = re.compile(r"[\w@.+%/-]+")
_VARIABLE_PREFIX = re.compile(r"\$\{[^}]*\}/?|\$\w+/?")
_STRING = r""""((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)'|`([^`]*)`"""
_JOIN_CALL = re.compile(r"\b(?:join|resolve)\(((?:[^()]|\(\))*)\)")
_COMMENT_OR_MESSAGE = re.compile(r"(?m)^\s*(//|/?\*|#|console\.\w+\(|print\().*")
_PYTHON_IMPORT = re.compile(r"(?m)^\s*(?:from|import) +\.*([\w.]+)")
_READS_NO_CONTENT = frozenset({"echo", "printf", "test", "[", "[[", "ln", "ls", "mkdir", "rm", "touch"})
_SHELL_KEYWORDS = frozenset({"if", "then", "else", "elif", "do", "exec", "env", "!", "{", "npx"})


def split_paths(text: str) -> list[str]:
    """Return the distinct path-like words. Both `patch:a@1#~/b.patch` and `$DIR/b.patch` give `b.patch`."""
    words = _PATH.findall(_VARIABLE_PREFIX.sub(" ", text))
    names = (name.lstrip("/") for word in words for name in (word, unquote(word)))
    return [name for name in dict.fromkeys(names) if name.strip("./") and "\0" not in name]


def split_commands(script: str) -> Iterator[list[str]]:
    """Yield the unquoted words of each simple command, other than those that read no file."""
    words: list[str] = []
    for kind, token in (*tokens(script), ("separator", "")):
        if kind in ("separator", "unclear"):
            if words and words[0] not in _READS_NO_CONTENT:
                yield words
            words = []
        elif kind == "word":
            word = re.sub(r"""["']""", "", token)
            if words:
                words.append(word or '""')
            elif (program := word.lstrip("@-")) and program not in _SHELL_KEYWORDS:
                words.append(program)


def find_paths_in_code(code: str, *, is_python: bool) -> list[str]:
    """Return the path-like words of the string literals, and for Python the imported modules too."""
    code = _COMMENT_OR_MESSAGE.sub("", code)
    # The parts of `join("node_modules", "a", "index.js")` are no paths of their own.
    joined = ["/".join(_find_strings(arguments)) for arguments in _JOIN_CALL.findall(code)]
    literals = _find_strings(_JOIN_CALL.sub("", code))
    modules = [name.replace(".", "/") for name in _PYTHON_IMPORT.findall(code)] if is_python else []
    return split_paths(" ".join([*joined, *literals, *modules]))


def _find_strings(code: str) -> list[str]:
    return ["".join(groups) for groups in re.findall(_STRING, code)]
