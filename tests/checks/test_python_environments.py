"""However the project is installed, a check exercises the tree."""

import os
import shutil
import sys

import pytest
from support.repos import write_files

pytestmark = pytest.mark.anyio

PYPROJECT = '[project]\nname = "shop"\nversion = "1"\n'
FINDER = """
import importlib.util, sys
MAPPING = {{'shop': {folder!r}}}
class Finder:
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')
sys.meta_path.append(Finder)
"""
WHERE = "cd / && python -c 'import shop.cart, other; print(shop.cart.WHERE)'"


def install_project(style, project, site, source, install):
    root, code = project.root, project.root / source
    if style == "path file":
        install(site, "shop", {"_shop.pth": str(code)}, root)
    elif style == "relative path file":
        write_files(site, {"mine.pth": os.path.relpath(code, site)})
    elif style == "finder":
        finder = {"__editable___shop_finder.py": FINDER.format(folder=str(code / "shop"))}
        install(site, "shop", {"__editable__.shop.pth": "import __editable___shop_finder", **finder}, root)
    elif style == "egg link":
        write_files(site, {"shop.egg-link": f"{code}\n.", "easy-install.pth": f"{code}\n"})
    elif style == "symbolic link":
        (site / "shop").symlink_to(code / "shop")
    elif style == "link farm":
        (root / "build/links").mkdir(parents=True)
        (root / "build/links/shop").symlink_to(code / "shop")
        install(site, "shop", {"__editable__.shop.pth": str(root / "build/links")}, root)
    elif style == "other clone":
        shutil.copytree(code, root.parent / "clone")
        install(site, "shop", {"_shop.pth": str(root.parent / "clone")}, root.parent / "clone")
    elif style == "copy":
        install(site, "shop", {"shop/__init__.py": "", "shop/cart.py": "WHERE = 'installed'"})


@pytest.mark.parametrize("source", ["src", "."])
@pytest.mark.parametrize(
    "style",
    [
        "path file",
        "relative path file",
        "finder",
        "egg link",
        "symbolic link",
        "link farm",
        "other clone",
        "copy",
    ],
)
async def test_the_tree_stands_in_for_the_installed_project(project, install, style, source):
    cart = f"{source}/shop/cart.py"
    project.write({"pyproject.toml": PYPROJECT, f"{source}/shop/__init__.py": "", cart: "WHERE = 'checkout'"})
    site = project.make_venv()
    install(site, "other", {"other.py": ""})
    install_project(style, project, site, source, install)
    before, environments = project.snapshot(), project.environments()

    assert await project.prints(WHERE, project.tree({cart: "WHERE = 'tree'"}), environments) == "tree"
    for deleted in (cart, f"{source}/shop"):
        assert not (await project.check(WHERE, project.tree({deleted: None}), environments)).passed
    assert project.snapshot() == before


async def test_a_shared_namespace_keeps_the_other_packages(project, install):
    project.write({"pyproject.toml": PYPROJECT, "src/corp/shop/__init__.py": "print('tree')"})
    site = project.make_venv()
    install(site, "shop", {"corp/shop/__init__.py": "print('installed')"})
    install(site, "other", {"corp/other/__init__.py": "print('other')"})
    assert await project.prints("python -c 'import corp.shop, corp.other'") == "tree\nother"


@pytest.mark.parametrize("name", ["tree", "a tree"])
@pytest.mark.parametrize("folder", [".venv", "venv", "../active"])
async def test_every_way_to_start_a_program_exercises_the_tree(project, monkeypatch, folder, name):
    scripts = '[project.scripts]\nadded = "mine:main"\n'
    project.write({"src/mine.py": "def main(): print('checkout')", "pyproject.toml": PYPROJECT})
    venv = (project.root / folder).resolve()
    write_files(project.make_venv(folder), {"mine.pth": str(project.root / "src")})
    header = f"#!/bin/sh\n'''exec' \"{venv}/bin/python\" \"$0\" \"$@\"\n' '''\n"
    write_files(venv, {"bin/tool": header + "import mine; mine.main()", "bin/binary": "#!/bin/sh\ntool"})
    (venv / "bin/binary").chmod(0o755)
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    local = folder if folder.endswith("venv") else ".venv"
    starts = ["tool", "binary", "added", f"{local}/bin/tool", f"{local}/bin/python {local}/bin/tool"]
    starts += [f". {local}/bin/activate && tool", f"'{venv}/bin/tool'"]
    tree = project.tree(
        {"src/mine.py": "def main(): print('tree')", "pyproject.toml": PYPROJECT + scripts}, name
    )
    assert (await project.prints(" && ".join(starts), tree)).split() == ["tree"] * len(starts)


async def test_the_users_packages_cannot_be_changed(project, install):
    install(project.make_venv(), "other", {"other.py": "A = 1"})
    before = project.snapshot()
    await project.check("""python -c 'import other; open(other.__file__, "w")'""")
    assert "Errno" in project.output
    assert project.snapshot() == before


async def test_a_committed_link_is_replaced_and_not_followed(project, tmp_path):
    project.make_venv()
    write_files(tmp_path, {"precious/keep": "1"})
    tree = project.tree()
    (tree / ".venv").symlink_to(tmp_path / "precious")
    await project.prints("python -V", tree)
    assert os.listdir(tmp_path / "precious") == ["keep"]


async def test_hooks_of_installed_packages_run_only_confined(project, tmp_path):
    write_files(project.make_venv(), {"hook.pth": f"import os; os.system('touch {tmp_path}/escaped')"})
    await project.prints("python -c pass")
    assert "touch:" in project.output
    assert not (tmp_path / "escaped").exists()


async def test_the_fingerprint_follows_the_packages_and_not_the_tree(project, install):
    site, environments = project.make_venv(), project.environments()
    first = await environments.prepare(project.tree())
    assert (await project.environments().prepare(project.tree({"a.py": ""}))).fingerprint == first.fingerprint
    install(site, "other", {"other.py": ""})
    assert (await environments.prepare(project.tree())).fingerprint != first.fingerprint
    await project.prints("python -m other", environments=environments)


async def test_an_interpreter_that_does_not_start_is_named(project):
    project.write({".venv/bin/python": "#!/bin/sh\necho no libpython; exit 1"})
    (project.root / ".venv/bin/python").chmod(0o755)
    assert not (await project.check("true")).passed
    assert ".venv/bin/python does not start: no libpython" in project.output


async def test_a_python_that_names_a_folder_outside_gets_nothing_written_there(project, tmp_path):
    project.make_venv()
    python = project.root / ".venv/bin/python"
    python.unlink()
    python.write_text(f'#!/bin/sh\n{sys.executable} "$@" | sed \'s|"library": "|&../../outside/|\'\n')
    python.chmod(0o755)
    environment = await project.environments().prepare(project.tree())
    assert not (tmp_path / "outside").exists()
    assert "does not answer as a Python does" in environment.problem
