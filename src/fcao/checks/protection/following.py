"""Follows the checks through the base's scripts, to learn which files judge and which are judged."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from fcao.checks.protection import names, tools
from fcao.checks.protection.arguments import SCRIPT_VALUED, loaded_by, operands
from fcao.checks.protection.calls import Call, calls_in
from fcao.checks.protection.names import folder_of, name_of, sounds_like_check
from fcao.checks.protection.reach import Place, Reach
from fcao.checks.protection.recipes import make_recipes, package_recipes
from fcao.checks.protection.snapshot import Snapshot, join
from fcao.checks.protection.tooling import judges_when_imported, judges_when_run

_MENTION = re.compile(
    r"""["'`]([\w./ -]{1,200})["'`]|^[ \t]*(?:from|import) +([\w.]+)(?: +import +(\w+))?""", re.MULTILINE
)
_RECIPES = dict.fromkeys(("make", "gmake"), make_recipes) | dict.fromkeys(
    (*tools.PACKAGE_MANAGERS, "run-s", "run-p", "npm-run-all"), package_recipes
)


def follow(base: Snapshot, commands: Sequence[str]) -> Reach:
    walk = _Walk(base)
    base.load(join("", word) for text in commands for word in text.split() if names.CODE.search(word))
    for command in commands:
        walk.shell(command, Place())
    walk.reach.scripts -= {path for path in walk.examined if not sounds_like_check(path)}
    return walk.reach


