"""Whether new tests keep to themselves, in a file of their own or added to an old one."""

import ast
import re
from collections.abc import Collection
from difflib import SequenceMatcher

from fcao.checks.protection import names
from fcao.checks.protection.names import name_of
from fcao.checks.protection.plain_python import (
    are_plain,
    as_class,
    is_plain_python,
    python_gained_reach,
)
from fcao.checks.python_source import parse_python

SHARING_A_PROCESS = (".py", ".go")
"""Test files that can be plain, though one process runs several."""
_JAVASCRIPT = re.compile(rf"\.{names.JAVASCRIPT}$")
_WRITES_OR_SPAWNS = re.compile(
    r"child_process|worker_threads|execa|shelljs|\beval\b|\bFunction\(|\b(require|import)\(\s*[^'\"\s]|process\.(exit|kill|binding)"
    r"|\b(write|append|copy)File|createWriteStream|\b(rm|rmdir|unlink|rename|symlink|link|cp|truncate|chmod|open|write)Sync\b"
    r"|fs-extra|fs/promises|\b(fs|promises)(\.(rm|rmdir|unlink|rename|symlink|cp|open|truncate|promises)\b|\[)|\.only\b"
)
_ONE_PROCESS = frozenset({"mocha", "_mocha", "jasmine", "tape", "uvu", "bun"})
"""Runners under which whatever a test file loads can change what the others see."""
_SHARES_PROCESS = re.compile(
    r"\b(global|globalThis|prototype|require\.cache|defineProperty|Object\.assign|sinon)\b|^(before|after)(Each)?\("
    r"|[\w\])](\.\w+|\[[^\]\n]*\])\s*=[^=>]|\bdelete\s",
    re.MULTILINE,
)
_GO_REACHES_OUT = re.compile(
    r"func\s+(init|TestMain)\s*\(|^var\b.*[({]|\"(os/exec|unsafe|syscall|flag)\"|go:linkname"
    r"|\b(os|ioutil)\.(Exit|Setenv|Chdir|WriteFile|Create|OpenFile|Remove|Rename)"
    r"|^func\s+(len|cap|min|max|append|copy|panic|new|make)\b|^func\s*\(",
    re.MULTILINE,
)
_GO_ASSIGNMENT = re.compile(r"(?:^|[{;])\s*([\w.*\[\]\"', ]+?)\s*(?:[-+*/|&]?=(?!=)|\+\+|--)", re.MULTILINE)
_GO_DECLARATION = re.compile(r"([\w, ]+):=|\bvar (\w+)")
_UNASKED = r"autouse|pytestmark|collect_ignore|fixture\(.*name=|import \*|(?i:\b(set_?up|tear_?down))"
_PYTEST_FIXTURES = re.compile(
    r"cap(sys|fd|log)\w*|tmp_?(path|dir)\w*|monkeypatch|request|recwarn|cache|mocker"
)
_NEW_TEST = re.compile(
    r"\s*((test|it|describe)(\.each)?\(|func Test|#\[(\w+::)?test\]|import |use |const .*require\()"
)


def is_plain(path: str, text: str, tools: Collection[str]) -> bool:
    """Whether a new file among the tests could not act on the others."""
    if path.endswith(".py"):
        return name_of(path) != "__init__.py" and is_plain_python(text)
    if _JAVASCRIPT.search(path):
        return _ONE_PROCESS.isdisjoint(tools) and not _WRITES_OR_SPAWNS.search(text)
    if path.endswith(".go"):
        return not _GO_REACHES_OUT.search(text) and not _assigns_to_package(_go_functions(text))
    if path.endswith(".rs"):
        return not re.search(r"\b(fs|process|unsafe|File|set_var|macro_export|ctor)\b", text)
    return not names.CODE.search(path) and not text.startswith("#!") and not name_of(path).startswith(".")


def gained_reach(path: str, old: str, new: str) -> bool:
    """Whether source has new code that, once a test calls or imports it, could change what others see."""
    if path.endswith(".go"):
        return _assigns_to_package(_go_functions(new) - _go_functions(old))
    return python_gained_reach(old, new)


def _go_functions(text: str) -> set[str]:
    return {function.strip() for function in re.split(r"(?m)^func ", text)[1:]}


