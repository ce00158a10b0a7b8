"""When a Python project needs packages installed, and its evident command for that."""

import re
import shlex
import shutil

from msgspec.structs import replace

from fcao.checks.python.manifest import MAIN, Declared, package_name

_LOCAL = re.compile(r"^(-e|-f|--editable|--find-links|\.|[\w.-]+/)|file:|\.whl$")
_FOR_TESTS = re.compile(r"(?i)(.*/)?(requirements\.txt|(.*[-_])?(dev|tests?|testing)([-_].*|\.txt)?)")


def differs(tree: Declared, checkout: Declared) -> bool:
    """A file that only one side has is no difference if it is a lock or the checkout's: git may ignore it."""
    return (
        _stated(tree.manifest.requirements) != _stated(checkout.manifest.requirements)
        or tree.manifest.tool_tables != checkout.manifest.tool_tables
        or any(lines != checkout.files.get(name, []) for name, lines in tree.files.items())
        or any(versions != checkout.locks.get(name, versions) for name, versions in tree.locks.items())
    )


def is_unmet(declared: Declared, installed: set[str]) -> bool:
    """Whether the project plainly cannot be tested with what is installed."""
    lines = declared.manifest.requirements[MAIN] + declared.files.get("requirements.txt", [])
    needed = {package_name(line) for line in lines if ";" not in line} | ({"pytest"} & _names(declared))
    return bool(needed - installed - {""}) or (
        bool(declared.manifest.tool_tables) and "pytest" not in installed
    )


def dropped(tree: Declared, checkout: Declared) -> frozenset[str]:
    """Packages that the tree no longer declares. The installer brings back those that others need."""
    return frozenset(_names(checkout) - _names(tree) - {"pip", tree.manifest.name})


def install_command(
    tree: Declared, installed: Declared | None, pip: str, path: str, *, has_changed_inputs: bool
) -> str:
    """Installs on top of the user's packages, so only what is not yet `installed` is named."""
    for lock, command in (("uv.lock", "uv sync --all-extras"), ("poetry.lock", "poetry install")):
        if lock in tree.locks and shutil.which(command.split()[0], path=path):
            return command
    if installed and has_changed_inputs:
        installed = _remove_local_requirements(installed)
    groups = _wanted(tree.manifest.requirements, installed.manifest.requirements if installed else None)
    arguments = [
        word for name in _wanted(tree.files, installed.files if installed else None) for word in ("-r", name)
    ]
    if tree.manifest.installable and (
        installed is None or has_changed_inputs or tree.manifest.tool_tables or _names_itself(tree, groups)
    ):
        arguments += ["-e", "."]
    requirements = {line for group in (MAIN, *groups) for line in tree.manifest.requirements[group]}
    if not arguments and not requirements:
        return "true"
    return f"{pip} install {shlex.join([*arguments, '--', *sorted(requirements)])}"


def add_extension_build(command: str, pip: str) -> str:
    """Append a build of the compiled modules. It may fail, since the check may build them itself."""
    build = f"{pip} install --no-deps -e ."
    return f"{command} && {{ {build} --no-build-isolation || {build} || true; }}"


def _remove_local_requirements(installed: Declared) -> Declared:
    """Return `installed` without the groups and files that name local paths, so that they are installed."""

    def filter_groups(groups: dict[str, list[str]]) -> dict[str, list[str]]:
        return {name: lines for name, lines in groups.items() if not any(map(_LOCAL.search, lines))}

    manifest = replace(installed.manifest, requirements=filter_groups(installed.manifest.requirements))
    return replace(installed, manifest=manifest, files=filter_groups(installed.files))


def _wanted(now: dict[str, list[str]], before: dict[str, list[str]] | None) -> list[str]:
    if before is None:
        return [name for name in now if _FOR_TESTS.fullmatch(name)]
    return [
        name for name, lines in now.items() if name == "requirements.txt" or lines != before.get(name, [])
    ]


def _names_itself(tree: Declared, groups: list[str]) -> bool:
    """As in `dev = ["project[test]"]`, which must not be fetched from the index."""
    return any(
        package_name(line) == tree.manifest.name
        for group in groups
        for line in tree.manifest.requirements[group]
    )


def pip_command(has_pip: bool, path: str) -> str:
    if has_pip:
        return "python -m pip"
    return "uv pip" if shutil.which("uv", path=path) else "python -m ensurepip && python -m pip"


def _stated(groups: dict[str, list[str]]) -> dict[str, list[str]]:
    return {group: lines for group, lines in groups.items() if lines}


def _names(declared: Declared) -> set[str]:
    groups = (*declared.manifest.requirements.values(), *declared.files.values())
    return {package_name(line) for lines in groups for line in lines}
