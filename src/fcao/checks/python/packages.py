"""What an interpreter has installed, sorted into what any tree can share and what points at the project."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from msgspec import Struct, field

from fcao.checks.files import digest, is_inside, parse_json
from fcao.checks.python.interpreter import Interpreter
from fcao.checks.python.manifest import package_name
from fcao.checks.relocation import Relocation

_METADATA = (".dist-info", ".egg-info", ".egg-link")
_HOOK = re.compile(r".*\.pth|.*\.egg-link|_.*\.py|sitecustomize\.py")


class Site(Struct):
    """One folder of installed packages."""

    folder: Path
    left_out: set[str] = field(default_factory=set)
    """Relative paths that a tree must not see."""


class Packages(Struct):
    interpreter: Interpreter
    relocation: Relocation
    state: str
    """Changes when the interpreter or anything installed does."""
    sites: list[Site] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    hooks: dict[str, str] = field(default_factory=dict)
    """By file name, the text of each hook of an editable install that names the project's folder."""
    links: dict[str, str] = field(default_factory=dict)
    """By name, the targets of packages that are symbolic links into the project."""
    installed_from: set[str] = field(default_factory=set)
    """The project's folders, relative to its top, that were installed in any way."""


def installed_state(interpreter: Interpreter) -> str:
    """Cheap enough for every attempt: installing or removing anything changes a folder's time."""
    paths = (interpreter.base, *interpreter.sites, *interpreter.script_folders)
    return digest(interpreter, [os.stat(path).st_mtime_ns for path in paths if os.path.exists(path)])


def survey(
    interpreter: Interpreter, root: Path, project: str, dropped: frozenset[str] = frozenset()
) -> Packages:
    """`project` is the name of the distribution at `root`. Distributions in `dropped` are left out."""
    sites = [Site(Path(folder)) for folder in interpreter.sites if os.path.isdir(folder)]
    found = [
        (site, path) for site in sites for path in sorted(site.folder.iterdir()) if path.suffix in _METADATA
    ]
    # An active environment may have the project installed from another clone of it.
    clones = [clone for _, path in found if _name(path) == project and (clone := _origin(path))]
    keep = [interpreter.prefix] if not root.is_relative_to(interpreter.prefix) else []
    relocation = Relocation([root, *(clone for clone in clones if not is_inside(root, clone))], keep=keep)
    packages = Packages(interpreter, relocation, installed_state(interpreter), sites)
    for site, path in found:
        name, origin = _name(path), str(_origin(path))
        if name in dropped:
            site.left_out |= {path.name, *_installed_code(path)}
            continue
        packages.names.add(name)
        if relocation.mentioned_in(origin) or name == project:
            site.left_out |= {code for code in _installed_code(path) if not _HOOK.fullmatch(code)}
            packages.installed_from.add(
                relocation.in_text(origin, ".") if relocation.mentioned_in(origin) else "."
            )
    for site in reversed(sites):
        _take_hooks(packages, site)
    return packages


def _name(metadata: Path) -> str:
    return package_name(metadata.stem if metadata.suffix == ".egg-link" else metadata.stem.partition("-")[0])


def _origin(metadata: Path) -> Path | None:
    """The folder that a distribution was installed from, where it was one."""
    if metadata.suffix == ".egg-link":
        return Path(os.path.normpath(metadata.parent / os.fsdecode(metadata.read_bytes()).partition("\n")[0]))
    from importlib.metadata import PathDistribution

    source = parse_json(PathDistribution(metadata).read_text("direct_url.json") or "{}")
    return Path(unquote(urlsplit(str(source.get("url"))).path)) if "dir_info" in source else None


def _installed_code(metadata: Path) -> set[str]:
    """A distribution's modules and packages. In a namespace package, which others share, only its own."""
    from importlib.metadata import PathDistribution

    distribution = PathDistribution(metadata)
    code = set()
    for file in distribution.files or ():
        if file.parts[0] not in ("..", metadata.name):
            packages = [
                folder for folder in file.parents[:-1] if (metadata.parent / folder / "__init__.py").exists()
            ]
            code.add(str(packages[-1] if packages else file))
    return code or set((distribution.read_text("top_level.txt") or "").split())


def _take_hooks(packages: Packages, site: Site) -> None:
    for entry in os.scandir(site.folder):
        if entry.is_symlink() and packages.relocation.mentioned_in(target := os.path.realpath(entry)):
            packages.links[entry.name] = target
            site.left_out.add(entry.name)
        elif _HOOK.fullmatch(entry.name) and entry.is_file():
            text = original = os.fsdecode(Path(entry).read_bytes())
            is_path_file = entry.name.endswith(".pth")
            if is_path_file:
                text = "".join(f"{_absolute(line, site.folder)}\n" for line in original.splitlines())
            if packages.relocation.mentioned_in(text) or (is_path_file and "../" in original):
                packages.hooks[entry.name] = text
                site.left_out.add(entry.name)


def _absolute(line: str, folder: Path) -> str:
    """A line of a `.pth` file that means the same wherever the file is."""
    if not line.strip() or line.startswith(("#", "import ", "import\t")):
        return line
    path = os.path.normpath(folder / line.rstrip())
    return os.path.realpath(path)
