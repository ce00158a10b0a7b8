"""Real libraries as workloads: some of their modules are blanked, and their own tests judge the result."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec

from fcao.bench.setting import Setting
from fcao.bench.workload import Blank, Mistake, Module, Workload, blank, happens
from fcao.errors import UsageError

_USUAL_MODULES = 4
_MOST_BYTES = 50 * 2**20
_LEFT_OUT = {
    ".git",
    ".fcao",
    ".venv",
    "venv",
    ".tox",
    "__pycache__",
    ".pytest_cache",
    "node_modules",
    "build",
}
_FROM_SRC = b"\nimport os, sys\nsys.path.insert(0, os.path.join(os.path.dirname(__file__), 'src'))\n"
_TYPO = "retrun nothing"


class _KnownModule(msgspec.Struct):
    path: str
    failing_test_files: dict[str, int] = {}


class Known(msgspec.Struct):
    """What a workloads file says of one library."""

    pytest_args: list[str] = []
    modules: dict[str, _KnownModule] = {}


@dataclass(frozen=True)
class Library:
    folder: Path
    files: dict[str, bytes]
    tests: dict[str, tuple[str, ...]]
    """Of each module that is to be blanked."""


def read_known(path: Path) -> dict[str, Known]:
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, Known])
    except (OSError, msgspec.DecodeError) as error:
        raise UsageError(f"cannot read the workloads in {path}: {error}") from None


def read_library(folder: Path, known: Known, wanted: Sequence[str]) -> Library:
    """With no `wanted` modules that it has, it takes those of middling size among the tested ones."""
    ignored = {word.removeprefix("--ignore=") for word in known.pytest_args if word.startswith("--ignore=")}
    files = {path: data for path, data in _files(folder) if path not in ignored}
    if any(path.startswith("src/") for path in files):
        files["conftest.py"] = files.get("conftest.py", b"") + _FROM_SRC
    noticed = {one.path: bool(one.failing_test_files) for one in known.modules.values()}
    tested = {
        path: tests
        for path in files
        if (tests := _tests_named_for(path, files)) and noticed.get(path, True) and _blanks(files[path])
    }
    if not tested:
        raise UsageError(f"{folder} has no module NAME.py with functions and a test file test_NAME.py")
    by_size = sorted(tested, key=lambda path: len(files[path]))
    first = max(0, (len(by_size) - _USUAL_MODULES) // 2)
    chosen = [path for path in wanted if path in tested] or by_size[first : first + _USUAL_MODULES]
    return Library(folder, files, {path: tested[path] for path in sorted(chosen)})


def blanked(library: Library, setting: Setting, seed: int) -> Workload:
    files, modules = dict(library.files), []
    for path, tests in library.tests.items():
        solution = files[path].decode().replace("\r\n", "\n")
        text, blanks = blank(solution)
        files[path] = text.encode()
        slips = [_typo(blanks)] if happens(setting.slip_rate, seed, path) else []
        imports = tuple(_imports(solution, path, library.files))
        modules.append(
            Module(
                path=path, solution=solution, blanks=blanks, tests=tests, imports=imports, mistakes=(*slips,)
            )
        )
    return Workload(name=library.folder.name, files=files, modules=tuple(modules))


def _files(folder: Path) -> Iterator[tuple[str, bytes]]:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Give the unpacked source of a library, with its tests")
    size = 0
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        if _LEFT_OUT.isdisjoint(name.parts) and path.is_file() and not path.is_symlink():
            size += path.stat().st_size
            if size > _MOST_BYTES:
                raise UsageError(f"{folder} holds over {_MOST_BYTES >> 20} MB, which is too much to copy")
            yield name.as_posix(), path.read_bytes()


def _tests_named_for(path: str, files: dict[str, bytes]) -> tuple[str, ...]:
    name = PurePosixPath(path)
    if name.suffix != ".py" or name.stem.startswith(("test", "conftest", "_")) or "tests" in name.parts:
        return ()
    patterns = (f"test_{name.stem}.py", f"test_{name.stem}_*.py")
    return tuple(sorted(one for one in files if any(map(PurePosixPath(one).match, patterns))))


def _blanks(data: bytes) -> tuple[Blank, ...]:
    try:
        return blank(data.decode())[1]
    except (SyntaxError, ValueError):
        return ()


def _typo(blanks: Sequence[Blank]) -> Mistake:
    """A syntax error, since the tests need not reach every function."""
    shortest = min(
        (one for one in blanks if "\n" not in one.body), key=lambda one: len(one.body), default=blanks[0]
    )
    return Mistake(function=shortest.function, right=shortest.body, wrong=_TYPO, sign=_TYPO)


def _imports(source: str, path: str, files: dict[str, bytes]) -> Iterator[str]:
    words: set[str] = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
            words.update(name.rpartition(".")[2] for name in names)
    siblings = (str(PurePosixPath(path).with_name(f"{word}.py")) for word in sorted(words))
    return (one for one in siblings if one in files and one != path)
