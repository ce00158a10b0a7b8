"""Collects the project's files that an install reads, so that a change to one rebuilds the environment."""

import hashlib
import os
import re
from pathlib import Path

from fcao.checks.files import digest, has_file, is_inside, parse_json, read_text, table
from fcao.checks.makefile import read_recipe
from fcao.checks.references import find_paths_in_code, split_commands, split_paths
from fcao.workspace.git import Git, split_fields

_VALUE_PREFIX = "\0"
"""Starts the keys that are no paths."""
_GENERATED_DIRECTORY = re.compile(r"node_modules|__pycache__|\.git|\.venv|.*\.egg-info")
_ASSIGNMENT = re.compile(r"\w+=")
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "setup.cfg")
_CODE_SUFFIXES = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts", ".py")
_MODULE_SUFFIXES = ("", *_CODE_SUFFIXES, ".json", "/index.js")
_NODE_MANAGERS = frozenset({"npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all"})
# Their arguments name groups and subprojects, whose sources they do not read.
_INSTALLERS = _NODE_MANAGERS | {"pip", "pip3", "uv", "poetry", "pdm", "cd"}
# Trees get nothing of what these write.
_BUILD_TOOLS = frozenset({
    "tsc", "tsup", "tsdown", "unbuild", "rollup", "vite", "esbuild", "babel", "swc", "webpack", "parcel",
    "next", "nuxt", "husky", "rimraf", "eslint", "prettier", "jest", "vitest", "mocha", "pytest",
    "microbundle", "browserify", "mypy",
})  # fmt: skip
# What a program reads without being told to.
_IMPLICIT_INPUTS = {"prisma": ("prisma/**/*.prisma", "*.prisma", "prisma.config.*")}


