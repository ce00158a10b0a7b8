"""Files that a build wrote into the project's packages. Git ignores them, but imports fail without them."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from fcao.checks.files import digest, has_file, is_inside
from fcao.checks.install_inputs import InstallInputs
from fcao.checks.python.inputs import read_setup_code
from fcao.files import remove
from fcao.workspace.git import Git, split_fields

_MOST_FILES = 1000
_MOST_BYTES = 256 * 1024 * 1024
_COMPILED = (".so", ".dylib")
_BUILT = re.compile(r"_*(\w+_)?version_*\.pyi?|.*\.(so|dylib|mo)")
_MARK = re.compile(rb"generated (by|from|file|code)|auto-?generated|do not edit", re.IGNORECASE)
_ELSEWHERE = re.compile(r"(^|/)(\.|(__pycache__|node_modules|site-packages)/)")
_NATIVE_SOURCES = ("c", "cc", "cpp", "cxx", "cu", "h", "hpp", "pyx", "pxd", "pxi", "rs", "f", "f90")
_BUILD_FILES = ("CMakeLists.txt", "meson.build", "Cargo.toml")


def generated_files(root: Path) -> tuple[str, ...]:
    """Relative to `root`. Ignored files that a person wrote, such as local settings, are not among them."""
    packages = {Path(name).parent for name in _listed(root, "--", ":(glob)**/__init__.py")}
    outermost = [f":(literal){package}" for package in packages if packages.isdisjoint(package.parents)]
    ignored = (
        _listed(root, "--others", "--ignored", "--exclude-standard", "--", *outermost) if packages else []
    )
    found, room = [], _MOST_BYTES
    for name in ignored:
        if not _ELSEWHERE.search(name) and _is_generated(root / name):
            size = (root / name).stat().st_size
            if size <= room:
                found.append(name)
                room -= size
    return tuple(found[:_MOST_FILES])


class Extensions:
    """The checkout's compiled modules, which stand only for the sources that the checkout has."""

    def __init__(self, checkout: Path) -> None:
        self._checkout = checkout
        self._compiled = [name for name in generated_files(checkout) if name.endswith(_COMPILED)]
        patterns = (*(f"*.{suffix}" for suffix in _NATIVE_SOURCES), *(f"*{name}" for name in _BUILD_FILES))
        sources = ("--cached", "--others", "--exclude-standard", "--", *patterns)
        self._sources = _listed(checkout, *sources) if self._compiled else []

    def compute_rebuild_key(self, tree: Path) -> str | None:
        """Return a digest of the tree's native sources, or None if the checkout's modules serve it."""
        if not self._is_stale(tree):
            return None
        inputs = InstallInputs(tree)
        added = (path for suffix in _NATIVE_SOURCES for path in tree.rglob(f"*.{suffix}"))
        for name in (*self._sources, *(str(path.relative_to(tree)) for path in added)):
            inputs.add_path(".", name)
        return digest(inputs.digests, read_setup_code(tree))

    def update(self, tree: Path, builds: Iterable[Path]) -> None:
        """Replace stale modules with those of the private environments `builds`, or remove them."""
        if not self._is_stale(tree):
            return
        build_directories = list(builds)
        for name in self._compiled:
            if is_inside(tree, (tree / name).parent) and (tree / name).parent.is_dir():
                remove(tree / name)
                if build := next((path for path in build_directories if has_file(path, name)), None):
                    shutil.copy(build / name, tree / name)

    def _is_stale(self, tree: Path) -> bool:
        if not self._compiled:
            return False
        setup_code = read_setup_code(self._checkout)
        if "ext_modules" in setup_code and setup_code != read_setup_code(tree):
            return True
        return not all(self._is_same(tree, name) for name in self._sources if has_file(self._checkout, name))

    def remove_stale(self, tree: Path) -> None:
        self.update(tree, ())

    def _is_same(self, tree: Path, name: str) -> bool:
        return has_file(tree, name) and filecmp.cmp(self._checkout / name, tree / name, shallow=False)


def _listed(root: Path, *arguments: str) -> list[str]:
    if not (root / ".git").exists():
        return []
    return split_fields(Git.of_user(root).attempt("ls-files", "-z", *arguments).stdout)


def _is_generated(path: Path) -> bool:
    if path.is_symlink() or not os.access(path, os.R_OK) or not path.is_file():
        return False
    # Python prefers a module that mypyc or Cython compiled to its source, so edits would go unseen.
    if path.suffix in _COMPILED and path.with_name(f"{path.name.partition('.')[0]}.py").exists():
        return False
    if _BUILT.fullmatch(path.name):
        return True
    if path.suffix not in (".py", ".pyi") or "settings" in path.name:
        return False
    with path.open("rb") as file:
        return _MARK.search(file.read(512)) is not None
