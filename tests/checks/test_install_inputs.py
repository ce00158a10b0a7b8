"""A change to what an install reads rebuilds the environment, and an ordinary change does not."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pip
import pytest
from support.repos import git

from fcao.checks.private import PrivateEnvironments

pytestmark = pytest.mark.anyio

NODE_SOURCES = {"index.js": "", "lib/cart.js": "", "src/cart.ts": "", "test/cart.js": ""}
PYTHON_SOURCES = {"shop/__init__.py": "", "tests/test_shop.py": "", "README.md": ""}
PATCH_SCRIPT = """// Runs before each test
const helper = require("./helper");
console.log("patching lib");
copy(path.join(__dirname, "..", "overrides", "pad.js"), path.join("node_modules", "pad", "index.js"));
"""
SCRIPT_FILES = {"tools/fix.js": PATCH_SCRIPT, "tools/helper.js": "", "overrides/pad.js": ""}
SHELL_FILES = {"tools/fix.sh": 'echo "fixing lib"\npatch -p1 < "$(dirname "$0")/a.diff"', "tools/a.diff": ""}
LOCAL_PACKAGE = {"local/pad/package.json": "{}", "local/pad/index.js": ""}
LOCAL_PROJECT = {"libs/pad/pyproject.toml": "[project]\nname = 'pad'", "libs/pad/pad.py": ""}
SETUP_SCRIPT = (
    "setup(version='1', long_description=open('README.md').read(), install_requires=read('needs.in'))"
)


def package(**keys):
    return {"package.json": json.dumps(keys)}


def postinstall(command, **scripts):
    return package(scripts={"postinstall": command, **scripts})


@pytest.fixture
def list_installs(project, monkeypatch):
    """Return a function that lists the recipes that a tree with `changes` needs, without running them."""

    async def list_installs(changes, setup=None):
        recipes = []

        async def record_recipe(self, recipe, tree):
            recipes.append(recipe)

        monkeypatch.setattr(PrivateEnvironments, "build", record_recipe)
        assert (await project.environments(setup).prepare(project.tree(changes))).problem is None
        return recipes

    return list_installs


@pytest.mark.parametrize(
    ("files", "input_path"),
    [
        (postinstall("patch-package") | {"patches/pad+1.patch": ""}, "patches/pad+1.patch"),
        (postinstall("patch-package --patch-dir fixes") | {"fixes/a.patch": ""}, "fixes/b.patch"),
        (
            package(pnpm={"patchedDependencies": {"pad": "fixes/a.patch"}}) | {"fixes/a.patch": ""},
            "fixes/a.patch",
        ),
        (
            package()
            | {"pnpm-workspace.yaml": "packages: [lib]\npatchedDependencies:\n  pad: a.patch", "a.patch": ""},
            "a.patch",
        ),
        (package(resolutions={"pad": "patch:pad@npm%3A1#~/y/a.patch"}) | {"y/a.patch": ""}, "y/a.patch"),
        (package(), ".yarn/patches/a.patch"),
        (package(), ".npmrc"),
        (postinstall("node tools/fix") | SCRIPT_FILES, "tools/helper.js"),
        (postinstall("npm run fix && tsc src", fix="node tools/fix.js") | SCRIPT_FILES, "overrides/pad.js"),
        (package(scripts={"prepare": "sh tools/fix.sh && node build.js src"}) | SHELL_FILES, "tools/a.diff"),
        (postinstall("make fix") | {"Makefile": "fix:\n\t@sh tools/fix.sh\n"} | SHELL_FILES, "tools/a.diff"),
        (postinstall("prisma generate") | {"prisma/schema.prisma": ""}, "prisma/schema.prisma"),
        (package(dependencies={"pad": "file:vendor/pad.tgz"}) | {"vendor/pad.tgz": ""}, "vendor/pad.tgz"),
        (package(dependencies={"pad": "file:local/pad"}) | LOCAL_PACKAGE, "local/pad/index.js"),
        (
            package(workspaces=["web"])
            | {"web/package.json": '{"scripts": {"install": "node a.js"}}', "web/a.js": ""},
            "web/a.js",
        ),
    ],
)
async def test_node_install_runs_only_when_an_input_changes(project, list_installs, files, input_path):
    project.write(files | NODE_SOURCES | {"node_modules/pad/index.js": ""})

    assert await list_installs(dict.fromkeys(NODE_SOURCES, "changed")) == []
    (first,), (second,) = [await list_installs({input_path: text}) for text in ("one", "two")]
    assert first.key != second.key


@pytest.mark.parametrize("command", ["cross-env A=1 B=2 babel src", "microbundle src"])
async def test_build_tool_in_prepare_script_has_no_inputs(project, list_installs, command):
    project.write(package(scripts={"prepare": command}) | {"src/a.js": "", "node_modules/a": ""})

    assert await list_installs({"src/a.js": "changed"}) == []


async def test_package_script_after_a_variable_assignment_is_followed(project, list_installs):
    files = postinstall("CI=1 npm run fix", fix="sh tools/fix.sh") | SHELL_FILES
    project.write(files | {"node_modules/a": ""})

    assert len(await list_installs({"tools/a.diff": "changed"})) == 1


async def test_linked_directory_is_an_input_only_through_its_manifest(project, list_installs):
    project.write(
        package(dependencies={"pad": "file:local/pad"}) | LOCAL_PACKAGE | {"node_modules/.keep": ""}
    )
    (project.root / "node_modules/pad").symlink_to("../local/pad")

    assert await list_installs({"local/pad/index.js": "changed"}) == []
    assert len(await list_installs({"local/pad/package.json": '{"dependencies": {"a": "1"}}'})) == 1


async def test_deleted_input_counts_unless_git_ignores_it(project, list_installs):
    project.write(
        package() | {"patches/a.patch": "", ".npmrc": "", ".gitignore": ".npmrc", "node_modules/a": ""}
    )
    git(project.root, "init")

    assert await list_installs({".npmrc": None}) == []
    assert len(await list_installs({"patches/a.patch": None})) == 1


async def test_setup_command_runs_when_its_script_changes(project, list_installs):
    project.write(package() | NODE_SOURCES | SHELL_FILES | {"node_modules/a": ""})
    setup = "npm ci --omit test && sh tools/fix.sh"

    assert await list_installs(dict.fromkeys(NODE_SOURCES, "changed"), setup) == []
    assert [recipe.command for recipe in await list_installs({"tools/a.diff": "changed"}, setup)] == [setup]


@pytest.mark.parametrize(
    ("files", "changes"),
    [
        (
            {"requirements.txt": "-f wheels\npad", "wheels/pad-1.tar.gz": ""},
            {"wheels/pad-1.tar.gz": "changed"},
        ),
        (
            {"requirements.txt": "-e ./libs/pad"} | LOCAL_PROJECT,
            {"libs/pad/pyproject.toml": "[project]\nname = 'pad'\ndependencies = ['a']"},
        ),
        (
            {"pyproject.toml": "[tool.uv.sources]\npad = {path = 'v/pad-1.whl'}", "v/pad-1.whl": ""},
            {"v/pad-1.whl": "changed"},
        ),
        (
            {
                "pyproject.toml": "[tool.setuptools.dynamic]\ndependencies = {file = 'needs.in'}",
                "needs.in": "",
            },
            {"needs.in": "a"},
        ),
        ({"setup.py": SETUP_SCRIPT, "needs.in": ""}, {"needs.in": "a"}),
        (
            {"setup.py": SETUP_SCRIPT, "needs.in": ""},
            {"setup.py": SETUP_SCRIPT.replace("in')", "in') + ['a']")},
        ),
    ],
)
async def test_python_install_runs_only_when_an_input_changes(project, list_installs, files, changes):
    project.write(files | PYTHON_SOURCES)
    project.make_venv()
    source_changes = dict.fromkeys((*PYTHON_SOURCES, "libs/pad/pad.py"), "changed")
    source_changes |= {"setup.py": SETUP_SCRIPT.replace("'1'", "'2'")} if "setup.py" in files else {}

    assert await list_installs(source_changes) == []
    assert len(await list_installs(changes)) == 1


@pytest.mark.skipif(not shutil.which("npm"), reason="needs node and npm")
async def test_check_sees_what_the_changed_install_script_wrote(project, monkeypatch):
    monkeypatch.setenv("npm_config_offline", "true")
    project.write(postinstall("mkdir -p node_modules && cp rates.txt node_modules/rates"))
    project.write({"rates.txt": "old", "node_modules/rates": "old"})

    assert await project.prints("cat node_modules/rates", project.tree({"rates.txt": "new"})) == "new"


@pytest.mark.slow
async def test_check_imports_a_changed_wheel_of_the_same_version(project, install, wheels):
    wheel = wheels("pad")
    project.write({"requirements-dev.txt": f"./vendor/{wheel.name}", f"vendor/{wheel.name}": "the old wheel"})
    site = project.make_venv()
    install(site, "pad", {"pad.py": "VERSION = 'old'"})
    install(site, "pip", {})
    (site / "pip").symlink_to(Path(pip.__file__).parent)
    tree = project.tree()
    shutil.copy(wheel, tree / "vendor")

    assert await project.prints("python -c 'import pad; print(pad.VERSION)'", tree) == "1.0"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
async def test_changed_extension_is_built_for_the_check(project, package_index):
    setup = "from setuptools import *\nsetup(name='shop', packages=['shop'], "
    setup += "ext_modules=[Extension('shop.fast', ['fast.c'], define_macros=[('BASE', '10')])])"
    project.write({"setup.py": setup, "fast.c": "int rate() { return BASE + 1; }", "shop/__init__.py": ""})
    project.write({".gitignore": "*.so\n.venv\nbuild\n*.egg-info"})
    git(project.root, "init")
    git(project.root, "add", ".")
    subprocess.run([sys.executable, "-m", "venv", ".venv"], cwd=project.root, check=True)
    subprocess.run([".venv/bin/pip", "install", "-q", "-e", "."], cwd=project.root, check=True)
    library = f"shop/fast{sysconfig.get_config_var('EXT_SUFFIX')}"
    command = f"""python -c 'import ctypes; print(ctypes.CDLL("{library}").rate())'"""

    assert await project.prints(command) == "11"
    assert await project.prints(command, project.tree({"fast.c": "int rate() { return BASE + 2; }"})) == "12"
    assert await project.prints(command, project.tree({"setup.py": setup.replace("'10'", "'20'")})) == "21"
