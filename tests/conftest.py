"""Every test runs with a clean environment and a temporary home, so no real key or login is in reach."""

import os
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings
from support.project import Project

from fcao.ledger.store import LEDGER_FILE, Ledger

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")

OUTER_ENVIRONMENT = dict(os.environ)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{OUTER_ENVIRONMENT['PATH']}")
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return folder


@pytest.fixture(autouse=True)
def every_world_replays(request, tmp_path):
    """Whatever world a test made must rebuild, from its events alone, the state that its driver had."""
    yield
    if request.node.get_closest_marker("damages_ledger"):
        return
    for path in tmp_path.rglob(f"*fcao/{LEDGER_FILE}"):
        if path.is_symlink():
            continue
        with closing(Ledger(path.parent)) as ledger:
            for world_id in ledger.world_ids():
                assert ledger.replay(world_id) == ledger.journal(world_id).state
                request.node.user_properties.append(("replayed", world_id))


def pytest_terminal_summary(terminalreporter):
    reports = (report for group in terminalreporter.stats.values() for report in group)
    endings = (report for report in reports if getattr(report, "when", None) == "teardown")
    count = sum(name == "replayed" for report in endings for name, _ in report.user_properties)
    terminalreporter.write_line(f"{count} worlds were replayed to the same state")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def package_index(monkeypatch):
    """Lets a slow test install packages from wherever this machine gets them."""
    for name, value in OUTER_ENVIRONMENT.items():
        if name.upper().startswith(("PIP_", "NPM_CONFIG_", "SSL_CERT_", "NODE_EXTRA_CA")):
            monkeypatch.setenv(name, value)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Return one worker more than there are cores, since many tests wait for other processes."""
    return (os.cpu_count() or 1) + 1
