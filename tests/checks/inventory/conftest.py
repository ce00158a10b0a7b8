import json
import os
import subprocess
from dataclasses import dataclass

import pytest
from support import runner_versions

from fcao.checks.runner import run_check
from fcao.core.artifact import Revision
from fcao.core.verification import Check, Receipt
from fcao.workspace.protocol import WorkTree


@dataclass
class Run:
    receipt: Receipt
    tests: dict | None
    output: str

    @property
    def status(self):
        return self.receipt.status

    @property
    def summary(self):
        return self.receipt.inventory


@pytest.fixture
def run(project):
    """Returns a function that runs a check on a copy of the project with `files` laid over it."""
    environments = []

    async def run(command, files=None, **options):
        stored = []

        def store(text):
            stored.append(text)
            return str(len(stored) - 1)

        environments[:] = environments or [project.environments()]
        receipt = await run_check(
            Check(name="check", command=command, **options),
            WorkTree(project.tree(files, name="it's a tree"), (), ()),
            Revision("c" * 40, "t" * 40),
            "receipt-1",
            environments[0],
            project.sandboxes,
            store,
        )
        tests = receipt.inventory and json.loads(stored[int(receipt.inventory.ref)])
        output = stored[int(receipt.output_ref)]
        print(output)
        return Run(receipt, tests, output)

    return run


@pytest.fixture(scope="session")
def installer(tmp_path_factory):
    return runner_versions.RunnerInstaller(tmp_path_factory)


@pytest.fixture
def prepend_path(home, monkeypatch):
    return lambda directory: monkeypatch.setenv("PATH", f"{directory}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def toolchain(request, installer, prepend_path):
    """Put the conda-forge package `request.param` first on PATH. None keeps PATH as it is."""
    if request.param:
        prepend_path(installer.install_toolchain(request.param))


@pytest.fixture
def python_package(request, installer, prepend_path):
    """Put a Python with the requirement `request.param` first on PATH. None keeps PATH as it is."""
    if request.param:
        version = runner_versions.PYTHON_OVERRIDES.get(request.param, runner_versions.PYTHON[0])
        python = installer.install_toolchain(version) / "python"
        prepend_path(installer.install_python_packages(f"{request.param} pytest-xdist", python))


@pytest.fixture
def install_node_runner(project, installer, prepend_path):
    """Return a function that gives the project a runner and a test script, on the newest Node."""

    def install(package, script):
        prepend_path(installer.install_toolchain(runner_versions.NODE[0]))
        prefix = installer.install_node_package(package)
        manifest = json.loads((prefix / "package.json").read_text())
        project.write({"package.json": json.dumps(manifest | {"scripts": {"test": script}})})
        subprocess.run(["cp", "-al", prefix / "node_modules", project.root], check=True)

    return install