class InstallInputs:
    """Digests of the inputs, by path from `root`. Each `directory` parameter is relative to `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.digests: dict[str, str] = {}
        self._visited: set[tuple[str, str]] = set()

    def add_value(self, label: str, value: object) -> None:
        """Add a part of a file whose other parts are no input."""
        if value:
            self.digests[_VALUE_PREFIX + label] = digest(value)

    def add_path(self, directory: str, name: str) -> None:
        """Add a file, or all files of a directory that does not contain `directory`."""
        path = self.resolve(directory, name)
        if path is None or Path(directory).is_relative_to(path):
            return
        self._add_file(path)
        for parent, directories, files in os.walk(self.root / path):
            directories[:] = [child for child in directories if not _GENERATED_DIRECTORY.fullmatch(child)]
            for file in files:
                self._add_file(os.path.relpath(os.path.join(parent, file), self.root))

    def add_named_files(self, directory: str, settings: str) -> None:
        """Add the files that the text `settings` names. It may name directories for other reasons."""
        for name in split_paths(settings):
            if os.path.basename(name) not in _MANIFESTS and has_file(self.root, f"{directory}/{name}"):
                self.add_reference(directory, name)

    def add_command(self, directory: str, command: str, script_directory: str | None = None) -> None:
        """Add what a shell command names, and what the scripts that it runs name in turn."""
        for words in split_commands(command):
            arguments = [word for word in words if not _ASSIGNMENT.match(word)]
            programs = {os.path.basename(word) for word in arguments[:3]}
            if programs & _BUILD_TOOLS and not programs & {"cp", "patch"}:
                continue
            self._add_indirect_inputs(directory, arguments or words)
            if words[0] == "cd" and len(words) == 2 and not script_directory:
                directory = self.resolve(directory, words[1]) or directory
            for name in split_paths(" ".join(words)):
                for start in {directory, script_directory or directory}:
                    if not programs & _INSTALLERS or has_file(self.root, f"{start}/{name}"):
                        self.add_reference(directory, name, start)

    def add_package_script(self, directory: str, name: str) -> None:
        """Add a script of the `package.json` in `directory`, with its `pre` and `post` scripts."""
        scripts = table(parse_json(read_text(self.root, f"{directory}/package.json")), "scripts")
        for script in (f"pre{name}", name, f"post{name}"):
            if isinstance(scripts.get(script), str) and self._visit(directory, f"script {script}"):
                self.add_value(f"{directory}:{script}", scripts[script])
                self.add_command(directory, scripts[script])

    def add_reference(self, directory: str, name: str, start: str | None = None) -> None:
        """Add the path or module `name`, relative to `start`, for a program that runs in `directory`."""
        start = start or directory
        paths = (self.resolve(start, name + suffix) for suffix in _MODULE_SUFFIXES)
        path = next(filter(None, paths), None)
        if path is None or Path(start).is_relative_to(path) or not self._visit(directory, path):
            return
        self.add_path(directory, os.path.relpath(path, directory))
        if path.endswith(_CODE_SUFFIXES):
            self._add_code(directory, path)
        elif path.endswith(".sh") or ("." not in Path(path).name and read_text(self.root, path)[:2] == "#!"):
            self.add_command(directory, read_text(self.root, path), str(Path(path).parent))

    def resolve(self, directory: str, name: str) -> str | None:
        """Return the path from `root`, or None if it is missing, generated or outside `root`."""
        path = os.path.normpath(os.path.join(directory, name))
        is_generated = any(map(_GENERATED_DIRECTORY.fullmatch, path.split("/")))
        if is_generated or path.startswith(("/", "..")) or not os.path.exists(self.root / path):
            return None
        return path if is_inside(self.root, self.root / path) else None

    def find_changes(self, checkout: "InstallInputs") -> set[str]:
        """Return the keys that differ from `checkout`, less its files that no tree has."""
        changes = {key for key, value in self.digests.items() if checkout.digests.get(key) != value}
        removed = checkout.digests.keys() - self.digests.keys()
        removed_values = {key for key in removed if key.startswith(_VALUE_PREFIX)}
        deleted_files = {path for path in removed - removed_values if not has_file(self.root, path)}
        if deleted_files and (checkout.root / ".git").exists():
            deleted_files &= _list_project_files(checkout.root)
        return changes | removed_values | deleted_files

    def _add_indirect_inputs(self, directory: str, words: list[str]) -> None:
        for word in words:
            for pattern in _IMPLICIT_INPUTS.get(os.path.basename(word), ()):
                for path in (self.root / directory).glob(pattern):
                    self.add_path(".", os.path.relpath(path, self.root))
        if words[0] in _NODE_MANAGERS:
            for word in words[1:]:
                self.add_package_script(directory, word)
        elif words[0] == "make":
            targets = [word for word in words[1:] if word[0] != "-" and "=" not in word]
            for target in targets or [""]:
                if self._visit(directory, f"make {target}"):
                    recipe = read_recipe(self.root / directory, target)
                    self.add_value(f"{directory}:make {target}", recipe.split())
                    self.add_command(directory, recipe)

    def _add_code(self, directory: str, path: str) -> None:
        code = read_text(self.root, path)
        names = find_paths_in_code(code, is_python=path.endswith(".py"))
        self._add_indirect_inputs(directory, ["", *names])
        for name in names:
            for start in {directory, str(Path(path).parent)}:
                self.add_reference(directory, name, start)

    def _add_file(self, path: str) -> None:
        if path not in self.digests and has_file(self.root, path) and os.access(self.root / path, os.R_OK):
            with (self.root / path).open("rb") as file:
                self.digests[path] = hashlib.file_digest(file, "sha256").hexdigest()

    def _visit(self, directory: str, item: str) -> bool:
        """Return True on the first call with these arguments."""
        is_new = (directory, item) not in self._visited
        self._visited.add((directory, item))
        return is_new


def _list_project_files(checkout: Path) -> set[str]:
    """Return the files that trees get. An untracked dotfile may be withheld from them as a secret."""
    git = Git.of_user(checkout)
    tracked = split_fields(git.attempt("ls-files", "-z").stdout)
    untracked = split_fields(git.attempt("ls-files", "-z", "--others", "--exclude-standard").stdout)
    return {*tracked, *(path for path in untracked if not os.path.basename(path).startswith("."))}
