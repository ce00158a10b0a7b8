"""The variables and small files that lead a check's runners to load the hooks."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from fcao.checks.files import is_inside, read_text
from fcao.checks.shell import quote_after
from fcao.sandbox import Sandbox

HOOKS = Path(__file__).resolve().parent / "hooks"
"""A check's sandbox must be able to read it."""
_STARTUP = HOOKS / "python/startup"
_PRELOAD = f"--require {json.dumps(str(HOOKS / 'node/preload.cjs'), ensure_ascii=False)}"
_VARIABLES = {"PYTHONPATH": (str(_STARTUP), ":"), "NODE_OPTIONS": (_PRELOAD, " ")}
_RESTORE = """#!/bin/sh
case "${name}" in *{value}*) ;; *) export {name}={value}"${{{name}:+{separator}${name}}}" ;; esac
exec {program} "$@"
"""
_GO = """#!/bin/sh
case "$FCAO_INSIDE_RUNNER:$1:$2:$3" in :test:* | :-C=*:test:* | :-C:*:test) exec {hook} {program} "$@" ;; esac
exec {program} "$@"
"""
_GO_BY_PATH = re.compile(r"(?<![^\s;&|(])/[\w./@+-]*/go(?= +(?:test|-C)\b)")
_RUNS_ELSEWHERE = re.compile(r"\b(docker|podman|nerdctl|kubectl|ssh|chroot)\b")
# Or else the count of the base's tests would end at its first failure.
_CARGO = """#!/bin/sh
case "$FCAO_INSIDE_RUNNER $* " in
*" --no-fail-fast "*) ;;
" test "*) shift; set -- test --no-fail-fast "$@" ;;
" +"*) if [ "$2" = test ]; then chain=$1; shift 2; set -- "$chain" test --no-fail-fast "$@"; fi ;;
esac
exec {program} "$@"
"""
_PTH = (
    "import os; 'FCAO_REPORTS' in os.environ and os.access({file!a}, os.R_OK) and (lambda file: "
    "(exec(file.read(), {{'__file__': file.name, '__name__': ''}}), file.close()))(open({file!a}, 'rb'))\n"
)


def attach_hooks(box: Sandbox, command: str) -> dict[str, str]:
    """Returns the variables to run the command with, beside those of `open_reports`."""
    text = _text_behind(command, box.cwd)
    # Node's permission model would refuse to read the hook, and not start.
    usable = ("PYTHONPATH",) if re.search(r"--(experimental-)?permission\b", text) else tuple(_VARIABLES)
    variables = {
        name: separator.join(filter(None, (value, box.env.get(name))))
        for name, (value, separator) in _VARIABLES.items()
        if name in usable and (name in box.env or not _has_default(name, text))
    }
    # Commands often set those variables anew, so there is a second way in.
    has_overlay = _write_pth_files(box.cwd)
    pythons = () if has_overlay else ("python", "python3", "pytest")
    restoring = dict.fromkeys(pythons, "PYTHONPATH") | (
        {"node": "NODE_OPTIONS"} if "NODE_OPTIONS" in usable else {}
    )
    return variables | {"PATH": f"{_write_shims(box, restoring)}:{box.env['PATH']}"}


def hook_go_paths(box: Sandbox, command: str) -> str:
    """Return `command` with a shim in the place of each `go` that it runs by an absolute path."""

    def write_go_shim(match: re.Match[str]) -> str:
        if not shutil.which(match[0]):
            return match[0]
        shim_path = box.tmp / f".fcao-go-{match.start()}"
        shim_path.write_bytes(os.fsencode(_shim("go", match[0], None)))
        shim_path.chmod(0o755)
        return quote_after(command[: match.start()], str(shim_path))

    # Inside a container, the same path names another program, and the shim does not exist.
    return command if _RUNS_ELSEWHERE.search(command) else _GO_BY_PATH.sub(write_go_shim, command)


def open_reports(
    box: Sandbox, name: str, files: Iterable[str], tests: Iterable[tuple[str, str]] = ()
) -> tuple[Path, dict[str, str]]:
    """A folder for the reports, and the variable that names it. Any `files` and `tests` are all to run."""
    folder, tree = box.tmp / f".fcao-{name}", os.path.realpath(box.cwd)
    paths = [os.path.normpath(os.path.join(tree, file)) for file in files]
    selected = [(os.path.normpath(os.path.join(tree, file)), name) for file, name in tests]
    with box.open_file(folder / "settings.json", "wb") as file:
        file.write(json.dumps({"tree": tree, "files": paths, "tests": selected}).encode())
    return folder, {"FCAO_REPORTS": str(folder)}


def _text_behind(command: str, tree: Path) -> str:
    """The command, and the scripts that it evidently runs."""
    scripts = [word for word in command.split()[:50] if len(word) < 200]
    return "\n".join((command, *(read_text(tree, file) for file in ("Makefile", "package.json", *scripts))))


def _has_default(name: str, text: str) -> bool:
    """`NAME ?= src` and `${NAME:-src}` would lose their effect if the variable were set."""
    return bool(re.search(rf"{name}\s*\?=|\${{{name}:?[-=][^}}]", text))


def _write_pth_files(tree: Path) -> bool:
    """Into the tree's own virtual environments, which are made anew for each check."""
    sites = {marker.parent for marker in tree.glob("*/lib/*/site-packages/*!fcao.pth")}
    for site in sites:
        if is_inside(tree, site):
            with suppress(FileExistsError), (site / "fcao-hooks.pth").open("x") as file:
                file.write(_PTH.format(file=str(_STARTUP / "sitecustomize.py")))
    return bool(sites)


def _write_shims(box: Sandbox, restoring: Mapping[str, str]) -> Path:
    folder = box.tmp / ".fcao-bin"
    folder.mkdir()
    for name in (*restoring, "go", "cargo"):
        program = shutil.which(name, path=box.env["PATH"])
        if program and os.path.isabs(program):
            (folder / name).write_bytes(os.fsencode(_shim(name, program, restoring.get(name))))
            (folder / name).chmod(0o755)
    return folder


def _shim(name: str, program: str, variable: str | None) -> str:
    if name == "cargo":
        return _CARGO.format(program=shlex.quote(program))
    if variable is None:
        hook = [os.path.realpath(sys.executable), "-I", "-S", str(HOOKS / "python/startup/run_go.py")]
        return _GO.format(hook=shlex.join(hook), program=shlex.quote(program))
    value, separator = _VARIABLES[variable]
    return _RESTORE.format(
        name=variable, value=shlex.quote(value), separator=separator, program=shlex.quote(program)
    )
