"""Whether a Python test file keeps to itself. Only what is known to be harmless passes."""

import ast
import re
from collections.abc import Iterator

from fcao.checks.protection.conduct import Conduct
from fcao.checks.python_source import parse_python

_CALLED_ON_IMPORT = re.compile(
    r"(pytest\.)?(mark\.\w+|param|fixture|approx|importorskip|raises)|(unittest\.)?skip\w*|(\w+\.)*patch(\.\w+)?"
    r"|(dataclasses\.)?(dataclass|field)|re\.compile|(pathlib\.)?Path|Path\(.*\)\.(resolve|with_name)"
    r"|os\.(path\.\w+|getenv|environ\.get)|sys\.platform\.startswith|(collections\.)?namedtuple"
    r"|range|list|tuple|dict|set|frozenset|sorted|zip|len|str|bytes|int|float|object|Decimal|Fraction"
    r"|(datetime\.)?(date|datetime|timedelta)|(hypothesis\.)?(given|example|settings)|(st|strategies)\.\w+"
)
_BARE_DECORATOR = re.compile(
    r"(pytest\.)?(mark\.\w+|fixture)|(static|class)method|property|(\w+\.)?(dataclass|expectedFailure)"
)


def is_plain_python(text: str) -> bool:
    module = parse_python(text)
    return module is not None and are_plain(module.body, module)


def are_plain(statements: list[ast.stmt], module: ast.Module) -> bool:
    imported = _imported(module)
    try:
        run = (statement for statement in statements if not _is_main_guard(statement))
        return all(_is_declaration(each) and Conduct(each, imported).is_plain() for each in run)
    except RecursionError:
        return False


def python_gained_reach(old: str, new: str) -> bool:
    before, after = (parse_python(text) or ast.Module([], []) for text in (old, new))
    known, imported = set(map(ast.dump, _parts(before))), _imported(after)
    return not all(
        Conduct(part, imported).is_plain() for part in _parts(after) if ast.dump(part) not in known
    )


def _parts(module: ast.Module) -> Iterator[ast.stmt]:
    for statement in module.body:
        if isinstance(statement, ast.ClassDef):
            # Any other method may be called on an object that all tests share.
            yield from (as_class([m]) if getattr(m, "name", "") == "__init__" else m for m in statement.body)
        else:
            yield statement


def as_class(members: list[ast.stmt]) -> ast.ClassDef:
    """Only in a class is `self` an object of its own."""
    return ast.ClassDef(name="Class", bases=[], keywords=[], body=members, decorator_list=[])


def _imported(module: ast.Module) -> set[str]:
    aliases = (node for node in ast.walk(module) if isinstance(node, ast.alias))
    return {(alias.asname or alias.name).partition(".")[0] for alias in aliases}


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'" and not node.orelse


def _is_declaration(statement: ast.stmt) -> bool:
    """Whether nothing but declaring happens as the runner imports it."""
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.Pass() | ast.Expr(value=ast.Constant()):
            return True
        case ast.Assign() | ast.AnnAssign():
            return _calls_nothing(statement)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return _is_plainly_decorated(statement) and _calls_nothing(statement.args)
        case ast.ClassDef():
            is_simple = not statement.keywords and all(map(_calls_nothing, statement.bases))
            return (
                is_simple and _is_plainly_decorated(statement) and all(map(_is_declaration, statement.body))
            )
    return False


def _calls_nothing(node: ast.AST) -> bool:
    calls = (each for each in ast.walk(node) if isinstance(each, ast.Call))
    return all(_CALLED_ON_IMPORT.fullmatch(ast.unparse(call.func)) for call in calls)


def _is_plainly_decorated(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    for decorator in node.decorator_list:
        text = ast.unparse(decorator)
        if not (
            _calls_nothing(decorator) if isinstance(decorator, ast.Call) else _BARE_DECORATOR.fullmatch(text)
        ):
            return False
        outlasts_test = "fixture(" in text and re.search(r"scope=(?!'function')|\*\*", text)
        if outlasts_test and (
            "autouse" in text or any(isinstance(each, ast.Yield) for each in ast.walk(node))
        ):
            return False
    return True
