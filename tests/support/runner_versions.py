"""The runner versions that the inventory tests cover, and their installation."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# The newest major version comes first. `docs/inventories.md` lists the same versions.
PYTHON = ("python=3.15", "python=3.14")
PYTEST = ("pytest==9.*", "pytest==8.*")
# Without tblib, the parallel runner crashes at the first failure, before its other workers finish.
DJANGO = ("django==6.* tblib", "django==5.* tblib")
NODE = ("nodejs=26", "nodejs=25", "nodejs=24")
GO = ("go-nocgo=1.26", "go-nocgo=1.25")
JEST = ("jest@30", "jest@29", "jest@27")
VITEST = ("vitest@5", "vitest@4", "vitest@3", "vitest@1")
MOCHA = ("mocha@12", "mocha@11", "mocha@10", "mocha@5")

PYTHON_OVERRIDES = {"django==5.* tblib": "python=3.13"}
"""Django 5 cannot clone an SQLite database under forkserver, the default start method from Python 3.14."""

MATRIX_MARKS = [pytest.mark.slow, pytest.mark.runner_matrix]
_INSTALL_TIMEOUT_S = 900
_SESSION_ENVIRONMENT = dict(os.environ)
"""Read before the `home` fixture clears it, since installers need the user's index settings."""


def parametrize_versions(fixture_name, versions, *, with_default=False):
    """Return a mark that runs a test once per version, and with the one on PATH if `with_default` is set."""
    params = [pytest.param(version, id=version, marks=MATRIX_MARKS) for version in versions]
    default = [pytest.param(None, id="default")] if with_default else []
    return pytest.mark.parametrize(fixture_name, default + params, indirect=True)


class RunnerInstaller:
    """Installs each toolchain and package once per session, and returns its directory."""

    def __init__(self, tmp_path_factory):
        self._tmp_path_factory = tmp_path_factory
        self._directories = {}

    def install_toolchain(self, spec):
        if not shutil.which("micromamba", path=_SESSION_ENVIRONMENT["PATH"]):
            pytest.skip(f"needs micromamba to install {spec}")
        command = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge", spec, "--prefix"]
        return self._install_once(spec, lambda prefix: [[*command, prefix]]) / "bin"

    def install_python_packages(self, requirements, python=sys.executable):
        def list_commands(venv):
            return [[python, "-m", "venv", venv], [venv / "bin/pip", "install", "-q", *requirements.split()]]

        return self._install_once((python, requirements), list_commands) / "bin"

    def install_node_package(self, package):
        command = ["npm", "install", "--no-audit", package, "--prefix"]
        return self._install_once(package, lambda prefix: [[*command, prefix]])

    def _install_once(self, key, list_commands) -> Path:
        if key not in self._directories:
            directory = self._tmp_path_factory.mktemp("runner") / "prefix"
            for command in list_commands(directory):
                subprocess.run(command, check=True, env=_SESSION_ENVIRONMENT, timeout=_INSTALL_TIMEOUT_S)
            self._directories[key] = directory
        return self._directories[key]
