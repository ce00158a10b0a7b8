"""Which Python a project uses, and where that one keeps its packages."""

import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from fcao.checks.ecosystem import SetupError
from fcao.sandbox import Sandboxes

_NO_PROJECT = re.compile(r"\.|node_modules$")
_QUESTION = """
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import json, os, site, sysconfig
sites = site.getsitepackages() + ([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])
scripts = [os.path.join(site.getuserbase(), "bin")] if site.ENABLE_USER_SITE else []
print("fcao:" + json.dumps({
    "executable": sys.executable,
    "base": os.path.realpath(sys.executable if os.path.islink(sys.executable) else sys._base_executable),
    "version": "%d.%d.%d" % sys.version_info[:3],
    "prefix": sys.prefix,
    "is_virtual": sys.prefix != sys.base_prefix,
    "library": sysconfig.get_path("purelib", "posix_prefix", {"base": "."}),
    "sites": [entry for entry in sys.path if entry in sites],
    "script_folders": scripts + [sysconfig.get_path("scripts"), os.path.dirname(sys.executable)],
}))
"""


class Interpreter(msgspec.Struct, frozen=True):
    """An install script can replace the program that says this, and FCAO makes paths of it, unconfined."""

    executable: str
    base: str
    """The installed program behind a virtual environment's."""
    version: Annotated[str, msgspec.Meta(pattern=r"\A\d+\.\d+\.\d+\Z")]
    prefix: str
    is_virtual: bool
    library: Annotated[str, msgspec.Meta(pattern=r"(?i)\A(\./)?(local/)?lib\w*(/\w[\w.-]*)+\Z")]
    """Where a virtual environment of this Python keeps packages, relative to its top."""
    sites: tuple[str, ...]
    script_folders: tuple[str, ...]


def is_environment(folder: Path) -> bool:
    marked = any(os.path.exists(folder / name) for name in ("pyvenv.cfg", "conda-meta"))
    return marked and os.path.exists(folder / "bin/python")


def environments_in(root: Path) -> list[Path]:
    """Whatever their names: at the top, and in projects up to two folders down."""
    found: list[Path] = []
    folders = [(root, 0)]
    for folder, depth in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir() and is_environment(Path(entry)):
                    found.append(Path(entry))
                elif depth < 2 and entry.is_dir(follow_symlinks=False) and not _NO_PROJECT.match(entry.name):
                    folders.append((Path(entry), depth + 1))
    return sorted(found)


def users_environment(root: Path) -> Path | None:
    """The project's own virtual environment, or the one that is active, or else any at the top."""
    candidates = [root / ".venv", root / "venv"]
    candidates += [Path(os.environ[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(name)]
    candidates += filter(is_environment, sorted(root.glob("*"), key=lambda path: (len(path.name), path)))
    return next((folder for folder in candidates if (folder / "bin/python").exists()), None)


def find_python(path: str) -> str | None:
    return shutil.which("python", path=path) or shutil.which("python3", path=path)


async def ask_interpreter(python: str, sandboxes: Sandboxes, folder: Path) -> Interpreter:
    """It starts in the project's folder, where a version manager looks for the project's choice."""
    try:
        return msgspec.json.decode(await run_python(python, _QUESTION, sandboxes, folder), type=Interpreter)
    except msgspec.DecodeError as error:
        raise SetupError(f"{python} does not answer as a Python does: {error}") from None


async def run_python(
    python: str, code: str, sandboxes: Sandboxes, folder: Path, import_path: str = ""
) -> str:
    """What the code prints after `fcao:`. Starting Python runs installed hooks, so it is confined."""
    variables = {"PYTHONPATH": import_path, "PYTHONDONTWRITEBYTECODE": "1"}
    with tempfile.TemporaryDirectory() as scratch:
        async with sandboxes.open(Path(scratch), env=variables) as sandbox:
            finished = await sandbox.run([python, "-c", code], cwd=folder, timeout=60)
    if answer := re.search(r"fcao:(.*)", finished.output if finished.exit_code == 0 else ""):
        return answer[1]
    raise SetupError(f"{python} does not start: {finished.start_error or finished.output.strip()}")