def _assigns_to_package(functions: set[str]) -> bool:
    for function in functions:
        local = {
            "_",
            "var",
            "const",
            *re.findall(r"\w+", " ".join(map("".join, _GO_DECLARATION.findall(function)))),
        }
        targets = (target for found in _GO_ASSIGNMENT.findall(function) for target in found.split(","))
        starts = (re.sub(r"^\W*(if |for )?", "", target) for target in targets)
        if any(re.split(r"\W", start)[0] not in local for start in starts):
            return True
    return False


def only_adds_fixtures(old: str, new: str, taken: str) -> bool:
    """Whether a `conftest.py` gained nothing that a test gets unasked. `taken` is the text of the others."""
    added = _additions(old, new)
    if added is None or any(re.search(_UNASKED, ast.unparse(s)) for s in added):
        return False
    defined = set(re.findall(r"def (\w+)", taken))
    return not any(name in defined or _PYTEST_FIXTURES.fullmatch(name) for s in added for name in _bound(s))


def only_adds_tests(path: str, old: str, new: str) -> bool:
    """Whether a test file's old tests are all still there, as they were, beside plain new ones."""
    if path.endswith(".py"):
        added = _additions(old, new)
        return added is not None and not any(re.search(_UNASKED, ast.unparse(s)) for s in added)
    if not (_JAVASCRIPT.search(path) or path.endswith((".go", ".rs"))):
        return False
    before, after = ([line for line in text.splitlines() if line.strip()] for text in (old, new))
    for kind, start, end, new_start, new_end in SequenceMatcher(
        None, before, after, autojunk=False
    ).get_opcodes():
        gone, came = "\n".join(before[start:end]), "\n".join(after[new_start:new_end])
        if kind != "equal" and not (
            _is_wider_import(gone, came) or (not gone and _is_whole_test(path, came))
        ):
            return False
    return True


def _is_wider_import(old: str, new: str) -> bool:
    is_import = re.fullmatch(r"""(import |use |const \{.*require\().*|\s*"[\w./-]+\"""", new)
    return bool(is_import) and set(re.findall(r"[\w./]+", old)) <= set(re.findall(r"[\w./]+", new))


def _is_whole_test(path: str, text: str) -> bool:
    # The difference may begin with the closing lines of the test before.
    is_test = _NEW_TEST.match(re.sub(r"\A[\s});]*", "", text))
    is_balanced = all(text.count(a) == text.count(b) for a, b in ("{}", "()", ("/*", "*/")))
    reaches_others = _SHARES_PROCESS.search(text) or re.search(
        r"\b(vi|jest)\.(mock|spyOn)|expect\.extend", text
    )
    return bool(is_test) and is_balanced and is_plain(path, text, ()) and not reaches_others


def _additions(old: str, new: str) -> list[ast.stmt] | None:
    """The statements that were added, if they are plain, bind new names, and nothing else changed."""
    before, after = parse_python(old), parse_python(new)
    added = _added_statements(before.body, after.body) if before and after else None
    return added if added is not None and after and are_plain(added, after) else None


def _added_statements(before: list[ast.stmt], after: list[ast.stmt]) -> list[ast.stmt] | None:
    waiting, added = _one_import_each(before), []
    used = {
        name for s in before for name in (*_bound(s), *(n.id for n in ast.walk(s) if isinstance(n, ast.Name)))
    }
    for statement in _one_import_each(after):
        if waiting and (
            ast.dump(waiting[0]) == ast.dump(statement) or _gained_methods(waiting[0], statement)
        ):
            del waiting[0]
        elif used.isdisjoint(_bound(statement)):
            added.append(statement)
        else:
            return None
    return None if waiting else added


def _gained_methods(old: ast.stmt, new: ast.stmt) -> bool:
    if not (isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef)):
        return False
    heads = [
        (each.name, [ast.dump(node) for node in (*each.bases, *each.keywords, *each.decorator_list)])
        for each in (old, new)
    ]
    added = _added_statements(old.body, new.body)
    are_tests = added is not None and all(getattr(s, "name", "").startswith("test") for s in added)
    return heads[0] == heads[1] and are_tests and are_plain([as_class(added or [])], ast.Module([], []))


def _one_import_each(statements: list[ast.stmt]) -> list[ast.stmt]:
    split: list[ast.stmt] = []
    for s in statements:
        split += (
            [ast.ImportFrom(s.module, [a], s.level) for a in s.names]
            if isinstance(s, ast.ImportFrom)
            else [s]
        )
    return split


def _bound(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name for alias in statement.names]
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return [statement.name]
    return [n.id for n in ast.walk(statement) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
