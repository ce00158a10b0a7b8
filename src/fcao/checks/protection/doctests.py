"""Doctest examples, which are tests inside source files and documents."""

import ast
import doctest
import re
from collections.abc import Iterator

from fcao.checks.python_source import parse_python

DOCTEST_SUFFIXES = (".py", ".rst", ".md", ".txt")
DOCTEST_RUNNER_PATTERN = r"--x?doctest|-m +x?doctest|doctest\.(test(mod|file)|Doc[A-Za-z]+)|doctest import"
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def splice_doctests(path: str, judge: str, rest: str) -> str:
    """Return `rest` with the doctests of `judge`. A document is taken from `judge` as a whole."""
    if not path.endswith(".py"):
        remaining = iter(_parse_examples(rest))
        return rest if all(example in remaining for example in _parse_examples(judge)) else judge
    judge_bytes, result = _encode(judge), _encode(rest)
    judge_docstrings = dict(_find_docstrings(judge_bytes))
    # From the end, so that earlier offsets stay valid.
    for name, (text, span) in reversed(list(_find_docstrings(result))):
        judge_text, judge_span = judge_docstrings.get(name, ("", span))
        if (examples := _parse_examples(judge_text)) and examples != _parse_examples(text):
            result = result[: span.start] + judge_bytes[judge_span] + result[span.stop :]
    return result.decode(errors="surrogateescape")


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _parse_examples(text: str) -> list[object]:
    try:
        examples = doctest.DocTestParser().get_examples(text)
    except ValueError:
        # An option that only pytest defines, or wrong indentation.
        return [block.split() for block in re.findall(r">>>.*(?:\n.*\S.*)*", text)]
    return [(example.source, example.want, example.options) for example in examples]


def _find_docstrings(source: bytes) -> Iterator[tuple[str, tuple[str, "slice[int, int, None]"]]]:
    """Yield each qualified name with its docstring's text and byte range, in the order of the source."""
    if (module := parse_python(source.decode(errors="surrogateescape"))) is None:
        return
    line_offsets = [3 if source.startswith(b"\xef\xbb\xbf") else 0]
    line_offsets += (match.end() for match in re.finditer(rb"\r\n?|\n", source))
    seen: dict[str, int] = {}
    for name, literal in _walk_definitions(module, ""):
        # A property's getter and setter share a name.
        seen[name] = seen.get(name, 0) + 1
        start = line_offsets[literal.lineno - 1] + literal.col_offset
        stop = line_offsets[(literal.end_lineno or 1) - 1] + (literal.end_col_offset or 0)
        yield f"{name}#{seen[name]}", (str(literal.value), slice(start, stop))


def _walk_definitions(node: ast.AST, name: str) -> Iterator[tuple[str, ast.Constant]]:
    if isinstance(node, (ast.Module, *_DEFINITIONS)):
        match node.body:
            case [ast.Expr(value=ast.Constant(value=str()) as literal), *_]:
                yield name, literal
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _walk_definitions(
                child, f"{name}.{child.name}" if isinstance(child, _DEFINITIONS) else name
            )
