"""A tree's own `node_modules`: a real folder of links to installed packages.

Tools can write their caches in it, and a workspace package leads to the tree's copy.
"""

import os
from pathlib import Path

from msgspec import Struct, field

from fcao.checks.files import digest, make_ignored_folder

# Caches, and npm's record of what is on disk, which would be untrue of a folder of links.
_NOT_LINKED = frozenset(
    {".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".package-lock.json", ".gitignore"}
)


class Listing(Struct):
    """An installed `node_modules`."""

    state: str
    folders: list[str] = field(default_factory=list)
    links: dict[str, str] = field(default_factory=dict)
    """By relative path, the target of each link to make."""
    leads_to_project: bool = False


def installed_state(modules: Path) -> str:
    paths = (modules, modules / ".package-lock.json", modules / ".modules.yaml", modules / ".yarn-integrity")
    return digest(modules, [os.stat(path).st_mtime_ns for path in paths if os.path.exists(path)])


def list_modules(root: Path, folder: str) -> Listing:
    modules = root / folder / "node_modules"
    listing = Listing(installed_state(modules))
    real_root = Path(os.path.realpath(root))
    names = [name for name in os.listdir(modules) if name not in _NOT_LINKED]
    for name in names:
        source = modules / name
        if (name == ".bin" or name.startswith("@")) and "/" not in name and source.is_dir():
            listing.folders.append(name)
            names += [f"{name}/{inner}" for inner in os.listdir(source)]
            continue
        target = Path(os.path.realpath(source)) if source.is_symlink() else source
        if source.is_symlink() and _is_projects_own(target, real_root):
            # A relative link leads to the same place in any tree.
            place = (real_root / folder / "node_modules" / name).parent
            listing.links[name] = os.path.relpath(target, place)
            listing.leads_to_project = True
        else:
            listing.links[name] = str(target)
    return listing


def _is_projects_own(target: Path, root: Path) -> bool:
    return target.is_relative_to(root) and "node_modules" not in target.relative_to(root).parts


def link_modules(listing: Listing, modules: Path) -> None:
    make_ignored_folder(modules)
    for folder in listing.folders:
        (modules / folder).mkdir()
    descriptor = os.open(modules, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        for name, target in listing.links.items():
            os.symlink(target, name, dir_fd=descriptor)
    finally:
        os.close(descriptor)