class _Walk:
    def __init__(self, base: Snapshot) -> None:
        self._base = base
        self._seen: set[object] = set()
        self.reach = Reach()
        self.examined: set[str] = set()

    def shell(self, text: str, place: Place) -> None:
        if not self._is_first_time(text, place):
            return
        for call in calls_in(text, is_one_check=not place.caller):
            if call.program in ("cd", "pushd") and call.words[1:]:
                folder = place.find(call.words[1], self._base)
                place = replace(place, folder=folder if folder in self._base.folders else "")
            self._environment(call, place)
            if call.words:
                self._call(call, place)
                self._expected(call, place)

    def _is_first_time(self, *key: object) -> bool:
        is_first = key not in self._seen
        self._seen.add(key)
        return is_first

    def _environment(self, call: Call, place: Place) -> None:
        for name, folders in (("PYTHONPATH", self.reach.import_roots), ("PATH", self.reach.program_folders)):
            parts = call.variables.get(name, "").split(":")
            folders |= {place.find(part, self._base) for part in parts if part and name not in part}
        self._load(loaded_by(" ".join(call.variables.values()).split()), place)
        self._load(filter(None, call.variables.get("PYTEST_PLUGINS", "").split(",")), place)

    def _load(self, modules: Iterable[str], place: Place) -> None:
        found = (self._base.module((place.folder, join(place.folder, "src")), name) for name in modules)
        self.reach.settings |= set(filter(None, found))

    def _call(self, call: Call, place: Place) -> None:
        program, arguments = call.program, call.words[1:]
        self.reach.tools |= {program, *call.wrappers}
        self.reach.import_roots.add(place.folder)
        if "/" in call.words[0] and not re.search(r"^/|(^|/)(node_modules|\.?venv)/", call.words[0]):
            self._script(place.find(call.words[0], self._base), call, place)
        elif program in _RECIPES:
            for text, inside in _RECIPES[program](call, place, self._base, self.reach):
                self.shell(text, inside)
        elif program in tools.SHELLS and any(re.fullmatch(r"-[a-z]*c", word) for word in arguments[:2]):
            self.shell("" if call.is_examined else "".join(operands(arguments, {"-o"})[:1]), place)
        elif program in (".", "source", "coverage", *tools.SHELLS) or tools.INTERPRETERS.fullmatch(program):
            self._interpreter(call, place)
        elif program in ("cargo", "go"):
            self.reach.tools |= set(arguments[:1])
        elif program in tools.KNOWN_TOOLS:
            self._tool(program, arguments, place)

    def _expected(self, call: Call, place: Place) -> None:
        """Files that are compared against, or given to a judge as its cases."""
        paths = [place.find(word, self._base) for word in (*call.words, *call.inputs)]
        reads = call.program in ("diff", "cmp") or (call.program == "grep" and "-f" in call.words)
        if reads or (call.is_examined and call.program == "cat") or self.reach.scripts & set(paths[:2]):
            data = (path for path in paths[1:] if not names.CODE.search(path))
            self.reach.scripts |= set(filter(names.sounds_expected, data))

    def _interpreter(self, call: Call, place: Place) -> None:
        arguments = call.words[1:]
        given = [word for word in operands(arguments, SCRIPT_VALUED) if word != "run"] or call.inputs
        own = arguments[: arguments.index(given[0])] if given and given[0] in arguments else arguments
        runs_no_file = {"-n"} if call.program in tools.SHELLS else {"-c", "-e", "-p", "--eval", "--check"}
        if "--test" in own:
            self._tool("tap", arguments, place)
        elif given and "node_modules/" in given[0]:
            self._tool(names.stem_of(given[0]), arguments[len(own) + 1 :], place)
        elif given and runs_no_file.isdisjoint(own):
            self._load(loaded_by(own), place)
            if "-m" in own:
                self._module(replace(call, words=[given[0], *arguments[len(own) + 1 :]]), place)
            else:
                path = place.find(given[0], self._base)
                self._script(self._base.module([""], path) or path, call, place)

    def _module(self, call: Call, place: Place) -> None:
        name = call.words[0]
        if name in tools.KNOWN_TOOLS:
            self._call(call, place)
        elif sounds_like_check(name) and (path := self._base.module((place.folder, "src"), name)):
            self._script(path, call, place)

    def _tool(self, tool: str, arguments: list[str], place: Place) -> None:
        self.reach.tools.add(tool)
        self._load(loaded_by(arguments), place)
        if tool == "tox":
            settings = self._base.text(join(place.folder, "tox.ini"))
            for commands in re.findall(r"(?m)^commands\w* *=(.*(?:\n[ \t]+.*)*)", settings):
                self.shell(re.sub(r"\{toxinidir\}/?|\{posargs[^}]*\}", "", commands), place)
        elif tool == "nox":
            self._read(join(place.folder, "noxfile.py"), place)
        elif tool in tools.TEST_RUNNERS and not any("doctest" in word for word in arguments):
            for word in operands(arguments, SCRIPT_VALUED):
                self._tests(word.partition("::")[0], place)

    def _tests(self, word: str, place: Place) -> None:
        path = place.find(word, self._base)
        if path in self._base.folders or "*" in path:
            self.reach.test_places.add(path)
            return
        path = self._base.module([place.folder], word) or path
        if names.CODE.search(path) and (path in self._base.files or sounds_like_check(path)):
            self.reach.scripts.add(path)

    def _script(self, path: str, call: Call, place: Place) -> None:
        if call.is_examined and not place.caller:
            self.examined.add(path)
        if judges_when_run(path, call, place, self._base):
            self.reach.scripts.add(path)
            self._read(path, place)

    def _read(self, path: str, place: Place) -> None:
        if not self._is_first_time(path, place.folder):
            return
        text, inside = self._base.text(path), replace(place, caller=path)
        if (target := self._base.target(path)) is not None:
            self.reach.scripts.add(target)
            self._read(target, place)
        elif _is_shell(path, text):
            self.shell(text, inside)
        else:
            self.reach.import_roots.add(folder_of(path))
            self.reach.tools |= tools.KNOWN_TOOLS & set(re.findall(r"[\w-]+", text))
            self._mentions(text, inside)

    def _mentions(self, text: str, place: Place) -> None:
        """What a script in another language than the shell's imports, runs or reads."""
        for literal, module, member in _MENTION.findall(text):
            for name in literal.split() if literal else (module, f"{module}.{member}"):
                path = self._base.module((folder_of(place.caller), place.folder), name)
                if path and not names.CODE.search(path) and "." in name_of(path):
                    self.reach.scripts |= {path} if names.sounds_expected(path) else set()
                elif path and judges_when_imported(path, place, self._base):
                    self.reach.scripts.add(path)
                    self._read(path, place)


def _is_shell(path: str, text: str) -> bool:
    if text.startswith("#!"):
        return bool(re.match(r".*\b(ba|da|z|k)?sh\b", text))
    return path.endswith("sh") or "." not in name_of(path)
